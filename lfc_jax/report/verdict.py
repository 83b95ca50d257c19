"""Whether the labels can be used, why, and what to do next.

Each of `CHECKS` reads the evidence and yields findings. The gravest finding sets the headline, and
the gravest that have a remedy give the steps. To judge something new, add a check.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import singledispatch
from typing import NamedTuple

from lfc_jax.errors import count
from lfc_jax.report.evidence import DOUBTFUL, NEAR_CHANCE, TENTATIVE, Evidence
from lfc_jax.report.wording import coefficient, fine_percent, number, percent, plain
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Audits
from lfc_jax.tasks.view import IntervalView, LabelView

# More than this share calls for care: of labels in doubt or unchecked, or of flagged answers.
_MANY = 0.1
# An interval of alpha that is wider than this settles nothing.
_WIDE = 0.4
# Items with this many answers are in doubt for another reason than too few.
_ENOUGH_ANSWERS = 10
# Estimates whose typical deviation is more than this part of their spread rank the items poorly.
_BLURRED = 0.5
# Audited labels are sound if surely this accurate, and poor if surely less than that.
_SOUND, _POOR = 0.85, 0.75
_MOST_STEPS = 3


class Level(IntEnum):
    GOOD = 0
    INFO = 1
    CARE = 2
    POOR = 3


class Remark(NamedTuple):
    """``section`` is where the page says more. In ``step``, flags stand between backticks."""

    level: Level
    text: str
    section: str = ""
    step: str = ""


class Verdict(NamedTuple):
    """The findings and the steps come gravest first."""

    level: Level
    headline: str
    findings: list[Remark]
    steps: list[str]


_HEADLINES = {
    Level.GOOD: "The labels look sound",
    Level.INFO: "The labels look sound, as far as the answers alone can show",
    Level.CARE: "Use these labels with care",
    Level.POOR: "Check these labels before you rely on them",
}
_MORE_ANSWERS = (
    "Collect more answers where they help most: `--suggest-out FILE` lists the items to send out."
)
_READ_ITEMS = "Read the least certain items, and see whether the instructions settle them."
_SECOND_WORKER = "Have a second worker answer the items that only one has seen."
_AUDIT = (
    "Audit the labels: run again with `--audit-out FILE`, write the true labels of the items that "
    "it draws into that file, and then run with `--audit FILE`."
)


def judge(evidence: Evidence) -> Verdict:
    """What the report opens with."""
    findings = [finding for check in CHECKS for finding in check(evidence)]
    # An audit measures the labels themselves, so a good one outranks what only hints at them.
    audited_well = evidence.result.audited is not None and findings[0].level is Level.GOOD
    if audited_well and not evidence.summary["warnings"]:
        findings = [x._replace(level=min(x.level, Level.INFO)) for x in findings]
    else:
        findings.sort(key=lambda finding: -finding.level)
    steps = list(dict.fromkeys(finding.step for finding in findings if finding.step))
    # The last step is the one to take once nothing is wrong, so it is never cut.
    del steps[_MOST_STEPS - 1 : -1]
    return Verdict(findings[0].level, _HEADLINES[findings[0].level], findings, steps)


def _warnings(e: Evidence) -> Iterator[Remark]:
    lines = e.summary["warnings"]
    step = f"Look into the warning{'s' if len(lines) > 1 else ''} above."
    return (Remark(Level.CARE, line, step=step) for line in lines)


def _overlap(e: Evidence) -> Iterator[Remark]:
    n, unit = int(e.answered.sum()), e.view.unit
    if e.result.crowd.share is not None:
        text = "The file gives shares and no counts, so agreement cannot be measured."
        yield Remark(Level.INFO, text)
    elif e.result.crowd.content_helps and e.n_unchecked > _MANY * n:
        answered = f"{'answered ' * bool(e.n_unanswered)}{unit}"
        text = f"Only their content checks {e.n_unchecked:,} of the {count(n, answered)}."
        yield Remark(Level.CARE, text, step=_SECOND_WORKER)
    elif e.n_unchecked and not e.measures:
        text = f"No {unit} has answers from two workers, so the workers cannot check each other."
        yield Remark(Level.POOR, text, "agreement", _SECOND_WORKER)
    elif e.n_unchecked > _MANY * n:
        text = f"No second worker checked {e.n_unchecked:,} of the {count(n, unit)}."
        yield Remark(Level.CARE, text, step=_SECOND_WORKER)


def _content(e: Evidence) -> Iterator[Remark]:
    """Content that does not help is left out, and so is no fault of the answered items' labels."""
    helps, unit = e.result.crowd.content_helps, e.view.unit
    for line in e.summary["content"]:
        if not helps:
            yield Remark(Level.INFO, f"T{line.removeprefix('Warning: t')}")
        elif e.n_disagreeing:
            step = f"Read the {unit}s on which content and crowd disagree."
            yield Remark(Level.INFO, line, "disagreements", step)
        else:
            yield Remark(Level.GOOD, line)
    if helps and (n := e.n_unanswered):
        text = (
            f"{n:,} of {count(len(e.answered), unit)} {'has' if n == 1 else 'have'} no answer, and "
            "a label from the content alone."
        )
        yield Remark(Level.INFO, text, "lookup")


