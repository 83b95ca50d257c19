"""Which answers are given for which true class: by everyone, or by one worker.

The truth is the result's probabilities, so counts are expected ones. They leave out the answers
that nothing can check, which would always look right.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from lfc_jax.api.aggregate import AggregateResult
from lfc_jax.api.options import whole
from lfc_jax.api.workers import checkable, pooled_confusion
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.names import look_up

MOST_SHOWN = 12

_TIE = 1e-5


class Excerpt(NamedTuple):
    """One worker's counts among a few ``classes``, and those rows' totals over all classes."""

    classes: np.ndarray
    counts: np.ndarray
    totals: np.ndarray


def confusion_table(result: AggregateResult, worker: Hashable | None = None) -> pd.DataFrame:
    """The expected number of answers, by ``true`` class (rows) and ``given`` class (columns).

    A set shares one answer among its ticks. Numbers are grouped into ranges.
    """
    crowd, probabilities = as_classes(result)
    if worker is None:
        counts = pooled_confusion(crowd, probabilities)
    else:
        if (code := look_up(crowd.workers, [worker])[0]) < 0:
            raise InputError(f"there is no worker {worker!r} among {first_few(crowd.workers)}")
        rows = np.flatnonzero((crowd.worker == code) & checkable(crowd))
        counts = _excerpt(crowd, probabilities, rows, np.arange(len(crowd.classes))).counts
    return pd.DataFrame(counts, crowd.classes.rename("true"), crowd.classes.rename("given"))


def confusable_classes(result: AggregateResult, n: int = 20) -> pd.DataFrame:
    """The ``n`` commonest mistakes: ``true``, ``given``, ``answers``, and the class's ``share``."""
    return commonest_mistakes(confusion_table(result), whole("n", n, 0))


def commonest_mistakes(table: pd.DataFrame, n: int) -> pd.DataFrame:
    """`confusable_classes` of a `confusion_table`. Less than half an answer is no mistake."""
    counts = table.to_numpy()
    true, given = np.nonzero((counts >= 0.5) & ~np.eye(len(counts), dtype=bool))
    top = np.argsort(-counts[true, given], kind="stable")[:n]
    true, given = true[top], given[top]
    columns = {
        "true": table.index[true],
        "given": table.columns[given],
        "answers": counts[true, given],
        "share": counts[true, given] / counts.sum(1)[true],
    }
    return pd.DataFrame(columns)


def excerpts(crowd: Crowd, probabilities: np.ndarray, workers: np.ndarray) -> Iterator[Excerpt]:
    """Each worker's counts, among the classes that the worker met most if there are many."""
    k = len(crowd.classes)
    rows = np.flatnonzero(checkable(crowd) & np.isin(crowd.worker, workers))
    rows = rows[np.argsort(crowd.worker[rows], kind="stable")]
    edges = np.searchsorted(crowd.worker[rows], np.arange(len(crowd.workers) + 1))
    label = probabilities.argmax(1)
    for worker in workers:
        own = rows[edges[worker] : edges[worker + 1]]
        met = np.bincount(label[crowd.item[own]], minlength=k)
        classes = np.sort(np.argsort(-met, kind="stable")[:MOST_SHOWN])
        yield _excerpt(crowd, probabilities, own, classes)


def as_classes(result: AggregateResult) -> tuple[Crowd, np.ndarray]:
    """The crowd and the probabilities, with numbers turned into a scale's points or into ranges."""
    crowd = result._crowd
    if result.task != "regression":
        probabilities = result.probabilities.to_numpy()
        if result.method == "vote":
            # Shares would make each mistake the mirror of its reverse, so the winners stand in.
            winners = probabilities >= probabilities.max(1, keepdims=True) - _TIE
            probabilities = winners / winners.sum(1, keepdims=True)
        return crowd, probabilities
    points = np.unique(crowd.label)
    if len(points) <= MOST_SHOWN:
        edges, names = (points[1:] + points[:-1]) / 2, [f"{x:.10g}" for x in points]
    else:
        # A few wild ratings must not squeeze the rest into one range.
        low, high = np.quantile(crowd.label, [0.005, 0.995])
        edges = np.asarray(MaxNLocator(10).tick_values(low, high))[1:-1]
        text = [f"{x:.15g}" for x in edges.round(12 - int(np.log10(np.abs(edges).max() or 1)))]
        ranges = [f"{a} to {b}" for a, b in pairwise(text)]
        names = [f"below {text[0]}", *ranges, f"{text[-1]} or more"]
    given, true = (np.searchsorted(edges, x, "right") for x in (crowd.label, result.labels))
    binned = replace(crowd, label=given, classes=pd.Index(names))
    return binned, np.eye(len(names), dtype=np.float32)[true]


def _excerpt(
    crowd: Crowd, probabilities: np.ndarray, rows: np.ndarray, classes: np.ndarray
) -> Excerpt:
    truth, label = probabilities[np.ix_(crowd.item[rows], classes)], crowd.label[rows]
    if crowd.has_sets:
        given = label[:, classes] / label.sum(1, keepdims=True)
    else:
        given = label[:, None] == classes
    return Excerpt(classes, truth.T @ given.astype(float), truth.sum(0))
