"""The audit: draw items for the user to check, and judge a result by what they found."""

from numbers import Real

import numpy as np
import pandas as pd

from lfc_jax.analysis.audit import accept, least_checked, proportion_interval
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import notes as as_findings
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.gold.audit import Checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.metrics import chance_if_random
from lfc_jax.options import whole
from lfc_jax.tasks import find_task
from lfc_jax.tasks.marking import Marking
from lfc_jax.tasks.result import Aggregation, Audit, job_of
from lfc_jax.tasks.task import Audits

# Each of three tests calls a random sample suspect at most this often.
_FALSE_ALARMS = 3e-4
# The output's own rounding. Confidences that are equal there are tied.
_DECIMALS = 6


def check_max_error(task: Audits, max_error: object) -> float:
    """``max_error`` as a float, if it is a share and the task's labels are right or wrong."""
    if not task.marking.can_accept:
        raise InputError(
            f"--max-error is for labels that are right or wrong, and not for --task {task.name}"
        )
    if not isinstance(max_error, Real) or not 1e-9 <= float(max_error) < 1:
        raise InputError(
            f"max_error must be a share between 0 and 1, such as 0.1 for 10%; got {max_error!r}"
        )
    return float(max_error)


def draw(result: Aggregation, size: int, seed: int) -> pd.DataFrame:
    """As `lfc_jax.AggregateResult.draw_audit`."""
    size, seed, crowd = whole("size", size, 1), whole("seed", seed, 0), job_of(result).crowd
    unknown = ~crowd.known
    if result.audited is not None:
        unknown[result.audited.sample.item] = False
    if not unknown.any():
        raise InputError(f"{crowd.name}: every item's label is known, so there is none to audit")
    # Not the seed's plain stream, which may have drawn the user's own items or gold labels.
    order = np.random.default_rng([seed, len(unknown)]).permutation(np.flatnonzero(unknown))
    return (
        find_task(result.task).require(Audits).marking(crowd).sheet(order[:size]).assign(label=None)
    )


def read_audit(task: Audits, crowd: Crowd, source: GoldSource, reading: Reading) -> Checked:
    """The audited items, less the gold ones, whose labels the fit was told."""
    marking = task.marking(crowd)
    checked = marking.read(source, reading)
    told = crowd.known[checked.item]
    if told.all():
        raise InputError(
            f"{checked.name}: all of its items are gold items too, whose labels the fit is told; "
            "audit other items, or leave these out of --gold"
        )
    notes = list(checked.notes)
    if told.any():
        notes.append(
            f"Left out of the audit {count(int(told.sum()), f'gold {marking.unit}')}, whose labels "
            f"the fit is told: {first_few(crowd.items[checked.item[told]])}."
        )
    return checked._replace(item=checked.item[~told], truth=checked.truth[~told], notes=notes)


def judge(result: Aggregation, checked: Checked, max_error: float | None) -> Audit:
    """What the checked items show about all the items that are not gold."""
    marking = find_task(result.task).require(Audits).marking(job_of(result).crowd)
    marks = marking.mark(result.items, checked.item, checked.truth)
    n, hits = len(checked.item), int(marks.right.sum())
    lower, upper = proportion_interval(hits, n)
    lines = [
        f"Audit: {hits:,} of {count(n, f'checked {marking.unit}')} {marking.right_means}: "
        f"{hits / n:.1%}, or {lower:.1%} to {upper:.1%} with 90% confidence.",
        *marks.lines,
    ]
    threshold, accepted = None, None
    if max_error is not None:
        threshold, flags, line = _accept(marking, result, checked.item, ~marks.right, max_error)
        accepted = pd.Series(marking.by_row(flags), result.items.index, name="accepted")
        lines.append(line)
    lines += checked.notes
    if checked.skipped:
        lines.append(
            f"Warning: {checked.name} skips {count(checked.skipped, marking.unit)}. To skip the "
            f"hard ones flatters the audit: were they all wrong, {hits / n:.1%} would be "
            f"{hits / (n + checked.skipped):.1%}."
        )
    lines += _doubts(marking, result, checked.item)
    return Audit(
        checked=n,
        accuracy=hits / n,
        lower=lower,
        upper=upper,
        max_error=max_error,
        threshold=threshold,
        accepted=accepted,
        findings=as_findings(lines),
        sample=checked,
        **marks.fields,
    )


def _accept(
    marking: Marking, result: Aggregation, item: np.ndarray, wrong: np.ndarray, max_error: float
) -> tuple[float | None, np.ndarray, str]:
    """The threshold, the accepted items and a line on them.

    To add the gold items, and to take out the mistakes that were found, can only lower the error.
    """
    gold, unit, limit = marking.crowd.known, marking.unit, f"{100 * max_error:g}%"
    exact = marking.confidence(result.items)
    confidence, drawn_from = exact.round(_DECIMALS), np.flatnonzero(~gold)
    found = accept(confidence[drawn_from], np.searchsorted(drawn_from, item), wrong, max_error)
    if found.threshold is None:
        least = least_checked(max_error)
        if len(item) < least:
            why = f"that takes at least {least:,} checked {unit}s, and more if any is wrong"
        else:
            why = (
                f"of the most confident {found.share:.0%}, {found.checked:,} were checked and "
                f"{found.errors:,} found wrong"
            )
            if found.checked < least:
                why += f", and it takes at least {least:,} checked"
            elif found.errors < max_error * found.checked:
                why += "; a larger audit may show it"
        but = " but the gold ones" if gold.any() else ""
        line = f"Accepted no {unit}{but}, as the audit cannot show an error of {limit} or less"
        return None, gold, f"{line}: {why}."
    above = (confidence >= found.threshold) & ~gold
    flags = above | gold
    flags[item[wrong]] = False
    line = (
        f"Accepted {int(flags.sum()):,} of {count(len(flags), unit)} ({flags.mean():.0%}): those "
        f"with a confidence of {found.threshold:g} or more, unless the audit found them wrong. "
        f"With 90% confidence, at most {limit} of them are wrong."
    )
    return float(exact[above].min()), flags, line


def _doubts(marking: Marking, result: Aggregation, item: np.ndarray) -> list[str]:
    """A warning if the checked items are visibly no random sample."""
    drawn_from = np.flatnonzero(~marking.crowd.known)
    sample = np.searchsorted(drawn_from, item)
    traits = {
        "their confidence": marking.confidence(result.items)[drawn_from],
        "their labels": marking.labels(result.items)[drawn_from],
        "the order of their ids": drawn_from,
    }
    unlike = [name for name, x in traits.items() if chance_if_random(x, sample) < _FALSE_ALARMS]
    if not unlike:
        return []
    return [
        f"Warning: the checked {marking.unit}s do not look drawn at random: they differ from the "
        f"rest in {' and in '.join(unlike)}. The audit's figures and promises may then not hold "
        "for the rest; --audit-out draws a random sample."
    ]
