"""Tag sequences: a hidden Markov chain of true tags, seen through each worker's confusions.

A worker's tag depends on the true one and on that worker's previous tag, as in Simpson and
Gurevych's (2019) sequential annotator: someone who missed the start of a name misses the rest too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from lfc_jax import em
from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, ratio, safe_log
from lfc_jax.aggregation.chain import best_path, forward_backward
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.metrics import has_spans, span_mark

# Each row of a worker's matrices starts with one count for every tag, and these for the right one.
_RIGHT_PRIOR_COUNT = 10.0

Tokens = Float[Array, "items tokens tags"]


class TagsFit(NamedTuple):
    """In ``params`` and ``transitions``, one more tag stands for the sentence's edge."""

    labels: Int[Array, "items tokens"]
    """The valid sequence with the most right tags, in expectation."""
    posterior: Tokens
    params: Float[Array, "workers previous true given"]
    transitions: Float[Array, "previous next"]
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]
    changes: Float[Array, " recorded"]


class Skips(NamedTuple):
    """A worker who does not look for a tag treats its tokens like those outside any span."""

    chance: Float[ArrayLike, "workers tags"]
    """That the worker does not look for the tag."""
    outside: Bool[ArrayLike, " tags"]
    """Which one tag is O."""


def valid_transitions(tags: Sequence[str]) -> Bool[np.ndarray, "tags+1 tags+1"]:
    """Which tag may follow which under BIO, BIOES or BILOU; the last is the sentence's edge.

    Tags that mark no spans, and types without a ``B-`` tag, may follow anything.

    >>> valid_transitions(["O", "B-X", "I-X"])[:, 2].tolist()
    [False, True, True, False]
    """
    spans = has_spans(tags)
    names = [span_mark(tag) + tag[1:] if spans else tag for tag in [*tags, "O"]]

    def valid(before: str, after: str) -> bool:
        continues = before[0] in "BI" and after[0] in "IE" and before[1:] == after[1:]
        must_continue = before[0] in "BI" and f"E{before[1:]}" in names
        must_follow = after[0] in "IE" and f"B{after[1:]}" in names
        return continues or not (must_continue or must_follow)

    return np.array([[not spans or valid(before, after) for after in names] for before in names])


class _State(NamedTuple):
    """The first three change."""

    params: Float[Array, "workers previous true given"]
    transitions: Float[Array, "previous next"]
    posterior: Tokens
    votes: Tokens
    incidence: Incidence
    answered: Bool[Array, "items tokens"]
    other_evidence: Tokens
    """That of the words, of the content and of the gold tags."""


