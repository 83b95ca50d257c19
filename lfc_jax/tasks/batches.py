"""Keep a saved fit's batches apart, so that each counts once however often it is run or saved."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lfc_jax.auto.drift import Rows
from lfc_jax.data.codes import as_text
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up, plain_spelling
from lfc_jax.errors import InputError
from lfc_jax.storage.saved_fit import Batch, SavedFit
from lfc_jax.tasks.history import condensed, recoded, union

# Beyond either of these the oldest batches are added up, so that the file stops growing.
_MOST_APART = 32
_MOST_ROWS_APART = 200_000
_BLOCK = 1 << 18


def batch_id(crowd: Crowd) -> str:
    """A hash of who gave which answer to which item. Saved fits have it: keep it as it is.

    It reads the names and not their codes, so neither the file nor its order matters.
    """
    items, workers, classes = map(_hashed, (crowd.items, crowd.workers, crowd.classes))
    found = 0
    for at in range(0, len(crowd.item), _BLOCK):
        item, worker, label = (x[at : at + _BLOCK] for x in (crowd.item, crowd.worker, crowd.label))
        if len(classes):
            answer = label @ classes if crowd.has_sets else classes[label]
        else:
            answer = label.astype(np.float64).view(np.uint64)
        mix = pd.util.hash_array
        found += int(mix(mix(mix(items[item]) ^ workers[worker]) ^ answer).sum())
    return f"{found % 2**64:016x}"


def _hashed(names: pd.Index) -> np.ndarray:
    text = plain_spelling(as_text(names)).to_numpy(zero_copy_only=False)
    return pd.util.hash_array(text, categorize=False)


def place_of(batches: Sequence[Batch], wanted: str) -> int | None:
    """Which of the batches is, or includes, the one with this id."""
    return next((at for at, batch in enumerate(batches) if wanted in batch.ids), None)


def total(batches: Sequence[Batch], name: str, without: int | None = None) -> SavedFit:
    """The sum of the batches, less the one at ``without``. The latest names come first."""
    counted = [(at, batch) for at, batch in enumerate(batches) if at != without][::-1]
    latest = counted[0][1]
    workers, classes, keep_case, codes = latest.fit.workers, latest.fit.classes, True, []
    for _, batch in counted:
        worker, workers = union(workers, batch.fit.workers)
        code, classes = union(classes, batch.fit.classes, keep_case)
        keep_case = batch.keep_case
        codes.append((worker, code))
    sets = any(batch.fit.label.ndim > 1 for _, batch in counted)
    kept = np.ones((len(batches), len(workers)))
    parts, record = [], np.zeros((len(latest.fit.record), len(workers)))
    for (at, batch), (worker, code) in zip(counted, codes, strict=True):
        if len(batch.faded) and (last := place_of(batches, batch.follows)) is not None:
            who = look_up(workers, batch.faded.index)
            kept[: min(last + 1, at), who[who >= 0]] *= batch.faded.to_numpy()[who >= 0]
        fit, true, label = batch.fit, batch.fit.true, batch.fit.label
        if len(classes):
            true, label = code[true], recoded(label, code, len(classes), sets)
        parts.append((worker[fit.worker], true, label, fit.weight * kept[at, worker[fit.worker]]))
        np.add.at(record.T, worker, (fit.record * kept[at, worker]).T)
    rows = Rows(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    items = sum(batch.fit.items for _, batch in counted)
    return SavedFit(name, items, workers, classes, *condensed(rows, len(classes)), record)


def with_batch(batches: Sequence[Batch], new: Batch) -> list[Batch]:
    """The batches with this one added, or put in the place of its earlier run."""
    if (at := place_of(batches, new.ids[0])) is None:
        return _shortened([*batches, new])
    return [*batches[:at], new if batches[at].ids == new.ids else batches[at], *batches[at + 1 :]]


def joined(theirs: Sequence[Batch], ours: Sequence[Batch], own: Batch, name: str) -> list[Batch]:
    """What another run has saved in the file ``name``, and what that lacks of ``ours``.

    It is refused unless the batch ``own`` can be added as well.
    """
    known = {one for batch in theirs for one in batch.ids}
    new = [batch for batch in ours if not known.issuperset(batch.ids)]
    if any(known.intersection(batch.ids) for batch in new) or not _alike(theirs[-1], own):
        raise InputError(
            f"{name}: another run has saved a fit here to which this one cannot be added; choose "
            "another name"
        )
    return [*theirs, *new]


def _alike(one: Batch, other: Batch) -> bool:
    """Whether both are of ratings, or both of classes and with some class in common."""
    first, second = one.fit.classes, other.fit.classes
    if len(first) and len(second):
        return bool((look_up(first, second, other.keep_case) >= 0).any())
    return len(first) == len(second)


def _shortened(batches: list[Batch]) -> list[Batch]:
    rows = np.cumsum([len(batch.fit.weight) for batch in reversed(batches)])
    apart = int(np.clip((rows <= _MOST_ROWS_APART).sum(), 1, _MOST_APART))
    if len(old := batches[:-apart]) < 2:
        return batches
    ids = tuple(one for batch in old for one in batch.ids)
    return [Batch(ids, total(old, ""), old[-1].keep_case), *batches[-apart:]]
