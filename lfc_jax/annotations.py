"""The one data type: who said what about which item."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Shaped

from lfc_jax._numerics import xp

_ALIGNMENT = 64


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Annotations:
    """Sparse annotations, one entry for each answer that was given. A pytree.

    ``label`` holds classes (integers), candidate sets (booleans, ``[annotations, classes]``),
    numbers (floats) or tag sequences (integers, ``[annotations, tokens]``). An entry of weight 0
    is padding and has no effect; weight 2 counts as the same answer twice. The three sizes are
    static, so trials of one shape stack for ``jax.vmap``.

    The constructor checks nothing, so that it works on traced arrays. `create` checks.
    """

    item: Int[Array, " annotations"]
    worker: Int[Array, " annotations"]
    label: Shaped[Array, " annotations ..."]
    weight: Float[Array, " annotations"]
    n_items: int = field(metadata={"static": True})
    n_workers: int = field(metadata={"static": True})
    n_classes: int = field(metadata={"static": True})

    @classmethod
    def create(
        cls,
        item: Any,
        worker: Any,
        label: Any,
        weight: Any = None,
        *,
        n_items: int | None = None,
        n_workers: int | None = None,
        n_classes: int | None = None,
    ) -> Self:
        """Check concrete arrays, and infer the sizes that are not given.

        >>> a = Annotations.create(item=[0, 0, 1], worker=[0, 1, 1], label=[2, 2, 0])
        >>> a.n_items, a.n_workers, a.n_classes
        (2, 2, 3)
        """
        sizes = {"n_items": n_items, "n_workers": n_workers, "n_classes": n_classes}
        found = checked(item, worker, label, weight, **sizes)
        return jax.device_put(cls(**vars(found)), may_alias=True)

    @property
    def has_sets(self) -> bool:
        """Whether the labels are candidate sets."""
        return self.label.dtype == bool

    def sets(self) -> Bool[Array, "annotations classes"]:
        """The labels as candidate sets. A single label is a set of one."""
        if self.has_sets:
            return self.label
        return self.classes()[:, None] == xp.arange(self.n_classes)

    def classes(self) -> Int[Array, " annotations"]:
        """The labels as single classes, or an error if they are anything else."""
        if self.has_sets:
            raise ValueError("this method needs single labels; for sets use SL-C or voting")
        if self.label.ndim != 1 or not jnp.issubdtype(self.label.dtype, jnp.integer):
            raise ValueError(
                "classes must be a vector of integers; got "
                f"{self.label.dtype} of shape {self.label.shape}"
            )
        return self.label

    def pad(self, size: int, *, n_items: int | None = None, n_workers: int | None = None) -> Self:
        """Grow to ``size`` entries, and to more items and workers, without changing any result."""
        n_items, n_workers = n_items or self.n_items, n_workers or self.n_workers
        extra = size - self.item.shape[0]
        if extra < 0 or n_items < self.n_items or n_workers < self.n_workers:
            raise ValueError("padding cannot shrink the annotations, items or workers")

        def grow(x: Array) -> Array:
            if isinstance(x, jax.core.Tracer):
                return jnp.pad(x, [(0, extra)] + [(0, 0)] * (x.ndim - 1))
            # NumPy for concrete arrays, so that padding compiles nothing for each new length.
            return jax.device_put(aligned(x, x.dtype, size) if extra else x, may_alias=extra > 0)

        return replace(jax.tree.map(grow, self), n_items=n_items, n_workers=n_workers)


class Gold(NamedTuple):
    """True classes for some of the items. ``label`` is ignored where ``known`` is false."""

    label: Int[ArrayLike, " items"]
    known: Bool[ArrayLike, " items"]

    def check(self, n_items: int) -> None:
        """Refuse arrays of another length."""
        if not jnp.shape(self.label) == jnp.shape(self.known) == (n_items,):
            raise ValueError(f"gold needs an entry for each of {n_items} items")

    def clamp(self, probabilities: Float[Array, "items classes"]) -> Float[Array, "items classes"]:
        """Put all the probability of each known item on its true class."""
        self.check(len(probabilities))
        certain = xp.one_hot(self.label, probabilities.shape[1], dtype=probabilities.dtype)
        return xp.where(xp.asarray(self.known)[:, None], certain, probabilities)


def checked(
    item: Any,
    worker: Any,
    label: Any,
    weight: Any,
    *,
    n_items: int | None,
    n_workers: int | None,
    n_classes: int | None,
    size: int | None = None,
) -> Annotations:
    """`Annotations.create` in NumPy's arrays, which are padded to ``size``."""
    item, worker, label = np.asarray(item), np.asarray(worker), np.asarray(label)
    real = jax.dtypes.canonicalize_dtype(float)
    weight = np.broadcast_to(1.0, item.shape) if weight is None else np.asarray(weight)
    if item.ndim != 1 or not item.shape == worker.shape == weight.shape == label.shape[:1]:
        raise ValueError(
            "item, worker, label and weight need one entry for each annotation; got shapes "
            f"{item.shape}, {worker.shape}, {label.shape} and {weight.shape}"
        )
    if not item.size:
        raise ValueError("there are no annotations")
    if not 0 <= weight.min() <= weight.max() <= np.finfo(real).max:
        raise ValueError("weights must be finite and not negative")
    if label.dtype == bool:
        if label.ndim != 2 or n_classes not in (None, label.shape[1]):
            raise ValueError(f"sets must be [annotations, classes]; got shape {label.shape}")
        n_classes = label.shape[1]
    elif label.dtype.kind == "f":
        if not np.isfinite(label).all():
            raise ValueError("labels must be finite: leave missing ones out")
        n_classes = 0
    else:
        n_classes = _index_range("label", label, n_classes)
    n_items = _index_range("item", item, n_items)
    n_workers = _index_range("worker", worker, n_workers)
    kind = np.int32 if label.dtype.kind in "iu" else jax.dtypes.canonicalize_dtype(label.dtype)
    arrays = zip((item, worker, label, weight), (np.int32, np.int32, kind, real), strict=True)
    item, worker, label, weight = (aligned(x, dtype, size or len(x)) for x, dtype in arrays)
    return Annotations(item, worker, label, weight, n_items, n_workers, n_classes)


def padded_size(n: int, least: int) -> int:
    """The next power of two; past 2**14, where time matters more, the next eighth of one.

    >>> padded_size(3, 8), padded_size(900, 8), padded_size(200_000, 8)
    (8, 1024, 212992)
    """
    power = max(1 << (n - 1).bit_length(), least)
    step = power if power <= 2**14 else power // 16
    return -(-n // step) * step


def aligned(x: Any, dtype: Any, size: int) -> Any:
    """Convert and pad in one copy, whose memory a CPU device takes over because it is aligned."""
    shape = (size, *x.shape[1:])
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    copy = np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _ALIGNMENT)
    copy[: len(x)] = x
    return copy


def _index_range(name: str, index: np.ndarray, size: int | None) -> int:
    if index.dtype.kind not in "iu":
        raise ValueError(f"{name} must hold integers; got {index.dtype}")
    least, most = int(index.min()), int(index.max())
    if least < 0:
        raise ValueError(f"{name} holds {least}: leave missing entries out, or use weight 0")
    if size is not None and most >= size:
        raise ValueError(f"{name} holds {most}, but the size is {size}")
    return most + 1 if size is None else size
