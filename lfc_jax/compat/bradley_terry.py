"""Our own Bradley-Terry, behind crowd-kit's interface."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from lfc_jax import ranking
from lfc_jax._numerics import by_size
from lfc_jax.aggregation import work
from lfc_jax.compat.rows import encode, with_columns
from lfc_jax.errors import InputError


@dataclass(eq=False)
class BradleyTerry:
    """`lfc_jax.ranking.bradley_terry`. It stops once no log-score moves by ``tol``.

    After `fit` it has ``scores_``, which sum to 1. They have a prior, so an item that never wins
    keeps a score above 0.

    >>> frame = pd.DataFrame({"left": list("aab"), "right": list("bcc"), "label": list("aab")})
    >>> BradleyTerry(100).fit_predict(frame).sort_values().index.tolist()
    ['c', 'b', 'a']
    """

    n_iter: int
    tol: float = 1e-5

    def fit(self, data: pd.DataFrame) -> Self:
        """Score the items of ``left`` and ``right``, where ``label`` is the one that won."""
        data = with_columns(data, "left", "right", "label")
        codes, items = encode(pd.Series(data.to_numpy().ravel()).infer_objects(), True)
        left, right, won = codes.reshape(-1, 3).T
        if (neither := (won != left) & (won != right)).any():
            raise InputError(f"row {data.index[neither][0]}: the label is neither left nor right")
        scores = np.zeros(0)
        if len(data):
            votes = ranking.Comparisons.create(left, right, won == left, weight=left != right)
            stop = {"max_iter": self.n_iter, "tol": self.tol}
            fit = by_size(work.of_pairs(votes), ranking.bradley_terry, votes, **stop)
            scores = softmax(fit.scores.astype(float))
        self.scores_ = pd.Series(scores, items, name="agg_score")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each item's score."""
        return self.fit(data).scores_
