"""Let the trusted workers define the truth, and the others settle only what those leave open.

The trusted are aggregated alone. Their labels are then gold for a fit of everyone, which learns how
far the others' answers predict them.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from lfc_jax.aggregation.calibration import LEAST_GOLD
from lfc_jax.analysis.matching import MARGIN
from lfc_jax.analysis.workers import checkable
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding, Note
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.options import real
from lfc_jax.registry import METHODS, VOTE, Method

E = TypeVar("E", bound=Estimate)


def with_trusted(
    crowd: Crowd, names: str | Iterable[Hashable], margin: float | None = None
) -> Crowd:
    """``names`` is a list, or names between commas. ``*`` stands for any characters."""
    crowd.check_has_workers("--trusted")
    if isinstance(names, str):
        whole = look_up(crowd.workers, [names])[0] >= 0
        names = [names] if whole else [x.strip() for x in names.split(",") if x.strip()]
    names = list(names) if isinstance(names, Iterable) else [names]
    if not names:
        raise InputError("--trusted names no worker")
    trusted, written = np.zeros(len(crowd.workers), bool), pd.Series(crowd.workers.astype(str))
    for name in names:
        found = np.arange(len(trusted)) == look_up(crowd.workers, [name])[0]
        if not found.any():
            pattern = ".*".join(map(re.escape, str(name).split("*")))
            found = np.array([re.fullmatch(pattern, x, re.DOTALL) is not None for x in written])
        if not found.any():
            raise InputError(
                f"{crowd.name}: --trusted {str(name)!r} matches none of its workers "
                f"({first_few(crowd.workers, 10)})"
            )
        trusted |= found
    margin = MARGIN if margin is None else real("margin", margin, most=1)
    return replace(crowd, trusted=trusted, margin=margin)


@dataclass(frozen=True)
class Split:
    """A job as the trusted workers divide it."""

    crowd: Crowd
    """Everyone's answers, with nobody marked as trusted."""
    trusted: np.ndarray
    theirs: Crowd
    covered: np.ndarray
    """The items that the trusted or gold settle."""
    modelled: bool
    """The trusted check each other. Otherwise nothing says that they err, and their vote stands."""


@dataclass(frozen=True)
class Trusted(Finding):
    """Who labelled which items."""

    workers: pd.Index
    covered: int
    others: int
    ties: int

    def sentence(self) -> str:
        line = (
            f"Trusted {count(len(self.workers), 'worker')} ({first_few(self.workers)}), whose "
            f"answers label {count(self.covered, 'item')}."
        )
        jobs = [f"label the other {self.others:,}"] * bool(self.others)
        jobs += [f"break {count(self.ties, 'tie')}"] * bool(self.ties)
        return (
            f"{line} The other workers, judged against them, {' and '.join(jobs)}."
            if jobs
            else line
        )


def by_the_trusted(
    crowd: Crowd,
    method: Method,
    estimate: Callable[[Crowd, Method], E],
    settle: Callable[[Split, E], tuple[E, int]],
    check_each_other: Callable[[Crowd], bool] | None = None,
) -> E:
    """Estimate from the trusted workers alone, and let ``settle`` fill in what they leave open.

    ``settle`` also says how many ties the other workers broke.
    """
    assert crowd.trusted is not None
    everyone = replace(crowd, trusted=None)
    theirs = everyone.answers_where(crowd.trusted[crowd.worker])
    covered = (np.bincount(theirs.item, minlength=len(crowd.items)) > 0) | crowd.known
    if check_each_other is None:
        modelled = method is not VOTE and bool(checkable(replace(theirs, gold=None).answers).any())
    else:
        modelled = bool(check_each_other(theirs))
    own = estimate(theirs, method if modelled else VOTE)
    found, ties = settle(Split(everyone, crowd.trusted, theirs, covered, modelled), own)
    n, others = int(covered.sum()), int((~covered).sum())
    findings: list[Finding] = [Trusted(crowd.workers[crowd.trusted], n, others, ties)]
    if others and n < 3 * LEAST_GOLD:
        findings.append(Note("the trusted answered too few items to judge the others by.", True))
    said, own_method = (
        findings + own.findings * modelled,
        None if method.name in METHODS else method,
    )
    return replace(found, method=method.name, own_method=own_method, findings=said)
