"""The part of the verdict that rests on the truth: what an audit found, or how to get one."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from lfc_jax.errors import count, first_few
from lfc_jax.report.citations import CLASS, citing
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.remarks import Level, Remark, Step, step
from lfc_jax.report.wording import number, percent
from lfc_jax.tasks import find_task
from lfc_jax.tasks.result import Audit
from lfc_jax.tasks.task import Audits

# Audited labels are sound if surely this accurate, and poor if surely less than that.
_SOUND, _POOR = 0.85, 0.75
# Intervals that claim 90% pass if they surely hold this share of the truths.
_COVERING = 0.8
_MOSTLY = 0.5
_READ_MISTAKES = step(
    "Read the items that the audit found wrong, and fix the instructions for those like them.",
    section="audit",
)


def of_audit(e: Evidence) -> Iterator[Remark]:
    """The first remark is on the accuracy. For numbers, that is of the intervals."""
    if (audit := e.result.audited) is None:
        return
    first, *rest = e.audit_lines
    yield from _of_labels(e, audit, first) if audit.rmse is None else _of_numbers(e, audit, first)
    yield from _of_constant(e, audit)
    if audit.classes is not None:
        yield from _of_classes(e, audit.classes)
    usable = audit.accepted is not None and bool(audit.accepted.any())
    todo = step("Use the results' rows marked accepted, and check the rest or send them out again.")
    for line in rest:
        yield Remark(Level.INFO, line, step=todo if usable else None)


def of_no_audit(e: Evidence) -> Iterator[Remark]:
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
    yield Remark(Level.INFO, text, step=_audit_step(e, "Audit the labels.") if can_audit else None)


def _audit_step(e: Evidence, why: str, **draw: object) -> Step:
    sheet, fill_in = e.commands.new("audit.csv"), find_task(e.result.task).require(Audits).marking
    return step(
        f"{why} Draw random items:",
        e.commands.aggregate(audit=None, max_error=None, audit_out=sheet, **draw),
        f"Fill in their {fill_in.fill_in} in {sheet}, and then run:",
        e.commands.report(audit=sheet),
    )


def _larger_audit(e: Evidence, audit: Audit) -> Step:
    size = max(200, 3 * audit.checked)
    return _audit_step(e, "A larger audit would narrow that.", audit_size=size)


def _of_labels(e: Evidence, audit: Audit, text: str) -> Iterator[Remark]:
    gist = f"the audit finds {percent(audit.accuracy)} of {count(audit.checked, _unit(e))} right"
    if audit.upper < _POOR:
        yield Remark(Level.POOR, text, "audit", _READ_MISTAKES, gist)
    elif audit.lower >= _SOUND:
        yield Remark(Level.GOOD, text, "audit", gist=gist)
    elif audit.accuracy >= _SOUND and audit.accepted is None:
        yield Remark(
            Level.CARE, text, "audit", _larger_audit(e, audit), f"{gist}, too few to be sure"
        )
    else:
        todo = step(
            "Mark the labels that can be used as they stand:", e.commands.report(max_error=0.1)
        )
        yield Remark(Level.CARE, text, "audit", todo if audit.accepted is None else None, gist)


def _of_numbers(e: Evidence, audit: Audit, text: str) -> Iterator[Remark]:
    gist = f"the 90% intervals hold {percent(audit.accuracy)} of the checked truths"
    if audit.upper < _SOUND:
        sheet, gold = e.commands.new("gold.csv"), e.commands.name_of("gold")
        todo = step(
            "The intervals are too narrow, and gold corrects them. Draw other random items:",
            e.commands.aggregate(audit_out=sheet),
            f"Fill in their true values in {sheet}, {f'add its rows to {gold}, ' if gold else ''}"
            "and then run:",
            e.commands.report(gold=gold or sheet),
        )
        yield Remark(Level.CARE, text, "audit", todo, gist)
    elif audit.lower < _COVERING:
        yield Remark(
            Level.CARE, text, "audit", _larger_audit(e, audit), f"{gist}, too few to be sure"
        )
    else:
        yield Remark(Level.GOOD, text, "audit", gist=gist)


def _of_constant(e: Evidence, audit: Audit) -> Iterator[Remark]:
    """Labels that one answer for every item would match are worth nothing, however accurate."""
    if audit.rmse is not None and audit.rmse_upper is not None:
        spread = float(np.std(audit.sample.truth))
        answer = f"always answering the mean, whose RMSE is {number(spread)}"
        better, worse = audit.rmse_upper < spread, 0 < spread <= audit.rmse
    elif audit.beats_constant is not None and audit.constant_accuracy is not None:
        answer = (
            f"always answering {first_few([audit.constant_label])}, which is right for "
            f"{audit.constant_accuracy:.1%}"
        )
        better, worse = audit.beats_constant, audit.accuracy <= audit.constant_accuracy
    else:
        return
    if better:
        yield Remark(Level.GOOD, f"The labels are better than {answer}.", "audit")
    elif worse:
        gist = "they are no better than giving every item the same answer"
        text = f"On the checked items, the labels are no better than {answer}."
        yield Remark(Level.POOR, text, "audit", _READ_MISTAKES, gist, stands=True)
    else:
        gist = "they are not shown to beat giving every item the same answer"
        text = f"The labels are not shown to be better than {answer}."
        yield Remark(Level.CARE, text, "audit", _larger_audit(e, audit), gist, stands=True)


def _of_classes(e: Evidence, classes: pd.DataFrame) -> Iterator[Remark]:
    classes = classes.sort_values("recall", kind="stable")

    def remark(level: Level, miss: str, rows: pd.DataFrame, todo: Step) -> Remark:
        worst, names = rows.iloc[0], first_few(rows.index)
        text = (
            f"The labels {miss} most of what is truly {names}. They find "
            f"{percent(worst['recall'])} of {first_few(rows.index[:1])}, going by "
            f"{worst['checked']:,} checked."
        )
        gist = f"they {miss} most of what is truly {first_few(rows.index, 2)}"
        return Remark(level, text, "audit", todo, gist, citing(CLASS, rows.index), stands=True)

    if len(missed := classes[classes["missed"]]):
        yield remark(Level.POOR, "miss", missed, _READ_MISTAKES)
    if len(unsure := classes[(classes["recall"] < _MOSTLY) & ~classes["missed"]]):
        name: Hashable = unsure.index[0]
        why = f"Check more items of {first_few([name])}, with a draw that favours it."
        yield remark(Level.CARE, "may miss", unsure, _audit_step(e, why, audit_favour=str(name)))
    if len(unseen := classes.index[classes["checked"] == 0]):
        text = f"No checked {e.view.unit} is truly {first_few(unseen)}, so that recall is unknown."
        yield Remark(Level.INFO, text, "audit", cited=citing(CLASS, unseen))


def _unit(e: Evidence) -> str:
    return f"checked {find_task(e.result.task).require(Audits).marking.unit}"
