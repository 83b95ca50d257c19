"""Carry what was learned of the workers from one batch to the next.

A batch is summed up as weighted answers to items of known truth. Joined to a later batch, those
give every model the statistics that the earlier annotations would have given it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.auto.drift import Rows
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.labels.kinds import SETS
from lfc_jax.storage.saved_fit import SavedFit

# Less probable truths are left out, which keeps a fit with many classes small.
_NEGLIGIBLE = 1e-3


def saved_fit(crowd: Crowd, rows: Rows, record: np.ndarray) -> SavedFit:
    """This batch's rows and record."""
    items, rows = int(crowd.item[-1]) + 1, condensed(rows, len(crowd.classes))
    return SavedFit(crowd.name, items, crowd.workers, crowd.classes, *rows, record)


def condensed(rows: Rows, n_classes: int) -> Rows:
    """As few rows as give the same statistics, with the weights rounded as they are stored."""
    worker, true, label, weight = (column[rows.weight > 0] for column in rows)
    rows = (_summed if n_classes else _four_points)(worker, true, label, weight.astype(float))
    return rows._replace(weight=rows.weight.round(5))


def record_of(crowd: Crowd, earlier: SavedFit | None) -> np.ndarray | None:
    """What is on record of this crowd's workers. ``earlier`` is from `match`."""
    return None if earlier is None else earlier.record[:, : len(crowd.workers)]


def match(crowd: Crowd, earlier: SavedFit) -> tuple[Crowd, SavedFit]:
    """Both with the same classes and the same codes. Absent workers come after the crowd's."""
    worker, workers = union(crowd.workers, earlier.workers)
    known = int((worker < len(crowd.workers)).sum())
    note = (
        f"Started from {earlier.name}, which was learned on {count(earlier.items, 'item')} and "
        f"knows {known:,} of these {count(len(crowd.workers), 'worker')}."
    )
    crowd = replace(crowd, notes=[*crowd.notes, note])
    record = np.zeros((len(earlier.record), len(workers)))
    np.add.at(record.T, worker, earlier.record.T)
    earlier = replace(earlier, workers=workers, worker=worker[earlier.worker], record=record)
    if not len(crowd.classes):
        return crowd, earlier
    code, classes = union(crowd.classes, earlier.classes, crowd.spelling.keep_case)
    if len(classes) == len(crowd.classes) + len(earlier.classes):
        raise InputError(
            f"{earlier.name}: none of its classes ({first_few(earlier.classes, 3)}) is in "
            f"{crowd.name} ({first_few(crowd.classes, 3)})"
        )
    sets = crowd.has_sets or earlier.label.ndim > 1
    own = recoded(crowd.label, np.arange(len(crowd.classes)), len(classes), sets)
    label = recoded(earlier.label, code, len(classes), sets)
    earlier = replace(earlier, classes=classes, true=code[earlier.true], label=label)
    return replace(crowd, classes=classes, label=own, kind=SETS if sets else crowd.kind), earlier


def union(ours: pd.Index, theirs: pd.Index, keep_case: bool = True) -> tuple[np.ndarray, pd.Index]:
    """The code of each of ``theirs``, and ``ours`` followed by the names that it lacks."""
    code = look_up(ours, theirs, keep_case)
    new = code < 0
    code = np.where(new, len(ours) + np.cumsum(new) - 1, code).astype(np.int32)
    return code, ours.append(theirs[new]).rename(ours.name) if new.any() else ours


def recoded(label: np.ndarray, code: np.ndarray, k: int, sets: bool) -> np.ndarray:
    """Labels with class i as ``code[i]`` of ``k``, and as rows of ticks if ``sets``."""
    if label.ndim == 1:
        return np.eye(k, dtype=bool)[code[label]] if sets else code[label].astype(np.int32)
    ticks = np.zeros((len(label), k), bool)
    ticks[:, code] = label
    return ticks


def class_rows(crowd: Crowd, posterior: np.ndarray) -> Rows:
    """Each answer is shared among the classes, by its item's posterior."""
    from scipy import sparse

    labels, given = _distinct(crowd.label)
    group, pairs = pd.factorize(crowd.worker.astype(np.int64) * len(labels) + given)
    answers = sparse.csr_array(
        (np.ones(len(group), np.float32), (group, crowd.item)), (len(pairs), len(posterior))
    )
    counts = (answers @ sparse.csr_array(posterior * (posterior > _NEGLIGIBLE))).tocoo()
    worker, given = np.divmod(pairs[counts.row], len(labels))
    return Rows(worker, counts.col, labels[given], counts.data)


def _summed(worker: np.ndarray, true: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Rows:
    labels, given = _distinct(label)
    total = pd.Series(weight).groupby([worker, true, given]).sum()
    worker, true, given = (total.index.get_level_values(i).to_numpy() for i in range(3))
    return Rows(worker, true, labels[given], total.to_numpy())


def _distinct(label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if label.ndim == 1:
        return np.arange(label.max() + 1), label
    labels, index = np.unique(label, axis=0, return_inverse=True)
    return labels, index.ravel()


def number_rows(crowd: Crowd, mean: np.ndarray, deviation: np.ndarray) -> Rows:
    """Half of each rating goes to a truth one deviation below the estimate, and half above."""
    mean, deviation = mean[crowd.item], deviation[crowd.item]
    true = np.concatenate([mean - deviation, mean + deviation])
    return Rows(np.tile(crowd.worker, 2), true, np.tile(crowd.label, 2), np.full(len(true), 0.5))


def _four_points(
    worker: np.ndarray, true: np.ndarray, label: np.ndarray, weight: np.ndarray
) -> Rows:
    """For each worker, four rows with the weight, the means and the covariance of all."""
    workers, worker = np.unique(worker, return_inverse=True)
    total, points = np.bincount(worker, weight), np.stack([true, label])
    mean = np.stack([np.bincount(worker, weight * x) / total for x in points])
    centred = points - mean[:, worker]
    covariance = [[np.bincount(worker, weight * x * y) / total for x in centred] for y in centred]
    variance, axes = np.linalg.eigh(np.transpose(covariance, (2, 0, 1)))
    reach = axes * np.sqrt(2 * np.maximum(variance, 0))[:, None]
    true, label = (mean.T[..., None] + np.concatenate([reach, -reach], -1)).swapaxes(0, 1)
    return Rows(np.repeat(workers, 4), true.ravel(), label.ravel(), np.repeat(total / 4, 4))
