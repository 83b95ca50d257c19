"""Align the answers to each item, so that words that stand for the same word share a slot.

This runs on the host. Each answer is aligned with one pivot, and so the time and the memory grow
with the number of words, however many answers an item has.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from lfc_jax._numerics import ragged

Words = tuple[str, ...]

# Spelling decides which words are partners, unless there are more ways than this to pair them.
_MOST_PAIRINGS = 400


class Lattice(NamedTuple):
    """Each item has slots in reading order, and each slot has the words that some answer put there.

    An answer with no word in a slot votes for the gap. Those votes are not stored.
    """

    answer: np.ndarray
    """For each word of each answer, in order, that answer."""
    candidate: np.ndarray
    """For each of those words, the candidate that it is."""
    slot: np.ndarray
    """For each candidate, its slot. Candidates are sorted by slot, then by their first answer."""
    word: np.ndarray
    """For each candidate, its word."""
    item: np.ndarray
    """For each slot, its item."""

    @classmethod
    def of(cls, item: np.ndarray, answers: Sequence[Words], pivots: Sequence[Words]) -> "Lattice":
        """Align each answer with the pivot of its ``item``.

        >>> said = [("a", "red", "boat"), ("bed", "boat"), ("a", "red", "boat", "left")]
        >>> lattice = Lattice.of(np.zeros(3, int), said, said[:1])
        >>> lattice.slot.tolist(), lattice.word.tolist()
        ([0, 1, 1, 2, 3], ['a', 'red', 'bed', 'boat', 'left'])
        """
        lengths = ragged.lengths_of(answers)
        answer, stride = np.repeat(np.arange(len(answers)), lengths), int(lengths.max()) + 1
        places = (_places(x, pivots[i], stride) for x, i in zip(answers, item, strict=True))
        first = ragged.starts((ragged.lengths_of(pivots) + 1) * stride)
        place = np.fromiter(chain.from_iterable(places), np.int64, len(answer))
        _, example, slot = np.unique(place + first[item[answer]], True, True)
        codes: dict[str, int] = {}
        code = np.fromiter((codes.setdefault(w, len(codes)) for x in answers for w in x), np.int64)
        _, proposed, candidate = np.unique(slot * len(codes) + code, True, True)
        order = np.lexsort((proposed, slot[proposed]))
        word = np.array(list(codes), object)[code[proposed[order]]]
        slots = slot[proposed[order]]
        return cls(answer, order.argsort()[candidate], slots, word, item[answer[example]])

    def winners(self, score: np.ndarray, gap_score: np.ndarray) -> np.ndarray:
        """The best candidate of each slot in which the gap does not score higher."""
        order = np.lexsort((-score, self.slot))
        best = order[np.searchsorted(self.slot, np.arange(len(self.item)))]
        return best[score[best] >= gap_score]

    def texts(self, chosen: np.ndarray, n_items: int) -> list[Words]:
        """Each item's words among these candidates."""
        sizes = np.bincount(self.item[self.slot[chosen]], minlength=n_items)
        return [tuple(words) for words in ragged.split(self.word[chosen], sizes)]


def _places(words: Words, pivot: Words, stride: int) -> list[int]:
    """A number for each word's slot, which grows in reading order.

    The pivot's word j is at ``(j + 1) * stride - 1``, and words before it count from
    ``j * stride``.
    """
    places: list[int] = []
    done = pivot_done = 0
    for start, pivot_start, size in Levenshtein.editops(words, pivot).as_matching_blocks():
        if start > done:
            partner = _partners(words[done:start], pivot[pivot_done:pivot_start])
            place = pivot_done * stride
            for position in range(start - done):
                if position in partner:
                    place = (pivot_done + partner[position] + 1) * stride - 1
                places.append(place)
                place += 1
        done, pivot_done = start + size, pivot_start + size
        places += range((pivot_start + 1) * stride - 1, pivot_done * stride, stride)
    return places


def _partners(one: Words, other: Words) -> dict[int, int]:
    """Give each word of the shorter run a partner in the longer, in order, as alike as can be.

    Every such pairing has the same edit distance, so spelling only settles a tie.

    >>> _partners(("a", "part", "off"), ("of",))
    {2: 0}
    """
    if len(one) > len(other):
        return {i: j for j, i in _partners(other, one).items()}
    spare = len(other) - len(one)
    if not spare or len(one) * spare > _MOST_PAIRINGS:
        return {i: i for i in range(len(one))}
    # For each number of words that may be passed over: the likeness so far, and the partners.
    best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())] * (spare + 1)
    for i, word in enumerate(one):
        for passed, (total, partners) in enumerate(best):
            total += Indel.normalized_similarity(word, other[i + passed])
            is_better = not passed or total > best[passed - 1][0]
            best[passed] = (total, (*partners, i + passed)) if is_better else best[passed - 1]
    return dict(enumerate(best[-1][1]))