def _agreement(e: Evidence) -> Iterator[Remark]:
    if not e.measures:
        return
    if e.alpha is None:
        text = "All the answers that can be compared are the same, so agreement proves nothing."
        yield Remark(Level.CARE, text, "agreement", "Add items that should get another answer.")
        return
    alpha, interval = f"alpha is {coefficient(e.alpha)}", e.measures["alpha"]
    unsettled = not interval["upper"] - interval["lower"] <= _WIDE
    near_chance = interval["upper"] < NEAR_CHANCE
    if e.dominant:
        text = (
            f"Workers agree {fine_percent(e.measures['raw']['value'])} of the time, yet {alpha}, "
            f"because any answer but “{plain(e.dominant['name'])}” is rare. The rare labels are "
            "the ones in doubt."
        )
        step = f"Check the {e.view.unit}s that got a rare answer" + (
            ", and collect more like them." if unsettled else ", and the instructions for it."
        )
        yield Remark(Level.POOR if near_chance else Level.CARE, text, "agreement", step)
        return
    text = f"Agreement is {e.grade.lower()}: {alpha}"
    if e.alpha_unflagged is not None:
        text += f", or {coefficient(e.alpha_unflagged)} without the flagged workers"
    # A count of votes heeds a flagged worker like any other; a model learns not to.
    heeded = (
        e.alpha if e.view.confidence_is_share or e.alpha_unflagged is None else e.alpha_unflagged
    )
    if unsettled and not near_chance:
        text += f". It rests on only {count(int(interval['answers']), 'answer')}, too few to tell."
        yield Remark(Level.CARE, text, "agreement", "Have two or more workers answer more items.")
    elif heeded < NEAR_CHANCE:
        yield Remark(Level.POOR, f"{text}. That is near chance.", "agreement", _READ_ITEMS)
    elif heeded < TENTATIVE:
        yield Remark(Level.CARE, f"{text}. One answer alone is not reliable.", "agreement")
    else:
        yield Remark(Level.GOOD, f"{text}.", "agreement")


def _flags(e: Evidence) -> Iterator[Remark]:
    answers, n = e.result.workers["annotations"], int(e.flagged.sum())
    if n:
        share = answers[e.flagged].sum() / answers.sum()
        text = (
            f"{n:,} of {count(len(answers), 'worker')} {'is' if n == 1 else 'are'} flagged, with "
            f"{percent(share)} of the answers."
        )
        step = "Look at the flagged workers' answers before you give them more work."
        yield Remark(Level.CARE if share > _MANY else Level.INFO, text, "workers", step)


