"""What the votes on one prompt share, and how much that adds to the variance of an estimate.

References:
    Cameron and Miller, "A practitioner's guide to cluster-robust inference", Journal of Human
    Resources, 2015.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from lfc_jax._numerics import on_host
from lfc_jax.ranking.newton import solve
from lfc_jax.ranking.votes import Votes

# An item or a worker with fewer degrees of freedom than this borrows the rest from the others.
_ENOUGH_FREEDOM = 10
# Items or prompts × draws that are worked on together.
_BATCH_CELLS = 2**23
_ROUNDING = 1e-6


class Excess(NamedTuple):
    """A variance beyond that of independent votes, for each item or worker."""

    own: np.ndarray
    """The part that its own prompts show."""
    borrowed: np.ndarray
    """The part that is taken from the others, as it has too few."""

    @property
    def total(self) -> np.ndarray:
        return self.own + self.borrowed


class Clusters(NamedTuple):
    """Terms that add up by unit, which is an item or a worker, grouped by unit and prompt."""

    cell: np.ndarray
    """Each term's group."""
    unit: np.ndarray
    prompt: np.ndarray
    """Each group's unit, and its prompt."""
    share: np.ndarray
    """The part of one vote that each term is."""
    n_units: int

    @classmethod
    def of(cls, unit: np.ndarray, prompt: np.ndarray, share: np.ndarray, n: int) -> "Clusters":
        keys, cell = np.unique(prompt.astype(np.int64) * n + unit, return_inverse=True)
        return cls(cell, keys % n, keys // n, share, n)

    @classmethod
    def of_items(cls, votes: Votes, share: np.ndarray) -> "Clusters":
        """Each vote is two terms: first come those of the left items, then those of the right."""
        assert votes.prompt is not None
        ends = np.append(votes.left, votes.right)
        return cls.of(ends, np.tile(votes.prompt, 2), np.tile(share, 2), votes.n_items)

    def by_cell(self, terms: np.ndarray) -> np.ndarray:
        return np.bincount(self.cell, terms, len(self.unit))

    def by_unit(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.unit, cells, self.n_units)

    def excess(self, pull: np.ndarray, information: np.ndarray) -> Excess:
        """What the prompts add to the variance of each unit's summed ``pull``.

        ``information`` is how fast a term's pull falls as the unit's estimate rises. Few prompts
        add enough that a normal 90% interval is as wide as Student's.
        """
        size, several = self.by_cell(information), self.by_cell(self.share) > 1 + _ROUNDING
        leverage = _ratio(size, self.by_unit(size)[self.unit])
        concentration = self.by_unit(leverage**2)
        freedom = _ratio(1 - concentration, concentration)
        if (enough := min(freedom.max(initial=0), _ENOUGH_FREEDOM)) < _ROUNDING:
            return Excess(np.zeros(self.n_units), np.zeros(self.n_units))
        # The jackknife over the prompts, since an estimate is drawn towards each of its own.
        left_out = _ratio(self.by_cell(pull), 1 - leverage)
        own = (1 - concentration) * self.by_unit(several * left_out**2)
        independent = self.by_unit(several * self.by_cell(pull**2 / self.share))
        pairs = self.by_unit(several * (size**2 - self.by_cell(information**2 / self.share)))
        effect = _ratio((1 - concentration) @ (own - independent), (1 - concentration) @ pairs)
        pooled = independent + np.maximum(effect, 0) * pairs
        trust = np.minimum(freedom / enough, 1)
        variance = trust * own + (1 - trust) * pooled
        widening = stdtrit(np.maximum(freedom, max(enough, 1)), 0.95) / ndtri(0.95)
        excess = np.maximum(widening**2 * variance - independent, 0)
        shown = _ratio(trust * own, variance).clip(0, 1)
        return Excess(excess * shown, excess * (1 - shown))

    def effective_size(self, score: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """For each unit's weighted mean of scores from 0 to 1, the independent votes it is worth.

        Scores that never vary cannot show what a prompt's votes share, so each prompt is then one.
        """
        size = self.by_cell(weight)
        n = self.by_unit(size)
        mean = _ratio(self.by_unit(self.by_cell(weight * score)), n)
        excess = self.excess(weight * (score - mean[self.unit[self.cell]]), weight).total
        binomial, prompts = n * mean * (1 - mean), _ratio(n**2, self.by_unit(size**2))
        unvarying = np.minimum(prompts, n) if prompts.max(initial=0) > 1 + _ROUNDING else n
        return np.where(binomial > _ROUNDING, n * _ratio(binomial, binomial + excess), unvarying)


def design_effects(
    votes: Votes, share: np.ndarray, gap: np.ndarray, pull: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """How many times the prompts raise the variance of each worker's side and slope, on average."""
    assert votes.prompt is not None
    clusters = Clusters.of(votes.worker, votes.prompt, share, votes.n_workers)

    def added(lever: np.ndarray) -> np.ndarray:
        information = curvature * lever**2
        excess = clusters.excess(pull * lever, information)
        return _ratio(excess.total, votes.by_worker(information))

    return 1 + (added(np.ones(len(gap))) + added(gap)) / 2


def prompt_noise(
    rng: np.random.Generator,
    votes: Votes,
    share: np.ndarray,
    pull: np.ndarray,
    curvature: np.ndarray,
    spread: float,
    draws: int,
) -> np.ndarray:
    """``[items, draws]``: what other prompts would add to a bootstrap that resamples single votes.

    Each draw gives every prompt one random weight, and moves the scores by a Newton step. So items
    that do well on the same prompts move together. ``pull`` and ``curvature`` are as for
    `taste_weights`, with the votes' weights.
    """
    clusters, pulls, n = Clusters.of_items(votes, share), np.append(pull, -pull), votes.n_items
    own, borrowed = clusters.excess(pulls, np.tile(curvature, 2))
    noise = np.zeros((n, draws), np.float32)
    if not (own + borrowed).any():
        return noise
    sums = clusters.by_cell(pulls)
    by_prompt = sparse.csr_array((sums, (clusters.unit, clusters.prompt)))
    scale = np.sqrt(_ratio(own, clusters.by_unit(sums**2)))[:, None]
    diagonal = votes.by_item(curvature) + spread**-2
    met = sparse.csr_array((curvature, (votes.left, votes.right)), (n, n))
    hessian = sparse.diags_array(diagonal) - met - met.T
    batch = max(_BATCH_CELLS // max(by_prompt.shape), 1)
    for start in range(0, draws, batch):
        size = min(batch, draws - start)
        gradient = by_prompt @ rng.standard_normal((by_prompt.shape[1], size))
        step = on_host(solve, hessian.dot, gradient, diagonal[:, None])
        alone = (np.sqrt(borrowed) / diagonal)[:, None] * rng.standard_normal(step.shape)
        noise[:, start : start + size] = scale * (step - step.mean(0)) + alone
    return noise - noise.mean(0)


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """0 where ``b`` is only rounding."""
    return np.where(b > 1e-12, a / np.maximum(b, 1e-12), 0)
