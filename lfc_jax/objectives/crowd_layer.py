"""The crowd layers of Rodrigues and Pereira (2018)."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.errors import check_choice
from lfc_jax.objectives.base import Batch, Hyper, Sizes
from lfc_jax.objectives.losses import Loss, annotation_loss, weighted_mean

CLASS_KINDS = {"mw": ("matrix",), "vw": ("scale",), "vb": ("bias",), "vw+b": ("scale", "bias")}
NUMBER_KINDS = {"s": ("scale",), "b": ("bias",), "s+b": ("scale", "bias")}
_KINDS = CLASS_KINDS | NUMBER_KINDS


@dataclass(frozen=True)
class CrowdLayer:
    """Each worker's own transform of the prediction is fitted to that worker's answers.

    For classes it acts on the softmax σ, and its result is read as logits: ``mw`` is ``Wσ``, ``vw``
    is ``w ⊙ σ``, ``vb`` is ``σ + b`` and ``vw+b`` is ``w ⊙ σ + b``. For a number μ, ``s`` is
    ``sμ``, ``b`` is ``μ + b`` and ``s+b`` is ``sμ + b``. Each starts as the identity.

    References:
        Rodrigues and Pereira, "Deep learning from crowds", AAAI 2018.
    """

    kind: str = "mw"
    per_answer: Loss = annotation_loss

    def __post_init__(self) -> None:
        check_choice("a crowd layer's kind", self.kind, _KINDS)

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Array]:
        k = sizes.outputs
        if (k == 1) != (self.kind in NUMBER_KINDS):
            raise ValueError(f"crowd layer {self.kind!r} does not fit a model with {k} output(s)")
        identity = {"matrix": jnp.eye(k), "scale": jnp.ones(k), "bias": jnp.zeros(k)}
        return {p: jnp.repeat(identity[p][None], sizes.workers, 0) for p in _KINDS[self.kind]}

    def answers(self, params: dict[str, Array], batch: Batch) -> Array:
        """What each annotation's worker is predicted to say."""
        a = batch.annotations
        x = batch.outputs if self.kind in NUMBER_KINDS else jax.nn.softmax(batch.outputs)
        x = x[a.item]
        if "matrix" in params:
            return jnp.einsum("agt,a...t->a...g", params["matrix"][a.worker], x)
        worker = a.worker.reshape(-1, *[1] * (x.ndim - 2))
        if "scale" in params:
            x = x * params["scale"][worker]
        return x + params["bias"][worker] if "bias" in params else x

    def loss(self, params: dict[str, Array], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        return weighted_mean(
            self.per_answer(self.answers(params, batch), batch.label), batch.weight
        )
