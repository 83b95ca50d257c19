"""How often each worker votes by the scores, and which side they pick when they do not."""

import jax
from jaxtyping import Array, Float

from lfc_jax._numerics import xp
from lfc_jax.ranking.comparisons import Comparisons

_ITERATIONS = 200

Habits = tuple[Float[Array, " workers"], Float[Array, " workers"]]


@jax.jit
def habits(comparisons: Comparisons, scores: Float[Array, " items"]) -> Habits:
    """Each worker's skill γ and bias q in ``P(left wins) = γ σ(s_left − s_right) + (1 − γ) q``.

    EM finds the most probable ones for these scores. Their priors are Beta(2, 2), so a worker with
    no votes has a half for both.
    """
    c = comparisons
    by_scores = xp.sigmoid(c.gaps(scores))

    def share(part: Array, whole: Array) -> Array:
        part, whole = (xp.segment_sum(c.weight * x, c.worker, c.n_workers) for x in (part, whole))
        return (part + 1) / (whole + 2)

    def step(_: int, state: Habits) -> Habits:
        skill, bias = (x[c.worker] for x in state)
        left, right = (1 - skill) * bias, (1 - skill) * (1 - bias)
        # The parts of each vote that the bias explains, for the left and for the right.
        left = c.outcome * left / (left + skill * by_scores)
        right = (1 - c.outcome) * right / (right + skill * (1 - by_scores))
        return share(1 - left - right, xp.ones_like(left)), share(left, left + right)

    half = xp.full(c.n_workers, 0.5, scores.dtype)
    return xp.fori_loop(0, _ITERATIONS, step, (half, half))
