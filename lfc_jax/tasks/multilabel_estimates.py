"""Estimate several true classes, and see the crowd as the measures of single classes need it."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from lfc_jax import aggregation, em
from lfc_jax.aggregation import work
from lfc_jax.aggregation.blend import model_trust
from lfc_jax.aggregation.multilabel import multilabel, tick_shares
from lfc_jax.analysis.workers import checkable
from lfc_jax.annotations import Gold
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.content import Opinion, in_rounds
from lfc_jax.auto.copies import find_blocs, one_voice
from lfc_jax.auto.guarded import ANCHOR, guarded
from lfc_jax.auto.screening import CONSTANT, EVERYTHING, uninformative
from lfc_jax.data.crowd import Crowd
from lfc_jax.io.gold.ticks import UNKNOWN
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.registry import VOTE, Aggregator, Method
from lfc_jax.ridge import Learner
from lfc_jax.tasks import class_content as content
from lfc_jax.tasks import trusted
from lfc_jax.tasks.aggregators import aggregator_of, call, describe, ending
from lfc_jax.tasks.class_estimates import LITTLE_CHECKS, UNEVEN, ClassEstimate
from lfc_jax.tasks.padding import Arrays, as_arrays

NONE = "(none)"
"""What stands for an answer with no tick, where answers are shown or compared as sets."""

# The votes take the rest, and so keep some doubt wherever the workers differed.
_MODEL_WEIGHT = 0.75
_TICKS = Aggregator(
    multilabel, "The model of each worker's hits and false ticks", work=work.of_ticks
)
_SHARES = Aggregator(tick_shares, "the votes", work=work.of_ticks)


def estimate_ticks(crowd: Crowd, method: Method, **options: Any) -> ClassEstimate:
    """The probabilities are ``[items, classes]``, and their rows need not sum to 1."""
    if crowd.trusted is not None:
        return _by_the_trusted(crowd, method, options)
    aggregator, n = aggregator_of(method), len(crowd.items)
    if aggregator.fit is guarded:
        return _guarded(crowd, method, options)
    arrays = _as_arrays(crowd)
    if aggregator.counts_votes:
        note = "Voting: a class is in the label if more than half of the answers tick it."
        return ClassEstimate(method, call(_SHARES, **arrays._asdict())[:n], {}, [note], shares=True)
    shrink = aggregator.fit is aggregation.shrunk
    fit = call(_TICKS, **arrays._asdict(), shrink=shrink, **options)
    return ClassEstimate(method, fit.posterior[:n], {method.name: fit}, describe(aggregator, fit))


def ticks_with_content(
    crowd: Crowd, plain: ClassEstimate, learner: Learner, options: dict[str, Any]
) -> tuple[ClassEstimate, Opinion]:
    """As `Task.with_content`, but that the opinion has logits for no and for yes."""
    if not content.refits(crowd, plain):
        return content.with_new_prior(crowd, plain, learner)
    heard, notes = (content.pooled(crowd), []) if crowd.anonymous else _screened(crowd)
    n, main, fits = len(crowd.items), content.main_fit(plain), {}
    weight = one_voice(heard.answers, plain.blocs) if plain.blocs else None
    arrays = _as_arrays(heard, weight)
    votes, voices = (
        call(_SHARES, **arrays._asdict())[:n],
        np.bincount(heard.item, weight, n)[:, None],
    )
    known = np.zeros(votes.shape, bool) if crowd.gold is None else _known_ticks(crowd.gold).known

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        prior, first = (
            content.padded(x, arrays.annotations.n_items)
            for x in (prior[..., 1].clip(max=1 - 1e-6), np.where(known, votes, first[..., 1]))
        )
        given = arrays._asdict() | content.stopping(options)
        fits["shrunk"] = call(_TICKS, **given, anchor=ANCHOR, item_prior=prior, first=first)
        return of_decisions(fits["shrunk"].posterior[:n])

    start = of_decisions(votes if main is None else plain.probabilities)
    baseline = start.mean(0) if main is None else of_decisions(main.prior[:n])
    posterior, prior, opinion = in_rounds(learner, start, baseline, content.ROUNDS, refit)
    voted = of_decisions((votes * voices + prior[..., 1]) / (voices + 1))
    members = posterior, voted, prior, of_decisions(plain.probabilities)
    p, line = content.average(*members, model_trust=model_trust(n / 2), alone=voices.mean() < 1.5)
    p = np.where(known, votes, p[..., 1])
    notes += [line, f"{ending(_TICKS, fits['shrunk'])}."]
    return replace(plain, probabilities=p, fits=fits, notes=notes, shares=False), opinion


def by_decision(crowd: Crowd) -> Crowd:
    """The crowd in which each class of each item is an item, with the classes no and yes."""
    k, sizes = len(crowd.classes), crowd.answers_per_item()
    counts, first = np.repeat(sizes, k), np.repeat(np.cumsum(sizes) - sizes, k)
    item = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    row = np.arange(len(item)) + (first - np.cumsum(counts) + counts)[item]
    gold = crowd.gold and Gold(*(np.ravel(x) for x in _known_ticks(crowd.gold)))
    return replace(
        crowd,
        item=item,
        worker=crowd.worker[row],
        label=crowd.label[row, item % k].astype(np.int32),
        items=pd.MultiIndex.from_product([crowd.items, crowd.classes]),
        classes=pd.Index(["no tick", "tick"]),
        gold=gold,
        kind=CLASSES,
    )


def of_decisions(probabilities: np.ndarray) -> np.ndarray:
    """Each class's probability as a distribution over no and yes, on a new last axis."""
    return np.stack([1 - probabilities, probabilities], -1)


