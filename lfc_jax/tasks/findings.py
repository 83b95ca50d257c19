"""The findings that several tasks share: on the workers, and on departures from the vote."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfc_jax.analysis import matching
from lfc_jax.analysis.departures import Departures
from lfc_jax.auto.copies import find_blocs
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding, summary_of
from lfc_jax.errors import count, first_few
from lfc_jax.metrics import has_spans

# A class has all but vanished with less than this share of the items that the vote gives it.
_VANISHED = 0.1
_MOST_BLOCS = 3
_MATCHES = {
    matching.BETTER: "Match the trusted better than one of those does, by more than {}",
    matching.AS_WELL: "Match the trusted as well as one of those does, within {}",
    matching.WORSE: "Match the trusted worse than one of those does, by more than {} or once "
    "chance is allowed for",
    matching.UNCLEAR: "Too little overlap with two trusted workers to tell at {}",
}


@dataclass(frozen=True)
class Ignored(Finding):
    workers: pd.Index

    def sentence(self) -> str:
        who = f"{count(len(self.workers), 'worker')} whose answers never vary"
        return f"Gave no weight to {who}: {first_few(self.workers)}."


@dataclass(frozen=True)
class Differing(Finding):
    """How many labels differ from the vote, and on how many more it ties. Gold is not counted."""

    differing: int
    tied: int
    items: int
    has_gold: bool

    def sentence(self) -> str:
        share = f" ({self.differing / self.items:.1%})" if self.differing else ""
        verb, but = "differs" if self.differing == 1 else "differ", ", gold aside" * self.has_gold
        line = (
            f"{self.differing:,} of {count(self.items, 'label')}{share} {verb} from the vote{but}"
        )
        return f"{line}, and on {self.tied:,} more the vote ties." if self.tied else f"{line}."


@dataclass(frozen=True)
class Overruled(Caution):
    items: pd.Index
    by_content: bool

    def sentence(self) -> str:
        instead = "leave out --features" if self.by_content else "use --method vote"
        return (
            f"overruled {count(len(self.items), 'unanimous item')}, with a label that no worker "
            f"gave: {first_few(self.items)}. Check some, or {instead}."
        )


@dataclass(frozen=True)
class Vanished(Caution):
    """``voted`` and ``labelled`` count the items of the first of the ``classes``."""

    classes: pd.Index
    voted: int
    labelled: int

    def sentence(self) -> str:
        return (
            f"{count(len(self.classes), 'class')} vanished from the labels, or nearly: "
            f"{first_few(self.classes)}. {first_few(self.classes[:1])} wins the vote on "
            f"{count(self.voted, 'item')}, and labels {self.labelled:,}."
        )


@dataclass(frozen=True)
class Copies(Caution):
    groups: list[pd.Index]
    counted_once: bool
    has_trusted: bool

    def sentence(self) -> str:
        n, shown = len(self.groups), "; ".join(map(first_few, self.groups[:_MOST_BLOCS]))
        more = f"; and {n - _MOST_BLOCS} more" if n > _MOST_BLOCS else ""
        what = "A group counts as one" if self.counted_once else "This method counts each of them"
        remedy = "" if self.has_trusted else " To say who defines the truth, give --trusted."
        return (
            f"{count(sum(map(len, self.groups)), 'worker')}, in {count(n, 'group')}, copy "
            f"each other, mistakes included: {shown}{more}. {what}.{remedy}"
        )


@dataclass(frozen=True)
class Matching(Finding):
    """The workers who got one of the verdicts of `lfc_jax.analysis.matching.match_trusted`."""

    verdict: str
    workers: pd.Index
    margin: float

    def sentence(self) -> str:
        who = f"{count(len(self.workers), 'worker')} ({first_few(self.workers)})"
        return f"{_MATCHES[self.verdict].format(f'the margin of {self.margin:g}')}: {who}."


@dataclass(frozen=True)
class OfQuestion(Finding):
    """The findings on one of several questions."""

    name: str
    findings: list[Finding]

    def sentence(self) -> str:
        lines = summary_of(self.findings).splitlines()
        return "\n  ".join([f"Question {self.name!r}:", *lines])


@dataclass(frozen=True)
class ContentEffect(Finding):
    """What the items' content did. ``what`` names it, and ``effect`` is in words."""

    helps: bool
    what: str
    effect: str
    disagrees: int
    unit: str

    @property
    def is_warning(self) -> bool:
        return not self.helps

    def sentence(self) -> str:
        if not self.helps:
            return (
                f"the content does not help. From {self.what} the answers are predicted no better "
                "than by chance, so the labels are the crowd's alone. Check that each item has its "
                "own content; texts may need an --encoder."
            )
        return (
            f"The content helps: {self.what} {self.effect}. It clearly disagrees with the crowd on "
            f"{count(self.disagrees, self.unit)}."
        )


def ignored(crowd: Crowd, marks: np.ndarray) -> list[Finding]:
    """``marks`` is by worker, and may be padded."""
    return [Ignored(crowd.workers[marks[: len(crowd.workers)]])] if marks.any() else []


def departed(crowd: Crowd, found: Departures) -> list[Finding]:
    """How many labels differ from the vote, and a warning for each way that should alarm."""
    findings: list[Finding] = [
        Differing(found.differing, found.tied, found.items, crowd.gold is not None)
    ]
    if len(found.overruled):
        findings.append(Overruled(crowd.items[found.overruled], crowd.content_helps))
    if (vanished := found.labelled < _VANISHED * found.voted).any():
        voted, labelled = (int(x[vanished.argmax()]) for x in (found.voted, found.labelled))
        findings.append(Vanished(crowd.classes[vanished], voted, labelled))
    return findings


def copies(crowd: Crowd, counted_once: list[np.ndarray] | None) -> list[Finding]:
    """``counted_once`` is the blocs that the method found, or None if it looks for none."""
    blocs = find_blocs(crowd.answers) if counted_once is None else counted_once
    groups = [crowd.workers[bloc] for bloc in blocs]
    return [Copies(groups, counted_once is not None, crowd.trusted is not None)] if blocs else []


def beside_the_trusted(crowd: Crowd) -> tuple[dict[str, np.ndarray], list[Finding]]:
    """The columns that say how each worker matches the trusted ones, if there are any."""
    if crowd.trusted is None:
        return {}, []
    margin = matching.MARGIN if crowd.margin is None else crowd.margin
    tags = [str(name) for name in crowd.classes]
    # The tokens of a sentence were drawn together.
    drawn = pd.factorize(crowd.items.get_level_values(0))[0]
    if crowd.sentences and has_spans(tags):
        columns = matching.match_entities(crowd.answers, crowd.trusted, drawn, tags, margin)
    else:
        columns = matching.match_trusted(crowd.answers, crowd.trusted, drawn, margin)
    each = (Matching(x, crowd.workers[columns["matches"] == x], margin) for x in _MATCHES)
    return columns, [one for one in each if len(one.workers)]