def _doubt(e: Evidence) -> Iterator[Remark]:
    items, crowd = e.result.items, e.result.crowd
    if not e.measures and crowd.share is None and not crowd.content_helps:
        return
    if not e.view.confidence_counts_labels:
        text = "Confidence is a share of the ticks here, and cannot say how many labels are right."
        yield Remark(Level.INFO, text, "read")
        return
    many, text = _in_doubt(e.view, e)
    if many:
        doubt = e.view.doubt()
        answers = items["annotations"][doubt >= doubt.quantile(1 - _MANY)].median()
        step = _MORE_ANSWERS if answers < _ENOUGH_ANSWERS else _READ_ITEMS
        yield Remark(Level.CARE, text, "items", step)
    else:
        yield Remark(Level.GOOD, text, "items")


@singledispatch
def _in_doubt(view: LabelView, e: Evidence) -> tuple[bool, str]:
    """Whether many labels are in doubt, and that in words."""
    items = e.result.items
    many = e.n_doubtful > _MANY * len(items)
    bar = percent(DOUBTFUL) + (" of the votes" if e.view.confidence_is_share else " confidence")
    text = f"No label has less than {bar}."
    if e.n_doubtful:
        text = (
            f"{e.n_doubtful:,} of {count(len(items), 'label')} "
            f"({percent(e.n_doubtful / len(items))}) {'has' if e.n_doubtful == 1 else 'have'} "
            f"less than {bar}."
        )
    return many, text


@_in_doubt.register
def _blurred(view: IntervalView, e: Evidence) -> tuple[bool, str]:
    items = e.result.items
    many = items["deviation"].median() > _BLURRED * items["label"].std()
    low, high = items["label"].quantile([0.05, 0.95])
    text = (
        f"A typical 90% interval is ± {number(e.typical_margin)}, where nine in ten of "
        f"the estimates lie between {number(low)} and {number(high)}."
    )
    return many, text


def _audit(e: Evidence) -> Iterator[Remark]:
    """The only check against the truth. For numbers, it is of the intervals."""
    if (audit := e.result.audited) is None:
        return
    first, *rest = e.audit_lines
    if audit.rmse is not None and audit.upper < _SOUND:
        step = "The intervals are too narrow: give some true numbers to `--gold`, and audit others."
        yield Remark(Level.CARE, first, step=step)
    elif audit.upper < _POOR:
        step = "See which classes the audit's mistakes fall in, and fix the instructions for them."
        yield Remark(Level.POOR, first, step=step)
    elif audit.lower < _SOUND and audit.rmse is None:
        step = "Run again with `--max-error 0.1` to mark the labels that can be used as they stand."
        yield Remark(Level.CARE, first, step=step if audit.accepted is None else "")
    else:
        yield Remark(Level.GOOD, first)
    usable = audit.accepted is not None and audit.accepted.any()
    step = "Use the rows marked `accepted`, and check the rest or send them out again."
    for line in rest:
        yield Remark(Level.GOOD, line, step=step) if usable else Remark(Level.INFO, line)


def _shared_mistakes(e: Evidence) -> Iterator[Remark]:
    if e.result.audited is not None:
        return
    if n := int(e.result.crowd.known.sum()):
        text = (
            f"Gold fixed the labels of {count(n, e.view.unit)}. It went into the result, so it is "
            "no test of the other labels."
        )
    else:
        text = (
            "Nothing was checked against the truth, so mistakes that workers share cannot be seen."
        )
    can_audit = isinstance(find_task(e.result.task), Audits)
    yield Remark(Level.INFO, text, step=_AUDIT if can_audit else "")


CHECKS: list[Callable[[Evidence], Iterator[Remark]]] = [
    _audit,
    _warnings,
    _overlap,
    _content,
    _agreement,
    _flags,
    _doubt,
    _shared_mistakes,
]
