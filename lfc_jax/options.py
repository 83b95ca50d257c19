"""Checks on the numbers that users pass as options."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import TypedDict

from lfc_jax.em.table import CRITERIA, STARTS, Devices
from lfc_jax.errors import InputError, check_choice

LARGEST = 1e30
_INT32 = 2**31 - 1


class FitOptions(TypedDict, total=False):
    """How an aggregator runs. It keeps its own default for an option that is absent or None."""

    restarts: int | None
    max_iter: int
    tol: float
    seed: int
    smoothing: float
    start: str
    criterion: str
    align: bool | None
    devices: Devices
    own: Mapping[str, object]
    """The method's own options. For a user's function, they are all that was given for it."""


def whole(option: str, value: object, least: int) -> int:
    """``value`` as an int, if it is a whole number of at least ``least``."""
    if not isinstance(value, Integral) or not least <= int(value) <= _INT32:
        raise InputError(f"{option} must be a whole number from {least} to {_INT32}; got {value!r}")
    return int(value)


def real(
    option: str, value: object, *, positive: bool = False, least: float = 0, most: float = LARGEST
) -> float:
    """``value`` as a float, if it is from ``least`` to ``most``, and not 0 if ``positive``."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not least <= number <= most or (positive and number == 0):
        span = ", above 0" if positive else ", 0 or more" if least == 0 else ""
        if most < LARGEST:
            span += f" and at most {most:g}"
        raise InputError(f"{option} must be a finite number{span}; got {value!r}")
    return number


def em_options(
    restarts: int | None,
    max_iter: int,
    tol: float,
    seed: int,
    smoothing: float,
    start: str,
    criterion: str,
    align: bool | None,
) -> FitOptions:
    """EM's options, checked, by name."""
    check_choice("start", start, STARTS)
    check_choice("criterion", criterion, CRITERIA)
    return {
        "restarts": None if restarts is None else whole("restarts", restarts, 1),
        "max_iter": whole("max_iter", max_iter, 0),
        "tol": real("tol", tol),
        "seed": whole("seed", seed, 0),
        "smoothing": real("smoothing", smoothing),
        "start": start,
        "criterion": criterion,
        "align": align,
    }
