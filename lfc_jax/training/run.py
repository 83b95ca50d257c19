"""A whole training run as a pure function of a key, the data and the hyperparameters."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from lfc_jax._kernels.compiling import fused
from lfc_jax.backbones.adapters import Backbone, Variables
from lfc_jax.objectives.base import Hyper, in_floats
from lfc_jax.training.examples import Data
from lfc_jax.training.passes import standard_error, training_pass, validation_pass
from lfc_jax.training.step import first_optimizer_state
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import Weights, first_weights, frozen

# Adam's steps are bounded, so a hopeless run can stay finite. One whose loss grows to this many
# times its first has diverged all the same.
_DIVERGENCE_FACTOR = 1000.0


class Run(NamedTuple):
    """The weights of the epoch that was kept, and how training went."""

    variables: Variables
    """The module's variables: all that `predict` needs. They are nested as the module is."""
    objective: Any
    """The selector's or crowd layer's parameters."""
    score: Float[Array, ""]
    """The kept epoch's validation score; NaN without validation data, or after diverging."""
    epoch: Int[Array, ""]
    """The kept epoch, from 1, pre-training included."""
    epochs_run: Int[Array, ""]
    diverged: Bool[Array, ""]
    """The loss or the weights blew up, and the run stopped. Do not use its weights."""
    losses: Float[Array, " epochs"]
    """Each epoch's mean training loss; NaN for the epochs that were not run."""
    scores: Float[Array, " epochs"]
    """Each epoch's validation score, likewise."""


class State(NamedTuple):
    """A run between two epochs. ``run`` is its result if it stops here, less frozen variables."""

    weights: Weights
    optimizer: tuple[Any, ...]
    run: Run
    first_loss: Float[Array, ""]
    best_score: Float[Array, ""]
    best_epoch: Int[Array, ""]
    done: Bool[Array, ""]
    lowest_loss: Float[Array, ""]
    """The validation loss at the last gain."""


Callback = Callable[[dict[str, Any]], object]
"""Hears a row of a learning curve: ``epoch``, ``loss`` and ``score``, and which run it is of."""


def train(
    trainer: Trainer,
    key: PRNGKeyArray,
    data: Data,
    hyper: Hyper | None = None,
    *,
    callback: Callback | None = None,
) -> Run:
    """Train as one compiled program, which ``jax.vmap`` maps over keys and hyperparameters.

    Each epoch uses every annotated item once, then validates. Check ``Run.diverged``.

    Args:
        trainer: What to train.
        key: Draws the weights, the batches and all noise.
        data: What to train and validate on.
        hyper: The numbers that are traced. They are read as floats, so that other values and
            other types of number need no new compilation.
        callback: Gets a dict of ``epoch``, ``loss`` and ``score`` after each epoch, on the host.
            Each new function is a new compilation.
    """
    return _train(trainer, key, data, in_floats(Hyper() if hyper is None else hyper), callback)


@partial(jax.jit, static_argnums=(0, 4))
def _train(
    trainer: Trainer, key: PRNGKeyArray, data: Data, hyper: Hyper, callback: Callback | None
) -> Run:
    def report(run: Run, was_done: Array) -> None:
        # Under vmap, a run that is done still goes through the epochs of the others.
        if callback is not None and not was_done:
            callback(curve_row(run, int(run.epochs_run)))

    def epoch(state: State) -> State:
        moved = run_epoch(trainer, key, data, hyper, state)
        if callback is not None:
            curves = moved.run._replace(variables={}, objective=None)
            jax.debug.callback(report, curves, state.done)
        return moved

    first = first_state(trainer, key, data, hyper)
    last = lax.while_loop(lambda state: ~state.done, epoch, first)
    return finished(last.run, trainer.backbone, data)


def curve_row(run: Run, epoch: int) -> dict[str, Any]:
    """One epoch of a run's learning curve. They count from 1."""
    loss, score = (float(np.asarray(x)[epoch - 1]) for x in (run.losses, run.scores))
    return {"epoch": epoch, "loss": loss, "score": score}


