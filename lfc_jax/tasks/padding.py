"""A crowd as the core's arrays, at one of a few shapes so that compilations are reused."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import numpy as np

from lfc_jax._kernels.sharding import devices_for
from lfc_jax.annotations import Annotations, Gold, aligned, checked, padded_size
from lfc_jax.data.crowd import Crowd
from lfc_jax.storage.saved_fit import SavedFit


class Arrays(NamedTuple):
    """The crowd's items and workers come first, then those of an earlier fit, then padding."""

    annotations: Annotations
    gold: Gold | None


@dataclass(frozen=True, kw_only=True)
class Subsample(Crowd):
    """A crowd less some of its answers. It is padded as the whole is, to share its programs."""

    withheld: int


def as_arrays(crowd: Crowd, earlier: SavedFit | None = None) -> Arrays:
    """``earlier`` must be in the crowd's codes. It becomes answers to items of known truth.

    Ratings stay float64 until a model has centred them. Gold may have an entry for each class.
    """
    rows = [crowd.item, crowd.worker, crowd.label, crowd.share]
    gold, n_items, n_workers = crowd.gold, len(crowd.items), len(crowd.workers)
    if earlier is not None:
        rows, gold = _join(crowd, earlier)
        n_items, n_workers = np.size(gold.known), len(earlier.workers)
    withheld = crowd.withheld if isinstance(crowd, Subsample) else 0
    size = padded_size(len(crowd.item) + (len(earlier.worker) if earlier else 0) + withheld, 256)
    places = padded_size(n_items, 64)
    annotations = checked(
        *rows,
        n_items=places + -places % devices_for(size, len(crowd.classes)),
        n_workers=padded_size(n_workers, 8),
        n_classes=len(crowd.classes),
        size=size,
    )
    if annotations.label.dtype.kind == "f":
        annotations = replace(annotations, label=aligned(rows[2], float, size))
    extra = [(0, annotations.n_items - n_items)]
    gold = jax.tree.map(lambda x: np.pad(x, extra + [(0, 0)] * (x.ndim - 1)), gold)
    return Arrays(annotations, gold)


def _join(crowd: Crowd, earlier: SavedFit) -> tuple[list[np.ndarray | None], Gold]:
    n = len(crowd.items)
    truths, item = np.unique(earlier.true, return_inverse=True)
    order = np.lexsort((earlier.worker, item))
    ours = (crowd.item, crowd.worker, crowd.label, np.ones(len(crowd.item)))
    theirs = n + item, earlier.worker, earlier.label, earlier.weight
    rows: list[np.ndarray | None] = [
        np.concatenate([x, y[order]]) for x, y in zip(ours, theirs, strict=True)
    ]
    own = crowd.gold or Gold(np.zeros(n, truths.dtype), np.zeros(n, bool))
    return rows, Gold(
        np.append(own.label, truths), np.append(own.known, np.ones(len(truths), bool))
    )
