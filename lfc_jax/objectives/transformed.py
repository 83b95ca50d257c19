"""Label selection that allows for each worker's shift, scale or confusions."""

from dataclasses import dataclass
from typing import Any

from jaxtyping import Array, PRNGKeyArray

from lfc_jax.objectives.base import Batch, Sizes
from lfc_jax.objectives.crowd_layer import CrowdLayer
from lfc_jax.objectives.selectors import Gates, Selector


@dataclass(frozen=True)
class Transformed:
    """A selector under which an answer is compared with the worker's transform of the prediction.

    A worker who is steadily off is then corrected, and only what remains is gated:
    ``LabelSelection(Transformed(SimpleSelector(), CrowdLayer("s+b")))``.
    """

    selector: Selector
    transform: CrowdLayer

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Any]:
        return {
            "selector": self.selector.init(key, sizes),
            "transform": self.transform.init(key, sizes),
        }

    def gates(self, params: dict[str, Any], batch: Batch) -> Gates:
        return self.selector.gates(params["selector"], batch)

    def answers(self, params: dict[str, Any], batch: Batch) -> Array:
        """What each annotation's worker is predicted to say."""
        return self.transform.answers(params["transform"], batch)
