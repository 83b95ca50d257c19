"""An epoch's two passes: over the training items, and over the validation items."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PRNGKeyArray

from lfc_jax.backbones.adapters import Variables
from lfc_jax.objectives import Batch, Hyper
from lfc_jax.objectives.shares import quotient
from lfc_jax.training.examples import Data, Examples
from lfc_jax.training.inference import total_over
from lfc_jax.training.monitors import majority_loss
from lfc_jax.training.step import Slope, descend, slope
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import Weights, frozen

_Carry = tuple[Weights, tuple[Any, ...]]


def validation_pass(trainer: Trainer, variables: Variables, valid: Examples) -> tuple[Array, Array]:
    """The monitor's score, and the loss against each item's most likely class."""

    def measure(batch: Batch) -> Any:
        return trainer.monitor(batch), majority_loss(batch) if trainer.tolerance else (0, 0)

    score, loss = total_over(trainer, variables, valid, measure)
    return quotient(*score), quotient(*loss)


def standard_error(share: Array, valid: Examples) -> Array:
    """Of a share of the validation items. One more right and one more wrong keep it above 0."""
    n = sum(bucket.size for bucket in valid.buckets)
    share = (jnp.clip(share, 0, 1) * n + 1) / (n + 2)
    return jnp.sqrt(share * (1 - share) / n)


def training_pass(
    trainer: Trainer,
    key: PRNGKeyArray,
    data: Data,
    hyper: Hyper,
    weights: Weights,
    optimizer: tuple[Any, ...],
    epoch: Array,
) -> tuple[Weights, tuple[Any, ...], Array]:
    """One step on every batch. Gives the losses in the order of the steps.

    The buckets take turns, each spread evenly over the epoch. That order is the same for every
    seed, so that ``vmap`` never has to run all the buckets' steps and select one.
    """
    buckets = data.train.buckets
    keys = jax.random.split(key, (len(buckets), 2))
    orders = [jax.random.permutation(keys[i, 0], b.size) for i, b in enumerate(buckets)]
    turns, steps = _turns([b.steps for b in buckets])
    first = np.cumsum([0, *(b.steps for b in buckets)])
    by_bucket = [jax.random.split(keys[i, 1], b.steps) for i, b in enumerate(buckets)]
    step_keys = jnp.concatenate(by_bucket)[first[turns] + steps]

    def of_bucket(i: int, weights: Weights, step: Array, number: Array, key: Array) -> Slope:
        minibatch, gold = buckets[i].batch(orders[i], step)
        return slope(
            trainer,
            weights,
            replace(minibatch, step=(epoch - 1) * len(steps) + number),
            gold,
            key=key,
            shared=frozen(data.pretrained),
            hyper=hyper,
            pretraining=epoch <= trainer.pretrain_epochs,
        )

    def take_step(carry: _Carry, turn: tuple[Array, ...]) -> tuple[_Carry, Array]:
        # The buckets share the optimiser's part of the program.
        branches = [partial(of_bucket, i) for i in range(len(buckets))]
        found = lax.switch(turn[0], branches, carry[0], *turn[1:])
        return descend(trainer, *carry, found, hyper), found.loss.astype(float)

    schedule = *map(jnp.asarray, (turns, steps, np.arange(len(steps)))), step_keys
    (weights, optimizer), losses = lax.scan(take_step, (weights, optimizer), schedule)
    return weights, optimizer, losses


def _turns(steps: list[int]) -> np.ndarray:
    """For buckets of so many steps: whose turn each step of an epoch is, and its number there.

    >>> _turns([3, 1]).tolist()
    [[0, 0, 1, 0], [0, 1, 0, 2]]
    """
    rounds = max(steps)
    due = (np.arange(rounds + 1)[:, None] * steps + rounds // 2) // rounds
    taken, bucket = np.nonzero(np.diff(due, axis=0))
    return np.stack([bucket, due[taken, bucket]])
