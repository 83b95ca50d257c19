"""Which answers are given for which true class: by everyone, or by one worker.

The truth is the result's probabilities, so counts are expected ones. They are of the answers that
the workers are judged on: those that nothing can check would always look right.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.analysis.workers import pooled_confusion, scored
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, first_few
from lfc_jax.options import whole
from lfc_jax.tasks import labels_of
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.view import ConfusionView

MOST_SHOWN = 12


class Excerpt(NamedTuple):
    """One worker's counts among a few ``classes``, and those rows' totals over all classes."""

    classes: np.ndarray
    counts: np.ndarray
    totals: np.ndarray


def confusions_of(result: Aggregation) -> ConfusionView:
    if not isinstance(view := labels_of(result), ConfusionView):
        raise InputError(f"the answers of --task {result.task} fall into no classes to confuse")
    return view


def confusion_table(result: Aggregation, worker: Hashable | None = None) -> pd.DataFrame:
    """The expected number of answers, by ``true`` class (rows) and ``given`` class (columns).

    A set shares one answer among its ticks. Numbers are grouped into ranges.
    """
    crowd, probabilities = confusions_of(result).as_classes()
    crowd.check_has_counts("a table of confusions")
    if worker is None:
        counts = pooled_confusion(crowd.answers, probabilities)
    else:
        crowd.check_has_workers("one worker's table")
        if (code := look_up(crowd.workers, [worker])[0]) < 0:
            raise InputError(f"there is no worker {worker!r} among {first_few(crowd.workers)}")
        rows = np.flatnonzero((crowd.worker == code) & scored(crowd.answers))
        counts = _excerpt(crowd, probabilities, rows, np.arange(len(crowd.classes))).counts
    return pd.DataFrame(counts, crowd.classes.rename("true"), crowd.classes.rename("given"))


def confusable_classes(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """The ``n`` commonest mistakes: ``true``, ``given``, ``answers``, and the class's ``share``."""
    n, own = whole("n", n, 0), confusions_of(result).mistakes()
    if own is None:
        return commonest_mistakes(confusion_table(result), n)
    return own[own["answers"] >= 0.5].nlargest(n, "answers").reset_index(drop=True)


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
    rows = np.flatnonzero(scored(crowd.answers) & np.isin(crowd.worker, workers))
    rows = rows[np.argsort(crowd.worker[rows], kind="stable")]
    edges = np.searchsorted(crowd.worker[rows], np.arange(len(crowd.workers) + 1))
    label = probabilities.argmax(1)
    for worker in workers:
        own = rows[edges[worker] : edges[worker + 1]]
        met = np.bincount(label[crowd.item[own]], minlength=k)
        classes = np.sort(np.argsort(-met, kind="stable")[:MOST_SHOWN])
        yield _excerpt(crowd, probabilities, own, classes)


def _excerpt(
    crowd: Crowd, probabilities: np.ndarray, rows: np.ndarray, classes: np.ndarray
) -> Excerpt:
    truth, label = probabilities[np.ix_(crowd.item[rows], classes)], crowd.label[rows]
    if crowd.has_sets:
        given = label[:, classes] / label.sum(1, keepdims=True)
    else:
        given = label[:, None] == classes
    return Excerpt(classes, truth.T @ given.astype(float), truth.sum(0))
