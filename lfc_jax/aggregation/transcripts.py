"""From each item's answers, as words, to one text: spliced word by word, or chosen whole."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cdist, cpdist

from lfc_jax._numerics import by_size, ragged
from lfc_jax.aggregation.word_alignment import Lattice, Words
from lfc_jax.aggregation.word_vote import Layout, WordsFit, word_vote
from lfc_jax.annotations import Annotations
from lfc_jax.answers import Answers

FEWEST_TO_SPLICE = 3
"""Two answers cannot outvote each other, so a splice of them would have nothing to rest on."""

# Transcripts keep the speaker's order of words, and paraphrases do not. These are shares of the
# edits that move a word, for a job and for an item, and of the words or letters that differ.
_JOB_MOVED, _ITEM_MOVED, _PRIOR_EDITS = 0.035, 0.1, 25
_JOB_WORDS_APART, _JOB_LETTERS_APART, _ITEM_LETTERS_APART = 0.45, 0.3, 0.5
# A medoid is sought among an item's commonest answers, within a budget of pairs of words.
_MOST_RIVALS, _FEWEST_RIVALS, _WORD_PAIRS = 500, 7, 2e10
_LETTERS_COMPARED = 2000
_MOST_COMPARED = 20
_TIMES_LONGER = 3
# A word has moved only within a passage of so many. Further off, it recurs by chance.
_PASSAGE = 25
_Unmatched = Counter[tuple[str, int]]


class Merged(NamedTuple):
    """What `merge_texts` found."""

    words: list[Words]
    """Each item's text."""
    spliced: np.ndarray
    """For each item, whether its words are ``chosen`` ones, and not those of its ``medoid``."""
    medoid: np.ndarray
    """For each item, the answer that is nearest to the others, by their weights."""
    confidence: np.ndarray
    """For each item, the expected share of its words that are right."""
    closeness: np.ndarray
    """For each answer, likewise; NaN if nothing checks it. Paraphrases have no one true wording, so
    theirs is the share of words in common with the other workers' answers."""
    paraphrases: bool
    """Whether the job's answers were taken for paraphrases."""
    lattice: Lattice
    chosen: np.ndarray
    """The candidates that won their slots."""
    weight: np.ndarray
    """Of each answer's vote."""
    fit: WordsFit


def vote_words(answers: Sequence[Sequence[str]]) -> list[str]:
    """An unweighted word-by-word vote over one item's answers, each of which is a list of tokens.

    The answers are aligned with their medoid. In each slot the commonest word wins, unless more
    answers have no word there. Of tied words, the medoid's wins, and then the earlier answer's.

    References:
        Fiscus, "A post-processing system to yield reduced word error rates: recognizer output
        voting error reduction (ROVER)", ASRU 1997.

    >>> vote_words([text.split() for text in ("a bed boat", "a red goat", "the red boat left")])
    ['a', 'red', 'boat']
    """
    words = [tuple(answer) for answer in answers]
    if not any(words):
        return []
    item = np.zeros(len(words), int)
    words.insert(0, words.pop(int(medoid_rows(item, words, np.ones(len(words)))[0])))
    lattice = Lattice.of(item, words, words[:1])
    votes = np.bincount(lattice.candidate)
    gap_votes = len(words) - np.bincount(lattice.slot, votes)
    return lattice.word[lattice.winners(votes, gap_votes)].tolist()


