"""What a training job validates on."""

from dataclasses import dataclass, replace

import flax.linen as nn
import jax
import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Numbers
from lfc_jax.objectives import Consensus
from lfc_jax.registry import AUTO, Method
from lfc_jax.search import targets
from lfc_jax.search.job import Job
from lfc_jax.search.setup import Setup
from lfc_jax.training import Examples, Trainer, examples
from lfc_jax.training.passes import validation_pass

# Fewer held-out items than this would choose the epoch by chance.
_LEAST_HELD_OUT = 10
_BATCH = 256


@dataclass(frozen=True)
class Validation:
    """The annotations that are left to learn from, and what is scored: ``out`` of ``inputs``."""

    learn: Crowd
    inputs: Inputs
    lengths: np.ndarray | None
    out: np.ndarray
    labels: Crowd | np.ndarray | None = None
    """Held-out answers, or the gold labels of inputs of their own."""
    against: str = ""
    """Those, in words."""

    def encoded(self, job: Job) -> Numbers:
        """The inputs as this job's network takes them."""
        own = isinstance(self.labels, np.ndarray)
        return job.network.encoder.encode(self.inputs) if own else job.x

    def examples(self, x: Numbers) -> Examples | None:
        """The labels, with a row of ``x`` for each of the inputs."""
        if self.labels is None:
            return None
        if isinstance(self.labels, Crowd):
            labels = self.labels.annotations()
        else:
            labels = ragged.padded(self.labels, 0 if self.lengths is None else self.lengths.max())
        return examples(
            x, labels, batch_size=_BATCH, lengths=self.lengths, multilabel=self.learn.kind is TICKS
        )

    def rows(self) -> np.ndarray:
        """Which rows of outputs are scored."""
        return self.out if self.lengths is None else np.repeat(self.out, self.lengths)

    def score(self, head: Head, outputs: np.ndarray) -> float:
        """Score ridge with the network's metric."""
        outputs = outputs.astype(np.float32)
        if self.lengths is not None:
            outputs = ragged.padded(ragged.split(outputs, self.lengths), self.lengths.max())
        trainer = Trainer(_Outputs(), Consensus(), monitor=head.monitor)
        valid = self.examples(outputs)
        return float(jax.jit(validation_pass, static_argnums=0)(trainer, {"params": {}}, valid)[0])

    def standard_error(self, score: float) -> float:
        """Of a share of the items, or of minus a mean squared error."""
        n = int(self.out.sum()) + 2
        share = (score * (n - 2) + 1) / n
        return -score * (2 / n) ** 0.5 if score < 0 else (share * (1 - share) / n) ** 0.5


class _Outputs(nn.Module):
    def __call__(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return x, x


def holds_out(crowd: Crowd, share: float) -> bool:
    """Whether this share of the items is enough to validate on."""
    return round(share * len(crowd.items)) >= _LEAST_HELD_OUT


def validation(setup: Setup, aggregate: bool, truth: np.ndarray | None = None) -> Validation:
    """On the gold labels if there are any, and otherwise on some items that are held out.

    Their raw annotations would favour a method that copies the mistakes, so a choice among methods
    is made on ``aggregate`` labels. ``truth`` is those, if they are at hand.
    """
    crowd, head, n = setup.crowd, setup.head, len(setup.crowd.items)
    if setup.labelled is not None:
        inputs, label = setup.labelled
        against = f"the gold labels of {count(len(label), 'validation item')}"
        out = np.ones(len(label), bool)
        return Validation(crowd, inputs, head.lengths(inputs), out, label, against)
    lengths = head.lengths(setup.inputs)
    if not holds_out(crowd, setup.holdout):
        return Validation(crowd, setup.inputs, lengths, np.zeros(n, bool))
    out = np.random.default_rng(setup.seed).permutation(n) < round(setup.holdout * n)
    scored, what = _gold_for_answers(crowd), "the crowd's annotations"
    if aggregate and not crowd.anonymous:
        if truth is None:
            method = setup.task.aggregation_method(AUTO)
            truth = targets.aggregated(setup.task, crowd, method, setup.seed)
        scored = targets.as_one_worker(crowd, head.to_validate_on(truth))
        what = "the aggregated labels"
    against = f"{what} of {count(int(out.sum()), 'held-out item')}"
    return Validation(crowd.only(~out), setup.inputs, lengths, out, scored.only(out), against)


def coverages(job: Job, method: Method, validates: bool) -> tuple[float, ...]:
    """Those that are tried."""
    if (given := job.tuning.coverage) is not None and method.selects:
        return (given,)
    return job.network.coverages if method.selects and validates else (0.5,)


def _gold_for_answers(crowd: Crowd) -> Crowd:
    """The crowd in which every answer to a gold item is the gold label."""
    if crowd.gold is None:
        return crowd
    truth, known = (np.asarray(x)[crowd.item] for x in crowd.gold)
    if truth.ndim < crowd.label.ndim:
        truth = truth[:, None] == np.arange(len(crowd.classes))
    label = crowd.label.copy()
    label[known] = truth[known]
    return replace(crowd, label=label, gold=None)