def finished(run: Run, backbone: Backbone, data: Data) -> Run:
    """The run as a user gets it: with all its module's variables, nested as the module is."""
    return run._replace(variables=backbone.nested(run.variables) | frozen(data.pretrained))


def first_state(trainer: Trainer, key: PRNGKeyArray, data: Data, hyper: Hyper) -> State:
    """The state before the first epoch."""
    weights = first_weights(trainer, jax.random.fold_in(fused(key), 0), data)
    nan, zero, no = jnp.full((), jnp.nan, float), jnp.zeros((), int), jnp.zeros((), bool)
    history = jnp.full(trainer.total_epochs, nan)
    run = Run(*weights, nan, zero, zero, no, history, history)
    return State(
        weights=weights,
        optimizer=first_optimizer_state(trainer, weights, hyper),
        run=run,
        first_loss=nan,
        best_score=nan,
        best_epoch=zero,
        done=no,
        lowest_loss=jnp.full((), jnp.inf, float),
    )


@partial(jax.jit, static_argnums=0)
def run_epoch(trainer: Trainer, key: PRNGKeyArray, data: Data, hyper: Hyper, state: State) -> State:
    """Pass over the items, validate, and decide what to keep and whether to stop."""
    epoch = state.run.epochs_run + 1
    optimizer = state.optimizer
    if trainer.pretrain_epochs:
        fresh = first_optimizer_state(trainer, state.weights, hyper)
        optimizer = where(epoch == trainer.pretrain_epochs + 1, fresh, optimizer)
    weights, optimizer, losses = training_pass(
        trainer, jax.random.fold_in(fused(key), epoch), data, hyper, state.weights, optimizer, epoch
    )
    loss = losses.mean()
    first_loss = jnp.where(epoch == 1, losses[0], state.first_loss)
    # Zero times infinity or NaN is NaN. A sum compiles far sooner than ``isfinite(x).all()``.
    finite = jnp.isfinite(sum((0 * x).sum() for x in jax.tree.leaves(weights)))
    diverged = ~(finite & (loss < _DIVERGENCE_FACTOR * (jnp.abs(first_loss) + 1)))

    score, best_score, lowest_loss = state.run.score, state.best_score, state.lowest_loss
    gain = keep = jnp.array(True)
    if data.valid is not None:
        variables = weights.variables | frozen(data.pretrained)
        score, valid_loss = validation_pass(trainer, variables, data.valid)
        diverged |= ~jnp.isfinite(score)
        gain = (epoch <= trainer.pretrain_epochs + 1) | (score > best_score)
        best_score = jnp.where(gain, score, best_score)
        # Accuracy levels off long before the probabilities do. An early epoch that ties, or that
        # leads by chance, would give the right labels with far too little confidence.
        if trainer.tolerance:
            close = score >= best_score - trainer.tolerance * standard_error(best_score, data.valid)
            gain |= close & (valid_loss < lowest_loss)
            lowest_loss = jnp.where(gain, valid_loss, lowest_loss)
        keep = gain | (score == best_score)
    best_epoch = jnp.where(gain, epoch, state.best_epoch)
    latest = state.run._replace(**weights._asdict(), score=score, epoch=epoch)
    kept = latest if trainer.keep == "last" else where(keep, latest, state.run)
    run = kept._replace(
        score=jnp.where(diverged, jnp.nan, kept.score),
        epochs_run=epoch,
        diverged=diverged,
        losses=kept.losses.at[epoch - 1].set(loss),
        scores=kept.scores.at[epoch - 1].set(score),
    )
    done = diverged | (epoch >= trainer.total_epochs)
    if trainer.patience is not None:
        done |= epoch - best_epoch >= trainer.patience
    return State(weights, optimizer, run, first_loss, best_score, best_epoch, done, lowest_loss)


def where(condition: Array, yes: Any, no: Any) -> Any:
    """``jnp.where`` over two pytrees."""
    return jax.tree.map(partial(jnp.where, condition), yes, no)
