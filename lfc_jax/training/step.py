"""One gradient step: prepare the batch, run the backbone, take the loss, update the weights."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray, PyTree

from lfc_jax._kernels.compiling import for_part, fused
from lfc_jax._kernels.conv_layout import with_fast_convolutions
from lfc_jax.annotations import Gold
from lfc_jax.backbones.adapters import Variables
from lfc_jax.objectives import Batch, Consensus, Hyper, Minibatch, annotation_loss
from lfc_jax.objectives.base import like
from lfc_jax.objectives.losses import weighted_mean
from lfc_jax.training.inference import forward
from lfc_jax.training.optimizers import build_optimizer, with_frozen_parts
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import Weights

# A gold label stands in for the network's outputs as a distribution with this much smoothing.
_GOLD_SMOOTHING = 1e-3


def first_optimizer_state(trainer: Trainer, weights: Weights, hyper: Hyper) -> tuple[Any, ...]:
    """One state for the backbone and one for the objective."""
    pairs = zip(_optimizers(trainer, weights, hyper), _trained(weights), strict=True)
    return tuple(optimizer.init(params) for optimizer, params in pairs)


class Slope(NamedTuple):
    """What a batch says of the weights. Its shapes are the same for every batch."""

    loss: Array
    state: Variables
    """The module's variables after the batch, such as batch norm's means."""
    gradients: tuple[PyTree, PyTree]


def slope(
    trainer: Trainer,
    weights: Weights,
    minibatch: Minibatch,
    gold: Gold | None,
    *,
    key: PRNGKeyArray,
    shared: Variables,
    hyper: Hyper,
    pretraining: Array,
) -> Slope:
    """The loss and its gradients."""
    backbone, objective = trainer.backbone, trainer.objective
    prepare_key, loss_key = for_part(
        objective, jax.random.split(jax.random.fold_in(fused(key), 2**31 - 1))
    )
    prepared = None
    if hasattr(objective, "prepare"):
        prepared = objective.prepare(prepare_key, _without_gold_items(minibatch, gold), hyper)

    def loss(trained: tuple[Any, Any]) -> tuple[Array, Variables]:
        variables = weights.variables | shared | {"params": trained[0]}
        # If nothing below reads this pass, the compiler removes it.
        plain, state = forward(backbone, variables, minibatch, key)
        batch = clamped = _clamp(plain, gold)
        if prepared is not None:
            batch, state = forward(backbone, variables, prepared, key)
        value = objective.loss(trained[1], replace(batch, key=loss_key), hyper)
        if trainer.pretrain_epochs:
            value = jnp.where(pretraining, Consensus().loss({}, clamped, hyper), value)
        if gold is not None:
            value += _gold_loss(plain, gold)
        return value, {name: state[name] for name in state if name not in shared}

    with_gradients = jax.value_and_grad(loss, has_aux=True)
    (value, state), gradients = with_fast_convolutions(with_gradients, _trained(weights))
    return Slope(value, {name: state[name] for name in state if name != "params"}, gradients)


def descend(
    trainer: Trainer, weights: Weights, optimizer_state: tuple[Any, ...], found: Slope, hyper: Hyper
) -> tuple[Weights, tuple[Any, ...]]:
    """The next weights and optimiser state."""
    optimizers, moved, next_states = _optimizers(trainer, weights, hyper), [], []
    for optimizer, params, gradient, before in zip(
        optimizers, _trained(weights), found.gradients, optimizer_state, strict=True
    ):
        updates, after = optimizer.update(gradient, before, params)
        moved.append(optax.apply_updates(params, updates))
        next_states.append(after)
    return Weights(found.state | {"params": moved[0]}, moved[1]), tuple(next_states)


def _trained(weights: Weights) -> tuple[Any, Any]:
    return weights.variables["params"], weights.objective


def _optimizers(trainer: Trainer, weights: Weights, hyper: Hyper) -> list[Any]:
    backbone = trainer.optimizer_at(hyper.learning_rate, hyper)
    rate = hyper.learning_rate if hyper.selector_rate is None else hyper.selector_rate
    own = trainer.worker_optimizer or trainer.optimizer
    return [
        with_frozen_parts(backbone, weights.variables["params"], trainer.freeze),
        build_optimizer(
            own if jax.tree.leaves(weights.objective) else optax.identity(), rate, hyper
        ),
    ]


def _clamp(batch: Batch, gold: Gold | None) -> Batch:
    """As in EM, the answers to a gold item teach about their workers, and not about the item."""
    if gold is None:
        return batch
    k = batch.outputs.shape[-1]
    if k == 1:
        truth = jnp.reshape(gold.label, batch.outputs.shape)
    else:
        truth = jnp.log(optax.smooth_labels(jax.nn.one_hot(gold.label, k), _GOLD_SMOOTHING))
    known = like(jnp.asarray(gold.known), batch.outputs)
    return replace(batch, outputs=jnp.where(known, truth, batch.outputs))


def _gold_loss(batch: Batch, gold: Gold) -> Array:
    """The supervised loss, in which a gold item counts as much as any item does in the other."""
    a, label, known = batch.annotations, jnp.asarray(gold.label), jnp.asarray(gold.known)
    losses = annotation_loss(batch.outputs, jnp.where(like(known, label), label, 0))
    real = jax.ops.segment_sum(batch.weight, a.item, a.n_items) > 0
    return weighted_mean(losses * like(known, losses), real)


def _without_gold_items(minibatch: Minibatch, gold: Gold | None) -> Minibatch:
    """Once rows are transformed, there is no telling which outputs a gold label would replace."""
    if gold is None:
        return minibatch
    a = minibatch.annotations
    weight = a.weight * ~jnp.asarray(gold.known)[a.item]
    return replace(minibatch, annotations=replace(a, weight=weight))
