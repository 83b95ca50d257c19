"""Records that can gain fields without breaking a program that unpacks them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self


class _PositionalFields:
    def __get__(self, record: Any, kind: Any) -> tuple[str, ...]:
        return getattr(kind, "__match_args__", ())


class Record:
    """Makes a frozen dataclass a named tuple of its positional fields. New ones are keyword-only.

    >>> from lfc_jax.objectives import Hyper
    >>> coverage, penalty, rate, own_rate = Hyper(extra={"alpha": 1.0})._replace(penalty=8.0)
    >>> penalty
    8.0
    """

    _fields = _PositionalFields()

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, name) for name in self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: Any) -> Self:
        return replace(self, **changes)  # type: ignore[type-var]

    @classmethod
    def _make(cls, values: Any) -> Self:
        return cls(*values)
