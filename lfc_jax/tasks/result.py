"""The tables of an aggregation, which the tasks make and the report reads."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar, cast

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding, Note, summary_of
from lfc_jax.errors import InputError
from lfc_jax.io.gold.audit import Checked
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.parts import Source
from lfc_jax.options import FitOptions
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.call import Call

T = TypeVar("T")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Audit:
    """What a random sample of checked items shows about all the items that are not gold.

    Attributes:
        checked: How many items counted. For tags, the items are whole sentences.
        accuracy: The share of them whose label is right. A sentence is right if all its tags are,
            and a number if the truth lies in its interval.
        lower, upper: The exact 90% interval of ``accuracy``.
        rmse, rmse_lower, rmse_upper: For numbers, the RMSE and its approximate 90% interval.
        score, score_lower, score_upper: Likewise one less the word error rate, or the boxes' F1.
        classes: By class: how many ``checked`` labels truly have it; its ``precision`` and
            ``recall``, each with a 90% interval; and ``missed``, if the recall is shown to be under
            a half. It is None for numbers.
        constant_label, constant_accuracy: The best answer to give to every item, and its accuracy.
        beats_constant: Whether the labels are shown to be more accurate than that.
        before_corrections: Whether the figures are for the labels before ``corrections``. They are
            if some checked items were corrected, since the other ones are then no random sample.
        max_error: As it was given.
        threshold: The lowest confidence that was accepted; None if the audit could vouch for none.
        accepted: With ``max_error``, a boolean for each row of the result's ``items``. With 90%
            confidence, at most that share of the accepted items are wrong. They are the gold items
            and those at or above the threshold, less the mistakes that the audit found. If a class
            is ``missed``, they are the gold items alone.
        summary: All this in words, with what was left out and any warning.
        findings, sample: The same as data, and the checked items in the crowd's codes.
    """

    checked: int
    accuracy: float
    lower: float
    upper: float
    rmse: float | None = None
    rmse_lower: float | None = None
    rmse_upper: float | None = None
    score: float | None = None
    score_lower: float | None = None
    score_upper: float | None = None
    classes: pd.DataFrame | None = None
    constant_label: Hashable = None
    constant_accuracy: float | None = None
    beats_constant: bool | None = None
    before_corrections: bool = False
    max_error: float | None
    threshold: float | None
    accepted: pd.Series | None
    findings: list[Finding]
    sample: Checked

    @property
    def summary(self) -> str:
        return summary_of(self.findings)

    def __repr__(self) -> str:
        return self.summary


class OnClasses(Note):
    """An audit's line on its classes or the constant answer. Its fields hold the same figures."""


class Job(NamedTuple):
    """What a result was made from: enough to read more labels for it, and to fit it again."""

    crowd: Crowd
    options: FitOptions
    reading: Reading
    earlier: SavedFit | None
    source: Source | None = None
    """The annotations as they were given, whose other columns may group the items."""


def later(make: Callable[[], T]) -> T:
    """A value for one of the `Tables`' fields that are made when they are first read."""
    return cast(T, make)