def merge_texts(
    answers: Answers,
    gold: Mapping[int, Words] | None = None,
    *,
    splice: bool | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
) -> Merged:
    """Align each item's answers with their medoid, and weigh them with `word_vote`.

    Args:
        answers: Each label is a tuple of one word or more. Every item needs an answer.
        gold: The true words of some items. They judge those items' workers, and are not returned.
        splice: Whether to vote word by word, or to choose a whole answer. By default whole answers
            are chosen where they seem to be paraphrases, or where they are too few to vote.
        max_iter: The most iterations. With 0, every worker has the same weight.
        tol: As in `word_vote`.
    """
    item, words = answers.item, answers.label.tolist()
    share, workers = vote_shares(answers)
    pivots = [words[row] for row in medoid_rows(item, words, share)]
    lattice = Lattice.of(item, words, pivots)
    fit = _weigh(answers, lattice, share, workers, gold or {}, max_iter, tol)
    paraphrases, apart = _paraphrased(item, words, pivots)
    spliced = np.full(answers.n_items, bool(splice))
    weight = np.asarray(fit.weight, float) if max_iter else share
    if splice is None:
        spliced = ~apart & (workers >= FEWEST_TO_SPLICE) & (not paraphrases)

    chosen = lattice.winners(np.asarray(fit.posterior), np.asarray(fit.gap))
    texts = lattice.texts(chosen, answers.n_items)
    spliced &= ragged.lengths_of(texts) > 0
    medoid = medoid_rows(item, words, weight, ~spliced)
    for i in np.flatnonzero(~spliced):
        texts[i] = words[medoid[i]]
    chosen = chosen[spliced[lattice.item[lattice.slot[chosen]]]]
    whole = lattice.candidate[np.isin(lattice.answer, medoid[~spliced])]
    confidence = _share_right(lattice, fit, np.append(chosen, whole))
    if paraphrases:
        closeness = _closeness_to_others(answers)
    else:
        closeness = np.where(workers[item] > 1, 1 - fit.unseen[item], np.nan)
        closeness *= 1 - fit.errors / fit.size
    closeness = np.where(np.isin(item, list(gold or {})), 1 - fit.errors / fit.size, closeness)
    votes = lattice, chosen, weight, fit
    return Merged(texts, spliced, medoid, confidence, closeness, paraphrases, *votes)


