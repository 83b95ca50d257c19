"""MaDL: confusions that depend on the input, and less weight for workers who resemble others."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives import confusions
from lfc_jax.objectives.base import Batch, Hyper, Sizes, linear, linear_init
from lfc_jax.objectives.losses import weighted_mean
from lfc_jax.objectives.shares import quotient

Layer = dict[str, Array]
Params = dict[str, Layer]

_LEAST_GAMMA = 1e-3
_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class MaDL:
    """The mean of ``-w[worker] log (p(x)ᵀ A(x, worker))[answer]``, less γ's log prior.

    A residual block gives the confusion matrix A from embeddings of the worker and of the
    backbone's last hidden layer, and from their outer product. Its batch normalisation is over the
    batch's answers. A worker's weight w is the inverse of their embedding's density under the
    kernel ``exp(-γ distance²)``, scaled to a mean of 1, so workers who err together share one
    voice. The kernel takes workers² numbers in each step. It is for single classes.

    Attributes:
        embedding: The size of the embeddings.
        width: Of the residual block's hidden layer.
        first_accuracy: η. The output's bias starts at the matrix with this diagonal.
        shape: α, of γ's gamma prior. γ starts at the prior's mode, and is learned.
        rate: β, of that prior.

    References:
        Herde, Huseljic and Sick, "Multi-annotator deep learning: a probabilistic framework for
        classification", TMLR 2023.
    """

    embedding: int = 16
    width: int = 128
    first_accuracy: float = 0.8
    shape: float = 1.25
    rate: float = 0.25

    def __post_init__(self) -> None:
        if not (0 < self.first_accuracy < 1 and self.shape > 1 and self.rate > 0):
            raise ValueError("MaDL needs first_accuracy in (0, 1), shape over 1 and rate over 0")

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Params:
        k, e, keys = sizes.outputs, self.embedding, jax.random.split(key, 6)
        if k < 2:
            raise ValueError("MaDL needs labels that are classes")
        diagonal = math.log(self.first_accuracy / (1 - self.first_accuracy) * (k - 1))
        # Glorot's bound, for e² inputs and outputs.
        bound = math.sqrt(3) / e
        return {
            "worker": linear_init(keys[0], e, sizes.workers),
            "features": linear_init(keys[1], e, sizes.hidden()),
            "product": {"weight": jax.random.uniform(keys[2], (e, e, e), float, -bound, bound)},
            "hidden": _normalised_init(keys[3], self.width, 3 * e),
            "residual": _normalised_init(keys[4], e, self.width),
            "output": linear_init(keys[5], k * k, e) | {"bias": diagonal * jnp.eye(k).ravel()},
            "kernel": {"gamma": jnp.full((), (self.shape - 1) / self.rate, float)},
        }

    def loss(self, params: Params, batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        a, label = batch.annotations, confusions.single_labels(batch)
        if label.ndim != 1:
            raise ValueError("MaDL needs one class for each answer, and not tags or several labels")
        given = _log_confusions(params, batch)[jnp.arange(len(label)), :, label]
        log_answer = jax.nn.logsumexp(jax.nn.log_softmax(batch.outputs)[a.item] + given, 1)
        fit = -weighted_mean(_worker_weights(params)[a.worker] * log_answer, batch.weight)
        return fit - jax.scipy.stats.gamma.logpdf(_gamma(params), self.shape, scale=1 / self.rate)

    def worker_stats(self, params: Params, batch: Batch) -> dict[str, Array]:
        """w for each answer's worker."""
        return {"loss_weight": _worker_weights(params)[batch.annotations.worker]}


def _embedded_workers(params: Params) -> Float[Array, "workers embedding"]:
    return params["worker"]["weight"].T + params["worker"]["bias"]


def _gamma(params: Params) -> Float[Array, ""]:
    return jnp.maximum(params["kernel"]["gamma"], _LEAST_GAMMA)


def _worker_weights(params: Params) -> Float[Array, " workers"]:
    """Only γ learns from these, or a worker could escape the loss by moving towards others."""
    workers = jax.lax.stop_gradient(_embedded_workers(params))
    products = jnp.matmul(workers, workers.T, precision="highest")
    squares = jnp.diagonal(products)
    distances = jnp.maximum(squares[:, None] + squares - 2 * products, 0)
    sparsity = 1 / jnp.exp(-_gamma(params) * distances).sum(1)
    return sparsity / sparsity.mean()


def _log_confusions(params: Params, batch: Batch) -> Float[Array, "annotations true given"]:
    assert batch.features is not None
    a, k = batch.annotations, batch.outputs.shape[-1]
    worker = _embedded_workers(params)[a.worker]
    item = linear(params["features"], batch.features)[a.item]
    both = worker + item
    product = (jnp.tensordot(both, params["product"]["weight"], (1, 2)) * both[:, None]).sum(2)
    share = quotient(batch.weight, batch.weight.sum())[:, None]
    joined = jnp.concatenate([worker, item, product], 1)
    hidden = jax.nn.relu(_normalised(params["hidden"], joined, share))
    hidden = jax.nn.relu(worker + _normalised(params["residual"], hidden, share))
    return jax.nn.log_softmax(linear(params["output"], hidden).reshape(-1, k, k))


def _normalised_init(key: PRNGKeyArray, rows: int, inputs: int) -> Layer:
    weight = linear_init(key, rows, inputs)["weight"]
    return {"weight": weight, "scale": jnp.ones(rows), "shift": jnp.zeros(rows)}


def _normalised(layer: Layer, x: Array, share: Float[Array, "annotations 1"]) -> Array:
    """A linear layer, then batch normalisation in which each row counts by its share."""
    x = x @ layer["weight"].T
    x = x - (share * x).sum(0)
    return (
        x * jax.lax.rsqrt((share * x**2).sum(0) + _NORM_EPSILON) * layer["scale"] + layer["shift"]
    )
