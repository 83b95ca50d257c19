"""A saved fit: how often each worker gave each answer to each truth, as JSON.

Format 2 adds the record. Format 3 adds the batches of which the fit is the sum. A file of an
earlier format is read as one batch.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from lfc_jax.analysis.raters import record_of_ratings
from lfc_jax.analysis.workers import record_of_counts
from lfc_jax.data.files_read import FilesRead, unrecorded
from lfc_jax.errors import InputError
from lfc_jax.io.destinations import check_writable, is_stream, writing
from lfc_jax.io.sources.files import PathLike
from lfc_jax.storage.versioned import read_versioned

FORMAT, VERSION = "lfc-jax fit", 3


@dataclass(frozen=True)
class SavedFit:
    """In effect, ``weight`` times, ``worker`` said ``label`` of an item whose truth was ``true``.

    With classes, ``true`` is a code and ``label`` a code or a row of ticks. Without, both are
    numbers. ``items`` counts the items that it was learned from. ``record`` has a column for each
    worker, with the sums behind the workers' table, which leave out the unchecked answers.
    """

    name: str
    items: int
    workers: pd.Index
    classes: pd.Index
    worker: np.ndarray
    true: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    record: np.ndarray


@dataclass(frozen=True, eq=False)
class Batch:
    """What one batch adds to a fit. With several ``ids``, it is the sum of some old batches.

    Where the batch showed that workers had changed, ``faded`` has the share that it left of each
    one's history. That history runs up to the batch with the id ``follows``.
    """

    ids: tuple[str, ...]
    fit: SavedFit
    keep_case: bool = True
    follows: str = ""
    faded: pd.Series = field(default_factory=lambda: pd.Series([], dtype=float))


def check_fit_writable(path: PathLike, read: FilesRead) -> None:
    """A fit may replace the prior that it grew from, and no other input."""
    try:
        check_writable(path, read)
    except InputError:
        if is_stream(path) or not Path(path).is_file() or not _is_fit(path):
            raise


def _is_fit(path: PathLike) -> bool:
    with suppress(InputError), unrecorded():
        return bool(read_versioned(path, FORMAT, VERSION))
    return False


def write_fit(fit: SavedFit, batches: Sequence[Batch], path: PathLike) -> None:
    """Write the ``batches``, and the ``fit`` that is their sum."""
    each = [
        {
            "ids": batch.ids,
            "keep_case": batch.keep_case,
            "follows": batch.follows,
            "faded": [batch.faded.index.tolist(), batch.faded.tolist()],
            **_to_json(batch.fit),
        }
        for batch in batches
    ]
    stored = {"format": FORMAT, "version": VERSION, **_to_json(fit), "batches": each}
    with writing(path) as file:
        file.write(json.dumps(stored, separators=(",", ":"), default=str).encode() + b"\n")


def _to_json(fit: SavedFit) -> dict[str, object]:
    """A set is stored as the list of its classes' codes."""
    label = (
        [np.flatnonzero(x).tolist() for x in fit.label]
        if fit.label.ndim > 1
        else fit.label.tolist()
    )
    return {
        "items": fit.items,
        "workers": fit.workers.tolist(),
        "classes": fit.classes.tolist(),
        "worker": fit.worker.tolist(),
        "true": fit.true.tolist(),
        "label": label,
        "weight": fit.weight.tolist(),
        "record": fit.record.tolist(),
    }


def read_fit(path: PathLike) -> tuple[SavedFit, list[Batch]]:
    """Read what `write_fit` wrote."""
    stored = read_versioned(path, FORMAT, VERSION)
    try:
        fit = _checked(str(path), stored, has_record=stored["version"] > 1)
        if stored["version"] < 3:
            return fit, [
                Batch((hashlib.sha256(json.dumps(stored).encode()).hexdigest()[:16],), fit)
            ]
        batches = [_batch(fit, one) for one in stored["batches"]]
        if sum(batch.fit.items for batch in batches) != fit.items or not batches:
            raise ValueError("its batches do not add up")
    except (KeyError, TypeError, ValueError, IndexError, OverflowError) as error:
        raise InputError(f"{path}: damaged: {error!r}") from error
    return fit, batches


def _batch(whole: SavedFit, stored: dict) -> Batch:
    fit, (workers, shares) = _checked(whole.name, stored, has_record=True), stored["faded"]
    faded = pd.Series(shares, pd.Index(workers, tupleize_cols=False), float)
    ids = tuple(map(str, stored["ids"]))
    if not ids or not faded.between(0, 1).all() or fit.classes.empty != whole.classes.empty:
        raise ValueError("a batch has no id, a share beyond 0 to 1, or labels of another kind")
    return Batch(ids, fit, bool(stored["keep_case"]), str(stored["follows"]), faded)


def _checked(name: str, stored: dict, *, has_record: bool) -> SavedFit:
    workers, classes = (
        pd.Index(stored[key], tupleize_cols=False) for key in ("workers", "classes")
    )
    k, given = len(classes), stored["label"]
    if k and isinstance(given[0], list):
        label = np.zeros((len(given), k), bool)
        for row, ticks in zip(label, given, strict=True):
            row[_codes(ticks, k)] = True
    else:
        label = _codes(given, k) if k else np.array(given, float)
    true = _codes(stored["true"], k) if k else np.array(stored["true"], float)
    worker, weight = _codes(stored["worker"], len(workers)), np.array(stored["weight"], float)
    if not worker.shape == true.shape == weight.shape == (len(label),) != (0,):
        raise ValueError("its columns are empty, or differ in length")
    if not all(np.isfinite(x).all() for x in (true, label, weight)) or weight.min() < 0:
        raise ValueError("it holds a number that is not finite, or a negative weight")
    if workers.astype(str).has_duplicates or classes.astype(str).has_duplicates:
        raise ValueError("it names a worker or a class twice")
    if k:
        record = record_of_counts(worker, true, label, weight, len(workers), k)
    else:
        record = record_of_ratings(worker, true, label, weight, len(workers))
    # Version 1 has no record, so all of its answers count as checked.
    if has_record:
        record = np.array(stored["record"], float).reshape(record.shape)
        if not np.isfinite(record).all() or record[[0, 1, -1]].min() < 0:
            raise ValueError("its record holds a number that is not finite, or a negative count")
    rows = worker, true, label, weight
    return SavedFit(name, int(stored["items"]), workers, classes, *rows, record)


def _codes(values: list[int], size: int) -> np.ndarray:
    codes = np.array(values, np.int32)
    if ((codes < 0) | (codes >= size)).any():
        raise ValueError("a code is out of range")
    return codes
