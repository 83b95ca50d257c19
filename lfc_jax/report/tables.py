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
    If the file gave shares of the votes, so does this.
    """
    items = result.items
    doubt = labels_of(result).doubt()
    rows = np.lexsort((items["annotations"], -doubt.to_numpy(np.float32)))[: whole("n", n, 0)]
    return _with_answers(result, rows)


def disagreements(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """Up to ``n`` rows of ``result.items`` where content and crowd disagree, with ``answers``.

    The content's surest come first; for numbers, those furthest from the mean answer.
    """
    view, items, crowd = labels_of(result), result.items, result.crowd
    if crowd.content is None:
        raise InputError("this result was made without the items' content; give features")
    rows = np.flatnonzero(items["disagrees"])
    strength = view.disagreement(rows)
    return _with_answers(result, rows[np.argsort(-strength, kind="stable")[: whole("n", n, 0)]])


def worst_first(result: Aggregation) -> np.ndarray:
    """The workers' places: the flagged, then by risk, and of equal risks the busiest."""
    workers = result.workers
    # `view_of` would refuse several questions, whose pooled workers are sorted here too.
    risk = find_task(result.task).view(result).worker_risk().to_numpy(float)
    return np.lexsort((-workers["annotations"], -risk, workers["flag"] == ""))


def _with_answers(result: Aggregation, rows: np.ndarray) -> pd.DataFrame:
    answers = np.array([_answers(result.crowd, row) for row in rows], object)
    return result.items.iloc[rows].assign(answers=answers)


def _answers(crowd: Crowd, item: int) -> dict[Hashable, float]:
    start, stop = np.searchsorted(crowd.item, np.array([item, item + 1], crowd.item.dtype))
    given = crowd.kind.write(crowd.label[start:stop], crowd.classes)
    if crowd.share is not None:
        shares = zip(given, crowd.share[start:stop].tolist(), strict=True)
        return dict(sorted(shares, key=lambda pair: -pair[1]))
    return dict(Counter(sorted(given, key=str)).most_common())
