"""The tables of an aggregation, which the tasks make and the report reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax.crowd import Crowd
from lfc_jax.storage.saved_fit import SavedFit


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Aggregation:
    """The fields of `lfc_jax.AggregateResult`, which describes them."""

    task: str
    method: str
    items: pd.DataFrame
    probabilities: pd.DataFrame
    workers: pd.DataFrame
    class_prior: pd.Series
    restarts: pd.DataFrame
    convergence: pd.DataFrame
    summary: str
    _crowd: Crowd
    _truth: np.ndarray
    """What the workers are judged against: posteriors, or each item's mean and deviation."""
    _earlier: SavedFit | None = None

    @property
    def labels(self) -> pd.Series:
        """The most probable class of each item. A tie goes to the class that sorts first."""
        return self.items["label"]

    @property
    def confidence(self) -> pd.Series:
        """The probability of each item's label."""
        return self.items["confidence"]

    def to_frame(self) -> pd.DataFrame:
        """The table that ``lfc aggregate`` writes."""
        frame = pd.concat([self.items, self.probabilities.add_prefix("p_")], axis=1).reset_index()
        for place, part in enumerate(self.items.index.names[1:], 3):
            # Every task's table begins with item, label and confidence.
            frame.insert(place, part, frame.pop(str(part)))
        return frame

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.items!r}"


def restarts_table(fit: em.Fit | None) -> pd.DataFrame:
    """`Aggregation.restarts`."""
    if fit is None:
        frame = pd.DataFrame(columns=[*em.Restarts._fields, "chosen"])
    else:
        frame = pd.DataFrame(fit.restarts._asdict())
        frame["chosen"] = frame.index == fit.best
    return frame.rename_axis("restart")


def convergence_table(changes: Mapping[str, Any]) -> pd.DataFrame:
    """`Aggregation.convergence`, from each model's changes, which end in NaN."""
    rows = [
        (model, iteration, change)
        for model, values in changes.items()
        for iteration, change in enumerate(values[~np.isnan(values)].tolist(), 1)
    ]
    return pd.DataFrame(rows, columns=["model", "iteration", "change"])
