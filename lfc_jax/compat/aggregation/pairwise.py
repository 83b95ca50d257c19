"""In place of ``crowdkit.aggregation.pairwise``: our own models, behind its interface."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from lfc_jax import ranking
from lfc_jax._numerics import by_size
from lfc_jax.aggregation import work
from lfc_jax.compat.rows import encode, with_columns
from lfc_jax.errors import InputError
from lfc_jax.ranking.habits import habits


@dataclass(eq=False)
class BradleyTerry:
    """`lfc_jax.ranking.bradley_terry`. It stops once no log-score moves by ``tol``.

    After `fit` it has ``scores_``, which sum to 1. They have a prior, so an item that never wins
    keeps a score above 0. As in crowd-kit, ``loss_history_`` stays empty.

    >>> frame = pd.DataFrame({"left": list("aab"), "right": list("bcc"), "label": list("aab")})
    >>> BradleyTerry(100).fit_predict(frame).sort_values().index.tolist()
    ['c', 'b', 'a']
    """

    n_iter: int
    tol: float = 1e-5

    def fit(self, data: pd.DataFrame) -> Self:
        """Score the items of ``left`` and ``right``, where ``label`` is the one that won."""
        left, right, left_won, items = _votes(with_columns(data, "left", "right", "label"))
        scores = np.zeros(0)
        if len(items):
            votes = ranking.Comparisons.create(left, right, left_won, weight=left != right)
            stop = {"max_iter": self.n_iter, "tol": self.tol}
            fit = by_size(work.of_pairs(votes), ranking.bradley_terry, votes, **stop)
            scores = softmax(fit.scores.astype(float))
        self.scores_ = pd.Series(scores, items, name="agg_score")
        self.loss_history_: list[float] = []
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each item's score."""
        return self.fit(data).scores_


@dataclass(eq=False)
class NoisyBradleyTerry:
    """`lfc_jax.ranking.crowd_bradley_terry`. It stops once no score's logit moves by ``tol``.

    It learns its prior and draws nothing, so ``regularization_ratio`` and ``random_state`` do
    nothing. After `fit` it has ``scores_``, from 0 to 1; ``skills_``, each worker's chance of
    voting by the scores; and ``biases_``, their chance of picking the left when they do not.
    """

    n_iter: int = 100
    tol: float = 1e-5
    regularization_ratio: float = 1e-5
    random_state: int = 0

    def fit(self, data: pd.DataFrame) -> Self:
        """Score the items of ``left`` and ``right``, where ``worker`` chose the ``label``."""
        data = with_columns(data, "worker", "left", "right", "label")
        left, right, left_won, items = _votes(data.drop(columns="worker"))
        worker, workers = encode(data["worker"].rename(None), True)
        scores = skills = biases = np.zeros(0)
        if len(items):
            votes = ranking.Comparisons.create(left, right, left_won, worker, left != right)
            stop, size = {"max_iter": self.n_iter, "tol": self.tol}, work.of_pairs(votes)
            scores = by_size(size, ranking.crowd_bradley_terry, votes, **stop).scores
            skills, biases = by_size(size, habits, votes, scores)
        self.scores_ = pd.Series(expit(scores), items.rename("label"), float, "agg_score")
        self.skills_ = pd.Series(skills, workers, float, "skill")
        self.biases_ = pd.Series(biases, workers, float, "bias")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each item's score."""
        return self.fit(data).scores_


def _votes(data: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, pd.Index]:
    """The codes of the left and right items, whether the left won, and the items' sorted names."""
    codes, items = encode(pd.Series(data.to_numpy().ravel()).infer_objects(), True)
    left, right, won = codes.reshape(-1, 3).T
    if (neither := (won != left) & (won != right)).any():
        raise InputError(f"row {data.index[neither][0]}: the label is neither left nor right")
    return left, right, won == left, items
