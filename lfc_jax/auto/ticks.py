"""The default's stages for several true labels, where each class of an item is a yes or a no."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax._numerics import xp
from lfc_jax.aggregation.blend import SHRUNK, Members
from lfc_jax.aggregation.multilabel import multilabel, tick_shares
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.family import Family, Job, ModelFit, Plan, weighted
from lfc_jax.auto.screening import CONSTANT, EVERYTHING, uninformative
from lfc_jax.auto.settings import DEFAULTS, Settings
from lfc_jax.em.table import Options


@dataclass(frozen=True)
class Ticks(Family[Array]):
    """The model has each worker's hits and false ticks. Gold is known class by class."""

    def check(self, annotations: Annotations, gold: Gold | None) -> Gold | None:
        if not annotations.has_sets:
            raise ValueError("several labels need a row of booleans for each answer")
        if gold is None:
            return None
        label = np.asarray(gold.label, np.int32)
        if label.shape != (annotations.n_items, annotations.n_classes):
            raise ValueError(f"gold labels must be [items, classes]; got shape {label.shape}")
        return Gold(label, np.broadcast_to(np.reshape(gold.known, (len(label), -1)), label.shape))

    def ignored(self, answers: Answers, settings: Settings) -> np.ndarray:
        return unvarying(answers, settings) != ""

    def comparable(self, answers: Answers) -> Answers:
        """An answer with no tick gets one in a class of its own, so that no set is empty."""
        if not (empty := ~answers.label.any(1, keepdims=True)).any():
            return replace(answers, gold=None)
        label = np.hstack([answers.label, empty])
        return replace(answers, label=label, n_classes=label.shape[1], gold=None)

    def choose_models(self, plan: Plan, job: Job) -> Plan:
        settings = plan.settings
        trust = settings.model_trust(job.items / 2)
        if trust > 0.5 and plan.gold is None:
            whole = read_assignment(self.comparable(job.heard), settings)
            if not whole.agreement_is_informative:
                return replace(plan, doubt=settings.unchecked_doubt)
        some = job.heard.sample()
        each = [
            read_assignment(replace(some, label=ticks.astype(np.int32), n_classes=2), settings)
            for ticks in some.label.T
        ]
        if any(one.uneven for one in each):
            own_mix = np.array([one.uneven & (one.own_mix | one.one_sided) for one in each])
            plan = replace(plan, own_mix=job.by_worker(own_mix), uneven=True)
        members = Members((SHRUNK,), few_items=trust < 0.5)
        share = settings.tick_model_share * trust
        return replace(plan, members=members, share=share, anchor=settings.anchor)

    def vote(self, annotations: Annotations, plan: Plan, gold: Gold | None) -> Array:
        return tick_shares(annotations, gold)

    def fit_models(
        self,
        key: PRNGKeyArray,
        annotations: Annotations,
        plan: Plan,
        gold: Gold | None,
        votes: Array,
        smoothing: ArrayLike,
        options: Options,
    ) -> dict[str, tuple[ModelFit, Array]]:
        fit = multilabel(
            key,
            weighted(annotations, plan.weight),
            gold=gold,
            anchor=plan.anchor,
            own_mix=plan.own_mix,
            smoothing=smoothing,
            **{name: value for name, value in options.items() if name != "align"},
        )
        return {SHRUNK: (fit, fit.posterior)}

    def soften(self, posterior: Array, votes: Array, plan: Plan) -> Array:
        """The guess is a class's share of the ticks, and never changes a label."""
        usual = (votes * plan.items[:, None]).sum(0) / plan.items.sum()
        guess = xp.where(votes > 0.5, 0.5, xp.minimum(usual, 0.5))
        return posterior + plan.doubt * (guess - posterior)

    def fix(self, posterior: Array, gold: Gold) -> Array:
        return xp.where(gold.known, xp.asarray(gold.label, posterior.dtype), posterior)

    def labels(self, posterior: Array) -> Array:
        return posterior > 0.5


TICKS = Ticks()


def by_decision(answers: Answers) -> Answers:
    """The answers in which each class of each item is an item, with the classes no and yes."""
    k, sizes = answers.n_classes, np.bincount(answers.item, minlength=answers.n_items)
    counts, first = np.repeat(sizes, k), np.repeat(np.cumsum(sizes) - sizes, k)
    item = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    row = np.arange(len(item)) + (first - np.cumsum(counts) + counts)[item]
    return replace(
        answers,
        item=item,
        worker=answers.worker[row],
        label=answers.label[row, item % k].astype(np.int32),
        n_items=len(counts),
        n_classes=2,
        gold=answers.gold and Gold(*map(np.ravel, answers.gold)),
    )


def unvarying(answers: Answers, settings: Settings = DEFAULTS) -> np.ndarray:
    """For each worker, a short reason to ignore the answers, or ``""``."""
    flag = uninformative(TICKS.comparable(answers), settings)
    given = np.bincount(answers.worker, minlength=len(flag))
    if (full := np.bincount(answers.worker, answers.label.all(1), len(flag)) == given).any():
        flag[full & (uninformative(by_decision(answers), settings) == CONSTANT)] = EVERYTHING
    return flag
