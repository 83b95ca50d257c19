"""Annot-Mix: mixup of (input, worker, answer) rows, through confusions that depend on the input."""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax._kernels.compiling import drawn_once
from lfc_jax.objectives.base import Batch, Hyper, Minibatch, Sizes, like, linear, linear_init
from lfc_jax.objectives.shares import quotient


@dataclass(frozen=True)
class AnnotMix:
    """``-log (p(x)ᵀ A(x, worker))[answer]``, where each row is mixed with another of its batch.

    A small network gives the confusion matrix A from the worker and the backbone's last hidden
    layer, to which it passes no gradient. It is for single classes, and inputs that are floats.

    Attributes:
        alpha: A row's share of its mix is drawn from Beta(α, α), and 0 mixes nothing.
            ``hyper.extra["alpha"]`` takes its place, so a sweep can vary it.
        width: Of the small network's layers.
        dropout: The rate in its hidden layer.
        first_accuracy: The diagonal of every A at the start.

    References:
        Herde, Lührs, Huseljic and Sick, "Annot-Mix: learning with noisy class labels from multiple
        annotators via a mixup extension", ECAI 2024.
    """

    alpha: float = 1.0
    width: int = 128
    dropout: float = 0.5
    first_accuracy: float = 0.9

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Any]:
        k, keys = sizes.outputs, jax.random.split(key, 3)
        if k < 2:
            raise ValueError("Annot-Mix needs labels that are classes")
        diagonal = math.log(self.first_accuracy / (1 - self.first_accuracy) * (k - 1))
        return {
            "worker": linear_init(keys[0], self.width, sizes.workers)["weight"].T,
            "features": linear_init(keys[1], self.width, sizes.hidden()),
            "hidden": linear_init(keys[2], self.width, 2 * self.width),
            "output": {
                "weight": jnp.zeros((k * k, self.width)),
                "bias": diagonal * jnp.eye(k).ravel(),
            },
        }

    def prepare(self, key: PRNGKeyArray, minibatch: Minibatch, hyper: Hyper) -> Minibatch:
        """A row for each annotation. ``aux`` is each row's partner, and its own share."""
        a, alpha = minibatch.annotations, jnp.asarray(hyper.extra.get("alpha", self.alpha), float)
        order_key, share_key = jax.random.split(key)
        real, n = a.weight > 0, len(a.item)
        shuffled = jnp.argsort(jax.random.uniform(order_key, (n,)) + ~real)
        partner = shuffled[jnp.maximum(jnp.cumsum(real) - 1, 0)]
        share = jnp.where(alpha > 0, jax.random.beta(share_key, alpha, alpha, (n,)), 1)

        def mix(x: Array) -> Array:
            if not jnp.issubdtype(x.dtype, jnp.floating):
                raise ValueError(f"Annot-Mix mixes inputs, which must be floats; got {x.dtype}")
            return _mix(jnp.asarray(x)[a.item], partner, share)

        return replace(
            minibatch,
            inputs=jax.tree.map(mix, minibatch.inputs),
            annotations=replace(a, item=jnp.arange(n), n_items=n),
            items=None if minibatch.items is None else minibatch.items[a.item],
            aux=(partner, share),
        )

    def loss(self, params: dict[str, Any], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        a, k = batch.annotations, batch.outputs.shape[-1]
        log_p = jax.nn.log_softmax(batch.outputs)[a.item]
        log_answer = jax.nn.logsumexp(log_p[..., None] + self._log_confusion(params, batch), 1)
        target = jax.nn.one_hot(a.classes(), k) * a.weight[:, None]
        if batch.aux is not None:
            target = _mix(target, *batch.aux) * (a.weight > 0)[:, None]
        return -quotient((target * log_answer).sum(), target.sum())

    def worker_stats(self, params: dict[str, Any], batch: Batch) -> dict[str, Array]:
        """The chance that each answer's worker is right on that item."""
        right = jnp.exp(jnp.diagonal(self._log_confusion(params, batch), axis1=1, axis2=2))
        return {"accuracy": (jax.nn.softmax(batch.outputs)[batch.annotations.item] * right).sum(1)}

    def _log_confusion(
        self, params: dict[str, Any], batch: Batch
    ) -> Float[Array, "annotations true given"]:
        assert batch.features is not None
        a, k = batch.annotations, batch.outputs.shape[-1]
        worker = params["worker"][a.worker]
        if batch.aux is not None:
            # The embedding is linear, so this equals mixing one-hot workers.
            worker = _mix(worker, *batch.aux)
        item = linear(params["features"], jax.lax.stop_gradient(batch.features))[a.item]
        hidden = jax.nn.relu(linear(params["hidden"], jnp.concatenate([worker, item], 1)))
        if batch.key is not None:
            kept = jax.random.bernoulli(batch.key, 1 - self.dropout, hidden.shape)
            hidden = hidden * drawn_once(kept) / (1 - self.dropout)
        return jax.nn.log_softmax(linear(params["output"], hidden).reshape(-1, k, k))


def _mix(x: Array, partner: Array, share: Array) -> Array:
    return like(share, x) * x + like(1 - share, x) * x[partner]
