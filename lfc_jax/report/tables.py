"""What a result says about its doubtful or disputed items, and its worst workers."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError
from lfc_jax.options import whole
from lfc_jax.tasks import find_task, labels_of
from lfc_jax.tasks.result import Aggregation


def least_certain(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """The ``n`` rows of ``result.items`` with the lowest confidence, or the widest interval.

    ``answers`` adds what the workers said, the commonest first: ``{"cat": 3, "cat|fox": 1}``.
    Several true labels are counted by class, and if the file gave shares of the votes, so does
    this. With trusted workers, ``trusted_answers`` counts theirs alone.
    """
    rows = by_doubt(result)[: whole("n", n, 0)]
    return with_answers(result, rows, labels_of(result).ticks_are_all_true)


def disagreements(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """Up to ``n`` rows of ``result.items`` where content and crowd disagree, with ``answers``.

    The content's surest come first; for numbers, those furthest from the mean answer.
    """
    rows = by_disagreement(result)[: whole("n", n, 0)]
    return with_answers(result, rows, labels_of(result).ticks_are_all_true)


def by_doubt(result: Aggregation) -> np.ndarray:
    """The places of all the items' rows, in the order of `least_certain`."""
    doubt = labels_of(result).doubt().to_numpy(np.float32)
    return np.lexsort((result.items["annotations"], -doubt))


def by_disagreement(result: Aggregation) -> np.ndarray:
    """The places of all the rows of `disagreements`, in their order."""
    view = labels_of(result)
    if result.crowd.content is None:
        raise InputError("this result was made without the items' content; give features")
    rows = np.flatnonzero(result.items["disagrees"])
    return rows[np.argsort(-view.disagreement(rows), kind="stable")]


def worst_first(result: Aggregation) -> np.ndarray:
    """The workers' places: the flagged, then by risk, by the estimate, and the busiest first."""
    # `view_of` would refuse several questions, whose pooled workers are sorted here too.
    workers, view = result.workers, find_task(result.task).view(result)
    risk, fault = (x.to_numpy(float) for x in (view.worker_risk(), view.worker_fault()))
    return np.lexsort((-workers["annotations"], -fault, -risk, workers["flag"] == ""))


def with_answers(result: Aggregation, rows: np.ndarray, by_class: bool) -> pd.DataFrame:
    """The rows of ``result.items`` at these places, with tallies of the answers or their ticks."""
    crowd = result.crowd
    among: dict[str, np.ndarray | None] = {"answers": None}
    if crowd.trusted is not None:
        among["trusted_answers"] = crowd.trusted
    tallies = {
        name: np.array([_tally(crowd, row, workers, by_class) for row in rows], object)
        for name, workers in among.items()
    }
    return result.items.iloc[rows].assign(**tallies)


def _tally(
    crowd: Crowd, item: int, workers: np.ndarray | None, by_class: bool
) -> dict[Hashable, float]:
    rows = np.arange(*np.searchsorted(crowd.item, np.array([item, item + 1], crowd.item.dtype)))
    rows = rows if workers is None else rows[workers[crowd.worker[rows]]]
    if by_class:
        given = crowd.classes[np.nonzero(crowd.label[rows])[1]].tolist()
    else:
        given = crowd.kind.write(crowd.label[rows], crowd.classes)
    if crowd.share is not None:
        shares = zip(given, crowd.share[rows].tolist(), strict=True)
        return dict(sorted(shares, key=lambda pair: -pair[1]))
    return dict(Counter(sorted(given, key=str)).most_common())