@dataclass(frozen=True)
class _Hmm:
    """Its annotations and its gold labels are of single tokens."""

    previous: Int[Array, " annotations"]
    real: Bool[Array, "items tokens"]
    first: Bool[Array, "items tokens"]
    valid: Bool[Array, "tags+1 tags+1"]
    words: Sequence[ArrayLike]
    content: ArrayLike
    skips: Skips | None
    vote_share: ArrayLike
    by_confidence: bool

    def init(self, key: PRNGKeyArray, a: Annotations, gold: Gold | None, restarts: int) -> _State:
        k = a.n_classes
        # Each answer selects the row of its worker, previous tag and tag.
        row = (a.worker * (k + 1) + self.previous) * k + a.label
        incidence = Incidence(a.item, row, a.weight, a.n_items, a.n_workers * (k + 1) * k).compact()
        identity = xp.broadcast_to(xp.eye(k), (a.n_workers, k + 1, k, k))
        votes = _at_tokens(incidence, identity, self.real)
        answered = votes.sum(-1) > 0
        votes, evidence = self._shares(incidence, votes) * answered[..., None], xp.zeros(())
        if gold is not None:
            known, truth = self._by_place(gold, k)
            votes = xp.where(known, truth * self.real[..., None], votes)
            evidence = xp.where(known & (truth == 0), -xp.inf, 0)
        pairs = xp.einsum("ntp,ntq->pq", votes[:, :-1], (votes * ~self.first[..., None])[:, 1:])
        moves = xp.at(xp.pad(pairs, (0, 1)))[k, :k].set((votes * self.first[..., None]).sum((0, 1)))
        params, transitions = self._m_step(incidence, votes), normalise((moves + 1) * self.valid)
        evidence = evidence + (_word_evidence(votes, self.words) + self.content)
        return _State(params, transitions, votes, votes, incidence, answered, evidence)

    def step(self, state: _State, a: Annotations, gold: Gold | None) -> tuple[_State, Array]:
        evidence = _at_tokens(state.incidence, safe_log(state.params), self.real)
        # The chain is most of a step, and JAX's floats halve it on the host.
        chain = evidence + state.other_evidence, state.transitions
        evidence, transitions = (x.astype(jax.dtypes.canonicalize_dtype(float)) for x in chain)
        posterior, moves = forward_backward(evidence, transitions, state.answered, self.first)
        params, transitions = (
            self._m_step(state.incidence, posterior),
            normalise((moves + 1) * self.valid),
        )
        moved = state._replace(params=params, transitions=transitions, posterior=posterior)
        if not self.by_confidence:
            return moved, xp.abs(params - state.params).max()
        shift = xp.stop_gradient(xp.einsum("ntk,ntk->nt", posterior - state.posterior, state.votes))
        return moved, xp.sqrt(ratio((shift**2).sum(), state.answered.sum()))

    def finish(
        self, state: _State, a: Annotations, gold: Gold | None, convergence: em.Convergence
    ) -> TagsFit:
        voted = self.vote_share * state.answered[..., None]
        posterior = state.posterior + voted * (state.votes - state.posterior)
        labels = best_path(posterior, self.valid, self.real, self.first)
        if gold is not None:
            known, truth = self._by_place(gold, a.n_classes)
            labels = xp.where(known[..., 0], xp.reshape(gold.label, labels.shape), labels)
            posterior = xp.where(known, truth, posterior)
        return TagsFit(labels, posterior, state.params, state.transitions, *convergence.of(0))

    def _shares(self, incidence: Incidence, votes: Tokens) -> Tokens:
        """Each tag's share of the votes of those who look for it. O gets what is left."""
        if self.skips is None:
            return normalise(votes)
        (chance, outside), k = map(xp.asarray, self.skips), votes.shape[-1]
        silent = chance[:, None, :, None] * outside * xp.ones((k + 1, 1, 1))
        voters = votes.sum(-1, keepdims=True) - _at_tokens(incidence, silent, self.real)
        shares = ratio(votes, voters) * ~outside
        return normalise(shares + outside * xp.maximum(1 - shares.sum(-1, keepdims=True), 0))

    def _m_step(self, incidence: Incidence, posterior: Tokens) -> Array:
        k = posterior.shape[-1]
        counts = incidence.to_rows(posterior.reshape(-1, k)).reshape(-1, k + 1, k, k)
        params = normalise(counts.swapaxes(-1, -2) + 1 + _RIGHT_PRIOR_COUNT * xp.eye(k))
        if self.skips is None:
            return params
        chance, outside = map(xp.asarray, self.skips)
        as_outside = (params * outside[:, None]).sum(-2, keepdims=True)
        return params + chance[:, None, :, None] * (as_outside - params)

    def _by_place(self, gold: Gold, k: int) -> tuple[Array, Tokens]:
        known, label = (xp.reshape(x, self.real.shape) for x in (gold.known, gold.label))
        return known[..., None], xp.one_hot(label, k)


