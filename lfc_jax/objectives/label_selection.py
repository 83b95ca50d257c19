"""The Label Selection Layer (Yoshimura and Kashima)."""

from dataclasses import dataclass, field
from typing import Any

from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives.base import Batch, Hyper, Sizes
from lfc_jax.objectives.losses import Loss, annotation_loss
from lfc_jax.objectives.selective import selective_loss
from lfc_jax.objectives.selectors import FeatureSelector, Selector
from lfc_jax.objectives.transformed import Transformed


@dataclass(frozen=True)
class LabelSelection:
    """Eq. 8: each answer's loss counts by its gate, and the mean gate is held up to the coverage.

    ``per_answer(outputs, label)`` may be any unreduced loss.

    References:
        Yoshimura and Kashima, "Label Selection Approach to Learning from Crowds".
    """

    selector: Selector = field(default_factory=FeatureSelector)
    per_answer: Loss = annotation_loss

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> Any:
        return self.selector.init(key, sizes)

    def loss(self, params: Any, batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        predicted = batch.outputs[batch.annotations.item]
        if isinstance(self.selector, Transformed):
            predicted = self.selector.answers(params, batch)
        losses = self.per_answer(predicted, batch.label)
        gates = self.selector.gates(params, batch)
        return selective_loss(losses, gates, batch.weight, hyper.coverage, hyper.penalty)

    def worker_stats(self, params: Any, batch: Batch) -> dict[str, Array]:
        return {"mean_gate": self.selector.gates(params, batch)}
