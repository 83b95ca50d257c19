"""What the default has to say about a job, whatever its labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax import auto
from lfc_jax.aggregation.blend import VOTE
from lfc_jax.annotations import Gold
from lfc_jax.auto.check import Check
from lfc_jax.auto.gold import Recalibration, Sample
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding, Note
from lfc_jax.errors import count, first_few
from lfc_jax.tasks.findings import ignored

# The summary mentions the check where it leaves a model less than this share of its weight.
_NOTABLE_TRUST = 0.5
# A model that may have followed the wrong camp flags nobody, even if it keeps some weight.
_CAMP_TRUST = 0.85

LITTLE_CHECKS = Note(
    "little checks these answers, as the workers share too few items or agree no more "
    "than by chance. The labels are the votes, and confidence is halfway between their share "
    "and a guess. Have more workers answer each item, or give --gold.",
    warns=True,
)
PANEL = Note(
    "A few workers answered nearly everything, and only gold can show the mistakes that they "
    "share. So confidence stays near the label's share of the votes."
)
_UNEVEN = Note(
    "The workers met different mixes of the classes, so an item's prior follows who answered it."
)


@dataclass(frozen=True)
class OneSided(Finding):
    workers: pd.Index

    def sentence(self) -> str:
        return (
            f"Treated {count(len(self.workers), 'worker')} as rules, since they give one answer or "
            f"skip the item: {first_few(self.workers)}."
        )


@dataclass(frozen=True)
class Reviewers(Finding):
    workers: pd.Index

    def sentence(self) -> str:
        return (
            f"Took {count(len(self.workers), 'worker')} to answer only where the others are wrong "
            f"or tied: {first_few(self.workers)}. Nothing checks such answers, so their items get "
            "the vote, whose ties they break. To let them overrule it, give --trusted."
        )


@dataclass(frozen=True)
class NotRandom(Caution):
    """Gold items that do not look like a random sample."""

    items: int
    why: Sample

    def sentence(self) -> str:
        return (
            f"the gold is not a random sample, as {self.why.value}. It was treated as corrections, "
            f"which fix {count(self.items, 'item')} and leave the others alone. To calibrate, "
            "check the random items of --audit-out."
        )


@dataclass(frozen=True)
class Recalibrated(Finding):
    gold_items: int
    by: Recalibration

    def sentence(self) -> str:
        return (
            f"The gold looks like a random sample, so its {count(self.gold_items, 'item')} "
            "calibrated the confidence and the classes' shares."
        )


@dataclass(frozen=True)
class Distrusted(Finding):
    """The model failed its check. ``trust`` is the share of its weight that it kept."""

    trust: float
    wrong_camp: bool

    @property
    def is_warning(self) -> bool:
        return self.wrong_camp

    def sentence(self) -> str:
        if self.wrong_camp:
            return (
                "the workers fall into camps that each agree among themselves, as where some share "
                "a script, and the answers cannot show which is right. The labels stay near the "
                "vote. To settle it, give --gold or --trusted."
            )
        return (
            "The answers go together more than the model of the workers explains, so it kept "
            f"{self.trust:.0%} of its weight and the vote took the rest."
        )


def planned(crowd: Crowd, plan: auto.Plan) -> list[Finding]:
    """What the default allowed for in the workers, in how they were asked, and in the gold."""
    found = ignored(crowd, plan.ignored)
    for finding, marks in (OneSided, plan.one_sided), (Reviewers, plan.reviewers):
        if marks is not None and marks.any():
            found.append(finding(crowd.workers[marks[: len(crowd.workers)]]))
    if plan.uneven:
        found.append(_UNEVEN)
    if plan.sample is not None and plan.sample is not Sample.RANDOM:
        found.append(NotRandom(_checked(plan.known) - _checked(plan.gold), plan.sample))
    return found


def checked(plan: auto.Plan, fit: auto.Fit) -> list[Finding]:
    """What the check of the fit found, and what random gold did to probabilities."""
    found: list[Finding] = []
    if (
        plan.shares
        and (trust := float(1 - fit.weights[VOTE]) / sum(plan.shares.values())) < _NOTABLE_TRUST
    ):
        found.append(Distrusted(trust, followed_the_wrong_camp(plan, fit)))
    if isinstance(fit.correction, Recalibration) and plan.calibrate_on is not None:
        found.append(Recalibrated(int(plan.calibrate_on.sum()), fit.correction))
    return found


def main_model(plan: auto.Plan) -> str:
    """The name of the model with the most weight."""
    return max(plan.shares, key=plan.shares.__getitem__)


def followed_the_wrong_camp(plan: auto.Plan, fit: auto.Fit) -> bool:
    """Whether the model's opinion of the workers is not to be believed."""
    check = fit.checks[main_model(plan)] if fit.checks else None
    return isinstance(check, Check) and max(float(check.camp_trust), plan.grounded) < _CAMP_TRUST


def _checked(gold: Gold | None) -> int:
    return (
        0
        if gold is None
        else int(np.reshape(gold.known, (np.shape(gold.known)[0], -1)).any(1).sum())
    )
