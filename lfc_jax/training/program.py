"""What a run computes, read from its traced program: closures, constants and code included."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from lfc_jax._numerics.rows import Rows
from lfc_jax.objectives import Hyper
from lfc_jax.training.examples import Data
from lfc_jax.training.inputs import map_inputs
from lfc_jax.training.run import State, first_state, run_epoch
from lfc_jax.training.trainer import Trainer

# These call back into Python for a result, which no trace shows.
_OPAQUE = {"pure_callback", "io_callback"}


def trace(trainer: Trainer, data: Data, hyper: Hyper) -> ClosedJaxpr:
    """The start and one epoch, which a run repeats. Its first arguments are ``hyper.extra``."""

    def program(extra: Any, hyper: Hyper, seed: Any, data: Data) -> State:
        key, hyper = jax.random.key(seed), replace(hyper, extra=extra)
        return run_epoch(trainer, key, data, hyper, first_state(trainer, key, data, hyper))

    hyper = jax.tree.map(np.array, hyper)
    return jax.make_jaxpr(program)(
        hyper.extra, replace(hyper, extra={}), np.array(0), map_inputs(_as_if_loaded, data)
    )


def trace_afresh(
    trainer: Trainer, data: Data, hyper: Hyper
) -> tuple[Trainer, ClosedJaxpr, str | None]:
    """A trainer that runs what this one computes now, with that program and its `digest`.

    JAX would reuse an earlier trace even after a global that the loss reads has changed.
    """
    trainer = replace(trainer, _trace=object())
    program = trace(trainer, data, hyper)
    name = digest(program)
    if name is None:
        return trainer, program, None
    # A program does not show the names of its parameters, which the runs' results carry.
    state = jax.eval_shape(partial(first_state, trainer), jax.random.key(0), data, hyper)
    return _first_trainers(name).setdefault(jax.tree.structure(state), trainer), program, name


@lru_cache(maxsize=32)
def _first_trainers(name: str) -> dict[Any, Trainer]:
    """The first trainer with this digest, by its state's structure. Later ones reuse it."""
    return {}


def unread(program: ClosedJaxpr, hyper: Hyper) -> list[str]:
    """The names in ``hyper.extra`` on which the program does not depend."""
    names = zip(sorted(hyper.extra), program.jaxpr.invars, strict=False)
    return [name for name, variable in names if not _reads(program.jaxpr, variable)]


def digest(program: ClosedJaxpr) -> str | None:
    """A hash of the operations and their constants; None if Python computes part of the result."""
    found = hashlib.sha256()
    for part in _parts(program):
        if part is None:
            return None
        found.update(len(part).to_bytes(8) + part)
    return found.hexdigest()[:16]


def _as_if_loaded(x: Any) -> Any:
    if isinstance(x, Rows):
        return jax.ShapeDtypeStruct(x.shape, jax.dtypes.canonicalize_dtype(x.dtype))
    return x


def _reads(jaxpr: Jaxpr, variable: Any) -> bool:
    """To be handed to a jitted function is not yet to be read."""
    for eqn in jaxpr.eqns:
        for place in (i for i, x in enumerate(eqn.invars) if x is variable):
            inner = eqn.params["jaxpr"].jaxpr if eqn.primitive.name == "jit" else None
            if inner is None or _reads(inner, inner.invars[place]):
                return True
    return any(x is variable for x in jaxpr.outvars)


def _parts(value: Any) -> Iterator[bytes | None]:
    if hasattr(value, "consts") and hasattr(value, "eqns"):
        yield from _parts(list(value.consts))
        yield from _operations(value.jaxpr)
    elif hasattr(value, "eqns"):
        yield from _operations(value)
    elif isinstance(value, tuple | list):
        yield f"[{len(value)}".encode()
        for member in value:
            yield from _parts(member)
    elif hasattr(value, "__array__") and hasattr(value, "shape"):
        is_key = jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)
        array = np.asarray(jax.random.key_data(value) if is_key else value)
        yield f"{array.dtype}{array.shape}".encode() + array.tobytes()
    else:
        # A function that is left here, such as a derivative's rule, has been applied already.
        yield b"function" if callable(value) else _without_places(repr(value)).encode()


def _operations(jaxpr: Any) -> Iterator[bytes | None]:
    numbers: dict[Any, int] = {}

    def named(variables: Any) -> list[Any]:
        return [
            (x.val if isinstance(x, Literal) else f"%{numbers.setdefault(x, len(numbers))}", x.aval)
            for x in variables
        ]

    yield from _parts(named([*jaxpr.constvars, *jaxpr.invars]))
    for eqn in jaxpr.eqns:
        if eqn.primitive.name in _OPAQUE:
            yield None
        elif not eqn.primitive.name.startswith("debug_"):
            params = sorted(pair for pair in eqn.params.items() if pair[0] != "name")
            yield from _parts([eqn.primitive.name, params, named(eqn.invars), named(eqn.outvars)])
    yield from _parts(named(jaxpr.outvars))


def _without_places(text: str) -> str:
    return re.sub(r" at (0x[0-9a-fA-F]+|\S+:\d+)", "", text)
