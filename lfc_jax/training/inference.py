"""Run a backbone without training it: on new inputs, or over labelled examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfc_jax.backbones.adapters import Backbone, Variables, adapt
from lfc_jax.objectives import Batch, LabelSelection
from lfc_jax.rows import lazy
from lfc_jax.training.examples import Bucket, Examples
from lfc_jax.training.trainer import Trainer


def predict(
    module: Any, variables: Variables, inputs: Any, *, batch_size: int = 256, features: bool = False
) -> Any:
    """The module's outputs (logits, or one number), a batch at a time, as a NumPy array.

    With ``features``, the pair of the outputs and the last hidden layer.
    """
    backbone, inputs = adapt(module), lazy(inputs)
    n, variables = len(inputs), jax.device_put(variables)
    if not n:
        raise ValueError("there are no inputs")
    size = min(batch_size, n)
    batches = (np.asarray(inputs[(at + np.arange(size)) % n]) for at in range(0, n, size))
    parts = [jax.device_get(_forward(backbone, variables, x, features)) for x in batches]
    return jax.tree.map(lambda *x: np.concatenate(x)[:n], *parts)


@partial(jax.jit, static_argnums=(0, 3))
def _forward(backbone: Backbone, variables: Variables, x: Array, features: bool) -> Any:
    outputs, hidden, _ = backbone.apply(variables, x)
    return (outputs, hidden) if features else outputs


def total_over(
    trainer: Trainer, variables: Variables, examples: Examples, measure: Callable[[Batch], Any]
) -> Any:
    """The sum of ``measure`` over batches that hold each annotation once."""

    def one_batch(bucket: Bucket, step: Array) -> Any:
        x, annotations, mask = bucket.batch(jnp.arange(bucket.size), step)
        outputs, features, _ = trainer.backbone.apply(variables, x)
        return measure(Batch(outputs, features, annotations, mask))

    parts = [jax.lax.map(partial(one_batch, b), jnp.arange(b.steps)) for b in examples.buckets]
    return jax.tree.map(lambda *x: jnp.concatenate(x).sum(0), *parts)


@partial(jax.jit, static_argnums=0)
def mean_gates(trainer: Trainer, run: Any, examples: Examples) -> Float[Array, " workers"]:
    """Each worker's mean gate in a label-selection `Run`; NaN for a worker with no annotation."""
    objective = trainer.objective
    if not isinstance(objective, LabelSelection):
        raise ValueError("only label selection has gates")

    def by_worker(batch: Batch) -> Array:
        a, weight = batch.annotations, batch.weight
        both = jnp.stack([objective.selector.gates(run.objective, batch) * weight, weight], -1)
        return jax.ops.segment_sum(both.reshape(len(both), -1, 2).sum(1), a.worker, a.n_workers)

    totals = total_over(trainer, run.variables, examples, by_worker)
    return totals[:, 0] / totals[:, 1]
