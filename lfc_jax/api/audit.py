"""The audit: draw items for the user to check, and judge a result by what they found."""

from collections.abc import Hashable, Sequence
from numbers import Real

import numpy as np
import pandas as pd
from scipy import special

from lfc_jax.analysis.audit import accept, favouring, least_checked, weighted_proportion
from lfc_jax.api.class_audit import audit_classes
from lfc_jax.data.estimate import notes as as_findings
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.gold.audit import STRATUM, STRATUM_SIZE, Checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.sources.files import hold, is_file
from lfc_jax.metrics import chance_if_random
from lfc_jax.options import whole
from lfc_jax.tasks import find_task
from lfc_jax.tasks.marking import ByClass, Marking
from lfc_jax.tasks.result import Aggregation, Audit, OnClasses, Tables, job_of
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


def draw(result: Aggregation, size: int, seed: int, favour: Hashable = None) -> pd.DataFrame:
    """As `lfc_jax.AggregateResult.draw_audit`."""
    size, seed, crowd = whole("size", size, 1), whole("seed", seed, 0), job_of(result).crowd
    # Corrected items are drawn too, or a sample that is corrected later would stand for nothing.
    audited, result = result.audited, result.uncorrected or result
    unknown, marking = ~result.job.crowd.known, marking_of(result)
    if audited is not None:
        unknown[audited.sample.item] = False
    if not unknown.any():
        raise InputError(f"{crowd.name}: every item's label is known, so there is none to audit")
    # Not the seed's plain stream, which may have drawn the user's own items or gold labels.
    order = np.random.default_rng([seed, len(unknown)]).permutation(np.flatnonzero(unknown))
    if favour is None:
        return marking.sheet(order[:size]).assign(label=None)
    if not isinstance(marking, ByClass):
        raise InputError(f"--task {result.task} has no classes, so an audit cannot favour one")
    chance = _chance_of(favour, marking, result, order)
    row, stratum, stratum_size = favouring(chance, size, np.random.default_rng(seed))
    rows = marking.rows_of(order[row])[1]
    strata = {STRATUM: stratum[rows], STRATUM_SIZE: stratum_size[rows]}
    return marking.sheet(order[row]).assign(label=None, **strata)


def marking_of(result: Aggregation) -> Marking:
    """How the result's labels are marked, or a refusal if they cannot be."""
    return find_task(result.task).require(Audits).marking(job_of(result).crowd)


def _chance_of(
    name: Hashable, marking: ByClass, result: Aggregation, item: np.ndarray
) -> np.ndarray:
    """The probability that each of these items has the class."""
    crowd = marking.crowd
    if (code := crowd.find_classes(pd.Index([name]))[0]) < 0:
        raise InputError(
            f"{crowd.name}: has no class {name!r} to favour; it has {first_few(crowd.classes, 10)}"
        )
    rows, owner = marking.rows_of(item)
    return np.bincount(owner, marking.expected(result)[rows, code]).clip(max=1)


def measured_by_audit(result: Aggregation) -> Aggregation:
    """The result that its own audit is of, as `read_sample` chose it."""
    before = result.audited is not None and result.audited.before_corrections
    return result.uncorrected if before and result.uncorrected is not None else result


def read_sample(result: Aggregation, source: GoldSource) -> tuple[Aggregation, Checked]:
    """The result that a sample can measure, and the sample less the items that this one was told.

    People correct the mistakes that an audit finds. The rest of the sample is then no longer
    random, so a sample with corrected items in it measures the result before the corrections.
    """
    marking, reading = marking_of(result), job_of(result).reading
    source = hold(source) if is_file(source) else source
    checked, before = marking.read(source, reading), result.uncorrected
    if before is not None and (marking.crowd.known & ~before.job.crowd.known)[checked.item].any():
        result, marking = before, marking_of(before)
        checked = marking.read(source, reading)
    told = marking.crowd.known[checked.item]
    if told.any():
        note = (
            f"Left out of the audit {count(int(told.sum()), f'gold {marking.unit}')}, whose labels "
            f"the fit is told: {first_few(marking.crowd.items[checked.item[told]])}."
        )
        checked = checked.where(~told)._replace(notes=[*checked.notes, note], whole=checked)
    return result, checked


