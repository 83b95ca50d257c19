"""What a result says about its doubtful or disputed items, and its worst workers."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError
from lfc_jax.options import whole
from lfc_jax.tasks import find_task, view_of
from lfc_jax.tasks.result import Aggregation


def least_certain(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """The ``n`` rows of ``result.items`` with the lowest confidence, or the widest interval.

    ``answers`` adds what the workers said, the commonest first: ``{"cat": 3, "cat|fox": 1}``.
    If the file gave shares of the votes, so does this.
    """
    items = result.items
    doubt = view_of(result).doubt()
    rows = np.lexsort((items["annotations"], -doubt.to_numpy(np.float32)))[: whole("n", n, 0)]
    return _with_answers(result, rows)


def disagreements(result: Aggregation, n: int = 20) -> pd.DataFrame:
    """Up to ``n`` rows of ``result.items`` where content and crowd disagree, with ``answers``.

    The content's surest come first; for numbers, those furthest from the mean answer.
    """
    numeric, items, crowd = view_of(result).numeric, result.items, result._crowd
    if crowd.content is None:
        raise InputError("this result was made without the items' content; give features")
    rows = np.flatnonzero(items["disagrees"])
    if numeric:
        mean = np.bincount(crowd.item, crowd.label)[rows] / crowd.answers_per_item()[rows]
        strength = np.abs(items["content_label"].to_numpy(float)[rows] - mean)
    else:
        strength = items["content_confidence"].to_numpy(float)[rows]
    return _with_answers(result, rows[np.argsort(-strength, kind="stable")[: whole("n", n, 0)]])


def answer_names(crowd: Crowd, label: np.ndarray) -> list[Any]:
    """Some of a crowd's labels as its workers gave them: classes, ``"cat|fox"`` or numbers."""
    if crowd.has_sets:
        names = np.array([str(name) for name in crowd.classes], object)
        return ["|".join(names[ticks]) for ticks in label]
    return (label if label.dtype.kind == "f" else crowd.classes[label]).tolist()


def worst_first(result: Aggregation) -> np.ndarray:
    """The workers' places: the flagged, then by risk, and of equal risks the busiest."""
    workers = result.workers
    # `view_of` would refuse several questions, whose pooled workers are sorted here too.
    risk = find_task(result.task).view(result).worker_risk().to_numpy(float)
    return np.lexsort((-workers["annotations"], -risk, workers["flag"] == ""))


def _with_answers(result: Aggregation, rows: np.ndarray) -> pd.DataFrame:
    answers = np.array([_answers(result._crowd, row) for row in rows], object)
    return result.items.iloc[rows].assign(answers=answers)


def _answers(crowd: Crowd, item: int) -> dict[Any, float]:
    start, stop = np.searchsorted(crowd.item, np.array([item, item + 1], crowd.item.dtype))
    given = answer_names(crowd, crowd.label[start:stop])
    if crowd.share is not None:
        shares = zip(given, crowd.share[start:stop].tolist(), strict=True)
        return dict(sorted(shares, key=lambda pair: -pair[1]))
    return dict(Counter(sorted(given, key=str)).most_common())
