"""What `lfc_jax.aggregate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax.api import history
from lfc_jax.api.suggestions import suggest
from lfc_jax.errors import InputError
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.output import check_output, write_results
from lfc_jax.io.saved_fit import SavedFit, write_fit
from lfc_jax.io.text import PathLike


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AggregateResult:
    """What `aggregate` found, under the table's own ids and class names.

    For sequences, ``items`` and ``probabilities`` have a row for each item and position.

    Attributes:
        task: ``"classification"``, ``"regression"`` or ``"sequence"``.
        method: The method that ran; never ``"auto"``.
        items: By item: ``label``, ``confidence``, ``annotations`` and ``tie``. For numbers,
            ``confidence`` is that of the interval from ``lower`` to ``upper``.
        probabilities: Item × class. It has no columns for numbers.
        workers: By worker: ``annotations``, ``accuracy`` with a 90% interval, ``mean_set_size``
            and ``flag``. For numbers, ``bias``, ``scale`` and ``deviation``.
        class_prior: The estimated share of each class.
        restarts: By restart of the main EM model: ``converged``, ``iterations``,
            ``log_likelihood``, ``expected_log_likelihood`` and ``chosen``.
        convergence: Each ``model``'s largest ``change`` in each of its first 200 iterations.
        summary: What was read, what was left out and how the fit ended, in words.
    """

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
        if self.task == "sequence":
            frame.insert(3, "position", frame.pop("position"))
        return frame

    def write(self, path: PathLike) -> None:
        """Write `to_frame` as CSV, TSV, Parquet or a workbook, by the extension."""
        check_output(path)
        write_results(self.to_frame(), path)

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page on the labels, the workers and the doubts."""
        from lfc_jax.report import write_report

        write_report(self, path)

    def suggest(self, n: int | None = None) -> pd.DataFrame:
        """The ``n`` items, or all, that would gain most from one more label, best first."""
        return suggest(self, n)

    def save_fit(self, path: PathLike) -> None:
        """Write what is known of the workers, earlier batches included, for a later ``prior``."""
        write_fit(self._saved_fit(), path)

    def _saved_fit(self) -> SavedFit:
        if self.task == "sequence":
            raise InputError("a fit can be saved for classes, sets and numbers, but not sequences")
        return history.learned(self._crowd, self._truth, self._earlier)

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.items!r}"

    def _repr_html_(self) -> str:
        from lfc_jax.report.page import notebook_html

        return notebook_html(self)


def restarts_table(fit: em.Fit | None) -> pd.DataFrame:
    """`AggregateResult.restarts`."""
    if fit is None:
        frame = pd.DataFrame(columns=[*em.Restarts._fields, "chosen"])
    else:
        frame = pd.DataFrame(fit.restarts._asdict())
        frame["chosen"] = frame.index == fit.best
    return frame.rename_axis("restart")


def convergence_table(changes: Mapping[str, Any]) -> pd.DataFrame:
    """`AggregateResult.convergence`, from each model's changes, which end in NaN."""
    rows = [
        (model, iteration, change)
        for model, values in changes.items()
        for iteration, change in enumerate(values[~np.isnan(values)].tolist(), 1)
    ]
    return pd.DataFrame(rows, columns=["model", "iteration", "change"])
