"""One pure interface over Linen and NNX modules."""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.extend.core import get_opaque_trace_state
from jaxtyping import Array, PRNGKeyArray

from lfc_jax._kernels.compiling import for_part, unfused
from lfc_jax.backbones.layers import FROZEN
from lfc_jax.errors import first_few

if TYPE_CHECKING:
    from flax import nnx

Variables = dict[str, Any]
"""Nested dicts of arrays, by collection. Only ``"params"`` is trained."""

_Path = tuple[Hashable, ...]

# A module's argument for its mode, and the value of it that means "training".
_MODE_FLAGS = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}
_LAYER_FLAGS = {nn.BatchNorm: "use_running_average", nn.Dropout: "deterministic"}


class Backbone(Protocol):
    """A module as two pure functions. It is hashable, whatever the module holds."""

    def init(self, key: PRNGKeyArray, x: Any) -> Variables:
        """New variables."""

    def apply(
        self, variables: Variables, x: Any, key: PRNGKeyArray | None = None
    ) -> tuple[Array, Array | None, Variables]:
        """The outputs, the last hidden layer and the updated state. A key means training."""

    def nested(self, variables: Variables) -> Variables:
        """Variables as the module's own framework nests them, which is how a user gets them."""

    def as_stored(self, variables: Variables) -> Variables:
        """Variables of either form, as `init` gives them and as checkpoints name them."""


def adapt(module: Any) -> Backbone:
    """Wrap a Linen module, an NNX module, or a function from ``nnx.Rngs`` to an NNX module."""
    if isinstance(module, nn.Module):
        return _Linen(module)
    if not callable(module):
        raise TypeError(f"the backbone must be a Flax module; got {type(module).__name__}")
    return Nnx(module)


