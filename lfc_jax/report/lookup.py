"""Who said what about each item or pair, packed for the page's script."""

import base64
import json
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import singledispatch
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.report.citations import ITEM, WORKER, Cited
from lfc_jax.report.evidence import DOUBTFUL
from lfc_jax.report.wording import exact, fine_percent, number
from lfc_jax.tasks.pairs import PairView
from lfc_jax.tasks.view import IntervalView, LabelView

MOST_ROWS = 100_000
MOST_ANSWERS = 500_000
MOST_CHARACTERS = 2_000_000
"""Of the items' ids, which may be whole texts."""
# So many wanted workers have so many of their items held, however certain those are.
_MOST_WANTED, _ITEMS_EACH = 250, 20


class Lookup(NamedTuple):
    """``data`` is columns, as JSON, deflated and in base 64.

    It has ``held`` of the ``total`` items or votes, and ``listed`` of each list's rows.
    """

    data: str
    held: int
    total: int
    listed: Mapping[str, int]


def pack(view: LabelView, lists: Mapping[str, np.ndarray], wanted: Iterable[Cited] = ()) -> Lookup:
    """Every item, or those that fit. A sentence is held whole, or not at all.

    ``lists`` has the places of the rows that the script adds to each of the page's lists. The items
    that are ``wanted``, and some of each such worker's, come before the most doubtful.
    """
    items, crowd = view.result.items, view.result.crowd
    owner, ids = pd.factorize(items.index.get_level_values(0))
    held = _held(view, owner, ids, list(wanted))
    kept = held[owner]
    table, said, place = items[kept], kept[crowd.item], kept.cumsum() - 1
    worker, workers = _voters(crowd, said)
    answer, answers = _distinct(crowd.label[said])
    listed = {name: place[rows[kept[rows]]].tolist() for name, rows in lists.items()}
    columns: dict[str, object] = {
        "ids": _texts(ids[held]),
        "rows": np.bincount(owner)[held].tolist(),
        "counts": crowd.answers_per_item()[kept].tolist(),
        "worker": worker.tolist(),
        "workers": workers,
        "named": len(view.result.workers) > 0,
        "shares": crowd.share is not None,
        "trusted": [] if crowd.trusted is None else _texts(crowd.workers[crowd.trusted]),
        "answer": answer.tolist(),
        "answers": _texts(crowd.kind.write(answers, crowd.classes)),
        "classes": _texts(crowd.classes),
        "sets": crowd.has_sets,
        "allTrue": view.ticks_are_all_true,
        "lists": listed,
        "numbers": {name: [*map(exact, table[name])] for name in view.aggregator.item_columns},
    }
    if crowd.content_helps and "content_confidence" in table:
        columns["contentConfidence"] = _thousandths(table["content_confidence"])
    columns |= _labels(view, table, answers)
    if (names := view.part_names(table)) is not None:
        columns |= {"token": _texts(names), "spans": view.by_entities, "doubtful": DOUBTFUL}
    sizes = {name: len(rows) for name, rows in listed.items()}
    return Lookup(_deflated(columns), int(held.sum()), len(ids), sizes)


def pack_votes(view: PairView) -> Lookup:
    """Every vote on a pair, or as many of each worker's as fit."""
    crowd = view.crowd
    shuffled = pd.Series(crowd.worker).sample(frac=1, random_state=0)
    turn = shuffled.groupby(shuffled).cumcount()
    order = turn.sort_values(kind="stable").index.to_numpy()[:MOST_ROWS]
    pairs = pd.Series(np.column_stack([crowd.item[order], crowd.right[order]]).ravel())
    # An item's id takes room only where it first appears.
    room = crowd.items.astype(str).str.len().to_numpy()[pairs] * ~pairs.duplicated().to_numpy()
    rows = np.sort(order[: max((room.cumsum()[1::2] <= MOST_CHARACTERS).sum(), 1)])
    item, ids = pd.factorize(np.append(crowd.item[rows], crowd.right[rows]))
    worker, workers = _voters(crowd, np.isin(np.arange(len(crowd.item)), rows))
    columns: dict[str, object] = {
        "ids": _texts(crowd.items[ids]),
        "rank": view.result.items["rank"].reindex(crowd.items).iloc[ids].tolist(),
        "left": item[: len(rows)].tolist(),
        "right": item[len(rows) :].tolist(),
        "outcome": crowd.label[rows].tolist(),
        "worker": worker.tolist(),
        "workers": workers,
        "named": not crowd.anonymous,
    }
    return Lookup(_deflated(columns), len(rows), len(crowd.item), {})


def _deflated(columns: Mapping[str, object]) -> str:
    packed = zlib.compress(json.dumps(columns, separators=(",", ":")).encode())
    return base64.b64encode(packed).decode()


def _thousandths(shares: pd.Series) -> list[int]:
    """Rounded down, so that no doubt becomes a certainty."""
    return (shares.fillna(0) * 1000).round(3).astype(int).tolist()


@singledispatch
def _labels(view: LabelView, table: pd.DataFrame, answers: np.ndarray) -> dict[str, object]:
    """The columns for the rows' labels, and for how sure they are."""
    label, labels = pd.factorize(table["label"])
    confidence = _thousandths(table["confidence"])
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


def _held(view: LabelView, owner: np.ndarray, ids: pd.Index, wanted: list[Cited]) -> np.ndarray:
    crowd = view.result.crowd
    doubt = view.doubt().groupby(owner).max().to_numpy(np.float32)
    answers = np.bincount(owner, crowd.answers_per_item())
    named = [x.name for x in wanted if x.role == ITEM]
    first = ids.isin([name[0] if isinstance(name, tuple) else name for name in named])
    workers = crowd.workers.isin([x.name for x in wanted if x.role == WORKER][:_MOST_WANTED])
    rows = np.flatnonzero(workers[crowd.worker])
    theirs = pd.DataFrame({"worker": crowd.worker[rows], "item": owner[crowd.item[rows]]})
    first[theirs.drop_duplicates().groupby("worker").head(_ITEMS_EACH)["item"]] = True
    order = np.lexsort((answers, -doubt, ~first))[:MOST_ROWS]
    fits = (
        (np.bincount(owner)[order].cumsum() <= MOST_ROWS)
        & (answers[order].cumsum() * view.answer_size <= MOST_ANSWERS)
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
