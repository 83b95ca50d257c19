"""``xp``: the array functions of aggregation, which are JAX's, or NumPy's under `by_size`.

Compiling a fit takes seconds, and a small one then runs in milliseconds. So the shell runs the same
functions on NumPy arrays. Code that uses ``xp`` must therefore change no array in place, as
``x += y`` would, and must reach ``x.at`` as ``xp.at(x)``.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

import jax
import numpy as np

from lfc_jax._numerics import device

T = TypeVar("T")

MOST_HOST_WORK = 2**22
"""The numbers that an iteration may move. NumPy is then done about when XLA would have compiled."""

_functions: ContextVar[ModuleType] = ContextVar("functions", default=device)


class _Namespace:
    def __getattr__(self, name: str) -> Any:
        return getattr(_functions.get(), name)


xp: Any = _Namespace()


def is_on_host() -> bool:
    """Whether ``xp`` is NumPy's."""
    return _functions.get() is not device


def leaves_host(work: int) -> bool:
    """Whether a job with so much work in an iteration is worth compiling."""
    return work > MOST_HOST_WORK


def by_size(work: int, function: Callable[..., T], *args: object, **kwargs: object) -> T:
    """Call a function on the host, or on the device if it is too much ``work``.

    Either way its arrays come back as NumPy's, in JAX's types.
    """
    if leaves_host(work):
        return on_device(function, *args, **kwargs)
    return _each_array(_narrowed, on_host(function, *args, **kwargs))


def on_host(function: Callable[..., T], *args: object, **kwargs: object) -> T:
    """Call a function on NumPy's arrays, in float64 but for the strips of a large EM."""
    args, kwargs = _each_array(_widened, jax.device_get((args, kwargs)))
    host = import_module(f"{__name__}.host")
    with setting(_functions, host), jax.disable_jit(), np.errstate(all="ignore"):
        return function(*args, **kwargs)


def on_device(function: Callable[..., T], *args: object, **kwargs: object) -> T:
    """Call a function with its NumPy arrays on the device, and fetch its results."""
    args, kwargs = _each_array(lambda x: jax.device_put(x, may_alias=True), (args, kwargs))
    with jax.disable_jit(False) if is_on_host() else nullcontext(), setting(_functions, device):
        return jax.device_get(jax.tree.map(_gathered, function(*args, **kwargs)))


def part_by_size(work: int, function: Callable[..., T], *args: object, **kwargs: object) -> T:
    """Call a part of a job. If the job is on the host, a part that is too much work leaves it."""
    if is_on_host() and leaves_host(work):
        return on_device(function, *args, **kwargs)
    return function(*args, **kwargs)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context's variable this value within the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _each_array(change: Callable[..., object], tree: T) -> T:
    return jax.tree.map(lambda x: change(x) if isinstance(x, np.ndarray | np.generic) else x, tree)


def _gathered(x: object) -> object:
    if not isinstance(x, jax.Array) or x.is_fully_addressable:
        return x
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(x, tiled=True)


def _widened(x: np.ndarray) -> np.ndarray:
    """NumPy adds up most axes one by one, so float32 would lose the small terms."""
    return x.astype(float, copy=False) if x.dtype.kind == "f" else x


def _narrowed(x: np.ndarray) -> np.ndarray:
    return np.asarray(x, jax.dtypes.canonicalize_dtype(x.dtype))
