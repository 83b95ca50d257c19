"""What a model computes: the sum of some parts' outputs, and how the parts are stored."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import PyTree

from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.models.head import Head, Variables
from lfc_jax.models.inputs import Manifest
from lfc_jax.models.matrix_scaling import corrected
from lfc_jax.ridge import Ridge

# These names are stored in model folders, so they never change.
_BACKBONES: dict[str, type[nn.Module]] = {"mlp": MLP, "text-cnn": TextCNN, "tagger": Tagger}
_RIDGE, _SUM = "kernel-ridge", "sum"


class Net(NamedTuple):
    """One of the paper's networks, trained."""

    module: nn.Module
    variables: Variables

    def then(self, matrix: np.ndarray, bias: np.ndarray) -> "Net":
        """As `lfc_jax.ridge.Ridge.then`."""
        return Net(self.module, corrected(self.variables, matrix, bias))


Part = Net | Ridge


def outputs_of(parts: Sequence[Part], head: Head, x: Any) -> np.ndarray:
    """With a row for each thing that has a label."""
    return np.sum([head.run(*part, x) if isinstance(part, Net) else part(x) for part in parts], 0)


def mapped(parts: Sequence[Part], matrix: np.ndarray, bias: np.ndarray) -> list[Part]:
    """The parts whose sum is ``outputs @ matrix + bias``."""
    return [part.then(matrix, bias / len(parts)) for part in parts]


def to_stored(parts: Sequence[Part]) -> tuple[Manifest, PyTree]:
    """The manifest's ``backbone``, and the arrays."""
    if len(parts) > 1:
        backbones, arrays = zip(*(to_stored([part]) for part in parts), strict=True)
        return {"name": _SUM, "parts": list(backbones)}, list(arrays)
    part = parts[0]
    if isinstance(part, Ridge):
        landmarks, outputs = (
            0 if part.landmarks is None else len(part.landmarks),
            len(part.weights.T),
        )
        sizes = {"landmarks": landmarks, "gamma": part.gamma, "outputs": outputs}
        return {"name": _RIDGE, "sizes": sizes}, _arrays(part.landmarks, part.weights, part.bias)
    name = next(name for name, kind in _BACKBONES.items() if type(part.module) is kind)
    sizes = {f.name: getattr(part.module, f.name) for f in fields(part.module)}
    del sizes["parent"], sizes["name"]
    return {"name": name, "sizes": sizes}, part.variables


def shapes(backbone: Manifest, inputs: Any, outputs: int) -> PyTree:
    """Those of the arrays of `to_stored`. ``inputs`` is the model's representation of them."""
    if backbone["name"] == _SUM:
        return [shapes(part, inputs, outputs) for part in backbone["parts"]]
    if backbone["sizes"]["outputs"] != outputs:
        raise ValueError("the classes do not match the outputs")
    if backbone["name"] != _RIDGE:
        return jax.eval_shape(_module(backbone).init, jax.random.key(0), inputs.example())
    n = backbone["sizes"]["landmarks"]
    sizes = (n, inputs.width), (n or inputs.width, outputs), (outputs,)
    landmarks, weights, bias = (jax.ShapeDtypeStruct(size, np.float32) for size in sizes)
    return _arrays(landmarks if n else None, weights, bias)


def from_stored(backbone: Manifest, arrays: PyTree) -> list[Part]:
    """The inverse of `to_stored`."""
    if backbone["name"] == _SUM:
        return [from_stored(*each)[0] for each in zip(backbone["parts"], arrays, strict=True)]
    if backbone["name"] == _RIDGE:
        return [Ridge(gamma=float(backbone["sizes"]["gamma"]), **arrays)]
    return [Net(_module(backbone), arrays)]


def _arrays(landmarks: PyTree, weights: PyTree, bias: PyTree) -> PyTree:
    return {"landmarks": landmarks, "weights": weights, "bias": bias}


def _module(backbone: Manifest) -> nn.Module:
    sizes = {name: tuple(v) if isinstance(v, list) else v for name, v in backbone["sizes"].items()}
    return _BACKBONES[backbone["name"]](**sizes)
