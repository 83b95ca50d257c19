"""A traced number that Python code can compare with 0.

Optax's schedules check their arguments with ``peak_value == 0`` or ``steps <= 0``, which a tracer
cannot answer.
"""

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

import jax

Operator = Callable[[Any, Any], Any]


def _comparison(function: Operator) -> Any:
    def compare(self: "AssumedPositive", other: Any) -> Any:
        result = function(self.value, other.value if isinstance(other, AssumedPositive) else other)
        if not (isinstance(other, Real) and other == 0):
            return result
        self.assumed.append(result == function(1, 0))
        return function(1, 0)

    return compare


def _arithmetic(function: Operator) -> tuple[Any, Any]:
    """An operator and its reflection. With an array, the result is a plain array."""

    def apply(self: "AssumedPositive", other: Any, reflected: bool = False) -> Any:
        value = other.value if isinstance(other, AssumedPositive) else other
        result = function(value, self.value) if reflected else function(self.value, value)
        is_number = isinstance(other, Real | AssumedPositive)
        return AssumedPositive(result, self.assumed) if is_number else result

    return apply, lambda self, other: apply(self, other, reflected=True)


class AssumedPositive:
    """It answers as a positive number would, and adds to ``assumed`` whether that was true."""

    def __init__(self, value: Any, assumed: list[Any]) -> None:
        self.value, self.assumed = value, assumed

    def __bool__(self) -> bool:
        return self != 0

    def __neg__(self) -> Any:
        return -self.value

    def __jax_array__(self) -> Any:
        return self.value

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __pow__, __rpow__ = _arithmetic(operator.pow)


# Inside a jitted function, such as most of jax.numpy's, it arrives as its plain value.
jax.tree_util.register_pytree_node(AssumedPositive, lambda x: ([x.value], None), lambda _, x: x[0])
