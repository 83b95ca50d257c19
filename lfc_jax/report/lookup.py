"""Who said what about each item, packed for the page's script."""

import base64
import json
import zlib
from collections.abc import Callable, Hashable
from functools import singledispatch
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.report.wording import exact, fine_percent, number
from lfc_jax.tasks.view import IntervalView, LabelView

MOST_ROWS = 100_000
MOST_ANSWERS = 500_000
MOST_CHARACTERS = 2_000_000
"""Of the items' ids, which may be whole texts."""


class Lookup(NamedTuple):
    """``data`` is columns, as JSON, deflated and in base 64. It has ``held`` of ``total`` items."""

    data: str
    held: int
    total: int


def pack(view: LabelView) -> Lookup:
    """Every item, or the most doubtful that fit. A sentence is held whole, or not at all."""
    items, crowd = view.result.items, view.result.crowd
    owner, ids = pd.factorize(items.index.get_level_values(0))
    held = _held(view, owner, ids)
    table, said = items[held[owner]], held[owner][crowd.item]
    worker, workers = _voters(crowd, said)
    answer, answers = _distinct(crowd.label[said])
    columns: dict[str, object] = {
        "ids": _texts(ids[held]),
        "rows": np.bincount(owner)[held].tolist(),
        "counts": crowd.answers_per_item()[held[owner]].tolist(),
        "worker": worker.tolist(),
        "workers": workers,
        "answer": answer.tolist(),
        "answers": _texts(crowd.kind.write(answers, crowd.classes)),
    }
    columns |= _labels(view, table, answers)
    if (names := view.part_names(table)) is not None:
        columns["token"] = _texts(names)
    packed = zlib.compress(json.dumps(columns, separators=(",", ":")).encode())
    return Lookup(base64.b64encode(packed).decode(), int(held.sum()), len(ids))


@singledispatch
def _labels(view: LabelView, table: pd.DataFrame, answers: np.ndarray) -> dict[str, object]:
    """The columns for the rows' labels, and for how sure they are."""
    label, labels = pd.factorize(table["label"])
    # Rounded down, so that no doubt becomes a certainty.
    confidence = (table["confidence"] * 1000).round(3).astype(int).tolist()
    columns = {"label": label.tolist(), "labels": _texts(labels), "confidence": confidence}
    return columns | _content(view, lambda: table["content_label"])


@_labels.register
def _numbers(view: IntervalView, table: pd.DataFrame, answers: np.ndarray) -> dict[str, object]:
    columns = {name: [*map(exact, table[name])] for name in ("label", "lower", "upper")}
    columns["answers"] = [f"{x:.15g}" for x in answers]
    return columns | _content(view, lambda: table["content_label"].map(number))


def _content(view: LabelView, said: Callable[[], pd.Series]) -> dict[str, object]:
    if not view.result.crowd.content_helps:
        return {}
    code, names = pd.factorize(said())
    return {"content": code.tolist(), "contents": _texts(names)}


def _voters(crowd: Crowd, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A code for each answer's worker, and the names. A share stands in for one, or nothing."""
    if crowd.share is not None:
        code, shares = pd.factorize(crowd.share[rows])
        return code, [fine_percent(share) for share in shares]
    if crowd.anonymous:
        return np.zeros(rows.sum(), int), [""]
    code, workers = pd.factorize(crowd.worker[rows])
    return code, _texts(crowd.workers[workers])


def _held(view: LabelView, owner: np.ndarray, ids: pd.Index) -> np.ndarray:
    doubt = view.doubt().groupby(owner).max().to_numpy(np.float32)
    answers = np.bincount(owner, view.result.crowd.answers_per_item())
    order = np.lexsort((answers, -doubt))[:MOST_ROWS]
    fits = (
        (np.bincount(owner)[order].cumsum() <= MOST_ROWS)
        & (answers[order].cumsum() <= MOST_ANSWERS)
        & (np.cumsum([len(name) for name in _texts(ids[order])]) <= MOST_CHARACTERS)
    )
    held = np.zeros(len(ids), bool)
    held[order[: max(fits.sum(), 1)]] = True
    return held


def _distinct(label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each answer, and the answers that the codes stand for."""
    key = label
    if label.ndim == 2:
        rows = np.ascontiguousarray(np.packbits(label, axis=1) if label.dtype == bool else label)
        key = rows.view(f"V{rows[:1].nbytes or rows.itemsize}").ravel()
    _, first, code = np.unique(key, return_index=True, return_inverse=True)
    return code, label[first]


def _texts(names: list[Hashable] | pd.Index | pd.Series) -> list[str]:
    return [str(name) for name in (names if isinstance(names, list) else names.tolist())]
