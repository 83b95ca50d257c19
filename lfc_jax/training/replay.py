"""Tell whether a stored run is a trainer's own, by computing some of its figures again."""

from dataclasses import fields, is_dataclass
from functools import partial

import jax
import numpy as np

from lfc_jax.training.examples import Data
from lfc_jax.training.passes import validation_pass
from lfc_jax.training.run import Run
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import frozen

# The second epoch's loss depends on the first one's updates, even if an epoch is a single step.
_EPOCHS = 2

_validated = jax.jit(validation_pass, static_argnums=0)


def epochs_to_replay(trainer: Trainer) -> int:
    """How many epochs put every part of the trainer to use."""
    return min(trainer.pretrain_epochs + _EPOCHS, trainer.total_epochs)


def has_no_schedule(trainer: Trainer) -> bool:
    """Whether the first epochs speak for the rest, since no code of the user's sees the step."""
    optimizers = trainer.optimizer, trainer.worker_optimizer
    return _is_of("optax", optimizers) and _is_of("lfc_jax", trainer.objective)


def _is_of(package: str, value: object) -> bool:
    """Whether it is made only of plain values, and of the package's classes and named functions."""
    if value is None or isinstance(value, str | int | float | np.generic | np.ndarray | jax.Array):
        return True
    if isinstance(value, partial):
        return _is_of(package, (value.func, *value.args, *value.keywords.values()))
    if isinstance(value, tuple | list):
        return all(_is_of(package, one) for one in value)
    if str(getattr(value, "__module__", "")).partition(".")[0] != package:
        return False
    if is_dataclass(value):
        # The loss of an answer gets only outputs and labels.
        settings = [getattr(value, f.name) for f in fields(value) if f.name != "per_answer"]
        return _is_of(package, settings)
    return "<" not in getattr(value, "__qualname__", "<")


def agrees(
    trainer: Trainer,
    data: Data,
    stored: Run,
    replayed: Run,
    *,
    finished: bool,
    later_ties: bool = True,
) -> bool:
    """Whether ``stored`` began as ``replayed`` did, and its weights score as it says.

    ``later_ties`` says that of two epochs with one score, its format kept the later.
    """
    shared = min(int(stored.epochs_run), int(replayed.epochs_run))
    curves = (stored.losses, replayed.losses), (stored.scores, replayed.scores)
    if stored.diverged or not all(_are_close(x[:shared], y[:shared]) for x, y in curves):
        return False
    if data.valid is None:
        return True
    if not trainer.tolerance and not _ended_by_score(trainer, stored, finished, later_ties):
        return False
    score, _ = _validated(trainer, stored.variables | frozen(data.pretrained), data.valid)
    return _are_close(stored.score, score)


def _are_close(stored: jax.Array, computed: jax.Array) -> bool:
    """Other libraries and devices round differently."""
    return np.allclose(stored, computed, rtol=1e-4, atol=1e-6, equal_nan=True)


def _ended_by_score(trainer: Trainer, run: Run, finished: bool, later_ties: bool) -> bool:
    """Whether the scores alone explain which epoch was kept, and when the run stopped."""
    best, gained, kept, last = -np.inf, 0, 0, int(run.epochs_run)
    for epoch, score in enumerate(np.asarray(run.scores)[:last], 1):
        if epoch <= trainer.pretrain_epochs + 1 or score > best:
            best, gained = score, epoch
        if gained == epoch or (score == best and later_ties) or trainer.keep == "last":
            kept = epoch
        stops = epoch == trainer.total_epochs or epoch - gained >= (trainer.patience or np.inf)
        if stops != (finished and epoch == last):
            return False
    return kept == int(run.epoch)
