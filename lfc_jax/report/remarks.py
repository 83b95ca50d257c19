"""What a verdict is made of, whether it is on labels or on a ranking."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lfc_jax.errors import count, first_few
from lfc_jax.report.citations import WORKER, Cited, Line, citing
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.tables import worst_first
from lfc_jax.report.wording import percent

MANY = 0.1
"""More than this share calls for care: of labels in doubt or unchecked, or of flagged answers."""

_MOST_STEPS = 3


class Level(IntEnum):
    """`GOOD` is for what was measured, and never for what a model thinks of itself."""

    GOOD = 0
    INFO = 1
    CARE = 2
    POOR = 3


class Step(NamedTuple):
    """Something to do: text and commands in turn, starting with text."""

    parts: tuple[str, ...]
    cited: tuple[Cited, ...] = ()
    section: str = ""


class Remark(NamedTuple):
    """One finding of a verdict.

    Attributes:
        section: Where the page says more.
        gist: What the headline gives as its reason, if this is the gravest finding.
        stands: Whether it holds even if an audit finds the labels accurate.
    """

    level: Level
    text: str
    section: str = ""
    step: Step | None = None
    gist: str = ""
    cited: tuple[Cited, ...] = ()
    stands: bool = False


class Verdict(NamedTuple):
    """The findings and the steps come gravest first."""

    level: Level
    advice: str
    reason: str
    findings: list[Remark]
    steps: list[Step]

    @property
    def headline(self) -> str:
        return f"{self.advice}: {self.reason}" if self.reason else self.advice


def step(*parts: str, section: str = "") -> Step:
    return Step(parts, section=section)


def verdict_of(findings: list[Remark], advice: Mapping[Level, str]) -> Verdict:
    """The first finding sets the level, and the first of that level with a gist is the reason."""
    level = findings[0].level
    gists = (x.gist for x in findings if x.level is level and x.gist)
    reason = "" if level is Level.INFO else next(gists, "")
    steps = list(dict.fromkeys(x.step for x in findings if x.step))
    # The last step is the one to take once nothing is wrong, so it is never cut.
    del steps[_MOST_STEPS - 1 : -1]
    return Verdict(level, advice[level], reason, findings, steps)


def gravest_first(findings: Iterable[Remark]) -> list[Remark]:
    return sorted(findings, key=lambda finding: -finding.level)


def of_warnings(lines: list[Line], e: Evidence) -> list[Remark]:
    """A warning's advice is a flag, so the step has the command to add it to."""
    one = len(lines) == 1
    text = f"Look into the warning{'' if one else 's'} above."
    if any(line.cited for line in lines):
        text += " Select a name there to see its answers."
    todo = step(text)
    if any(" --" in line.text for line in lines):
        todo = step(f"{text} To try a flag, add it to this command:", e.commands.report())
    gist = "there is a warning to look into" if one else f"there are {len(lines)} warnings"
    return [
        Remark(Level.CARE, line.text, "", todo, gist, line.cited, stands=True) for line in lines
    ]


def of_flags(e: Evidence, answers: str, more: str = "") -> list[Remark]:
    """``answers`` is the word for them, and ``more`` ends the text."""
    workers, n = e.result.workers, int(np.sum(e.flagged))
    if not n:
        return []
    share = workers["annotations"][e.flagged].sum() / workers["annotations"].sum()
    text = (
        f"{n:,} of {count(len(workers), 'worker')} {'is' if n == 1 else 'are'} flagged, with "
        f"{percent(share)} of the {answers}.{more}"
    )
    flagged = workers["annotations"].iloc[worst_first(e.result)[:n]]
    busiest = flagged.nlargest(3).index
    todo = Step(
        (
            f"Read the flagged workers' {answers} before you give them more work. Start with "
            f"{first_few(busiest)}, or select any worker in the table.",
        ),
        citing(WORKER, busiest),
        "workers",
    )
    gist = f"flagged workers gave {percent(share)} of the {answers}"
    return [Remark(Level.CARE if share > MANY else Level.INFO, text, "workers", todo, gist)]