def with_none(crowd: Crowd) -> Crowd:
    """The crowd in which an answer with no tick has the tick `NONE`, so that no set is empty."""
    if not (empty := ~crowd.label.any(1, keepdims=True)).any():
        return crowd
    classes = pd.Index([*crowd.classes, NONE], dtype=object)
    return replace(crowd, label=np.hstack([crowd.label, empty]), classes=classes)


def unvarying(crowd: Crowd) -> np.ndarray:
    """As `lfc_jax.auto.screening.uninformative`."""
    flag = uninformative(replace(with_none(crowd), gold=None).answers)
    answers = np.bincount(crowd.worker, minlength=len(flag))
    if (full := np.bincount(crowd.worker, crowd.label.all(1), len(flag)) == answers).any():
        flag[full & (uninformative(by_decision(crowd).answers) == CONSTANT)] = EVERYTHING
    return flag


def _screened(crowd: Crowd) -> tuple[Crowd, list[str]]:
    """As `Crowd.screened`."""
    return crowd.without_workers(unvarying(crowd) != "")


def _guarded(crowd: Crowd, method: Method, options: dict[str, Any]) -> ClassEstimate:
    n, (crowd, notes) = len(crowd.items), _screened(crowd)
    sets = with_none(crowd).answers
    blocs, some = find_blocs(sets), crowd.answers.sample()
    arrays = _as_arrays(crowd, one_voice(sets, blocs) if blocs else None)
    votes = call(_SHARES, **arrays._asdict())[:n]
    trust = model_trust(n / 2)
    if trust > 0.5 and crowd.gold is None and not read_assignment(sets).telling:
        guess = np.minimum(votes.mean(0), 0.5)
        p = np.where(votes > 0.5, (votes + 0.5) / 2, (votes + guess) / 2)
        return ClassEstimate(method, p, notes=[*notes, LITTLE_CHECKS], shares=True)
    found = [
        read_assignment(replace(some, label=ticks.astype(np.int32), n_classes=2))
        for ticks in some.label.T
    ]
    own_mix = None
    if any(one.uneven for one in found):
        own_mix = np.zeros((len(found), arrays.annotations.n_workers), bool)
        own_mix[:, : len(crowd.workers)] = [
            one.uneven & (one.own_mix | one.one_sided) for one in found
        ]
        notes.append(UNEVEN)
    fit: em.Fit = call(_TICKS, **arrays._asdict(), anchor=ANCHOR, own_mix=own_mix, **options)
    weight = np.float32(_MODEL_WEIGHT * trust)
    notes.append(
        f"Averaged a model of the workers' mistakes ({weight:.0%}) and the votes "
        f"({1 - weight:.0%}), class by class."
    )
    notes.append(f"{ending(_TICKS, fit)}.")
    p = votes + weight * (fit.posterior[:n] - votes)
    return ClassEstimate(method, p, {"shrunk": fit}, notes, shares=trust < 0.5, blocs=blocs)


def _by_the_trusted(crowd: Crowd, method: Method, options: dict[str, Any]) -> ClassEstimate:
    """The others settle the items that the trusted did not answer, and the classes they tie on."""
    theirs, everyone, covered = trusted.split(crowd)
    votes = estimate_ticks(theirs, VOTE)
    # Where the trusted do not check each other, nothing says that they ever err.
    modelled = method is not VOTE and bool(checkable(replace(theirs, gold=None).answers).any())
    found = estimate_ticks(theirs, method, **options) if modelled else votes
    share = votes.probabilities
    overruled = (share % 1 == 0) & (abs(found.probabilities - share) > 0.5)
    p = np.where(overruled, share, found.probabilities)
    open_ = share == 0.5
    if open_.any():
        truth = np.where(open_, UNKNOWN, p > 0.5).astype(np.int8)
        told = replace(everyone, gold=Gold(truth, ~open_.any(1)))
        others = estimate_ticks(told, method, **options)
        p[open_] = others.probabilities[open_]
    notes = trusted.describe(crowd, covered, int(open_[covered].sum()))
    return replace(found, method=method, probabilities=p, notes=notes + found.notes * modelled)


def _known_ticks(gold: Gold) -> Gold:
    label = np.asarray(gold.label)
    return Gold((label == 1).astype(np.int32), label != UNKNOWN)


def _as_arrays(crowd: Crowd, weight: np.ndarray | None = None) -> Arrays:
    annotations, _ = as_arrays(replace(crowd, gold=None), weight=weight)
    padding = [(0, annotations.n_items - len(crowd.items)), (0, 0)]
    gold = crowd.gold and jax.tree.map(lambda x: np.pad(x, padding), _known_ticks(crowd.gold))
    return Arrays(annotations, gold)