def vote_shares(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's share of its worker's one vote on its item, and each item's workers."""
    pair = answers.item.astype(np.int64) * answers.n_workers + answers.worker
    _, vote, repeats = np.unique(pair, return_inverse=True, return_counts=True)
    share = 1 / repeats[vote]
    return share, np.bincount(answers.item, share, answers.n_items).round().astype(int)


def word_distances(one: Iterable[Words], other: Iterable[Words]) -> np.ndarray:
    """The edit distance in words of each pair, as a share of the longer text."""
    return cpdist(list(one), list(other), scorer=Levenshtein.normalized_distance, dtype=np.float64)


def medoid_rows(
    item: np.ndarray, words: Sequence[Words], weight: np.ndarray, wanted: np.ndarray | None = None
) -> np.ndarray:
    """For each item, the answer with the least weighted `word_distances` to the item's answers.

    Spelling settles a tie. An item that is not ``wanted`` gets its first answer.
    """
    edges = np.searchsorted(item, np.arange(item[-1] + 2)).tolist()
    rows, weights = np.array(edges[:-1]), weight.tolist()
    for i, (start, stop) in enumerate(pairwise(edges)):
        if wanted is None or wanted[i]:
            votes: dict[Words, float] = {}
            for row in range(start, stop):
                votes[words[row]] = votes.get(words[row], 0) + weights[row]
            rows[i] = words.index(_medoid(votes), start, stop)
    return rows


def _medoid(votes: dict[Words, float]) -> Words:
    rivals = texts = list(votes)
    if len(texts) == 1:
        return texts[0]
    lengths, weight = list(map(len, texts)), np.array(list(votes.values()))
    most = np.clip(_WORD_PAIRS // (sum(lengths) * max(lengths)), _FEWEST_RIVALS, _MOST_RIVALS)
    if len(texts) > most:
        unusual = np.abs(np.array(lengths) - np.median(lengths))
        rivals = [texts[k] for k in np.lexsort((unusual, -weight))[: int(most)]]
    distances = partial(cdist, scorer=Levenshtein.normalized_distance, dtype=np.float64)
    total = distances(rivals, texts) @ weight
    tied = [rivals[k] for k in np.flatnonzero(total <= total.min() + 1e-6)]
    if len(tied) == 1:
        return tied[0]
    total = distances(_letters(tied), _letters(texts)) @ weight
    return tied[int(total.round(6).argmin())]


def _letters(texts: Iterable[Words]) -> list[str]:
    return [" ".join(words)[:_LETTERS_COMPARED] for words in texts]


def _weigh(
    answers: Answers,
    lattice: Lattice,
    share: np.ndarray,
    workers: np.ndarray,
    gold: Mapping[int, Words],
    max_iter: int,
    tol: float,
) -> WordsFit:
    item, gold_length = answers.item, np.full(answers.n_items, -1.0)
    gold_length[list(gold)] = list(map(len, gold.values()))
    gold_errors, known = np.zeros(len(item)), gold_length[item] >= 0
    gold_errors[known] = [
        Levenshtein.distance(answers.label[row], gold[item[row]]) for row in np.flatnonzero(known)
    ]
    checked = known | (workers[item] > 1)
    lengths, sizes = ragged.lengths_of(answers.label), np.bincount(item)
    median = lengths[np.lexsort((lengths, item))][ragged.starts(sizes) + (sizes - 1) // 2]
    proportion = np.minimum(_TIMES_LONGER * (median[item] + 1) / lengths, 1)
    arrays = lattice.slot, lattice.item, item, answers.worker, share, proportion, checked
    slot, counts = (
        lattice.slot[lattice.candidate],
        (len(lattice.item), len(item), len(lattice.slot)),
    )
    votes = slot, lattice.answer, lattice.candidate, np.ones(len(slot))
    words = Annotations(*votes, *counts)  # type: ignore[arg-type]
    layout = Layout(*arrays, gold_errors, gold_length)  # type: ignore[arg-type]
    work = len(lattice.answer)
    return by_size(work, word_vote, words, layout, answers.n_workers, max_iter=max_iter, tol=tol)


def _paraphrased(
    item: np.ndarray, words: Sequence[Words], pivots: Sequence[Words]
) -> tuple[bool, np.ndarray]:
    """Whether the job's answers say the same in other words, and whether each item's do."""
    theirs = [pivots[i] for i in item]
    edits = cpdist(words, theirs, scorer=Levenshtein.distance).astype(float)
    moved, lacked_elsewhere = np.zeros(len(item)), _Unmatched()
    for rows in np.split(
        differ := np.flatnonzero(edits), np.flatnonzero(np.diff(item[differ])) + 1
    ):
        lacked = _Unmatched()
        for row in rows.tolist():
            extra, lacked = _unmatched(words[row], theirs[row])
            # A word can be extra in one place and lacking in another by chance. How often is shown
            # by the words that an answer to another item lacked.
            moved[row] = (extra & lacked).total() - (extra & lacked_elsewhere).total()
        lacked_elsewhere = lacked
    others = np.bincount(item) - 1

    def mean_of_others(apart: np.ndarray) -> np.ndarray:
        return np.bincount(item, apart) / np.maximum(others, 1)

    words_apart = mean_of_others(edits / np.maximum(*map(ragged.lengths_of, (words, theirs))))
    letters = cpdist(_letters(words), _letters(theirs), scorer=Levenshtein.normalized_distance)
    is_job = moved.sum() > _JOB_MOVED * (edits.sum() + _PRIOR_EDITS)
    letters_apart = mean_of_others(letters)
    unlike = (words_apart > _JOB_WORDS_APART) & (letters_apart > _JOB_LETTERS_APART)
    is_job |= 2 * unlike.sum() > (others > 0).sum()
    is_item = np.bincount(item, moved) > _ITEM_MOVED * (np.bincount(item, edits) + _PRIOR_EDITS)
    return bool(is_job), is_item | (letters_apart > _ITEM_LETTERS_APART)


def _unmatched(words: Words, pivot: Words) -> tuple[_Unmatched, _Unmatched]:
    """The words of each text outside their longest common subsequence, with their passages."""
    extra, lacked = _Unmatched(), _Unmatched()
    for edit in LCSseq.editops(words, pivot):
        if edit.tag == "delete":
            extra[words[edit.src_pos], edit.dest_pos // _PASSAGE] += 1
        else:
            lacked[pivot[edit.dest_pos], edit.dest_pos // _PASSAGE] += 1
    return extra, lacked


def _closeness_to_others(answers: Answers) -> np.ndarray:
    """In an item with very many answers, each is compared with the next few."""
    sizes = np.bincount(answers.item)
    size, first = sizes[answers.item], ragged.starts(sizes)[answers.item]
    total, compared = np.zeros((2, len(size)))
    for step in range(1, min(sizes.max(), _MOST_COMPARED + 1)):
        one = np.flatnonzero(size > step)
        other = first[one] + (one - first[one] + step) % size[one]
        counts = answers.worker[one] != answers.worker[other]
        total[one] += counts * (1 - word_distances(answers.label[one], answers.label[other]))
        compared[one] += counts
    return total / np.where(compared > 0, compared, np.nan)


def _share_right(lattice: Lattice, fit: WordsFit, chosen: np.ndarray) -> np.ndarray:
    """One less each item's expected errors, as a share of the longer of its text and the truth."""
    slot = lattice.slot[chosen]
    wrong, written = 1 - fit.gap.astype(float), np.zeros(len(lattice.item))
    wrong[slot], written[slot] = 1 - fit.posterior[chosen], 1
    size = np.maximum(np.bincount(lattice.item, written), np.bincount(lattice.item, 1 - fit.gap))
    return np.maximum(1 - np.bincount(lattice.item, wrong) / size, 0) * (1 - fit.unseen)
