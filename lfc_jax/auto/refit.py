"""Fit the default's models again, with the items' content as their prior. It runs on the host."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, ArrayLike

from lfc_jax import em
from lfc_jax._kernels.sharding import is_worth_sharding, shard
from lfc_jax._numerics import by_size, on_host, xp
from lfc_jax.aggregation import work
from lfc_jax.aggregation.blend import ONE_COIN, SHRUNK
from lfc_jax.aggregation.multilabel import for_decisions, tick_shares, yes_or_no
from lfc_jax.aggregation.voting import vote_shares
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.auto.classes import towards, worker_model
from lfc_jax.auto.content import Opinion, in_rounds, lone_reliability
from lfc_jax.auto.family import Plan
from lfc_jax.auto.hard_items import fit_without_hard_items
from lfc_jax.auto.settings import ramp
from lfc_jax.auto.ticks import fit_ticks, without_hard_classes
from lfc_jax.em.priors import Given
from lfc_jax.em.table import Options
from lfc_jax.ridge import Learner


class Shares(NamedTuple):
    """The mean weight of each of the four estimates that are averaged."""

    model: float
    voted: float
    content: float
    plain: float


class Refit(NamedTuple):
    """The estimate with content. ``believed`` counts the labels that it may not overrule."""

    posterior: np.ndarray
    opinion: Opinion
    fits: dict[str, em.Fit]
    shares: Shares
    believed: int = 0


class Start(NamedTuple):
    """The job, and its estimate without content. ``main`` is None if no model was fitted."""

    annotations: Annotations
    plan: Plan
    plain: np.ndarray
    main: em.Fit | None


def refit_classes(
    start: Start, learner: Learner, alone: bool, tied: bool, smoothing: ArrayLike, stop: Options
) -> Refit:
    """``alone`` says that most answers have no other to check them. ``tied`` asks for one coin."""
    annotations, plan, plain, main = start
    settings, gold, n, sets = plan.settings, plan.gold, len(plain), annotations.has_sets
    a = plan.for_models(annotations)
    votes = by_size(work.of_votes(a), vote_shares, a, gold)[:n]
    voices = np.bincount(a.item, a.weight, n)[:n, None]
    known = np.zeros((n, 1), bool) if plan.known is None else np.asarray(plan.known.known)[:n, None]
    first = votes if main is None else plain
    baseline = plain.mean(0)
    if main is not None and main.prior.ndim == 2:
        baseline = np.asarray(main.prior)[:n]

    # Where only the content checks an answer, a matrix for each worker takes the content's mistakes
    # for the worker's, and one coin misses real habits. Both are then fitted, and averaged.
    tied = tied or (alone and sets) or plan.shares.get(ONE_COIN, 0) > plan.shares.get(SHRUNK, 0)
    names = [ONE_COIN] if tied else [ONE_COIN, SHRUNK] if alone else [SHRUNK]
    reliability = None
    if alone:
        settings = replace(settings, anchor=settings.anchor_with_lone_answers)
    if alone and not sets:
        reliability = lone_reliability(learner, votes, a, settings)
        careful = np.bincount(a.item, a.weight * reliability[a.worker], n)[:n, None] / voices.clip(
            1e-9
        )
        first = np.where(known, first, careful * first + (1 - careful) * baseline)
    size, fits = work.of_default(a, SHRUNK in names), {}
    a = shard(a) if is_worth_sharding(a, size) else a

    def voted(prior: np.ndarray) -> np.ndarray:
        """The votes, with the content as one more voter."""
        return (votes * voices + prior) / (voices + 1)

    def run(
        name: str, a: Annotations, prior: Given, votes: Array, gold: Gold | None, first: Array
    ) -> em.Fit:
        # The content already speaks for the items whose answers say little, so none is set aside.
        given = prior, votes, gold, settings, stop | Options(devices="all"), first
        model = worker_model(name, sets, smoothing)
        return fit_without_hard_items(xp.key(0), a, model, *given)[0]

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        each = prior[:, 0], voted(prior[:, 0]), first[:, 0]
        prior, votes, first = (_padded(x, a.n_items) for x in each)
        if gold is not None:
            first = np.asarray(by_size(0, Gold.clamp, gold, first))
        for name in names:
            fits[name] = by_size(size, partial(run, name), a, Given(prior), votes, gold, first)
        return np.mean([one.posterior[:n, None] for one in fits.values()], 0)

    rounds = settings.content_rounds_for_sets if sets else settings.content_rounds
    posterior, prior, opinion = in_rounds(
        learner, first[:, None], baseline[..., None, :], rounds, refit, settings
    )
    members = posterior, voted(prior[:, 0])[:, None], prior, plain[:, None]
    # Shares of sets are far flatter than any chance, and the content alone ignores the sets.
    doubt, trust = 0 if sets else settings.content_doubt, 0.5 if plan.few_items else 1
    p, shares = _average(plan, *members, trust, doubt, alone and not sets)
    believed = np.zeros(n, bool)
    if reliability is not None and not plan.shares:
        believed = (
            (careful[:, 0] > 1 - 1e-3) & (p[:, 0].argmax(1) != plain.argmax(1)) & ~known[:, 0]
        )
        p[believed, 0] = on_host(towards, plain[believed], p[believed, 0], 1.0)
    leads = votes[np.arange(n), opinion.held_out.argmax(1)] >= votes.max(1) - 1e-5
    opinion = opinion._replace(disagrees=opinion.disagrees & ~leads)
    return Refit(np.where(known, plain, p[:, 0]), opinion, fits, shares, int(believed.sum()))


def refit_ticks(start: Start, learner: Learner, stop: Options) -> Refit:
    """For several labels. The opinion has logits for no and for yes."""
    annotations, plan, plain, main = start
    settings, gold, n = plan.settings, plan.gold, len(plain)
    a, fits = plan.for_models(annotations), {}
    votes = by_size(work.of_default_ticks(a), tick_shares, a, gold)[:n]
    voices = np.bincount(a.item, a.weight, n)[:n, None]
    known = np.zeros(votes.shape, bool) if gold is None else np.asarray(gold.known)[:n]

    def run(a: Annotations, gold: Gold | None, prior: Array, first: Array) -> em.Fit:
        given = gold, settings, 0.1, stop | Options(devices="all"), first
        return fit_ticks(xp.key(0), a, Given(for_decisions(prior)), tick_shares(a, gold), *given)[0]

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        each = prior[..., 1].clip(max=1 - 1e-6), np.where(known, votes, first[..., 1])
        fits[SHRUNK] = by_size(
            work.of_default_ticks(a), run, a, gold, *(_padded(x, a.n_items) for x in each)
        )
        found = fits[SHRUNK].posterior[:n], votes, np.ones(n, bool), settings
        return yes_or_no(on_host(without_hard_classes, *found))

    first = yes_or_no(votes if main is None else plain)
    baseline = first.mean(0) if main is None else yes_or_no(np.asarray(main.prior)[:n])
    posterior, prior, opinion = in_rounds(
        learner, first, baseline, settings.content_rounds, refit, settings
    )
    voted = yes_or_no((votes * voices + prior[..., 1]) / (voices + 1))
    members = posterior, voted, prior, yes_or_no(plain)
    p, shares = _average(plan, *members, ramp(n / 2, *settings.model_items), 0, voices.mean() < 1.5)
    fixed = known if plan.known is None else np.asarray(plan.known.known)[:n]
    return Refit(np.where(fixed, plain, p[..., 1]), opinion, fits, shares)


def _padded(p: np.ndarray, n_items: int) -> np.ndarray:
    """Probabilities with rows for the padding and for an earlier batch."""
    rest = [(0, n_items - len(p)), (0, 0)]
    return np.pad(p.astype(np.float32), rest, constant_values=1 / max(p.shape[1], 2))


def _average(
    plan: Plan,
    model: np.ndarray,
    voted: np.ndarray,
    content: np.ndarray,
    plain: np.ndarray,
    trust: float,
    doubt: float,
    alone: bool,
) -> tuple[np.ndarray, Shares]:
    """The mean of four estimates ``[rows, decisions, classes]``.

    The content alone and the ``plain`` estimate each have the weight ``doubt``, for the mistakes
    that the other shares with the model. Weak content shows little about the workers, and gives way
    to the plain estimate. So does a class that the content hardly sees, even if it sees the others.
    """
    settings, usual = plan.settings, content.mean(0, float)
    strong = settings.strong_content_with_lone_answers if alone else settings.strong_content
    explained = content.var(0, float).sum(-1) / np.maximum((usual * (1 - usual)).sum(-1), 1e-9)
    strength = np.minimum(explained / strong, 1)[:, None].astype(np.float32)
    own = (1 - 2 * doubt) * settings.content_model_share * trust
    rest, used = 1 - 2 * doubt - own, float(strength.mean())
    informed = own * model + rest * voted + doubt * (content + plain)
    moved = plain + strength * (informed - plain)
    if content.shape[-1] > 2:
        # A class that it cannot see keeps its plain probability, and the rest make room.
        seen = content.var(0, float) / np.maximum(usual * (1 - usual), 1e-9)
        blind = 1 - ramp(seen / np.maximum(explained, 1e-9)[:, None], *settings.seen_class)
        kept, others = blind * plain, (1 - blind) * moved
        moved = kept + others * (1 - kept.sum(-1, keepdims=True)) / others.sum(
            -1, keepdims=True
        ).clip(1e-9)
    shares = Shares(used * own, used * rest, used * doubt, 1 - used * (1 - doubt))
    return moved.astype(np.float32), shares
