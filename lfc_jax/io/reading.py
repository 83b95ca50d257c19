"""The options that say how a table is read, for every function and command that reads one."""

from typing import Any, TypedDict


class Reading(TypedDict, total=False):
    """Keyword arguments of `lfc_jax.aggregate` and `lfc_jax.train`. See docs/input.md."""

    repeats: str
    item_col: str | None
    worker_col: str | None
    label_col: str | None


def check_reading(function: str, reading: Any) -> None:
    """Refuse a keyword that is no reading option, as Python itself would."""
    for name in reading:
        if name not in Reading.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
