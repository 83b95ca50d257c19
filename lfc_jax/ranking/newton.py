"""Newton's step for the scores, which the fits and the bootstrap share."""

from collections.abc import Callable

from jaxtyping import Array, Float

from lfc_jax._numerics import xp
from lfc_jax.ranking.comparisons import Comparisons

_Carry = tuple[Array, Array, Array, Array, Array]

# Newton's method on a logistic curve cycles only with steps of more than 4.3 in the log-odds.
_LONGEST_STEP = 1.0
_RELATIVE_RESIDUAL = 0.02
_MOST_PRODUCTS = 200


def newton_step(
    comparisons: Comparisons,
    gradient: Float[Array, "items ..."],
    curvature: Float[Array, "rows ..."],
    diagonal: Float[Array, "items ..."],
    precision: Array,
) -> Float[Array, "items ..."]:
    """Solve ``(L + precision I) step = gradient``, where L is the Laplacian of ``curvature``."""

    def product(x: Array) -> Array:
        return comparisons.by_item(curvature * comparisons.gaps(x), -1) + precision * x

    return solve(product, gradient, diagonal).clip(-_LONGEST_STEP, _LONGEST_STEP)


def solve(
    product: Callable[[Array], Array],
    gradient: Float[Array, "items ..."],
    diagonal: Float[Array, "items ..."],
) -> Float[Array, "items ..."]:
    """The step whose ``product`` with a positive definite matrix is the ``gradient``.

    Conjugate gradients, preconditioned by about that matrix's ``diagonal``, need no items × items
    matrix, and unlike the usual fixed-point iteration stay quick where few votes join two groups.
    """

    def unsolved(carry: _Carry) -> Array:
        *_, size, products = carry
        return (size > _RELATIVE_RESIDUAL**2 * first).any() & (products < _MOST_PRODUCTS)

    def advance(carry: _Carry) -> _Carry:
        step, residual, direction, size, products = carry
        image = product(direction)
        length = _ratio(size, (direction * image).sum(0))
        residual = residual - length * image
        smaller = (residual**2 / diagonal).sum(0)
        turned = residual / diagonal + _ratio(smaller, size) * direction
        return step + length * direction, residual, turned, smaller, products + 1

    # Each column has its own step lengths, which jax.scipy's solver would share between them.
    first = (gradient**2 / diagonal).sum(0)
    start = xp.zeros_like(gradient), gradient, gradient / diagonal, first, xp.int32(0)
    return xp.while_loop(unsolved, advance, start)[0]


def _ratio(a: Array, b: Array) -> Array:
    return xp.where(b > 0, a / b, 0)
