"""Merge each item's texts, and write the result with the workers' own case and punctuation."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.aggregation.transcripts import (
    FEWEST_TO_SPLICE,
    Merged,
    merge_texts,
    vote_shares,
    word_distances,
)
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding
from lfc_jax.errors import count
from lfc_jax.io.transcripts import pieces_of, plain_word, words_of
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator, Method
from lfc_jax.tasks.running import Stopped, aggregator_of, stopping

_MODEL = "The model of the workers' errors"
_row = partial(Aggregator, takes_prior=False)
ROWS = {
    "vote": _row(
        partial(merge_texts, splice=False), "the medoid", counts_votes=True, weighs_workers=False
    ),
    "words-or-whole": _row(merge_texts, _MODEL),
    "words": _row(partial(merge_texts, splice=True), _MODEL),
    "whole": _row(partial(merge_texts, splice=False), _MODEL),
}
# The weight of a worker's punctuation before a word, if the worker has another word before it.
_OUT_OF_PLACE = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class TextEstimate(Estimate):
    text: np.ndarray
    confidence: np.ndarray
    is_share: bool
    """Whether confidence is the answers' mean share of words in common with the label."""
    closeness: np.ndarray
    """For each answer, the share of its words that are right; NaN if nothing checks it."""
    by_gold: np.ndarray
    """For each answer, whether a gold label checked it."""


@dataclass(frozen=True)
class HowMerged(Finding):
    """How many items were voted on word by word, and why the others got a whole answer."""

    spliced: int
    too_few: int
    apart: int
    paraphrases: bool

    def sentence(self) -> str:
        if self.paraphrases:
            return (
                "The answers differ as paraphrases or short answers do, so each label is one "
                "worker's whole answer; --method words votes word by word."
            )
        reasons = {
            f"with fewer than {FEWEST_TO_SPLICE} workers": self.too_few,
            "whose answers are too far apart to splice": self.apart,
        }
        whole = " and ".join(f"{count(n, 'item')} {why}" for why, n in reasons.items() if n)
        voted = f"Voted word by word on {count(self.spliced, 'item')}." if self.spliced else ""
        return f"{voted} Chose one whole answer for {whole}.".strip() if whole else voted


def estimate_texts(crowd: Crowd, method: Method, options: FitOptions) -> TextEstimate:
    aggregator = aggregator_of(method)
    weighs = aggregator.weighs_workers and not crowd.anonymous
    pieces = list(map(pieces_of, crowd.label))
    words = np.fromiter((tuple(map(plain_word, x[1::2])) for x in pieces), object)
    answers, gold = replace(crowd.answers, label=words), {}
    if crowd.gold is not None:
        gold = {i: words_of(np.asarray(crowd.gold.label)[i]) for i in np.flatnonzero(crowd.known)}
    merged = aggregator.fit(answers, gold, **(stopping(options) if weighs else {"max_iter": 0}))
    assert isinstance(merged, Merged)
    fit, (share, workers) = merged.fit, vote_shares(answers)

    # Of the answers with the medoid's words, the commonest way to write them.
    apart = word_distances(words, words[merged.medoid[crowd.item]])
    text = crowd.label[_heaviest(crowd.item, crowd.label, merged.weight * (apart == 0))]
    if merged.spliced.any():
        text[merged.spliced] = _written(crowd, pieces, merged)
    confidence = merged.confidence
    if is_share := aggregator.counts_votes or (merged.paraphrases and not merged.spliced.any()):
        confidence = 1 - np.bincount(crowd.item, share * apart) / workers
        confidence = confidence.clip(0, 1)

    findings: list[Finding] = [Stopped.of(aggregator.title, fit)] if weighs else []
    if aggregator.fit is merge_texts:
        too_few, spliced = int((workers < FEWEST_TO_SPLICE).sum()), int(merged.spliced.sum())
        others = len(workers) - spliced - too_few
        findings.append(HowMerged(spliced, too_few, others, merged.paraphrases))
    found = TextEstimate(
        method=method.name,
        findings=findings,
        changes={aggregator.title: np.asarray(fit.changes)} if weighs else {},
        text=text,
        confidence=confidence,
        closeness=merged.closeness,
        by_gold=crowd.known[crowd.item],
        is_share=is_share,
    )
    return at_gold(crowd, found)


def at_gold(crowd: Crowd, found: TextEstimate) -> TextEstimate:
    """The estimate with the crowd's checked texts in their places."""
    if crowd.gold is None:
        return found
    text = np.where(crowd.known, crowd.gold.label, found.text)
    return replace(found, text=text, confidence=np.where(crowd.known, 1, found.confidence))


def _written(crowd: Crowd, pieces: list[list[str]], merged: Merged) -> list[str]:
    """The text of each spliced item.

    Those who wrote a winning word vote on its case together with the punctuation before it, so
    that a capital stays with its full stop.
    """
    lattice, chosen = merged.lattice, merged.chosen
    slot = lattice.slot[lattice.candidate]
    item = lattice.item[lattice.slot[chosen]]
    begins, opens = np.diff(item, prepend=-1) != 0, np.diff(lattice.answer, prepend=-1) != 0
    slot_before = np.full(len(lattice.slot), -2)
    slot_before[chosen] = np.where(begins, -1, np.roll(lattice.slot[chosen], 1))
    in_place = np.where(opens, -1, np.roll(slot, 1)) == slot_before[lattice.candidate]

    voters = np.flatnonzero(slot_before[lattice.candidate] > -2)
    before, word = (
        np.fromiter(chain.from_iterable(x[start:-1:2] for x in pieces), object)[voters]
        for start in (0, 1)
    )
    weight = merged.weight[lattice.answer[voters]] * np.where(in_place[voters], 1, _OUT_OF_PLACE)
    best = _heaviest(lattice.candidate[voters], before + word, weight)
    before, word = before[best], word[best]
    for k in np.flatnonzero(~in_place[voters[best]]):
        if begins[k]:
            before[k] = ""
        elif len(pieces_of(word[k - 1] + before[k] + word[k])) < 5:
            before[k] = " " + before[k]  # The two words would run into one.
    endings = np.array([x[-1] for x in pieces], object)
    ending = endings[_heaviest(crowd.item, endings, merged.weight)][merged.spliced]
    texts = ragged.split(before + word, np.bincount(item)[item[begins]])
    return ["".join(parts) + end for parts, end in zip(texts, ending, strict=True)]


def _heaviest(group: np.ndarray, value: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each group in order, the heaviest row of the value that has the most weight in it."""
    code, values = pd.factorize(value)
    pair = pd.factorize(group.astype(np.int64) * len(values) + code)[0]
    order = np.lexsort((-weight, -np.bincount(pair, weight)[pair], group))
    return order[np.diff(group[order], prepend=-1) != 0]
