"""Small guards that keep exact zeros, and 0/0, out of the logarithms."""

from jaxtyping import Array, ArrayLike

from lfc_jax._numerics import xp

# Unsmoothed estimates are exactly 0 or 1. Under a logarithm they count as this, so that two
# infallible workers who disagree leave a tie and not NaN.
FLOOR = 1e-12


def safe_log(probability: ArrayLike) -> Array:
    """The logarithm, no lower than that of `FLOOR`."""
    return xp.log(xp.maximum(probability, FLOOR))


def ratio(part: ArrayLike, whole: ArrayLike, empty: float = 0.0) -> Array:
    """``part / whole``, or ``empty`` where the whole is nothing. Its gradient is finite too.

    It is for counts, of which up to `FLOOR` is nothing. A loss needs `objectives.shares.quotient`.
    """
    some = xp.asarray(whole) > FLOOR
    return xp.where(some, part / xp.where(some, whole, 1), empty)


def normalise(counts: Array) -> Array:
    """Counts as probabilities over the last axis; uniform where there are none."""
    return ratio(counts, counts.sum(-1, keepdims=True), empty=1 / counts.shape[-1])
