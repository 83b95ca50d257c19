"""What an estimate rests on: a prediction for each item, and checks that it has never seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lfc_jax.analysis.estimates import Sample
from lfc_jax.api.audit import doubts, marking_of, measured_by_audit, read_sample
from lfc_jax.data.codes import drop_unused
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count
from lfc_jax.io.gold.audit import Checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.tasks import find_task
from lfc_jax.tasks.marking import Averaged
from lfc_jax.tasks.result import Aggregation


class Checks(NamedTuple):
    """The arrays have a row for each row of the result's items.

    Attributes:
        predicted: NaN where only the checkers answered.
        known: The gold rows, whose prediction is their truth.
        sample: None if nothing was checked.
        what: The checks, in words.
    """

    marking: Averaged
    predicted: np.ndarray
    known: np.ndarray
    sample: Sample | None
    what: str
    notes: list[str]


def averaged(result: Aggregation) -> Averaged:
    """The result's marking, if its labels have a mean."""
    if not isinstance(marking := marking_of(result), Averaged):
        raise InputError(f"--task {result.task} has no shares and no mean to estimate")
    return marking


def find_checks(
    result: Aggregation, source: GoldSource | None, cluster: np.ndarray | None
) -> Checks:
    """The given checks; or else the result's own audit; or else its trusted workers' labels."""
    marking = averaged(result)
    if source is not None:
        return _from_sample(*read_sample(result, source), cluster)
    if result.audited is not None:
        return _from_sample(measured_by_audit(result), result.audited.sample, cluster)
    if marking.crowd.trusted is not None:
        return _from_trusted(result.uncorrected or result, cluster)
    return Checks(marking, *_predictions(marking, result), None, "", [])


def _predictions(marking: Averaged, result: Aggregation) -> tuple[np.ndarray, np.ndarray]:
    predicted, known = marking.expected(result).astype(float), marking.by_row(marking.crowd.known)
    predicted[known] = marking.labelled(result, np.flatnonzero(known))
    return predicted, known


def _from_sample(result: Aggregation, checked: Checked, cluster: np.ndarray | None) -> Checks:
    """Gold that was taken from the sample leaves the rest of it biased, so the fit forgets gold."""
    marking = averaged(result).knowing(checked)
    if checked.whole is None:
        (predicted, known), notes = _predictions(marking, result), list(checked.notes)
        notes += doubts(marking, result, _independent(checked, cluster))
    else:
        checked = checked.whole
        predicted, notes = _refitted(result, marking, result.job.crowd, checked, cluster)
        known = np.zeros(len(predicted), bool)
        notes += [*checked.notes, "Some checks are gold too, so the crowd was fitted without gold."]
    rows, draw = marking.rows_of(checked.item)
    sample = Sample(rows, marking.observed(checked.truth), checked.weights[draw])
    if checked.skipped:
        notes.append(
            f"Warning: {checked.name} skips {count(checked.skipped, marking.unit)}. The intervals "
            "hold only if those are like the rest."
        )
    what = count(len(checked.item), f"checked {marking.unit}")
    return Checks(marking, predicted, known, sample, what, notes)


def _from_trusted(result: Aggregation, cluster: np.ndarray | None) -> Checks:
    """The result follows the trusted, so the predictions come from a fit of the others alone."""
    marking = averaged(result)
    crowd, (shown, known) = marking.crowd, _predictions(marking, result)
    assert crowd.trusted is not None
    theirs = crowd.trusted[crowd.worker]
    item = np.setdiff1d(crowd.item[theirs], np.flatnonzero(crowd.known))
    if not len(item):
        return Checks(marking, shown, known, None, "", [])
    rows = marking.rows_of(item)[0]
    sample = Sample(rows, marking.labelled(result, rows), np.ones(len(rows)))
    others = replace(crowd.answers_where(~theirs & ~crowd.known[crowd.item]), trusted=None)
    predicted, notes = _refitted(result, marking, others, Checked("", item, item, 0, []), cluster)
    predicted[known] = shown[known]
    what = f"the trusted workers' labels of {count(len(item), marking.unit)}, as a random sample"
    return Checks(marking, predicted, known, sample, what, notes)


def _refitted(
    result: Aggregation,
    marking: Averaged,
    crowd: Crowd,
    checked: Checked,
    cluster: np.ndarray | None,
) -> tuple[np.ndarray, list[str]]:
    """The predictions from these answers alone, and any doubt that the checks are random."""
    task, answered = find_task(result.task), np.unique(crowd.item)
    predicted = np.full(marking.expected(result).shape, np.nan)
    if not len(answered):
        return predicted, []
    worker, present = drop_unused(crowd.worker, len(crowd.workers))
    trusted = None if crowd.trusted is None else crowd.trusted[present]
    crowd = replace(crowd, worker=worker, workers=crowd.workers[present], trusted=trusted)
    crowd = crowd.of_items(answered)
    found = task.estimate(crowd, task.method_of(result.inference), None, result.job.options)
    own, tables = replace(marking, crowd=crowd).knowing(checked), task.tabulate(crowd, found, None)
    predicted[marking.rows_of(answered)[0]] = own.expected(tables)
    checked = checked.where(np.isin(checked.item, answered))
    if not len(checked.item):
        return predicted, []
    checked = checked._replace(item=np.searchsorted(answered, checked.item))
    drawn = _independent(checked, None if cluster is None else cluster[answered])
    return predicted, doubts(own, tables, drawn)


def _independent(checked: Checked, cluster: np.ndarray | None) -> Checked:
    """One item of each cluster, if whole clusters were drawn, for a test that they look random."""
    if cluster is None or np.isin(cluster, cluster[checked.item]).sum() > len(checked.item):
        return checked
    order = np.random.default_rng(0).permutation(len(checked.item))
    first = order[np.unique(cluster[checked.item][order], return_index=True)[1]]
    return checked.where(np.isin(np.arange(len(order)), first))
