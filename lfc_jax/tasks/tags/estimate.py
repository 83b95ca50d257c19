"""Estimate tags: by a model of whole sentences, or by one of classes on each token alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from lfc_jax import aggregation
from lfc_jax._numerics import ragged
from lfc_jax.aggregation import work
from lfc_jax.aggregation.hmm import packed_hmm
from lfc_jax.annotations import Gold, checked
from lfc_jax.answers import Answers
from lfc_jax.auto.content import Opinion, in_rounds
from lfc_jax.auto.copies import one_voice
from lfc_jax.auto.gold import Sample
from lfc_jax.auto.settings import DEFAULTS, ramp
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Note, notes
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.options import FitOptions
from lfc_jax.registry import METHODS, Method
from lfc_jax.ridge import Learner
from lfc_jax.tasks.classes.content import classes_with_content
from lfc_jax.tasks.classes.estimate import ClassEstimate, estimate_classes
from lfc_jax.tasks.default import NotRandom
from lfc_jax.tasks.running import (
    aggregator_of,
    how_it_ended,
    run,
)
from lfc_jax.tasks.tags.gold import kind_of_gold
from lfc_jax.tasks.tags.specialists import find_specialists
from lfc_jax.tasks.trusted import Split, by_the_trusted
from lfc_jax.text import word_shape

HMM = "hmm"
_ROUNDS = 2
# A word's features have seen its neighbours, which the chain then counts again.
_CONTENT_WEIGHT = 0.75
_LITTLE_CHECKS = Note(
    "Few tags are confirmed by a second tagger, so the labels are mostly the votes, and confidence "
    "is no calibrated chance."
)


def estimate_tags(crowd: Crowd, method: Method, options: FitOptions) -> ClassEstimate:
    """The estimate has a row for each token."""
    if method.name != HMM:
        return estimate_classes(by_token(crowd), method, None, options)
    if crowd.trusted is not None:
        estimate, settle = (
            partial(estimate_tags, options=options),
            partial(_settle, method, options),
        )
        return by_the_trusted(crowd, method, estimate, settle, _share_a_sentence)
    blind = _without_chosen_gold(crowd)
    found = _chain(blind, method, options)(None)
    if not (chosen := crowd.known & ~blind.known).any():
        return found
    # Only a random sample says anything about the other sentences.
    if (sample := kind_of_gold(crowd, chosen, found)) is Sample.RANDOM:
        return _chain(crowd, method, options)(None)
    return _corrected(crowd, found, NotRandom(int(chosen.sum()), sample))


def _corrected(crowd: Crowd, blind: ClassEstimate, why: NotRandom) -> ClassEstimate:
    return replace(blind.fixed(by_token(crowd)), findings=[why, *blind.findings])


def _share_a_sentence(crowd: Crowd) -> bool:
    return bool(((np.diff(crowd.item) == 0) & (np.diff(crowd.worker) != 0)).any())


def _without_chosen_gold(crowd: Crowd) -> Crowd:
    """The gold that stays cannot have been chosen for the crowd's mistakes."""
    if crowd.gold is None or crowd.anchors is None:
        return replace(crowd, gold=None)
    return replace(crowd, gold=Gold(crowd.gold.label, crowd.known & crowd.anchors))


def _chain(
    crowd: Crowd, method: Method, options: FitOptions
) -> Callable[[np.ndarray | None], ClassEstimate]:
    """Pack the sentences once. The function fits them with any other evidence on each token."""
    aggregator, packing = aggregator_of(method), ragged.Packing.create(_lengths(crowd))
    (row, token), (label, previous) = _answers_by_token(crowd), _with_previous(crowd)
    (valid, said), gold = _transitions(crowd, label, previous), _gold_by_token(crowd)
    n_workers, n_classes = len(crowd.workers), len(crowd.classes)
    rows = np.flatnonzero(packing.real)[token], crowd.worker[row], label
    shared, words = one_voice(crowd.answers, []), _word_ids(crowd.sentences)
    weight = np.ones(len(row), np.float32) if shared is None else shared[row]
    tokens = checked(
        *rows, weight, n_items=packing.real.size, n_workers=n_workers, n_classes=n_classes
    )
    answers = Answers(token, crowd.worker[row], label, len(words[-1]), n_workers, n_classes)
    specialists = find_specialists(crowd, answers, weight, words[-1])
    arrays = packing._asdict() | {
        "annotations": tokens,
        "previous": previous,
        "valid": valid,
        "words": tuple(map(packing.grid, words)),
        "skips": specialists.skips,
        "vote_share": (vote_share := _vote_share(answers, weight, gold)),
        "gold": gold and Gold(*(packing.grid(np.asarray(x)).ravel() for x in gold)),
    }

    def estimate(content: np.ndarray | None) -> ClassEstimate:
        given = [x for x in (content, specialists.evidence) if x is not None]
        evidence = {"content": packing.grid(np.sum(given, 0))} if given else {}
        fit = run(packed_hmm, work.of_tokens(tokens, packing.real), options, **arrays, **evidence)
        return ClassEstimate(
            method=method.name,
            probabilities=np.asarray(fit.posterior)[packing.real],
            labels=np.asarray(fit.labels)[packing.real],
            fits={method.name: fit},
            findings=notes(said)
            + [_LITTLE_CHECKS] * (vote_share > 0.5)
            + specialists.findings
            + how_it_ended(aggregator, fit),
        )

    return estimate


