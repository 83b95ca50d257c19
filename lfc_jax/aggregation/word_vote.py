"""A weighted vote in each slot of aligned answers, with a model of who errs and where.

An answer's expected errors are its length, times its item's difficulty, times its worker's
relative error. A worker who was dealt the hard items is therefore not taken for a poor one. A vote
weighs the inverse of that relative error.

Workers mishear alike, so a word's chance grows as a power of its votes, and not exponentially as
it would if their mistakes were independent.
"""

from typing import NamedTuple

import jax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import ratio
from lfc_jax.annotations import Annotations, Gold

# The first four were chosen on simulated crowds, and on every third clip of CrowdSpeech's dev sets.
SHARPNESS = 2.0
"""The power of a word's votes to which its chance is proportional."""
GAP_WEIGHT = 0.7
"""What a vote for no word is worth. Workers leave words out more often than they invent them."""
LONE_WEIGHT = 0.4
"""What a vote is worth if no other worker casts it, since it may be a slip."""
LEAST_RELATIVE_ERROR = 0.1
"""This is added to each worker's relative error, so that no weight grows without bound."""
PRIOR_ERRORS = 3.0
"""So many expected errors pull a worker towards the crowd."""
PRIOR_WORDS = 10.0
"""So many words pull an item's difficulty towards the crowd's."""
USUAL_ERROR = 0.1
"""The crowd's error rate, until answers that can be compared say otherwise."""


class Layout(NamedTuple):
    """What the aligned words belong to, and what else is known of the answers."""

    candidate_slot: Int[Array, " candidates"]
    slot_item: Int[Array, " slots"]
    item: Int[Array, " answers"]
    worker: Int[Array, " answers"]
    share: Float[Array, " answers"]
    """A worker's answers to one item share one vote."""
    proportion: Float[Array, " answers"]
    """This is 1, or less for an answer that is far longer than its item's others. Otherwise the
    small chances of all its words would add up to many."""
    checked: Bool[Array, " answers"]
    """Whether another worker or a gold label checks the answer."""
    gold_errors: Float[Array, " answers"]
    """The edit distance from the gold label."""
    gold_length: Float[Array, " items"]
    """The gold label's words, or -1 if there is none."""


class WordsFit(NamedTuple):
    """``posterior`` and ``gap`` add up to 1 in each slot."""

    posterior: Float[Array, " candidates"]
    gap: Float[Array, " slots"]
    unseen: Float[Array, " items"]
    """The share of the words that all workers get wrong, which ``posterior`` leaves out."""
    weight: Float[Array, " answers"]
    errors: Float[Array, " answers"]
    """The expected number of words that are wrong, missing or extra."""
    size: Float[Array, " answers"]
    """The most errors that there could be: the length of the truth or of the answer."""
    relative_error: Float[Array, " workers"]
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]


class State(NamedTuple):
    relative_error: Float[Array, " workers"]
    difficulty: Float[Array, " items"]


