"""The errors that users are meant to read, and the wording that they share."""

import warnings
from collections.abc import Collection, Iterable
from itertools import islice


class InputError(ValueError):
    """A file, table or option cannot be used. The message names the place and the cause."""


class DivergedError(InputError):
    """Training blew up with these options, so there is no model."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a ``value`` that is not among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}; got {value!r}")


def first_few(values: Iterable[object], most: int = 5) -> str:
    """Quote the first values on one line.

    >>> first_few("abc", most=2)
    "'a', 'b', ..."
    """
    head = [repr(str(value)[:40]) for value in islice(values, most + 1)]
    return ", ".join([*head[:most], "..."] if len(head) > most else head)


def count(n: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "row"), count(1200, "class")
    ('1 row', '1,200 classes')
    """
    plural = "es" if noun.endswith(("s", "ch", "x")) else "s"
    return f"{n:,} {noun}{'' if n == 1 else plural}"


def warn(message: str) -> None:
    """Warn every time. Python would show a repeated warning only once, and the rest would pass."""
    warnings.warn_explicit(message, UserWarning, "lfc_jax", 0, module="lfc_jax")
