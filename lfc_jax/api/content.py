"""``aggregate`` with ``features``: what the content says, and the items that have nothing else."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.annotations import Gold
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Content, Crowd
from lfc_jax.data.estimate import Estimate, Note, notes
from lfc_jax.data.names import look_up
from lfc_jax.errors import count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.gold.ticks import UNKNOWN
from lfc_jax.io.limits import check_limit
from lfc_jax.models.representations import MAX_NUMBERS, EncoderSource, in_memory, represent
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.tasks.classes.labels import CERTAIN_LOGIT
from lfc_jax.tasks.content import estimate_with_content
from lfc_jax.tasks.findings import ContentEffect
from lfc_jax.tasks.result import Job, Tables, later
from lfc_jax.tasks.task import TakesContent
from lfc_jax.tasks.view import LabelView


class ContentFit(NamedTuple):
    """The estimates without and with the content. Items with no answer come last in ``inputs``."""

    crowd: Crowd
    inputs: Inputs
    title: str
    learner: Learner
    plain: Estimate
    found: Estimate
    opinion: Opinion
    helps: bool
    outputs: np.ndarray
    """What the content alone says of each item."""


def fit_with_content(
    task: TakesContent,
    job: Job,
    inputs: Inputs,
    method: Method,
    encoder: EncoderSource,
    progress: bool,
) -> ContentFit:
    """Encode the content, and run the method with it as evidence."""
    crowd = job.crowd
    crowd.check_has_counts("--features")
    if inputs.kind == "numbers":
        size = len(inputs.items) * inputs.values.shape[1]
        check_limit(inputs.name, size, MAX_NUMBERS, "numbers", "use fewer features")
    others = inputs.items.delete(inputs.rows_of(crowd.items, crowd.name))
    items = crowd.items.append(others).rename(crowd.items.name) if len(others) else crowd.items
    inputs, answered = inputs.select(items, crowd.name), len(crowd.items)
    rows = sum(map(len, crowd.sentences)) if task.by_word else answered
    representation, x = represent(inputs, encoder, task.by_word, progress)
    x = in_memory(x)
    learner = Learner(x[:rows])
    plain, found, opinion, helps = estimate_with_content(
        task, crowd, method, job.earlier, learner, job.options
    )
    outputs = opinion.held_out
    if len(others):
        outputs = np.concatenate([outputs, opinion.predictor(x[rows:])])
    title = representation.title
    return ContentFit(crowd, inputs, title, learner, plain, found, opinion, helps, outputs)


def tabulate_with_content(
    task: TakesContent, fit: ContentFit, job: Job, finish: Callable[[Estimate], Estimate]
) -> tuple[Job, Estimate, Tables]:
    """The job with all the items, the estimate and the tables.

    The job's crowd may have corrections that the fit's lacks. ``finish`` puts them in an estimate.
    """
    uncorrected, inputs, title, learner, plain, found, opinion, helps, outputs = fit
    crowd, earlier, items = job.crowd, job.earlier, inputs.items
    others, rows = items[len(crowd.items) :], len(opinion.held_out)
    plain, found = finish(plain), finish(found)
    before = task.tabulate(crowd, plain, earlier)
    crowd = replace(crowd, content=Content(inputs.name, inputs.kind, inputs.raw, learner, helps))
    result = task.tabulate(crowd, found, earlier)

    index = list(result.items.index.names)
    alone = task.by_content(uncorrected, inputs, outputs, opinion).set_index(index)
    disagrees = opinion.disagrees & helps
    what, unit = (
        f"{inputs.name}, as {title},",
        cast(type[LabelView], task.view_type).unit,
    )
    effect = _effect(before.items["label"], result.items["label"], opinion)
    said = [
        *notes(inputs.notes),
        ContentEffect(helps, what, effect, int(opinion.disagrees.sum()), unit),
    ]
    if len(others):
        said.append(_on_unanswered(task.marking.unit, len(others), helps))
        # A class that only a correction names has no chance on another item.
        new = [(0, 0), (0, len(crowd.classes) - len(uncorrected.classes))]
        shown, gold = (
            (np.pad(outputs, new, constant_values=-CERTAIN_LOGIT), opinion),
            crowd.other_gold,
        )
        if gold is not None and (row := look_up(items, gold.index)).max(initial=-1) >= 0:
            shown = task.at_gold(crowd, gold[row >= 0], row[row >= 0], *shown)
            said.append(Note(f"Of those, {(row >= 0).sum():,} took their gold label."))
        labelled = task.by_content(crowd, inputs, *shown).set_index(index)
        result = _with_rows(result, labelled.iloc[rows:])
        crowd = _with_items(crowd, items, inputs.values if task.by_word else [])
    table = result.items.assign(content_label=alone["label"].array)
    if opinion.deviation is None:
        table["content_confidence"] = alone["confidence"].to_numpy()
    table["disagrees"] = np.pad(disagrees, (0, len(table) - rows))
    table["answered"] = np.arange(len(table)) < rows
    findings = later(lambda: [result.findings[0], *said, *result.findings[1:]])
    return job._replace(crowd=crowd), found, result.amended(items=table, findings=findings)


def _effect(before: pd.Series, after: pd.Series, opinion: Opinion) -> str:
    if opinion.deviation is None:
        return f"changed {int((before != after).sum()):,} of {count(len(before), 'label')}"
    return f"moved the labels by a median of {(before - after).abs().median():.2g}"


def _on_unanswered(unit: str, n: int, helps: bool) -> Note:
    some = f"{count(n, unit)} with no answer"
    if helps:
        return Note(f"Labelled {some} from the content alone; the column 'answered' marks them.")
    return Note(f"the labels of {some} are only guesses; the column 'answered' marks them.", True)


def _with_rows(result: Tables, alone: pd.DataFrame) -> Tables:
    """``alone`` ends in the probabilities, if there are any."""
    classes = result.probabilities.columns
    p = alone.iloc[:, alone.shape[1] - len(classes) :].set_axis(classes, axis=1)
    rows = alone.assign(annotations=0, tie=False).reindex(columns=result.items.columns)
    items = pd.concat([result.items, rows])
    return result.amended(
        items=items,
        probabilities=pd.concat([result.probabilities, p]),
        crowd=_with_items(result.crowd, items.index, []),
    )


def _with_items(crowd: Crowd, items: pd.Index, sentences: list[list[str]]) -> Crowd:
    """The crowd's items are the first of these, and so are its sentences."""
    new, gold = len(items) - len(crowd.items), crowd.gold
    if gold is not None:
        truth = np.asarray(gold.label)
        if ragged.is_ragged(truth):
            lengths = ragged.lengths_of(sentences[-new:])
            more = ragged.split(np.zeros(lengths.sum(), np.int32), lengths)
        else:
            # Gold with an entry for each class marks the unknown ones.
            more = np.full((new, *truth.shape[1:]), UNKNOWN if truth.ndim > 1 else 0, truth.dtype)
        gold = Gold(np.concatenate([truth, more]), np.pad(np.asarray(gold.known), (0, new)))
    return replace(crowd, items=items, gold=gold, sentences=sentences or crowd.sentences)