def _vote_share(answers: Answers, weight: np.ndarray, gold: Gold | None) -> float:
    """The votes' weight, by how many tokens a second tagger or gold confirms the tag of.

    With few such tokens, the chain would explain the rarer tags as slips on the commonest.
    """
    k = answers.n_classes
    votes = np.bincount(answers.item * k + answers.label, weight, answers.n_items * k).reshape(
        -1, k
    )
    confirmed = votes > 1.5
    if gold is not None:
        confirmed |= np.asarray(gold.known)[:, None] & (np.asarray(gold.label)[:, None] == range(k))
    each = confirmed.sum(0)
    return 1 - ramp(float(each.sum() - each.max()) / max(k - 1, 1), *DEFAULTS.model_items)


def tags_with_content(
    crowd: Crowd, plain: ClassEstimate, learner: Learner, options: FitOptions
) -> tuple[ClassEstimate, Opinion]:
    """As `TakesContent.with_content`. The learner's rows are the tokens."""
    if plain.method != HMM or crowd.trusted is not None:
        return classes_with_content(by_token(crowd), plain, None, learner, options)
    corrected = [x for x in plain.findings if isinstance(x, NotRandom)]
    estimate = _chain(_without_chosen_gold(crowd) if corrected else crowd, METHODS[HMM], options)
    found = [estimate(None) if corrected else plain]
    shares, start = found[0].probabilities.mean(0), found[0].probabilities[:, None]

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        content = _CONTENT_WEIGHT * (np.log(prior[:, 0]) - np.log(shares + 1e-9))
        found.append(estimate(content))
        return found[-1].probabilities[:, None]

    opinion = in_rounds(learner, start, shares[None], _ROUNDS, refit)[2]
    return _corrected(crowd, found[-1], *corrected) if corrected else found[-1], opinion


def _settle(
    method: Method, options: FitOptions, split: Split, own: ClassEstimate
) -> tuple[ClassEstimate, int]:
    """Whole sentences come from the trusted, or else from a fit with those as gold."""
    p, lengths = np.array(own.probabilities), _lengths(split.crowd)
    labels = p.argmax(1) if own.labels is None else np.array(own.labels)
    if not split.covered.all():
        gold = Gold(ragged.split(labels.astype(np.int32), lengths), split.covered)
        anchors = np.bincount(split.theirs.item, minlength=len(lengths)) > 0
        others = estimate_tags(replace(split.crowd, gold=gold, anchors=anchors), method, options)
        assert others.labels is not None
        rest = np.repeat(~split.covered, lengths)
        p[rest], labels[rest] = others.probabilities[rest], others.labels[rest]
    return replace(own, probabilities=p, labels=labels, are_shares=False), 0


def by_token(crowd: Crowd) -> Crowd:
    """The crowd with each token as an item."""
    sentence, place = ragged.places(_lengths(crowd))
    row, token = _answers_by_token(crowd)
    order = np.argsort(token, kind="stable")
    return replace(
        crowd,
        item=token[order].astype(np.int32),
        worker=crowd.worker[row[order]],
        label=ragged.joined(crowd.label)[order],
        items=pd.MultiIndex.from_arrays([crowd.items[sentence], place], names=["item", "position"]),
        gold=_gold_by_token(crowd),
        kind=CLASSES,
    )


def transitions(crowd: Crowd) -> tuple[np.ndarray | None, list[str]]:
    """The scheme's transitions, unless the workers mostly open spans with I-, as in IOB1."""
    return _transitions(crowd, *_with_previous(crowd))


def _transitions(
    crowd: Crowd, label: np.ndarray, previous: np.ndarray
) -> tuple[np.ndarray | None, list[str]]:
    tags = [str(name) for name in crowd.classes]
    valid = aggregation.valid_transitions(tags)
    opened = np.array([name.startswith(("B", "S", "U")) for name in tags])[label].sum()
    if (~valid[previous, label]).sum() > opened:
        return None, ["Most spans open with I-, so the tags are not held to the BIO scheme."]
    return valid, []


def _lengths(crowd: Crowd) -> np.ndarray:
    return ragged.lengths_of(crowd.sentences)


def _answers_by_token(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """For each tag that was given, its annotation, and its token among all the sentences'."""
    lengths = _lengths(crowd)
    row, position = ragged.places(lengths[crowd.item])
    return row, ragged.starts(lengths)[crowd.item[row]] + position


def _with_previous(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """Each tag that was given, and the one before it. One past the classes is a sentence's edge."""
    label, position = ragged.joined(crowd.label), ragged.places(ragged.lengths_of(crowd.label))[1]
    return label, np.where(position > 0, np.roll(label, 1), len(crowd.classes))


def _gold_by_token(crowd: Crowd) -> Gold | None:
    known = np.repeat(crowd.known, _lengths(crowd))
    return crowd.gold and Gold(ragged.joined(crowd.gold.label), known)


def _word_ids(sentences: list[list[str]]) -> tuple[np.ndarray, ...]:
    """Each token's shape, which means less at the start of a sentence, and its lower-case form."""
    code, words = pd.factorize(np.array([word for one in sentences for word in one], object))
    is_first = ragged.places(ragged.lengths_of(sentences))[1] == 0
    shapes = 2 * np.array([word_shape(word) for word in words])[code] + is_first
    lower = pd.factorize(np.array([word.lower() for word in words], object))[0]
    return pd.factorize(shapes)[0], lower[code]
