"""Agreement under a distance that is slow to work out, such as that between two texts."""

import numpy as np

from lfc_jax.agreement.distances import Pairwise
from lfc_jax.answers import Distance


class Sampled(Pairwise):
    """`Pairwise`, in which the distance between unrelated answers comes from a fixed sample."""

    def __init__(self, code: np.ndarray, between: Distance, pairs: int) -> None:
        """Unrelated answers are compared in about ``pairs`` pairs, or one for each answer."""
        super().__init__(code, between)
        self.pairs = pairs

    def to_all(self, weight: np.ndarray) -> np.ndarray:
        n = len(self.code)
        if (int(self.code.max()) + 1) ** 2 <= self.pairs:
            return super().to_all(weight)
        rng, rounds, sums = np.random.default_rng(0), max(self.pairs // n, 1), np.zeros(n)
        for _ in range(rounds):
            partner = rng.choice(n, n, p=weight / weight.sum())
            sums += self.between(self.code, self.code[partner])
        return sums / rounds * weight.sum()
