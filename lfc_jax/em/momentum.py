"""Nesterov's momentum for EM: each E-step looks ahead, along the way that the parameters came.

Only the E-step sees that point. What a run keeps is always an M-step's result, so it has the fixed
points of plain EM. The safeguard needs no likelihood, which the shrunk models lack: a step that
turns back stops the momentum. On real crowds it takes as few passes as SQUAREM does.

References:
    O'Donoghue and Candès, "Adaptive restart for accelerated gradient schemes", 2015.
"""

from typing import NamedTuple

from jaxtyping import Array, Float

from lfc_jax._numerics import xp

Probabilities = tuple[Float[Array, "restarts *rest"], ...]

# Looking ahead leaves a probability, and its complement, at least this share of their size.
_LEAST_SHARE = 0.25
_LEAST_ANSWERS, _LEAST_PER_ITEM = 1000, 2.5


class Momentum(NamedTuple):
    """Of each restart."""

    ahead: Probabilities
    """What the next E-step reads."""
    steps: Float[Array, " restarts"]
    """Since the last one that turned back."""


def is_safe(answers: Array, items: Array) -> Array:
    """Whether a crowd pins its workers down.

    Otherwise smoothing draws EM slowly towards workers who guess. Momentum would carry it there and
    past, where the classes are swapped.
    """
    return answers >= xp.maximum(_LEAST_PER_ITEM * items, _LEAST_ANSWERS)


def at_rest(point: Probabilities) -> Momentum:
    """A start with no momentum."""
    return Momentum(point, xp.zeros(len(point[0]), point[0].dtype))


def look_ahead(momentum: Momentum, before: Probabilities, after: Probabilities) -> Momentum:
    """``after`` is the M-step's result from ``momentum.ahead``, and ``before`` its last one.

    Distances are between square roots, on which a probability's sampling error is the same
    everywhere.
    """
    roots = [[xp.sqrt(x) for x in point] for point in (before, momentum.ahead, after)]
    onward = sum(
        ((new - seen) * (new - old)).reshape(len(new), -1).sum(1)
        for old, seen, new in zip(*roots, strict=True)
    )
    steps = xp.stop_gradient(xp.where(onward > 0, momentum.steps, 0))

    def extend(old: Array, new: Array, p: Array) -> Array:
        weight = (steps / (steps + 3)).reshape(-1, *[1] * (p.ndim - 1))
        ahead = xp.maximum(new + weight * (new - old), 0) ** 2
        return xp.clip(ahead, _LEAST_SHARE * p, 1 - _LEAST_SHARE * (1 - p))

    return Momentum(tuple(map(extend, roots[0], roots[2], after)), steps + 1)
