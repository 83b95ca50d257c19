"""Let the trusted workers define the truth, and the others settle only what those leave open.

The trusted are aggregated alone. Their labels are then gold for a fit of everyone, which learns how
far the others' answers predict them.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.aggregation.calibration import LEAST_GOLD, fit_sharpness
from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few


def with_trusted(crowd: Crowd, names: Any) -> Crowd:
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
    return replace(crowd, trusted=trusted)


def split(crowd: Crowd) -> tuple[Crowd, Crowd, np.ndarray]:
    """The trusted workers' answers, everyone's, and the items that the trusted or gold settle."""
    assert crowd.trusted is not None
    everyone = replace(crowd, trusted=None)
    theirs = everyone.answers_where(crowd.trusted[crowd.worker])
    covered = np.bincount(theirs.item, minlength=len(crowd.items)) > 0
    return theirs, everyone, covered | crowd.known


def describe(crowd: Crowd, covered: np.ndarray, ties: int = 0) -> list[str]:
    """Who labelled which items."""
    assert crowd.trusted is not None
    who, rest = crowd.workers[crowd.trusted], int((~covered).sum())
    line = (
        f"Trusted {count(len(who), 'worker')} ({first_few(who)}), whose answers label "
        f"{count(int(covered.sum()), 'item')}."
    )
    jobs = [f"label the other {rest:,}"] * bool(rest) + [f"break {count(ties, 'tie')}"] * bool(ties)
    if jobs:
        line += f" The other workers, judged against them, {' and '.join(jobs)}."
    if rest and covered.sum() < 3 * LEAST_GOLD:
        return [line, "Warning: the trusted answered too few items to judge the others by."]
    return [line]


def predict_trusted(
    crowd: Crowd, gold: Gold, estimate: Callable[[Crowd], np.ndarray], temper: bool
) -> np.ndarray:
    """Everyone's probabilities, with the trusted workers' labels as ``gold``.

    Workers who err together are overconfident together. So with ``temper``, a third of those labels
    is first hidden, with the trusted answers behind it, to find how sure the others may be.
    """
    assert crowd.trusted is not None
    everyone, known = replace(crowd, trusted=None), np.asarray(gold.known)
    by_trusted = crowd.trusted[crowd.worker]
    p = np.array(estimate(replace(everyone, gold=gold)))
    others = np.bincount(crowd.item[~by_trusted], minlength=len(known)) > 0
    hidden = known & others & (np.random.default_rng(0).random(len(known)) < 1 / 3)
    if not temper or hidden.sum() < LEAST_GOLD:
        return p
    blind = everyone.answers_where(~(by_trusted & hidden[crowd.item]))
    guess = estimate(replace(blind, gold=Gold(gold.label, known & ~hidden)))
    p = p ** fit_sharpness(guess[hidden], np.asarray(gold.label)[hidden])
    return p / p.sum(1, keepdims=True)