@jax.jit
def hmm(
    annotations: Annotations,
    lengths: Int[ArrayLike, " items"],
    valid: Bool[ArrayLike, "tags+1 tags+1"] | None = None,
    *,
    words: Sequence[Int[ArrayLike, "items tokens"]] = (),
    content: Float[ArrayLike, "items tokens tags"] | float = 0.0,
    gold: Gold | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-3,
) -> TagsFit:
    """EM with the forward-backward algorithm, from the votes.

    Args:
        annotations: Each is one worker's tags for one whole sentence.
        lengths: The real tokens of each sentence.
        valid: From `valid_transitions`; by default any tag may follow any.
        words: Ids of the tokens, each below their number, from coarse (the shape) to fine (the
            word). How the crowd tagged the same ids elsewhere is then evidence too.
        content: Other evidence: the log of how much likelier it makes each tag of each token.
        gold: True tags ``[items, tokens]``, for the known sentences.
        max_iter: The most iterations.
        tol: Stop once no worker's parameter moves by this much.

    References:
        Simpson and Gurevych, "A Bayesian approach for sequence tagging with crowds", EMNLP 2019.
    """
    a, k = annotations, annotations.n_classes
    if a.label.ndim != 2 or not xp.issubdtype(a.label.dtype, xp.integer):
        raise ValueError(f"tags must be integers [annotations, tokens]; got shape {a.label.shape}")
    width = a.label.shape[1]
    place = xp.arange(width)
    real = place < xp.asarray(lengths)[:, None]
    label = xp.where(real[a.item], a.label, 0)
    previous = xp.pad(label[:, :-1], [(0, 0), (1, 0)], constant_values=k)
    tokens = Annotations(
        item=(a.item[:, None] * width + place).ravel(),
        worker=xp.repeat(a.worker, width),
        label=label.ravel(),
        weight=(a.weight[:, None] * real[a.item]).ravel(),
        n_items=real.size,
        n_workers=a.n_workers,
        n_classes=k,
    )
    if gold is not None:
        if xp.shape(gold.known) != (a.n_items,):
            raise ValueError(f"gold needs an entry for each of {a.n_items} items")
        gold = Gold(xp.ravel(gold.label), xp.repeat(xp.asarray(gold.known), width))
    layout = previous.ravel(), real, real & (place == 0), valid
    stop = {"max_iter": max_iter, "tol": tol, "by_confidence": False}
    return packed_hmm(tokens, *layout, words=words, content=content, gold=gold, **stop)


@partial(jax.jit, static_argnames="by_confidence")
def packed_hmm(
    annotations: Annotations,
    previous: Int[Array, " annotations"],
    real: Bool[Array, "items tokens"],
    first: Bool[Array, "items tokens"],
    valid: Bool[ArrayLike, "tags+1 tags+1"] | None = None,
    *,
    words: Sequence[Int[ArrayLike, "items tokens"]] = (),
    content: Float[ArrayLike, "items tokens tags"] | float = 0.0,
    skips: Skips | None = None,
    vote_share: ArrayLike = 0.0,
    gold: Gold | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    by_confidence: bool = True,
) -> TagsFit:
    """`hmm` on a `ragged.Packing`, whose places are the annotations' and the gold's items.

    ``previous`` is the same worker's tag of the token before, or the edge. ``skips`` says whose O
    is no vote against which tags. ``vote_share`` is the votes' weight in the result.
    ``by_confidence`` is as for `lfc_jax.aggregation.anchored.anchored`, over the tokens.

    References:
        As for `hmm`.
    """
    k = annotations.n_classes
    valid = xp.ones((k + 1, k + 1), bool) if valid is None else xp.asarray(valid)
    algorithm = _Hmm(previous, real, first, valid, words, content, skips, vote_share, by_confidence)
    return em.run(algorithm, xp.key(0), annotations, gold=gold, max_iter=max_iter, tol=tol)


def _at_tokens(incidence: Incidence, table: Array, real: Array) -> Tokens:
    """Each token's sum of ``table[worker, previous, :, given]`` over its answers."""
    k = table.shape[-1]
    return incidence.to_items(table.swapaxes(-1, -2).reshape(-1, k)).reshape(*real.shape, k)


def _word_evidence(votes: Tokens, words: Sequence[ArrayLike]) -> Tokens:
    """How much likelier each tag is on the token's other occurrences than overall, as a log.

    It comes from the votes, once. Refitted from the posterior, it would confirm its own mistakes.
    """
    overall = normalise(votes.sum((0, 1)) + 1)
    belief = xp.broadcast_to(overall, votes.shape)
    for ids in map(xp.asarray, words):
        totals = xp.at(xp.zeros((ids.size, votes.shape[-1])))[ids].add(votes)
        belief = normalise(xp.maximum(totals[ids] - votes, 0) + belief)
    return safe_log(belief) - safe_log(overall)
