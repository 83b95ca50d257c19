"""Bring the items' content into an estimate of classes, of several labels, or of tags."""

from dataclasses import replace
from typing import Any

import numpy as np

from lfc_jax import em
from lfc_jax._numerics import by_size
from lfc_jax.aggregation import work
from lfc_jax.aggregation.anchored import anchored
from lfc_jax.analysis.workers import checkable, winners
from lfc_jax.annotations import Gold
from lfc_jax.annotators import OneCoin, TwoCoin
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from lfc_jax.auto.assignment import read_assignment
from lfc_jax.auto.content import Opinion, in_rounds, lone_accuracy
from lfc_jax.auto.copies import one_voice
from lfc_jax.auto.guarded import ANCHOR, MUTED, guarded
from lfc_jax.data.crowd import Crowd
from lfc_jax.em.priors import Given
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.registry import METHODS, VOTE, Aggregator
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.aggregators import aggregator_of, call, ending
from lfc_jax.tasks.class_estimates import ClassEstimate, assignment_notes, plan_for
from lfc_jax.tasks.padding import as_arrays

# A set's distractors take longer to fade than a wrong label does.
ROUNDS, _ROUNDS_OF_SETS = 3, 6
_ANCHORED = Aggregator(anchored, "Anchored EM", work=work.of_table, shards=True)
_MODELS = "one-coin", "shrunk"
# With one answer an item, noisy workers and noisy content look much alike, unless `lone_accuracy`
# tells them apart.
_ANCHOR_ALONE = 2 * ANCHOR
_MODEL_WEIGHT = 2 / 3
_DOUBT = 0.1
# Content counts in full once it explains this share of the classes' variance.
_STRONG_CONTENT = 0.2
# It takes more to overrule a label that no other worker checks.
_STRONG_CONTENT_ALONE = 0.5
_LONE = (
    "Warning: only the content checks most answers. Even where it is surest, about {:.0%} of them "
    "differ from it, and those were taken for the workers' mistakes. If the workers are better "
    "than that, leave out --features; an audit would tell."
)


def classes_with_content(
    crowd: Crowd,
    plain: ClassEstimate,
    earlier: SavedFit | None,
    learner: Learner,
    options: dict[str, Any],
) -> tuple[ClassEstimate, Opinion]:
    """As `Task.with_content`."""
    if not refits(crowd, plain):
        return with_new_prior(crowd, plain, learner)
    heard, notes = (pooled(crowd), []) if crowd.anonymous else crowd.screened()
    n = len(crowd.items)
    weight = one_voice(heard.answers, plain.blocs) if plain.blocs else np.ones(len(heard.item))
    main, start = main_fit(plain), plain.probabilities
    baseline = start.mean(0)
    if main is None:
        start = call(aggregator_of(VOTE), **as_arrays(heard)._asdict())[:n]
    elif main.prior.ndim == 2:
        assignment, baseline = read_assignment(heard.answers), main.prior[:n]
        weight[assignment.one_sided[heard.worker]] *= MUTED
        notes += assignment_notes(heard, assignment)
    annotations, gold = as_arrays(heard, earlier, weight)
    plan = plan_for(heard, earlier, options)
    alone = checkable(heard.answers).mean() < 0.5
    tied = plan.tied or "one-coin" in plain.fits or crowd.anonymous or (alone and crowd.has_sets)
    kinds = (TwoCoin, ShrunkCandidateSet) if crowd.has_sets else (OneCoin, ShrunkConfusionMatrix)
    models = {
        name: kind(options.get("smoothing", 0.1)) for name, kind in zip(_MODELS, kinds, strict=True)
    }
    # Where only the content checks an answer, a matrix for each worker takes the content's mistakes
    # for the worker's, and one coin misses real habits. Both are then fitted, and averaged.
    if tied or not alone:
        del models[_MODELS[bool(tied)]]
    votes = call(aggregator_of(VOTE), annotations=annotations, gold=gold)[:n]
    voices = np.bincount(heard.item, weight, n)[:, None]
    anchor = _ANCHOR_ALONE if alone else ANCHOR
    if alone and not crowd.has_sets and (accuracy := lone_accuracy(learner, votes)) is not None:
        wrong = (1 - accuracy) / (votes.shape[1] - 1)
        start = np.where(crowd.known[:, None], votes, wrong + (accuracy - wrong) * votes)
        anchor, baseline = 0.0, start.mean(0)
        notes.append(_LONE.format(1 - accuracy))
    fits: dict[str, em.Fit] = {}

    def voted(prior: np.ndarray) -> np.ndarray:
        """The votes, with the content as one more voter."""
        return (votes * voices + prior) / (voices + 1)

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        prior, votes, first = (
            padded(x, annotations.n_items) for x in (prior[:, 0], voted(prior[:, 0]), first[:, 0])
        )
        if gold is not None:
            first = by_size(0, Gold.clamp, gold, first)
        given = stopping(options)
        given.update(annotations=annotations, gold=gold, votes=votes, first=first)
        given.update(prior=Given(prior), weight=anchor)
        fits.update({name: call(_ANCHORED, model=model, **given) for name, model in models.items()})
        return np.mean([one.posterior[:n, None] for one in fits.values()], 0)

    rounds = _ROUNDS_OF_SETS if crowd.has_sets else ROUNDS
    posterior, prior, opinion = in_rounds(
        learner, start[:, None], baseline[..., None, :], rounds, refit
    )
    # Shares of sets are far flatter than any chance, and the content alone ignores the sets.
    doubted = 0 if crowd.has_sets else _DOUBT
    members = posterior, voted(prior[:, 0])[:, None], prior, plain.probabilities[:, None]
    trust, lone_labels = 0.5 if plan.few_items else 1, alone and not crowd.has_sets
    p, line = average(*members, model_trust=trust, doubted=doubted, alone=lone_labels)
    p = np.where(crowd.known[:, None], plain.probabilities, p[:, 0])
    notes += [line, *(f"{ending(aggregator_of(METHODS[name]), fits[name])}." for name in fits)]
    opinion = opinion._replace(disagrees=opinion.disagrees & ~_sides_with(votes, opinion))
    return replace(plain, probabilities=p, fits=fits, notes=notes, shares=False), opinion


