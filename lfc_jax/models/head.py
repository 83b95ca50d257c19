"""The end of a network: all that training and prediction need to know of the task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.inputs import Manifest
from lfc_jax.models.matrix_scaling import fit_correction
from lfc_jax.objectives.losses import Loss

if TYPE_CHECKING:
    import flax.linen as nn

    from lfc_jax.models.networks import Network
    from lfc_jax.training.monitors import Monitor


Scores = TypeVar("Scores", float, pd.Series)
Variables = dict[str, Any]
"""A Flax module's, by collection."""


@dataclass(frozen=True)
class Head(ABC):
    """The defaults suit one label for each item. Aggregation loads no network, nor Flax."""

    classes: pd.Index

    tolerance: ClassVar[float] = 0.0
    """The trainer's, in choosing the epoch."""

    @property
    def outputs(self) -> int:
        """The size of the last layer."""
        return len(self.classes)

    @property
    @abstractmethod
    def loss(self) -> Loss:
        """Of the outputs against one answer."""

    @property
    def monitor(self) -> "Monitor":
        """The validation score."""
        from lfc_jax.training import agreement

        return agreement

    @property
    @abstractmethod
    def measure(self) -> str:
        """The name of `score`."""

    def score(self, monitored: Scores) -> Scores:
        """The monitor's score in the user's units."""
        return monitored

    def encode(self, label: np.ndarray) -> np.ndarray:
        """Labels in the network's units."""
        return label

    def to_validate_on(self, targets: np.ndarray) -> np.ndarray:
        """An aggregator's targets as labels that the monitor takes."""
        return targets

    def network(
        self, inputs: Inputs, embeddings: PathLike | None, train_embeddings: bool | None
    ) -> "Network":
        """The paper's network for these texts."""
        from lfc_jax.models.networks import text_network

        return text_network(inputs, self.outputs, embeddings, train_embeddings)

    def lengths(self, inputs: Inputs) -> np.ndarray | None:
        """How many labels each item has, if it has one for each of its parts."""
        return None

    def run(self, module: "nn.Module", variables: Variables, x: np.ndarray) -> np.ndarray:
        """The outputs, with a row for each thing that has a label."""
        from lfc_jax.training import predict

        return predict(module, variables, x)

    def by_row(self, label: np.ndarray, inputs: Inputs) -> np.ndarray:
        """The items' labels, with the rows of `run`."""
        return label

    def correction(self, outputs: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and the biases that best turn what `run` gave into these gold labels."""
        return fit_correction(outputs, label)

    def sharpness(self, outputs: np.ndarray, targets: np.ndarray) -> float | None:
        """The factor that best suits logits to these probabilities; None if they are no logits."""
        return None

    @abstractmethod
    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        """The table of predictions, from outputs for ``inputs`` such as `run` gives."""

    def to_json(self) -> Manifest:
        """What a model's manifest holds of it, beside the classes."""
        return {}


def check_outputs(outputs: np.ndarray, items: pd.Index, source: str) -> None:
    """Refuse outputs that are not finite."""
    if (wild := ~np.isfinite(outputs).all(-1)).any():
        raise InputError(f"{source}: features too large to predict: {first_few(items[wild])}")
