"""The one kind of cell that no table holds, and that an export's reader makes."""

from typing import Any, NamedTuple


class Regions(NamedTuple):
    """An answer that marks parts of a task, such as spans of its text."""

    parts: list[dict[str, Any]]