@dataclass(frozen=True)
class _Linen:
    module: nn.Module

    def __hash__(self) -> int:
        # Equality still compares every field; this lets a module hold lists, as nn.Sequential does.
        return hash(type(self.module))

    def init(self, key: PRNGKeyArray, x: Any) -> Variables:
        with nn.intercept_methods(partial(_set_layer_mode, False)):
            variables = dict(
                self.module.init(for_part(self.module, key), x, **self._mode(training=False))
            )
        if variables.keys() <= {"params", FROZEN}:
            return variables
        # What a module sows grows with each call, or has the batch's shape. That is no state: it is
        # left out, and sowing into a collection that is absent does nothing.
        twice = jax.tree.map(lambda leaf: jnp.concatenate([leaf, leaf]), x)
        after = jax.eval_shape(self.apply, variables, twice, key)[2]
        shapes = partial(jax.tree.map, jnp.shape)
        return {k: v for k, v in variables.items() if shapes(after.get(k, v)) == shapes(v)}

    def apply(
        self, variables: Variables, x: Any, key: PRNGKeyArray | None = None
    ) -> tuple[Array, Array | None, Variables]:
        dense_inputs: list[Array] = []

        def watch(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
            is_dense = isinstance(context.module, nn.Dense) and context.method_name == "__call__"
            # An input inside a nested scan or remat is a tracer that must not leave it.
            if is_dense and args and get_opaque_trace_state() == outermost:
                dense_inputs.append(args[0])
            return _set_layer_mode(training, call, args, kwargs, context)

        training, outermost = key is not None, get_opaque_trace_state()
        own = None if key is None else for_part(self.module, key)
        rngs = None if own is None else {"params": own, "dropout": own}
        with nn.intercept_methods(watch):
            result, state = self.module.apply(
                variables,
                x,
                **self._mode(training),
                rngs=rngs,
                mutable=[name for name in variables if name != "params"],
            )
        return *_unpack(result, dense_inputs[-1] if dense_inputs else None), dict(state)

    def nested(self, variables: Variables) -> Variables:
        return variables

    def as_stored(self, variables: Variables) -> Variables:
        return variables

    def _mode(self, training: bool) -> dict[str, Any]:
        # Flax refuses this flag as an argument once it is set as a field.
        flags = _mode(self.module, training)
        if getattr(self.module, "use_running_average", None) is not None:
            flags.pop("use_running_average", None)
        return flags


def _set_layer_mode(
    training: bool, call: Callable[..., Any], args: Any, kwargs: Any, context: Any
) -> Any:
    """Outside training, batch norm and dropout are in inference mode, whatever they were told.

    In training they keep the mode that they were given, if any.
    """
    layer = context.module
    for kind, flag in _LAYER_FLAGS.items():
        if isinstance(layer, kind) and context.method_name == "__call__":
            given = (getattr(layer, flag), kwargs.get(flag), *args[1:2])
            if not training or all(mode is None for mode in given):
                # The layer is the copy that Flax made for this call.
                object.__setattr__(layer, flag, not training)
                return call(*args[:1], **{k: v for k, v in kwargs.items() if k != flag})
    return call(*args, **kwargs)


@dataclass(frozen=True)
class Nnx:
    """An instance starts every run from its own weights; a function draws them for each seed.

    In training and in checkpoints, a variable is named by its path with dots between the parts.
    """

    source: Any

    def __hash__(self) -> int:
        return hash(type(self.source))

    def _build(self, key: PRNGKeyArray) -> Any:
        from flax import nnx

        if isinstance(self.source, nnx.Module):
            return nnx.merge(*nnx.split(self.source), copy=True)
        make: Any = self.source.func if isinstance(self.source, partial) else self.source
        # NNX's metaclass hides the signature of a class.
        signature = inspect.signature(make.__init__ if inspect.isclass(make) else make)
        rngs = signature.parameters.get("rngs")
        if rngs is not None and rngs.kind is not rngs.POSITIONAL_ONLY:
            return self.source(rngs=nnx.Rngs(key))
        return self.source(nnx.Rngs(key))

    @staticmethod
    def _collections(model: Any) -> dict[str, dict[_Path, Any]]:
        from flax import nnx

        found: dict[str, dict[_Path, Any]] = {"params": {}, "state": {}, "rngs": {}}
        for path, node in nnx.iter_graph(model):
            if isinstance(node, nnx.RngKey):
                found["rngs"][path] = node
            elif isinstance(node, nnx.Variable) and not isinstance(
                node, nnx.RngState | nnx.Intermediate
            ):
                found["params" if isinstance(node, nnx.Param) else "state"][path] = node
        return found

    @staticmethod
    def _values(nodes: dict[_Path, Any]) -> dict[str, Array]:
        return {_dotted(path): node.get_value() for path, node in nodes.items()}

    @cached_property
    def _paths(self) -> dict[str, _Path]:
        paths: dict[str, _Path] = {}

        def look(key: PRNGKeyArray) -> None:
            for nodes in self._collections(self._build(key)).values():
                paths.update({_dotted(path): path for path in nodes})

        jax.eval_shape(look, jax.random.key(0))
        return paths

    def nested(self, variables: Variables) -> Variables:
        return {
            collection: _nest({self._paths[name]: value for name, value in values.items()})
            for collection, values in self.as_stored(variables).items()
        }

    def as_stored(self, variables: Variables) -> Variables:
        return {collection: self._unnest(values) for collection, values in variables.items()}

    def _unnest(self, values: Mapping[Hashable, object], within: _Path = ()) -> dict[str, object]:
        flat: dict[str, object] = {}
        for key, value in values.items():
            name = _dotted(path := (*within, key))
            # A variable may itself hold a dict.
            if isinstance(value, Mapping) and name not in self._paths:
                flat |= self._unnest(value, path)
            else:
                flat[name] = value
        return flat

    def loaded(self, variables: Variables) -> "nnx.Module":
        """A new module with these variables, which must be exactly those that it has."""
        # The weights that this draws are all replaced, so the compiler removes the drawing.
        model, given = self._build(jax.random.key(0)), self.as_stored(variables)
        found = self._collections(model)
        for collection in ("params", "state"):
            nodes = {_dotted(path): node for path, node in found[collection].items()}
            values = given.get(collection, {})
            if differing := sorted(nodes.keys() ^ values.keys()):
                raise ValueError(
                    f"the variables are not this module's: their {collection!r} differ in "
                    f"{first_few(differing)}"
                )
            for name, node in nodes.items():
                value = jax.tree.map(jnp.asarray, values[name])
                shape, own = (jax.tree.map(jnp.shape, x) for x in (value, node.get_value()))
                if collection == "params" and shape != own:
                    raise ValueError(
                        f"{name} has shape {shape}, where the module's has {own}; if these are "
                        "the variables of several runs, choose one"
                    )
                node.set_value(value)
        return model

    def init(self, key: PRNGKeyArray, x: Any) -> Variables:
        found = self._collections(self._build(unfused(key)))
        return {name: self._values(found[name]) for name in ("params", "state")}

    def apply(
        self, variables: Variables, x: Any, key: PRNGKeyArray | None = None
    ) -> tuple[Array, Array | None, Variables]:
        from flax import nnx

        model: Any = self.loaded(variables)
        found = self._collections(model)
        if key is None:
            model.eval()
        else:
            model.train()
            key = unfused(key)
            for stream, node in enumerate(found["rngs"].values()):
                node.set_value(jax.random.split(jax.random.fold_in(key, stream), node.shape))
        arguments = _mode(model, training=key is not None)
        if "rngs" in inspect.signature(model.__call__).parameters:
            own = jax.random.key(0) if key is None else jax.random.fold_in(key, len(found["rngs"]))
            arguments["rngs"] = nnx.Rngs(own)
        result = model(x, **arguments)
        return *_unpack(result, None), {"state": self._values(found["state"])}


def _dotted(path: _Path) -> str:
    return ".".join(map(str, path))


def _nest(values: Mapping[_Path, object]) -> dict[Hashable, object]:
    groups: dict[Hashable, dict[_Path, object]] = {}
    for (first, *rest), value in values.items():
        groups.setdefault(first, {})[tuple(rest)] = value
    nested = {key: group[()] if () in group else _nest(group) for key, group in groups.items()}
    # JAX sorts the keys of a plain dict, and cannot sort a list's indices among attributes' names.
    return OrderedDict(nested) if len(set(map(type, nested))) > 1 else nested


def _mode(module: Any, training: bool) -> dict[str, Any]:
    accepted = inspect.signature(module.__call__).parameters
    return {flag: training == value for flag, value in _MODE_FLAGS.items() if flag in accepted}


def _unpack(result: Any, features: Array | None) -> tuple[Array, Array | None]:
    outputs, features = result if isinstance(result, tuple) else (result, features)
    return (outputs[:, None] if outputs.ndim == 1 else outputs), features
