"""crowd-kit's `MajorityVote`, with its results."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax.compat.rows import Rows
from lfc_jax.errors import InputError, check_choice, first_few


@dataclass(eq=False)
class MajorityVote:
    """The label with the most votes, or with the most skill behind it.

    Args:
        default_skill: The skill of a worker who has none, if ``on_missing_skill`` is ``"value"``.
        on_missing_skill: ``"error"``, ``"ignore"`` (leave the worker out) or ``"value"``.

    After `fit` it has ``labels_``, ``probas_`` and ``skills_``, the share of each worker's answers
    that match ``labels_``, in which a repeated row counts once.

    >>> frame = pd.DataFrame({"task": [1, 1, 1], "worker": list("abc"), "label": list("xyy")})
    >>> MajorityVote().fit_predict(frame).to_dict()
    {1: 'y'}
    """

    default_skill: float | None = None
    on_missing_skill: str = "error"

    def fit(self, data: pd.DataFrame, skills: pd.Series | None = None) -> Self:
        """Count the votes in ``task``, ``worker`` and ``label``, weighted by any ``skills``."""
        sort = None if skills is None else True
        rows = Rows(data, sort_tasks=sort, sort_labels=sort)
        skill = np.ones(len(rows.workers)) if skills is None else self._skills(rows, skills)
        shares = rows.shares(np.nan_to_num(skill)[rows.worker])
        self.labels_, self.probas_ = rows.results(shares)
        found = np.where(np.isnan(skill), np.nan, rows.agreement(shares))
        self.skills_ = rows.by_worker(found).dropna()
        return self

    def fit_predict(self, data: pd.DataFrame, skills: pd.Series | None = None) -> pd.Series:
        """`fit`, and give each task's label."""
        return self.fit(data, skills).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, skills: pd.Series | None = None
    ) -> pd.DataFrame:
        """`fit`, and give each label's share of each task's votes."""
        return self.fit(data, skills).probas_

    def _skills(self, rows: Rows, skills: pd.Series) -> np.ndarray:
        check_choice("on_missing_skill", self.on_missing_skill, ("error", "ignore", "value"))
        if (self.on_missing_skill == "value") == (self.default_skill is None):
            raise InputError('default_skill and on_missing_skill="value" go together')
        skill = skills.reindex(rows.workers).to_numpy(float, na_value=np.nan)
        unknown = np.isnan(skill)
        if self.on_missing_skill == "error" and unknown.any():
            raise InputError(
                f"no skill for {first_few(rows.workers[unknown])}; see on_missing_skill"
            )
        return skill if self.default_skill is None else np.where(unknown, self.default_skill, skill)