def _sides_with(votes: np.ndarray, opinion: Opinion) -> np.ndarray:
    """The rows on which the content's class leads the vote, or shares the lead."""
    return winners(votes)[np.arange(len(votes)), opinion.held_out.argmax(1)] > 0


def with_new_prior(
    crowd: Crowd, plain: ClassEstimate, learner: Learner
) -> tuple[ClassEstimate, Opinion]:
    """The workers stay as the method found them. Gold labels and the trusted's items stay too."""
    p = np.asarray(plain.probabilities)
    each = np.stack([1 - p, p], -1) if crowd.kind is TICKS else p[:, None]
    posterior, _, opinion = in_rounds(learner, each, each.mean(0), ROUNDS)
    moved: Any = posterior[..., 1] if crowd.kind is TICKS else posterior[:, 0]
    if crowd.trusted is not None:
        covered = np.bincount(crowd.item, crowd.trusted[crowd.worker], len(p)) > 0
        moved = np.where(covered[:, None], p, moved)
    labels = plain.labels
    if labels is not None:
        labels = np.where(moved.argmax(1) == p.argmax(1), labels, moved.argmax(1))
    fits = {
        name: fit._replace(posterior=moved) if isinstance(fit, em.Fit) else fit
        for name, fit in plain.fits.items()
    }
    return replace(plain, probabilities=moved, labels=labels, fits=fits), opinion


def opinion_alone(learner: Learner, plain: np.ndarray) -> Opinion:
    """As `Task.opinion`, from posteriors ``[rows, decisions, classes]``."""
    return in_rounds(learner, plain, plain.mean(0), 0)[2]


def refits(crowd: Crowd, plain: ClassEstimate) -> bool:
    """Whether the workers are estimated again beside the content, as the default methods do."""
    default = aggregator_of(plain.method).fit is guarded
    return crowd.anonymous or (default and crowd.trusted is None)


def pooled(crowd: Crowd) -> Crowd:
    """Votes with no worker, as the answers of one."""
    return replace(crowd, worker=np.zeros_like(crowd.worker), workers=crowd.workers[:1])


def main_fit(found: ClassEstimate) -> Any:
    """None if no model was fitted."""
    return next(iter(found.fits.values()), None)


def padded(p: np.ndarray, n_items: int) -> np.ndarray:
    """Probabilities with rows for the padding and for an earlier batch."""
    rest = [(0, n_items - len(p)), (0, 0)]
    return np.pad(p.astype(np.float32), rest, constant_values=1 / max(p.shape[1], 2))


def stopping(options: dict[str, Any]) -> dict[str, Any]:
    """The options that a refit takes."""
    return {name: options[name] for name in ("max_iter", "tol") if name in options}


def average(
    model: np.ndarray,
    voted: np.ndarray,
    content: np.ndarray,
    plain: np.ndarray,
    *,
    model_trust: float,
    doubted: float = 0,
    alone: bool = False,
) -> tuple[np.ndarray, str]:
    """The mean of four opinions ``[rows, decisions, classes]``, and the summary's line on it.

    The content alone and the ``plain`` estimate each have the weight ``doubted``, for the mistakes
    that the other shares with the model. Weak content shows little of the workers, and gives way
    to the plain estimate.
    """
    shares = content.mean(0, float)
    explained = content.var(0, float).sum(-1) / np.maximum((shares * (1 - shares)).sum(-1), 1e-9)
    strength = np.minimum(explained / (_STRONG_CONTENT_ALONE if alone else _STRONG_CONTENT), 1)[
        :, None
    ].astype(np.float32)
    own = (1 - 2 * doubted) * _MODEL_WEIGHT * model_trust
    rest, used = 1 - 2 * doubted - own, float(strength.mean())
    informed = own * model + rest * voted + doubted * (content + plain)
    weights = {
        "a model of the workers' mistakes whose prior is the content": used * own,
        "the votes with the content as one more voter": used * rest,
        "the content alone": used * doubted,
        "the estimate without it": 1 - used * (1 - doubted),
    }
    parts = ", ".join(
        f"{name} ({weight:.0%})" for name, weight in weights.items() if weight > 0.005
    )
    return (plain + strength * (informed - plain)).astype(np.float32), f"Averaged {parts}."
