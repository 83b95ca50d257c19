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
from lfc_jax.training.step import descend
from lfc_jax.training.trainer import Trainer
from lfc_jax.training.weights import Weights, frozen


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
    step_keys = [jax.random.split(keys[i, 1], b.steps) for i, b in enumerate(buckets)]
    rounds, steps = max(b.steps for b in buckets), sum(b.steps for b in buckets)

    def take_step(i: int, step: Array, carry: Any) -> Any:
        weights, optimizer, losses, taken = carry
        minibatch, gold = buckets[i].batch(orders[i], step)
        weights, optimizer, loss = descend(
            trainer,
            weights,
            optimizer,
            replace(minibatch, step=(epoch - 1) * steps + taken),
            gold,
            key=step_keys[i][step],
            shared=frozen(data.pretrained),
            hyper=hyper,
            pretraining=epoch <= trainer.pretrain_epochs,
        )
        return weights, optimizer, losses.at[taken].set(loss), taken + 1

    def take_round(number: Array, carry: Any) -> Any:
        for i, bucket in enumerate(buckets):
            if bucket.steps == rounds:
                carry = take_step(i, number, carry)
            else:
                due = jnp.asarray((np.arange(rounds + 1) * bucket.steps + rounds // 2) // rounds)
                carry = lax.fori_loop(due[number], due[number + 1], partial(take_step, i), carry)
        return carry

    carry = weights, optimizer, jnp.zeros(steps), 0
    return lax.fori_loop(0, rounds, take_round, carry)[:3]
