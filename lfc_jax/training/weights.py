"""A run's weights, and the loss and gradient step on them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import traverse_util
from jaxtyping import Array, PRNGKeyArray

from lfc_jax.annotations import Annotations
from lfc_jax.backbones.adapters import Variables
from lfc_jax.backbones.layers import FROZEN
from lfc_jax.objectives import Batch, Consensus, Hyper, Sizes
from lfc_jax.training.examples import Data
from lfc_jax.training.trainer import Trainer

Minibatch = tuple[Array, Annotations, Array | None]


class Weights(NamedTuple):
    """All that training changes. Frozen variables stay in `Data`, shared by all runs."""

    variables: Variables
    objective: Any


def first_weights(trainer: Trainer, key: PRNGKeyArray, data: Data) -> Weights:
    """Initialise the module, lay any pretrained variables over it, and size the objective."""
    module_key, objective_key = jax.random.split(key)
    bucket = data.train.buckets[0]
    x = bucket.head(1)
    variables = _overlay(trainer.backbone.init(module_key, x), data.pretrained or {})
    outputs, features, _ = jax.eval_shape(trainer.backbone.apply, variables, x)
    a = bucket.annotations
    if outputs.ndim != 2 + (bucket.mask is not None) or outputs.shape[-1] < a.n_classes:
        wanted = "batch, " + "tokens, " * (bucket.mask is not None) + str(max(a.n_classes, 1))
        raise ValueError(f"the module's outputs must be [{wanted}]; got {outputs.shape} for 1 item")
    sizes = Sizes(a.n_workers, outputs.shape[-1], None if features is None else features.shape[-1])
    own = {name: value for name, value in variables.items() if name not in frozen(data.pretrained)}
    return Weights(own, trainer.objective.init(objective_key, sizes))


def frozen(pretrained: Variables | None) -> Variables:
    """The pretrained variables that no run changes or copies."""
    return {name: value for name, value in (pretrained or {}).items() if name == FROZEN}


def first_optimizer_state(trainer: Trainer, weights: Weights, hyper: Hyper) -> tuple[Any, ...]:
    """One state for the backbone and one for the objective."""
    pairs = zip(_optimizers(trainer, hyper), _trained(weights), strict=True)
    return tuple(optimizer.init(params) for optimizer, params in pairs)


def descend(
    trainer: Trainer,
    weights: Weights,
    optimizer_state: tuple[Any, ...],
    minibatch: Minibatch,
    key: PRNGKeyArray,
    shared: Variables,
    hyper: Hyper,
    pretraining: Array,
) -> tuple[Weights, tuple[Any, ...], Array]:
    """One gradient step, and the loss before it."""
    x, annotations, mask = minibatch

    def loss(trained: tuple[Any, Any]) -> tuple[Array, Variables]:
        variables = weights.variables | shared | {"params": trained[0]}
        outputs, features, state = trainer.backbone.apply(variables, x, key)
        batch = Batch(outputs, features, annotations, mask)
        value = trainer.objective.loss(trained[1], batch, hyper)
        if trainer.pretrain_epochs:
            value = jnp.where(pretraining, Consensus().loss({}, batch, hyper), value)
        return value, {name: state[name] for name in state if name not in shared}

    (value, state), gradients = jax.value_and_grad(loss, has_aux=True)(_trained(weights))
    moved, next_states = [], []
    for optimizer, params, gradient, before in zip(
        _optimizers(trainer, hyper), _trained(weights), gradients, optimizer_state, strict=True
    ):
        updates, after = optimizer.update(gradient, before, params)
        moved.append(optax.apply_updates(params, updates))
        next_states.append(after)
    return Weights(state | {"params": moved[0]}, moved[1]), tuple(next_states), value


def _trained(weights: Weights) -> tuple[Any, Any]:
    return weights.variables["params"], weights.objective


def _optimizers(trainer: Trainer, hyper: Hyper) -> list[optax.GradientTransformation]:
    own = hyper.learning_rate if hyper.selector_rate is None else hyper.selector_rate
    return [trainer.optimizer_at(rate) for rate in (hyper.learning_rate, own)]


def _overlay(variables: Variables, pretrained: Variables) -> Variables:
    flat = traverse_util.flatten_dict(variables, keep_empty_nodes=True)
    for path, value in traverse_util.flatten_dict(pretrained).items():
        if path not in flat or flat[path].shape != value.shape:
            raise ValueError(f"the module has no variable {'/'.join(path)} of shape {value.shape}")
        flat[path] = value
    return traverse_util.unflatten_dict(flat)
