"""A run's weights, and how they start."""

from typing import Any, NamedTuple

import jax
from flax import traverse_util
from jaxtyping import PRNGKeyArray

from lfc_jax._kernels.compiling import for_part
from lfc_jax.backbones.adapters import Variables
from lfc_jax.backbones.layers import FROZEN
from lfc_jax.errors import warn
from lfc_jax.objectives import Sizes, annotation_loss
from lfc_jax.training.examples import Data
from lfc_jax.training.inference import by_token
from lfc_jax.training.monitors import agreement, negative_loss
from lfc_jax.training.trainer import Trainer


class Weights(NamedTuple):
    """All that training changes. Frozen variables stay in `Data`, shared by all runs."""

    variables: Variables
    objective: Any


def first_weights(trainer: Trainer, key: PRNGKeyArray, data: Data) -> Weights:
    """Initialise the module, lay any pretrained variables over it, and size the objective."""
    module_key, objective_key = jax.random.split(key)
    bucket = data.train.buckets[0]
    x = bucket.head(1)
    pretrained = trainer.backbone.as_stored(data.pretrained or {})
    variables = _overlay(trainer.backbone.init(module_key, x), pretrained)
    outputs, features, _ = jax.eval_shape(trainer.backbone.apply, variables, x)
    outputs, features = jax.eval_shape(by_token, outputs, features, bucket.mask)
    a, axes = bucket.annotations, ["batch"] if bucket.mask is None else ["batch", "tokens"]
    if outputs.ndim != len(axes) + 1 or outputs.shape[-1] < a.n_classes:
        wanted = ", ".join([*axes, str(max(a.n_classes, 1))])
        raise ValueError(f"the module's outputs must be [{wanted}]; got {outputs.shape} for 1 item")
    _check_targets(trainer, data)
    hidden = None if features is None else features.shape[-1]
    sizes = Sizes(a.n_workers, outputs.shape[-1], hidden, items=bucket.n_inputs)
    own = {name: value for name, value in variables.items() if name not in frozen(data.pretrained)}
    return Weights(own, trainer.objective.init(for_part(trainer.objective, objective_key), sizes))


def frozen(pretrained: Variables | None) -> Variables:
    """The pretrained variables that no run changes or copies."""
    return {name: value for name, value in (pretrained or {}).items() if name == FROZEN}


def _check_targets(trainer: Trainer, data: Data) -> None:
    """The default loss and monitors read a vector of floats as a distribution over the classes."""
    loss = getattr(trainer.objective, "per_answer", None)
    for part, is_default, remedy in (
        (data.train, loss is annotation_loss, "give the objective your own per_answer loss"),
        (data.valid, trainer.monitor in (agreement, negative_loss), "give the trainer a monitor"),
    ):
        if part and is_default and part.buckets[0].odd_targets:
            warn(
                "each label is a vector that is read as the weights of classes, but these are no "
                f"distributions; for regression on several numbers, {remedy}"
            )


def _overlay(variables: Variables, pretrained: Variables) -> Variables:
    flat = traverse_util.flatten_dict(variables, keep_empty_nodes=True)
    for path, value in traverse_util.flatten_dict(pretrained).items():
        if path not in flat or flat[path].shape != value.shape:
            raise ValueError(f"the module has no variable {'/'.join(path)} of shape {value.shape}")
        flat[path] = value
    return traverse_util.unflatten_dict(flat)
