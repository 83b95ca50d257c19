"""Aggregate classes or candidate sets, and put the outcome into tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.api.arrays import on_device
from lfc_jax.api.blend import blend, without
from lfc_jax.api.inference import EM_METHODS, Inference, run_method
from lfc_jax.api.result import AggregateResult, convergence_table, restarts_table
from lfc_jax.api.screening import uninformative
from lfc_jax.api.workers import workers_table
from lfc_jax.errors import count, first_few
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.saved_fit import SavedFit

METHODS = ("auto", "blend", "vote", *EM_METHODS)

# Probabilities this close differ only by rounding.
_TIE = 1e-5
_BLOCK = 2**18
# Past this many, probabilities stay float32.
_MOST_DOUBLES = 2**25


def infer(crowd: Crowd, method: str, earlier: SavedFit | None = None, **options: Any) -> Inference:
    """``options`` are those of `inference.fit`."""
    if method not in ("auto", "blend"):
        return run_method(crowd, on_device(crowd, earlier), method, **options)
    crowd, notes = screened(crowd)
    found = blend(crowd, on_device(crowd, earlier), earlier, **options)
    return replace(found, notes=notes + found.notes)


def screened(crowd: Crowd) -> tuple[Crowd, list[str]]:
    """The crowd without the workers whose answers never vary, and a note that names them."""
    ignored = uninformative(crowd) != ""
    if not ignored.any():
        return crowd, []
    who = f"{count(int(ignored.sum()), 'worker')} whose answers never vary"
    return without(crowd, ignored), [
        f"Gave no weight to {who}: {first_few(crowd.workers[ignored])}."
    ]


def tabulate(crowd: Crowd, found: Inference, earlier: SavedFit | None = None) -> AggregateResult:
    """The result, under the crowd's own names."""
    classes, p = crowd.classes.rename("label"), found.probabilities
    items, main = _items(crowd, p), next(iter(found.fits.values()), None)
    prior = main.prior if main and found.method != "blend" else p.mean(0, float)
    lines = crowd.describe() + found.notes
    if ties := int(items["tie"].sum()):
        lines.append(f"A tie in {count(ties, 'item')} went to the class that sorts first.")
    if len(classes) == 1:
        lines.append("Warning: there is only one class, so every item gets it.")
    shown = p.astype(float) if p.size <= _MOST_DOUBLES else p
    return AggregateResult(
        task="classification",
        method=found.method,
        items=items,
        probabilities=pd.DataFrame(shown, crowd.items, classes, copy=False),
        workers=workers_table(crowd, p),
        class_prior=pd.Series(np.asarray(prior, float), classes, name="prior"),
        restarts=restarts_table(main),
        convergence=convergence_table({name: fit.changes for name, fit in found.fits.items()}),
        summary="\n".join(lines + lone_worker(crowd)),
        _crowd=crowd,
        _truth=np.asarray(main.posterior) if main else p,
        _earlier=earlier,
    )


def lone_worker(crowd: Crowd) -> list[str]:
    """A warning, if it is due."""
    return ["Warning: there is only one worker, so nothing checks the answers."] * (
        len(crowd.workers) == 1
    )


def _items(crowd: Crowd, probabilities: np.ndarray) -> pd.DataFrame:
    n, k = probabilities.shape
    label, top, tie = np.empty(n, np.int32), np.empty(n), np.empty(n, bool)
    for start in range(0, n, step := max(_BLOCK // k, 1)):
        rows = slice(start, start + step)
        by_class = np.ascontiguousarray(probabilities[rows].T)
        top[rows] = best = by_class.max(0)
        leaders = by_class >= best - _TIE
        label[rows], tie[rows] = leaders.argmax(0), leaders.sum(0) > 1
    columns = {
        "label": crowd.classes[label].array,
        "confidence": top,
        "annotations": crowd_sizes(crowd),
        "tie": tie,
    }
    return pd.DataFrame(columns, crowd.items, copy=False)


def crowd_sizes(crowd: Crowd) -> np.ndarray:
    """How many annotations each item has."""
    ends = np.append(np.flatnonzero(crowd.item[1:] != crowd.item[:-1]), len(crowd.item) - 1)
    sizes = np.zeros(len(crowd.items), np.int64)
    sizes[crowd.item[ends]] = np.diff(ends, prepend=-1)
    return sizes