class _OnDemand:
    """A dataclass's field that may be given a value from `later`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: object) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if instance is None:
            raise AttributeError(f"{self._name} has no default")
        if callable(value := vars(instance)[self._name]):
            value = vars(instance)[self._name] = value()
        return value


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Tables:
    """An estimate under the users' own names, as a task lays it out.

    The workers and the findings can cost as much as the fit, and many callers read neither. So a
    task may leave them for `later`, and must not then read the tables that a user can change.

    Attributes:
        crowd: The answers, with an item for each row of ``items``.
        findings: All that the summary says.
        record: This batch's sums behind the workers' table, which add up over batches.
    """

    items: pd.DataFrame
    probabilities: pd.DataFrame = cast(pd.DataFrame, _OnDemand())
    workers: pd.DataFrame = cast(pd.DataFrame, _OnDemand())
    class_prior: pd.Series = field(default_factory=lambda: pd.Series([], dtype=float, name="prior"))
    restarts: pd.DataFrame = field(default_factory=lambda: restarts_table(None))
    crowd: Crowd
    findings: list[Finding] = cast(list[Finding], _OnDemand())
    record: np.ndarray = cast(np.ndarray, _OnDemand())

    def amended(self, **changes: object) -> Self:
        """As `dataclasses.replace`, which would make all that has not been asked for yet."""
        return type(self)(**dict(vars(self), **changes))

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in vars(self)}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Aggregation(Tables):
    """The fields of `lfc_jax.AggregateResult`, which describes them.

    ``inference`` is the task's `Estimate`, and ``job`` is what it was made from. If there were
    corrections, ``uncorrected`` is the result without them.
    """

    task: str
    method: str
    convergence: pd.DataFrame
    audited: Audit | None = None
    questions: Mapping[str, "Aggregation"] = field(default_factory=dict)
    uncorrected: "Aggregation | None" = None
    inference: Estimate
    job: Job
    call: Call = field(default_factory=Call)

    @classmethod
    def of(cls, task: str, job: Job, inference: Estimate, tables: Tables) -> Self:
        return cls(
            **vars(
                tables.amended(workers=later(lambda: known_workers(tables.crowd, tables.workers)))
            ),
            task=task,
            method=inference.method,
            convergence=convergence_table(inference.changes),
            inference=inference,
            job=job,
        )

    @property
    def summary(self) -> str:
        """What was read, what was left out and how the fit ended, in words."""
        return summary_of(self.findings)

    @property
    def labels(self) -> pd.Series:
        """The most probable class of each item. A tie goes to the class that sorts first."""
        return self._column("label")

    @property
    def confidence(self) -> pd.Series:
        """The probability of each item's label."""
        return self._column("confidence")

    def _column(self, name: str) -> pd.Series:
        if name not in self.items:
            raise InputError(f"--task {self.task} gives no {name}; see the result's items")
        return self.items[name]

    def check_one_question(self) -> None:
        """Refuse what makes sense for one question alone."""
        if self.questions:
            raise InputError(
                f"this is for one question at a time: take result.questions"
                f"[{next(iter(self.questions))!r}], or name one with --question or --label-col"
            )

    def to_frame(self) -> pd.DataFrame:
        """The table that ``lfc aggregate`` writes."""
        frame = pd.concat([self.items, self.probabilities.add_prefix("p_")], axis=1).reset_index()
        # Every task's table begins with item, label and confidence.
        parts = [frame.pop(str(name)) for name in self.items.index.names[1:]]
        for place, part in enumerate(parts, 3):
            frame.insert(place, part.name, part)
        if self.audited is not None and self.audited.accepted is not None:
            frame["accepted"] = self.audited.accepted.to_numpy()
        return frame

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.items!r}"


def job_of(result: Aggregation) -> Job:
    """What the result of one question was made from."""
    result.check_one_question()
    return result.job


def known_workers(crowd: Crowd, workers: pd.DataFrame) -> pd.DataFrame:
    """`Aggregation.workers`, which has no rows if the votes have no workers."""
    return workers.iloc[:0] if crowd.anonymous else workers


def restarts_table(fit: em.Fit | None) -> pd.DataFrame:
    """`Aggregation.restarts`."""
    if fit is None:
        frame = pd.DataFrame(columns=[*em.Restarts._fields, "chosen"])
    else:
        frame = pd.DataFrame(fit.restarts._asdict())
        frame["chosen"] = frame.index == fit.best
    return frame.rename_axis("restart")


def convergence_table(changes: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """`Aggregation.convergence`, from each model's changes, which end in NaN."""
    rows = [
        (model, iteration, change)
        for model, values in changes.items()
        for iteration, change in enumerate(values[~np.isnan(values)].tolist(), 1)
    ]
    return pd.DataFrame(rows, columns=["model", "iteration", "change"])
