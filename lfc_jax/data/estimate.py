"""What a method found: its numbers, and its findings as data."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from lfc_jax.registry import Method

_WARNING = "Warning: "


class Finding(ABC):
    """One fact about a job. Its fields hold the data, and ``str`` gives the summary's line."""

    @abstractmethod
    def sentence(self) -> str:
        """The fact in words."""

    @property
    def is_warning(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"{_WARNING}{self.sentence()}" if self.is_warning else self.sentence()


class Caution(Finding):
    """A finding that is always a warning."""

    @property
    def is_warning(self) -> bool:
        return True


@dataclass(frozen=True)
class Note(Finding):
    """A fixed remark, or one on how a file was read. It has no data beyond its words."""

    text: str
    warns: bool = False

    def sentence(self) -> str:
        return self.text

    @property
    def is_warning(self) -> bool:
        return self.warns


def notes(lines: Iterable[str], kind: type[Note] = Note) -> list[Finding]:
    """A reader's remarks as findings."""
    return [kind(line.removeprefix(_WARNING), line.startswith(_WARNING)) for line in lines]


def summary_of(findings: Iterable[Finding]) -> str:
    return "\n".join(map(str, findings))


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """A task's result in the crowd's codes. Each task adds its own arrays.

    Attributes:
        method: The name of the method that ran.
        own_method: That method, if it is a user's own and so not in the registry.
        findings: What the method has to say about this job.
        changes: For each model that was fitted, its largest change in each iteration.
        blocs: The groups of workers who copy each other, if the method counted each group once.
    """

    method: str
    own_method: Method | None = None
    findings: list[Finding] = field(default_factory=list)
    changes: Mapping[str, np.ndarray] = field(default_factory=dict)
    blocs: list[np.ndarray] | None = None
