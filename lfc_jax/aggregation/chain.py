"""Inference on a batch of Markov chains. The last state of a transition matrix is the edge."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from lfc_jax.probability import FLOOR

Tokens = Float[Array, "items tokens states"]
Mask = Bool[Array, "items tokens"]


def forward_backward(
    log_evidence: Tokens, transitions: Float[Array, "states+1 states+1"], real: Mask
) -> tuple[Tokens, Float[Array, "states+1 states+1"]]:
    """Each real token's posterior, and the expected count of each transition."""
    # With the floor, evidence that no valid path fits gives a posterior and not 0/0.
    transitions = jnp.maximum(transitions, FLOOR)
    k = log_evidence.shape[-1]
    inner, first, last = transitions[:k, :k], transitions[k, :k], transitions[:k, k]
    final = real & ~jnp.pad(real[:, 1:], [(0, 0), (0, 1)])
    # States come before items, so that every operation runs along a long axis.
    evidence = jnp.moveaxis(log_evidence, 0, -1)
    evidence = jnp.exp(evidence - evidence.max(1, keepdims=True))
    evidence *= jnp.where(final.T[:, None], last[:, None], 1)
    here = real.T[:, None]

    def forward(expected: Array, seen: Array) -> tuple[Array, Array]:
        belief = _scaled(expected * seen)
        return jnp.matmul(inner.T, belief, precision="highest"), belief

    def backward(later: Array, token: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        seen, is_real = token
        message = _scaled(seen * later)
        earlier = jnp.where(is_real, jnp.matmul(inner, message, precision="highest"), 1)
        return earlier, (later, message)

    ones = jnp.ones_like(evidence[0])
    alpha = jax.lax.scan(forward, first[:, None] * ones, evidence)[1]
    beta, messages = jax.lax.scan(backward, ones, (evidence, here), reverse=True)[1]
    posterior = _scaled(alpha * beta) * here
    before = alpha[:-1] / (alpha * beta)[:-1].sum(1, keepdims=True) * here[1:]
    moves = inner * jnp.einsum("tpn,tqn->pq", before, messages[1:], precision="highest")
    moves = jnp.pad(moves, (0, 1)).at[k, :k].set(posterior[0].sum(1))
    moves = moves.at[:k, k].set((posterior * final.T[:, None]).sum((0, 2)))
    return jnp.moveaxis(posterior, -1, 0), moves


def best_path(
    gain: Tokens, valid: Bool[Array, "states+1 states+1"], real: Mask
) -> Int[Array, "items tokens"]:
    """The valid path with the largest total gain, by Viterbi's algorithm. Padding gets state 0."""
    k = gain.shape[-1]
    cost = jnp.where(valid, 0, -jnp.inf).astype(float)

    def backward(later: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
        worth = token[0] + later
        earlier = (cost[:k, :k] + worth[:, None]).max(-1)
        return jnp.where(token[1][:, None], earlier, cost[:k, k]), worth

    def forward(previous: Array, worth: Array) -> tuple[Array, Array]:
        state = (cost[previous, :k] + worth).argmax(-1)
        return state, state

    end = jnp.broadcast_to(cost[:k, k], (len(gain), k))
    worths = jax.lax.scan(backward, end, (gain.swapaxes(0, 1), real.T), reverse=True)[1]
    return jax.lax.scan(forward, jnp.full(len(gain), k), worths)[1].T * real


def _scaled(x: Array) -> Array:
    return x / x.sum(-2, keepdims=True)
