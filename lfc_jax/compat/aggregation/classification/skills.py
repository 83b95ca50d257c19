"""crowd-kit's votes that are weighted by learned skills, with its results."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax.compat.aggregation.classification.majority_vote import MajorityVote
from lfc_jax.compat.rows import Rows, accuracy, with_columns
from lfc_jax.errors import InputError


class _SkilledVote:
    """`fit` learns ``skills_``. Predicting sets ``labels_`` and ``probas_``, for any tasks."""

    skills_: pd.Series

    def predict(self, data: pd.DataFrame) -> pd.Series:
        """Each task's label with the most skill behind it. Every worker must have a skill."""
        if not hasattr(self, "skills_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"call fit before this {type(self).__name__} predicts")
        vote = MajorityVote().fit(data, self.skills_)
        self.labels_, self.probas_ = vote.labels_, vote.probas_
        return self.labels_

    def predict_proba(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each label's share of the skill behind each task's votes."""
        self.predict(data)
        return self.probas_


class _Unsupervised(_SkilledVote, ABC):
    @abstractmethod
    def fit(self, data: pd.DataFrame) -> Self:
        """Learn the skills from ``task``, ``worker`` and ``label``."""

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and `predict` the same tasks."""
        return self.fit(data).predict(data)

    def fit_predict_proba(self, data: pd.DataFrame) -> pd.DataFrame:
        """`fit`, and `predict_proba` of the same tasks."""
        return self.fit(data).predict_proba(data)


@dataclass(eq=False)
class Wawa(_Unsupervised):
    """A worker's skill is their agreement with the plain majority vote.

    >>> frame = pd.DataFrame({"task": 1, "worker": list("abc"), "label": list("xxy")})
    >>> Wawa().fit(frame).skills_.to_dict()
    {'a': 1.0, 'b': 1.0, 'c': 0.0}
    """

    def fit(self, data: pd.DataFrame) -> Self:
        self.skills_ = MajorityVote().fit(data).skills_
        return self


@dataclass(eq=False)
class ZeroBasedSkill(_Unsupervised):
    """Each iteration moves the skills towards the workers' agreement with the weighted vote.

    Args:
        n_iter: The number of iterations.
        lr_init: The share of the way that the skills move at first.
        lr_steps_to_reduce: After every so many iterations, that share is multiplied by
            ``lr_reduce_factor``.
        lr_reduce_factor: See ``lr_steps_to_reduce``.
        eps: The skills start this far above chance.
    """

    n_iter: int = 100
    lr_init: float = 1.0
    lr_steps_to_reduce: int = 20
    lr_reduce_factor: float = 0.5
    eps: float = 1e-5

    def fit(self, data: pd.DataFrame) -> Self:
        rows, rate = Rows(data, sort_tasks=True, sort_labels=True), self.lr_init
        skills = np.full(len(rows.workers), 1 / max(len(rows.labels), 1) + self.eps)
        for iteration in range(1, self.n_iter + 1):
            if iteration % self.lr_steps_to_reduce == 0:
                rate *= self.lr_reduce_factor
            skills += rate * (rows.agreement(rows.shares(skills[rows.worker])) - skills)
        self.skills_ = rows.by_worker(skills)
        return self


@dataclass(eq=False)
class GoldMajorityVote(_SkilledVote):
    """A worker's skill is their accuracy on the tasks whose labels are known.

    Those tasks are voted on like any other, so their labels need not be the known ones.
    """

    def fit(self, data: pd.DataFrame, true_labels: pd.Series) -> Self:
        """Learn the skills from ``task``, ``worker`` and ``label``, and ``true_labels`` by task."""
        data = with_columns(data, "task", "worker", "label")
        self.skills_ = accuracy(data, true_labels, "worker").rename("skill")
        if len(data) and self.skills_.empty:
            raise InputError("no task in the index of true_labels has an answer")
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series) -> pd.Series:
        """`fit`, and `predict` the same tasks."""
        return self.fit(data, true_labels).predict(data)

    def fit_predict_proba(self, data: pd.DataFrame, true_labels: pd.Series) -> pd.DataFrame:
        """`fit`, and `predict_proba` of the same tasks."""
        return self.fit(data, true_labels).predict_proba(data)
