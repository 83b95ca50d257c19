"""Inference on a batch of Markov chains. The last state of a transition matrix is the edge.

A row may hold several chains, one after another. ``first`` marks the tokens that begin one.
"""

from jaxtyping import Array, Bool, Float, Int

from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import FLOOR

Tokens = Float[Array, "items tokens states"]
Mask = Bool[Array, "items tokens"]


def forward_backward(
    log_evidence: Tokens, transitions: Float[Array, "states+1 states+1"], real: Mask, first: Mask
) -> tuple[Tokens, Float[Array, "states+1 states+1"]]:
    """Each real token's posterior, and the expected count of each transition."""
    # With the floor, evidence that no valid path fits gives a posterior and not 0/0.
    transitions = xp.maximum(transitions, FLOOR)
    k = log_evidence.shape[-1]
    inner, start, last = transitions[:k, :k], transitions[k, :k, None], transitions[:k, k]
    goes_on = real & ~first
    final = real & ~xp.pad(goes_on[:, 1:], [(0, 0), (0, 1)])
    # States come before items, so that every operation runs along a long axis.
    evidence = xp.moveaxis(log_evidence, 0, -1)
    evidence = xp.exp(evidence - evidence.max(1, keepdims=True))
    evidence = evidence * xp.where(final.T[:, None], last[:, None], 1)
    here, onward = real.T[:, None], goes_on.T[:, None]

    def forward(expected: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
        seen, follows = token
        belief = _scaled(xp.where(follows, expected, start) * seen)
        return xp.matmul(inner.T, belief), belief

    def backward(later: Array, token: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        seen, follows = token
        message = _scaled(seen * later)
        return xp.where(follows, xp.matmul(inner, message), 1), (later, message)

    ones = xp.ones_like(evidence[0])
    alpha = xp.scan(forward, ones, (evidence, onward))[1]
    beta, messages = xp.scan(backward, ones, (evidence, onward), reverse=True)[1]
    joint = alpha * beta
    share = 1 / joint.sum(1, keepdims=True)
    posterior, before = joint * (share * here), alpha[:-1] * (share[:-1] * onward[1:])
    moves = inner * xp.matmul(before, messages[1:].swapaxes(1, 2)).sum(0)
    edges = xp.matmul(posterior, xp.stack([first.T, final.T], -1).astype(joint.dtype)).sum(0)
    moves = xp.at(xp.at(xp.pad(moves, (0, 1)))[k, :k].set(edges[:, 0]))[:k, k].set(edges[:, 1])
    return xp.moveaxis(posterior, -1, 0), moves


def best_path(
    gain: Tokens, valid: Bool[Array, "states+1 states+1"], real: Mask, first: Mask
) -> Int[Array, "items tokens"]:
    """The valid path with the largest total gain, by Viterbi's algorithm. Padding gets state 0."""
    k = gain.shape[-1]
    cost = xp.where(valid, 0, -xp.inf).astype(float)

    def backward(later: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
        worth = token[0] + later
        earlier = (cost[:k, :k] + worth[:, None]).max(-1)
        return xp.where(token[1][:, None], earlier, cost[:k, k]), worth

    def forward(previous: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
        state = (cost[xp.where(token[1], previous, k), :k] + token[0]).argmax(-1)
        return state, state

    end, onward = xp.broadcast_to(cost[:k, k], (len(gain), k)), (real & ~first).T
    worths = xp.scan(backward, end, (gain.swapaxes(0, 1), onward), reverse=True)[1]
    return xp.scan(forward, xp.full(len(gain), k), (worths, onward))[1].T * real


def _scaled(x: Array) -> Array:
    return x / x.sum(-2, keepdims=True)