def judge(shown: Aggregation, source: GoldSource, max_error: float | None) -> Audit:
    """What the checked items show about all the items that are not gold."""
    result, checked = read_sample(shown, source)
    if not len(checked.item):
        raise InputError(
            f"{checked.name}: all of its items are gold items too, whose labels the fit is told; "
            "audit other items, or leave these out of --gold"
        )
    marking, weight, even = marking_of(result), checked.weights, checked.evenly_drawn()
    marks = marking.mark(result.items, checked.item, checked.truth)
    right, n, hits = marks.right, len(checked.item), int(marks.right.sum())
    accuracy, lower, upper = weighted_proportion(weight[right], weight[~right], *[weight.max()] * 2)
    allowing = "" if checked.weight is None else "allowing for the class that the draw favoured, "
    lines = [
        f"Audit: {hits:,} of {count(n, f'checked {marking.unit}')} {marking.right_means}: "
        f"{allowing}{accuracy:.1%}, or {lower:.1%} to {upper:.1%} with 90% confidence."
    ]
    if not even.all():
        marks = marking.mark(result.items, checked.item[even], checked.truth[even])
    if result is not shown:
        lines.append(_on_corrections(marking, result, shown))
    by_class = audit_classes(marking, result, checked, right)
    findings, lines = as_findings(lines + marks.lines) + as_findings(by_class.lines, OnClasses), []
    threshold, accepted = None, None
    if max_error is not None:
        threshold, flags, line = _accept(
            marking, result, shown, checked, ~right, max_error, by_class.missed
        )
        accepted = pd.Series(marking.by_row(flags), result.items.index, name="accepted")
        lines.append(line)
    lines += checked.notes
    if checked.skipped:
        lines.append(
            f"Warning: {checked.name} skips {count(checked.skipped, marking.unit)}. To skip the "
            f"hard ones flatters the audit: were they all wrong, {accuracy:.1%} would be "
            f"{accuracy * n / (n + checked.skipped):.1%}."
        )
    if checked.whole is not None:
        drawn = len(checked.whole.item)
        if special.bdtrc(drawn - n - 1, drawn, marking.crowd.known.mean()) < _FALSE_ALARMS:
            lines.append(
                f"Warning: the gold labels seem to come from this audit. If they are its mistakes, "
                f"{accuracy:.1%} is really {accuracy * n / drawn:.1%}; give them to --corrections "
                "instead, which the audit allows for."
            )
    lines += doubts(marking, result, checked)
    return Audit(
        checked=n,
        accuracy=accuracy,
        lower=lower,
        upper=upper,
        classes=by_class.table,
        constant_label=by_class.constant_label,
        constant_accuracy=by_class.constant_accuracy,
        beats_constant=by_class.beats_constant,
        before_corrections=result is not shown,
        max_error=max_error,
        threshold=threshold,
        accepted=accepted,
        findings=findings + as_findings(lines),
        sample=checked,
        **marks.fields,
    )


def _on_corrections(marking: Marking, before: Aggregation, after: Aggregation) -> str:
    differs = before.labels.to_numpy(object) != after.labels.to_numpy(object)
    changed = len(np.unique(marking.by_row(np.arange(len(marking.crowd.items)))[differs]))
    return (
        "That is before the corrections, since some of the checked items are among them. They "
        f"changed {count(changed, marking.unit)}, or {changed / (~marking.crowd.known).sum():.1%}."
    )


def _accept(
    marking: Marking,
    result: Aggregation,
    shown: Aggregation,
    checked: Checked,
    wrong: np.ndarray,
    max_error: float,
    missed: Sequence[Hashable],
) -> tuple[float | None, np.ndarray, str]:
    """The threshold, the accepted items and a line on them. ``shown`` has any corrections.

    To add the known items, and to take out the mistakes that were found, can only lower the error.
    """
    gold, unit, limit = shown.job.crowd.known, marking.unit, f"{100 * max_error:g}%"
    none = f"Accepted no {unit}{' but the gold ones' if gold.any() else ''}"
    if missed:
        why = f"a low error overall would hide that the labels mostly miss {first_few(missed)}"
        return None, gold, f"{none}: {why}."
    exact, even = marking.confidence(result.items), checked.evenly_drawn()
    confidence, drawn_from = exact.round(_DECIMALS), np.flatnonzero(~marking.crowd.known)
    item = np.searchsorted(drawn_from, checked.item[even])
    found = accept(confidence[drawn_from], item, wrong[even], max_error)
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
        line = f"{none}, as the audit cannot show an error of {limit} or less"
        return None, gold, f"{line}: {why}."
    above = (confidence >= found.threshold) & ~marking.crowd.known
    flags = above.copy()
    flags[checked.item[wrong]] = False
    flags |= gold
    line = (
        f"Accepted {int(flags.sum()):,} of {count(len(flags), unit)} ({flags.mean():.0%}): those "
        f"with a confidence of {found.threshold:g} or more, unless the audit found them wrong. "
        f"With 90% confidence, at most {limit} of them are wrong."
    )
    return float(exact[above].min()), flags, line


def doubts(marking: Marking, result: Tables, checked: Checked) -> list[str]:
    """A warning if the checked items are visibly no random sample."""
    drawn_from = np.flatnonzero(~marking.crowd.known)
    sample = np.searchsorted(drawn_from, checked.item[checked.evenly_drawn()])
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
        f"rest in {' and in '.join(unlike)}. The figures and promises may then not hold "
        "for the rest; --audit-out draws a random sample."
    ]
