"""Trained weights as a module of the user's own framework."""

from typing import TYPE_CHECKING

from lfc_jax.backbones.adapters import Nnx, Variables, adapt

if TYPE_CHECKING:
    from flax import nnx


def nnx_module(module: object, variables: Variables) -> "nnx.Module":
    """A new NNX module that holds a run's weights and batch statistics, in evaluation mode.

    Args:
        module: What the `Trainer` was given: an NNX module, which is left as it is, or a function
            from ``nnx.Rngs`` to one.
        variables: One run's ``variables``.
    """
    backbone = adapt(module)
    if not isinstance(backbone, Nnx):
        raise TypeError("a Linen module holds no weights: call module.apply(run.variables, x)")
    model = backbone.loaded(variables)
    model.eval()
    return model
