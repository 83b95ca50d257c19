"""The paper's four label selectors. Each gives every annotation a gate between 0 and 1."""

from dataclasses import dataclass
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax._numerics.probability import ratio
from lfc_jax.objectives.base import Batch, Sizes, like, linear_init

Gates = Float[Array, "annotations *tokens"]
Params = dict[str, Array]


class Selector(Protocol):
    """A hashable object, such as a frozen dataclass, with these two pure methods."""

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Any:
        """Its parameters."""

    def gates(self, params: Any, batch: Batch) -> Gates:
        """A gate for each of the batch's labels."""


@dataclass(frozen=True)
class SimpleSelector:
    """``σ(w[worker])``, from 0."""

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Params:
        return {"weight": jnp.zeros(sizes.workers)}

    def gates(self, params: Params, batch: Batch) -> Gates:
        gate = jax.nn.sigmoid(params["weight"][batch.annotations.worker])
        return jnp.broadcast_to(like(gate, batch.weight), batch.weight.shape)


@dataclass(frozen=True)
class ClassSelector:
    """``σ(w[worker, label])``, from 0. For classes and tags; a set takes its ticks' mean w."""

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Params:
        return {"weight": jnp.zeros((sizes.workers, sizes.outputs))}

    def gates(self, params: Params, batch: Batch) -> Gates:
        label = batch.label
        if label.dtype == bool:
            ticked = params["weight"][batch.annotations.worker] * label
            return jax.nn.sigmoid(ratio(ticked.sum(-1), label.sum(-1)))
        if not jnp.issubdtype(label.dtype, jnp.integer):
            raise ValueError("the class-wise selector needs labels that are classes")
        return jax.nn.sigmoid(params["weight"][like(batch.annotations.worker, label), label])


@dataclass(frozen=True)
class TargetSelector:
    """``σ((label × w[worker] + b[worker]) ** degree)``, from 1 and 1. For standardised numbers."""

    degree: int = 3

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Params:
        return {"weight": jnp.ones(sizes.workers), "bias": jnp.ones(sizes.workers)}

    def gates(self, params: Params, batch: Batch) -> Gates:
        label = batch.label
        if not jnp.issubdtype(label.dtype, jnp.floating):
            raise ValueError("the target-wise selector needs labels that are numbers")
        label = label.reshape(batch.weight.shape)
        worker = like(batch.annotations.worker, label)
        line = label * params["weight"][worker] + params["bias"][worker]
        return jax.nn.sigmoid(line**self.degree)


@dataclass(frozen=True)
class FeatureSelector:
    """``σ(W[worker] · h(x) + b[worker])``. Its gradient flows into the backbone."""

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Params:
        return linear_init(key, sizes.workers, sizes.hidden())

    def gates(self, params: Params, batch: Batch) -> Gates:
        assert batch.features is not None
        a = batch.annotations
        hidden = batch.features[a.item]
        weight = jnp.expand_dims(params["weight"][a.worker], tuple(range(1, hidden.ndim - 1)))
        score = (hidden * weight).sum(-1)
        return jax.nn.sigmoid(score + like(params["bias"][a.worker], score))
