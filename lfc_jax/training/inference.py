"""Run a backbone without training it: on new inputs, or over labelled examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.errors import FlaxError
from jaxtyping import Array, Float

from lfc_jax.backbones.adapters import Backbone, Variables, adapt
from lfc_jax.objectives import Batch, Minibatch
from lfc_jax.training.examples import Bucket, Examples
from lfc_jax.training.inputs import as_array, as_inputs, count_rows, fetch, is_traced, map_inputs
from lfc_jax.training.trainer import Trainer


def predict(
    module: Any, variables: Variables, inputs: Any, *, batch_size: int = 256, features: bool = False
) -> Any:
    """The module's outputs (logits, or one number), a batch at a time, as a NumPy array.

    With ``features``, the pair of the outputs and the last hidden layer. Under ``jax.jit`` or
    ``jax.vmap`` the arrays are JAX's.
    """
    backbone, variables = adapt(module), jax.device_put(variables)
    inputs = as_inputs(inputs, tuple_is_rows=partial(_takes_rows, backbone, variables))
    if not (n := count_rows(inputs)):
        raise ValueError("there are no inputs")
    size = min(batch_size, n)
    if is_traced((variables, inputs)):
        rows = (np.arange(-(-n // size) * size) % n).reshape(-1, size)
        found = jax.lax.map(
            lambda i: _forward(backbone, variables, fetch(inputs, i), features), rows
        )
        return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:n], found)
    batches = (_read(inputs, (at + np.arange(size)) % n) for at in range(0, n, size))
    parts = [jax.device_get(_forward(backbone, variables, x, features)) for x in batches]
    return jax.tree.map(lambda *x: np.concatenate(x)[:n], *parts)


def _read(inputs: Any, rows: np.ndarray) -> Any:
    return map_inputs(lambda x: np.asarray(x[rows]), inputs)


def _takes_rows(backbone: Backbone, variables: Variables, rows: tuple[Any, ...]) -> bool:
    """Whether the module gives one output for each member of a tuple, when they are stacked."""
    try:
        outputs = jax.eval_shape(backbone.apply, variables, as_array(rows))[0]
    except (TypeError, ValueError, IndexError, FlaxError):
        return not rows
    return len(outputs) == len(rows)


@partial(jax.jit, static_argnums=(0, 3))
def _forward(backbone: Backbone, variables: Variables, x: Any, features: bool) -> Any:
    outputs, hidden, _ = backbone.apply(variables, x)
    return (outputs, hidden) if features else outputs


def forward(
    backbone: Backbone, variables: Variables, minibatch: Minibatch, key: Array | None = None
) -> tuple[Batch, Variables]:
    """The backbone's results, and its state after them. A key means training."""
    outputs, features, state = backbone.apply(variables, minibatch.inputs, key)
    batch = Batch(
        *by_token(outputs, features, minibatch.mask),
        minibatch.annotations,
        minibatch.mask,
        items=minibatch.items,
        step=minibatch.step,
        aux=minibatch.aux,
    )
    return batch, state


def by_token(outputs: Array, features: Any, mask: Array | None) -> tuple[Array, Any]:
    """A logit for each of several true classes becomes a token with the tags no and yes."""
    if mask is None or outputs.shape[1:] != mask.shape[1:]:
        return outputs, features
    if features is not None:
        features = jnp.broadcast_to(features[:, None], (*outputs.shape, features.shape[-1]))
    return jnp.stack([jnp.zeros_like(outputs), outputs], -1), features


def total_over(
    trainer: Trainer, variables: Variables, examples: Examples, measure: Callable[[Batch], Any]
) -> Any:
    """The sum of ``measure`` over batches that hold each annotation once."""

    def one_batch(bucket: Bucket, step: Array) -> Any:
        minibatch, _ = bucket.batch(jnp.arange(bucket.size), step)
        return measure(forward(trainer.backbone, variables, minibatch)[0])

    parts = [jax.lax.map(partial(one_batch, b), jnp.arange(b.steps)) for b in examples.buckets]
    return jax.tree.map(lambda *x: jnp.concatenate(x).sum(0), *parts)


@partial(jax.jit, static_argnums=0)
def worker_stats(trainer: Trainer, run: Any, examples: Examples) -> dict[str, Array]:
    """Each worker's mean of what the objective's ``worker_stats`` gives, if it has that method.

    A worker with no annotation gets NaN.
    """
    stats = getattr(trainer.objective, "worker_stats", None)
    if stats is None:
        return {}

    def by_worker(batch: Batch) -> Any:
        a, weight = batch.annotations, batch.weight

        def total(x: Any) -> Array:
            each = jnp.where(weight > 0, x * weight, 0).reshape(len(weight), -1).sum(1)
            return jax.ops.segment_sum(each, a.worker, a.n_workers)

        return jax.tree.map(total, (stats(run.objective, batch), 1.0))

    totals, answers = total_over(trainer, run.variables, examples, by_worker)
    return {name: total / answers for name, total in totals.items()}


@partial(jax.jit, static_argnums=0)
def mean_gates(trainer: Trainer, run: Any, examples: Examples) -> Float[Array, " workers"]:
    """Each worker's mean gate in a label-selection `Run`; NaN for a worker with no annotation."""
    stats = worker_stats(trainer, run, examples)
    if "mean_gate" not in stats:
        raise ValueError("only label selection has gates")
    return stats["mean_gate"]
