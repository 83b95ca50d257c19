"""Names for settings and data that stay the same from one release to the next."""

import hashlib
import inspect
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import MISSING, fields, is_dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from lfc_jax._numerics.rows import Rows, blocks, lazy
from lfc_jax.objectives import annotation_loss

# Checkpoints of format 1 know these losses by the name of the one that picked between them.
_STORED_AS = {"cross_entropy": "annotation_loss", "squared_error": "annotation_loss"}


def fingerprint(settings: object, arrays: Any) -> str:
    """A hash of a ``repr``, less its memory addresses, and of a pytree's values."""
    digest = hashlib.sha256(re.sub(r" at 0x[0-9a-fA-F]+", "", repr(settings)).encode())
    for leaf in jax.tree.leaves(arrays, lambda x: isinstance(x, Rows)):
        array = lazy(leaf) if np.shape(leaf) else np.atleast_1d(leaf)
        digest.update(f"{array.dtype}{array.shape}".encode())
        for block in blocks(array):
            digest.update(np.ascontiguousarray(block).view(np.uint8).data)
    return digest.hexdigest()[:16]


def describe(value: Any, within: tuple[int, ...] = ()) -> str:
    """Like ``repr``, but the same in a later release that adds a setting with a default.

    It holds no module's name and no setting that is at its default, and the rest in order of name.

    >>> from lfc_jax.training import Hyper
    >>> describe([Hyper(learning_rate=0.1, coverage=0.5), np.tanh])
    '(Hyper(learning_rate=0.1), tanh)'
    """
    if id(value) in within:
        return "..."
    inner = partial(describe, within=(*within, id(value)))
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, np.ndarray | jax.Array):
        is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
        return fingerprint("", jax.random.key_data(value) if is_key else value)
    if isinstance(value, partial):
        return inner((value.func, value.args, value.keywords))
    if isinstance(value, Mapping):
        return inner(sorted(value.items(), key=lambda pair: str(pair[0])))
    if isinstance(value, Set):
        return inner(sorted(map(inner, value)))
    if isinstance(value, Sequence) and not (isinstance(value, str) or hasattr(value, "_fields")):
        return f"({', '.join(map(inner, value))})"
    if callable(value) and hasattr(value, "__name__"):
        name = getattr(value, "__qualname__", value.__name__)
        is_ours = getattr(value, "__module__", None) == annotation_loss.__module__
        return _STORED_AS.get(name, name) if is_ours else name
    settings = _settings(value)
    if settings is None:
        return repr(value)
    defaults = _defaults(type(value))
    chosen = (
        f"{name}={text}"
        for name, text in sorted((name, inner(x)) for name, x in settings.items())
        if name not in defaults or text != inner(defaults[name])
    )
    return f"{type(value).__name__}({', '.join(chosen)})"


def _settings(value: Any) -> dict[str, Any] | None:
    if is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in fields(value) if f.repr}
    if hasattr(value, "_asdict"):
        return value._asdict()
    if value is None or jax.tree_util.all_leaves([value]):
        return None
    # An NNX module, or one of its variables.
    public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    return public or {"leaves": jax.tree.leaves(value)}


def _defaults(kind: Any) -> dict[str, Any]:
    if is_dataclass(kind):
        made = {f.name: f.default_factory for f in fields(kind)}
        given = {f.name: f.default for f in fields(kind) if f.default is not MISSING}
        return given | {name: make() for name, make in made.items() if make is not MISSING}
    parameters = inspect.signature(
        kind if issubclass(kind, tuple) else kind.__init__
    ).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}