class WordVote(NamedTuple):
    """The `lfc_jax.em.Algorithm` of `word_vote`."""

    layout: Layout
    n_workers: int

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> State:
        difficulty = xp.full(len(self.layout.gold_length), USUAL_ERROR)
        return State(xp.ones(self.n_workers), difficulty)

    def step(self, state: State, a: Annotations, gold: Gold | None) -> tuple[State, Array]:
        moved = self._m_step(state, *self._errors(state, a))
        return moved, xp.abs(xp.log(moved.relative_error / state.relative_error)).max()

    def finish(
        self, state: State, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> WordsFit:
        weight = self.layout.share * self.layout.proportion * self._trust(state)
        posterior, gap = self._e_step(weight, a)
        # A lone typical answer is wrong as often as its item's difficulty says. More answers lower
        # that only in proportion, since their mistakes are alike.
        difficulty = xp.minimum(state.difficulty, 0.99)
        unseen = difficulty / (difficulty + (1 - difficulty) * self._by_item(weight))
        how = convergence.of(0)
        return WordsFit(
            posterior, gap, unseen, weight, *self._errors(state, a), state.relative_error, *how
        )

    def _trust(self, state: State) -> Array:
        """Each answer's weight, which is 1 for a typical worker."""
        weight = (1 + LEAST_RELATIVE_ERROR) / (state.relative_error + LEAST_RELATIVE_ERROR)
        return weight[self.layout.worker]

    def _e_step(self, weight: Array, a: Annotations) -> tuple[Array, Array]:
        """The chance of each candidate, and of each slot's gap."""
        slot, item = self.layout.candidate_slot, self.layout.slot_item

        def tally(weight: Array) -> tuple[Array, Array]:
            votes = xp.segment_sum(a.weight * weight[a.worker], a.label, a.n_classes)
            cast = self._by_item(weight)[item]
            return votes, xp.maximum(cast - xp.segment_sum(votes, slot, a.n_items), 0)

        def odds_of(votes: Array, voters: Array) -> Array:
            return (votes * xp.where(voters < 1.5, LONE_WEIGHT, 1)) ** SHARPNESS

        (votes, gap_votes), (voters, gap_voters) = tally(weight), tally(self.layout.share)
        odds, gap = odds_of(votes, voters), odds_of(GAP_WEIGHT * gap_votes, gap_voters)
        total = xp.segment_sum(odds, slot, a.n_items) + gap
        return odds / total[slot], gap / total

    def _by_item(self, of_answers: Array) -> Array:
        return xp.segment_sum(of_answers, self.layout.item, len(self.layout.gold_length))

    def _errors(self, state: State, a: Annotations) -> tuple[Array, Array]:
        """Each answer's expected errors, and the most that it could have.

        Workers are judged by a vote with milder weights. With the full ones, the best of a few
        workers would soon decide every slot, and so seem never to err. Where only two workers
        differ, nothing shows who is right, so they share the blame.
        """
        layout = self.layout
        can_outvote = self._by_item(layout.share)[layout.item] > 2.5
        trust = xp.where(can_outvote, xp.sqrt(self._trust(state)), 1)
        posterior, gap = self._e_step(layout.share * layout.proportion * trust, a)
        # An empty answer misses every true word, and each word that it has changes that count.
        length = xp.segment_sum(1 - gap, layout.slot_item, len(layout.gold_length))[layout.item]
        change = a.weight * (gap[a.item] - posterior[a.label])
        errors = xp.maximum(length + xp.segment_sum(change, a.worker, a.n_workers), 0)
        known = layout.gold_length[layout.item]
        errors = xp.where(known >= 0, layout.gold_errors, errors)
        written = xp.segment_sum(a.weight, a.worker, a.n_workers)
        size = xp.maximum(xp.where(known >= 0, known, length), written)
        return xp.minimum(errors, size), size

    def _m_step(self, state: State, errors: Array, size: Array) -> State:
        """Gamma-Poisson estimates of the items' difficulties, and then of the workers' errors."""
        item, worker = self.layout.item, self.layout.worker
        counted = self.layout.share * self.layout.checked
        errors, size = (counted * self.layout.proportion * x for x in (errors, size))
        usual = (errors.sum() + PRIOR_WORDS * USUAL_ERROR) / (size.sum() + PRIOR_WORDS)
        exposure = self._by_item(size * state.relative_error[worker])
        difficulty = (self._by_item(errors) + PRIOR_WORDS * usual) / (exposure + PRIOR_WORDS)
        expected = difficulty[item] * size
        made, due = (xp.segment_sum(x, worker, self.n_workers) for x in (errors, expected))
        relative = (made + PRIOR_ERRORS) / (due + PRIOR_ERRORS)
        relative = relative / ratio((counted * relative[worker]).sum(), counted.sum(), empty=1)
        return State(relative, difficulty)


@jax.jit(static_argnames="n_workers")
def word_vote(
    words: Annotations,
    layout: Layout,
    n_workers: int,
    *,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
) -> WordsFit:
    """Weigh each answer, and give each candidate word of each slot a probability.

    Args:
        words: An annotation for each word. Its item is a slot, its worker is an answer, and its
            label is a candidate: see `lfc_jax.aggregation.word_alignment.Lattice`.
        layout: The items and the workers that those belong to.
        n_workers: How many workers there are.
        max_iter: The most iterations.
        tol: Stop once the logarithm of no worker's relative error moves by this much.

    References:
        Fiscus, "A post-processing system to yield reduced word error rates: recognizer output
        voting error reduction (ROVER)", ASRU 1997, votes in slots. The weights are this library's.
    """
    return em.run(WordVote(layout, n_workers), xp.key(0), words, max_iter=max_iter, tol=tol)
