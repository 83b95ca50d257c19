"""The part of a training run that is fixed at compile time."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import jax
import numpy as np
import optax
from jaxtyping import ArrayLike

from lfc_jax.backbones.adapters import Backbone, adapt
from lfc_jax.errors import check_choice
from lfc_jax.objectives.base import Hyper, Objective
from lfc_jax.training.monitors import Monitor, agreement
from lfc_jax.training.optimizers import Optimizer, build_optimizer


@dataclass(frozen=True)
class Trainer:
    """What to train, and for how long. Equal trainers share a compilation.

    Attributes:
        module: A Linen module, an NNX module, or a function from ``nnx.Rngs`` to one. It maps a
            batch of inputs to outputs, or to ``(outputs, features)``.
        objective: Turns the outputs and the annotations into a loss.
        optimizer: A function from a learning rate to an optax optimiser; or an optimiser, which
            then keeps its own rate. A function with a second argument also gets the `Hyper`.
        epochs: The most epochs on the objective.
        pretrain_epochs: Epochs on the votes before those. None of them can be the one kept.
        patience: Stop after this many epochs without a better validation score.
        keep: Return the ``"best"`` epoch by validation score, or the ``"last"``. A tie goes to
            the later epoch. Without validation data it is the last.
        monitor: The validation score.
        tolerance: For a score that is a share, such as accuracy. An epoch within this many
            standard errors of the best counts as a gain if it lowers the validation loss.
        worker_optimizer: Like ``optimizer``, for the objective's own parameters, at the rate
            ``Hyper.selector_rate``. By default they share ``optimizer``, and so its weight decay.
        freeze: Parts of the module that do not train, such as ``"encoder"`` or
            ``"encoder/layer_[0-3]"``. Each is a pattern for the start of a parameter's path.
    """

    module: object
    objective: Objective
    _: KW_ONLY
    optimizer: Optimizer = optax.adam
    epochs: int = 50
    pretrain_epochs: int = 0
    patience: int | None = None
    keep: str = "best"
    monitor: Monitor = agreement
    tolerance: float = 0.0
    worker_optimizer: Optimizer | None = None
    freeze: str | Sequence[str] = ()
    # JAX reuses the trace of an equal trainer. These two make one unequal when that would be wrong.
    _trace: object = field(default=None, repr=False)
    _own_weights: tuple["_Identity", ...] = field(default=(), init=False, repr=False)

    def __post_init__(self) -> None:
        # An NNX instance equals itself after other weights are loaded into it.
        arrays = [x for x in jax.tree.leaves(self.module) if isinstance(x, jax.Array | np.ndarray)]
        object.__setattr__(self, "_own_weights", tuple(map(_Identity, arrays)))
        check_choice("keep", self.keep, ("best", "last"))
        patience = 1 if self.patience is None else self.patience
        if min(self.epochs, patience, self.pretrain_epochs + 1) < 1:
            raise ValueError(
                "epochs and patience must be at least 1, and pretrain_epochs at least 0"
            )

    def __hash__(self) -> int:
        # Equality still compares every field, of which a user's need not be hashable.
        return hash((type(self.module), type(self.objective), self.epochs))

    @property
    def backbone(self) -> Backbone:
        """The module as two pure functions."""
        return adapt(self.module)

    @property
    def total_epochs(self) -> int:
        """The most epochs of a run, pre-training included."""
        return self.pretrain_epochs + self.epochs

    def optimizer_at(
        self, rate: ArrayLike, hyper: Hyper | None = None
    ) -> optax.GradientTransformation:
        """The optimiser for this learning rate."""
        return build_optimizer(self.optimizer, rate, Hyper() if hyper is None else hyper)


@dataclass(frozen=True, eq=False)
class _Identity:
    """Equal only for the very same object."""

    held: object

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.held is self.held
