"""Any Flax module as the classifier: each M-step trains it on, from where it was."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from lfc_jax._numerics.rows import lazy
from lfc_jax.em.priors import Counts
from lfc_jax.joint.base import FLOOR, with_floor
from lfc_jax.objectives import Consensus, Hyper
from lfc_jax.training.examples import Data, one_label_each
from lfc_jax.training.inputs import count_rows, fetch, leaves, map_inputs
from lfc_jax.training.run import State, first_state, run_epoch
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import frozen

_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Network:
    """A module, as `lfc_jax.training.Trainer` takes it, trained on the posteriors.

    Attributes:
        features: The module's inputs, as `lfc_jax.training.examples` takes them.
        module: Maps them to logits.
        first_epochs: Epochs of a fit from scratch.
        epochs: Epochs of each later M-step. The weights and the optimiser's state carry over.
        batch_size: Items in a step.
        learning_rate: The optimiser's rate.
        optimizer: A function from a rate to an optax optimiser, or an optimiser.
        pretrained: As in `lfc_jax.training.Data`.
        floor: See `with_floor`.
    """

    features: Any
    module: Any = field(metadata=_STATIC)
    first_epochs: int = field(default=20, metadata=_STATIC)
    epochs: int = field(default=1, metadata=_STATIC)
    batch_size: int = field(default=64, metadata=_STATIC)
    learning_rate: ArrayLike = 1e-3
    optimizer: Any = field(default=optax.adam, metadata=_STATIC)
    pretrained: dict[str, Any] | None = None
    floor: ArrayLike = FLOOR

    def __post_init__(self) -> None:
        if any(isinstance(x, np.memmap) for x in leaves(self.features)):
            object.__setattr__(self, "features", map_inputs(lazy, self.features))

    def init(self, key: PRNGKeyArray, counts: Counts) -> tuple[PRNGKeyArray, State]:
        hyper = Hyper(learning_rate=self.learning_rate)
        state = first_state(self._trainer, key, self._data(counts), hyper)
        return self._train(key, state, counts, self.first_epochs)

    def update(
        self, state: tuple[PRNGKeyArray, State], counts: Counts
    ) -> tuple[PRNGKeyArray, State]:
        return self._train(*state, counts, self.epochs)

    def probabilities(self, state: tuple[PRNGKeyArray, State]) -> Counts:
        return with_floor(self.predict(state, self.features), self.floor)

    def predict(
        self, state: tuple[PRNGKeyArray, State], features: Any
    ) -> Float[Array, "new classes"]:
        """NaN if training has diverged."""
        features = jnp.asarray(features) if isinstance(features, list) else features
        variables = state[1].weights.variables | frozen(self.pretrained)

        def one(row: Array) -> Array:
            return self._trainer.backbone.apply(variables, fetch(features, row[None]))[0][0]

        n = count_rows(features)
        logits = jax.lax.map(one, jnp.arange(n), batch_size=min(256, n))
        return jnp.where(state[1].run.diverged, jnp.nan, jax.nn.softmax(logits))

    @property
    def _trainer(self) -> Trainer:
        return Trainer(self.module, Consensus(), optimizer=self.optimizer, epochs=1)

    def _data(self, counts: Counts) -> Data:
        labelled = one_label_each(self.features, counts, counts.sum(1), self.batch_size)
        return Data(labelled, None, self.pretrained)

    def _train(
        self, key: PRNGKeyArray, state: State, counts: Counts, epochs: int
    ) -> tuple[PRNGKeyArray, State]:
        data, hyper = self._data(counts), Hyper(learning_rate=self.learning_rate)
        return key, jax.lax.fori_loop(
            0, epochs, lambda _, state: run_epoch(self._trainer, key, data, hyper, state), state
        )
