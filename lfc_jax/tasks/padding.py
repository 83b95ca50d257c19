"""A crowd as the core's arrays, at one of a few shapes so that compilations are reused."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from lfc_jax.annotations import Annotations, Gold, checked, padded_size
from lfc_jax.data.crowd import Crowd
from lfc_jax.devices import default_devices
from lfc_jax.storage.saved_fit import SavedFit

LEAST_SHARDED = 2**23
"""Annotations × classes. No blend of that size has EBCC, which is not sharded."""


class Arrays(NamedTuple):
    """The crowd's items and workers come first, then those of an earlier fit, then padding."""

    annotations: Annotations
    gold: Gold | None


@dataclass(frozen=True, kw_only=True)
class Subsample(Crowd):
    """A crowd less some of its answers. It is padded as the whole is, to share its programs."""

    withheld: int


def as_arrays(
    crowd: Crowd, earlier: SavedFit | None = None, weight: np.ndarray | None = None
) -> Arrays:
    """``earlier`` must be in the crowd's codes. It becomes answers to items of known truth.

    ``weight`` is that of each of the crowd's answers, if not 1.
    """
    rows: list[Any] = [crowd.item, crowd.worker, crowd.label, crowd.weights(weight)]
    gold, n_items, n_workers = crowd.gold, len(crowd.items), len(crowd.workers)
    if earlier is not None:
        rows, gold = _join(crowd, earlier, weight)
        n_items, n_workers = np.size(gold.known), len(earlier.workers)
    withheld = crowd.withheld if isinstance(crowd, Subsample) else 0
    size = padded_size(len(rows[0]) + withheld, 256)
    places = padded_size(n_items, 64)
    annotations = checked(
        *rows,
        n_items=places + -places % devices_for(size, len(crowd.classes)),
        n_workers=padded_size(n_workers, 8),
        n_classes=len(crowd.classes),
        size=size,
    )
    extra = annotations.n_items - n_items
    return Arrays(annotations, jax.tree.map(lambda x: np.pad(x, (0, extra)), gold))


def devices_for(annotations: int, classes: int) -> int:
    """How many devices share out a job of this size."""
    return len(default_devices()) if annotations * classes > LEAST_SHARDED else 1


def _join(crowd: Crowd, earlier: SavedFit, weight: np.ndarray | None) -> tuple[list[Any], Gold]:
    n = len(crowd.items)
    truths, item = np.unique(earlier.true, return_inverse=True)
    order = np.lexsort((earlier.worker, item))
    ours = (
        crowd.item,
        crowd.worker,
        crowd.label,
        np.ones(len(crowd.item)) if weight is None else weight,
    )
    theirs = n + item, earlier.worker, earlier.label, earlier.weight
    rows = [np.concatenate([x, y[order]]) for x, y in zip(ours, theirs, strict=True)]
    own = crowd.gold or Gold(np.zeros(n, truths.dtype), np.zeros(n, bool))
    return rows, Gold(
        np.append(own.label, truths), np.append(own.known, np.ones(len(truths), bool))
    )
