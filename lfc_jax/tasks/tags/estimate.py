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
from lfc_jax.auto.content import Opinion, in_rounds
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import notes
from lfc_jax.io.labels.kinds import CLASSES
from lfc_jax.options import FitOptions
from lfc_jax.registry import METHODS, Method
from lfc_jax.ridge import Learner
from lfc_jax.tasks.classes.content import classes_with_content
from lfc_jax.tasks.classes.estimate import ClassEstimate, estimate_classes
from lfc_jax.tasks.running import (
    aggregator_of,
    how_it_ended,
    run,
)
from lfc_jax.tasks.trusted import Split, by_the_trusted
from lfc_jax.text import word_shape

HMM = "hmm"
_ROUNDS = 2
# A word's features have seen its neighbours, which the chain then counts again.
_CONTENT_WEIGHT = 0.75


def estimate_tags(crowd: Crowd, method: Method, options: FitOptions) -> ClassEstimate:
    """The estimate has a row for each token."""
    if method.name != HMM:
        return estimate_classes(by_token(crowd), method, None, options)
    if crowd.trusted is not None:
        estimate, settle = (
            partial(estimate_tags, options=options),
            partial(_settle, method, options),
        )
        return by_the_trusted(
            crowd, method, estimate, settle, lambda x: np.bincount(x.item).max() > 1
        )
    return _chain(crowd, method, options)(None)


def _chain(
    crowd: Crowd, method: Method, options: FitOptions
) -> Callable[[np.ndarray | None], ClassEstimate]:
    """Pack the sentences once. The function fits them with any other evidence on each token."""
    aggregator, packing = aggregator_of(method), ragged.Packing.create(_lengths(crowd))
    (row, token), (label, previous) = _answers_by_token(crowd), _with_previous(crowd)
    (valid, said), gold = _transitions(crowd, label, previous), _gold_by_token(crowd)
    sizes = {"n_workers": len(crowd.workers), "n_classes": len(crowd.classes)}
    rows = np.flatnonzero(packing.real)[token], crowd.worker[row], label
    tokens = checked(*rows, None, n_items=packing.real.size, **sizes)
    arrays = packing._asdict() | {
        "annotations": tokens,
        "previous": previous,
        "valid": valid,
        "words": tuple(map(packing.grid, _word_ids(crowd.sentences))),
        "gold": gold and Gold(*(packing.grid(np.asarray(x)).ravel() for x in gold)),
    }

    def estimate(content: np.ndarray | None) -> ClassEstimate:
        evidence = {} if content is None else {"content": packing.grid(content)}
        fit = run(packed_hmm, work.of_tokens(tokens, packing.real), options, **arrays, **evidence)
        return ClassEstimate(
            method=method.name,
            probabilities=np.asarray(fit.posterior)[packing.real],
            labels=np.asarray(fit.labels)[packing.real],
            fits={method.name: fit},
            findings=notes(said) + how_it_ended(aggregator, fit),
        )

    return estimate


def tags_with_content(
    crowd: Crowd, plain: ClassEstimate, learner: Learner, options: FitOptions
) -> tuple[ClassEstimate, Opinion]:
    """As `TakesContent.with_content`. The learner's rows are the tokens."""
    if plain.method != HMM or crowd.trusted is not None:
        return classes_with_content(by_token(crowd), plain, None, learner, options)
    shares, found = plain.probabilities.mean(0), [plain]
    estimate = _chain(crowd, METHODS[HMM], options)

    def refit(prior: np.ndarray, first: np.ndarray) -> np.ndarray:
        content = _CONTENT_WEIGHT * (np.log(prior[:, 0]) - np.log(shares + 1e-9))
        found.append(estimate(content))
        return found[-1].probabilities[:, None]

    start = plain.probabilities[:, None]
    opinion = in_rounds(learner, start, shares[None], _ROUNDS, refit)[2]
    return found[-1], opinion


def _settle(
    method: Method, options: FitOptions, split: Split, own: ClassEstimate
) -> tuple[ClassEstimate, int]:
    """Whole sentences come from the trusted, or else from a fit with those as gold."""
    p, lengths = np.array(own.probabilities), _lengths(split.crowd)
    labels = p.argmax(1) if own.labels is None else np.array(own.labels)
    if not split.covered.all():
        gold = Gold(ragged.split(labels.astype(np.int32), lengths), split.covered)
        others = estimate_tags(replace(split.crowd, gold=gold), method, options)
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
    words = [word for sentence in sentences for word in sentence]
    is_first = ragged.places(ragged.lengths_of(sentences))[1] == 0
    shapes = 2 * np.array([word_shape(word) for word in words]) + is_first
    return tuple(pd.factorize(x)[0] for x in (shapes, np.array([w.lower() for w in words], object)))
