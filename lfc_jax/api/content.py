"""``aggregate`` with ``features``: what the content says, and the items that have nothing else."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.annotations import Gold
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Content, Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.limits import check_limit
from lfc_jax.models.representations import MAX_NUMBERS, EncoderSource, in_memory, represent
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.base import Task
from lfc_jax.tasks.content import estimate_with_content
from lfc_jax.tasks.result import Aggregation

_SURE = 100.0
"""A logit."""


def aggregate_with_content(
    task: Task,
    crowd: Crowd,
    inputs: Inputs,
    method: Method,
    earlier: SavedFit | None,
    options: dict[str, Any],
    *,
    encoder: EncoderSource,
    progress: bool,
) -> tuple[Aggregation, Crowd]:
    """The tables, and the crowd of all their items. Those with no answer come last."""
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
        task, crowd, method, earlier, learner, options
    )
    before = task.tabulate(crowd, plain, earlier)
    crowd = replace(crowd, content=Content(inputs.name, inputs.kind, inputs.raw, learner, helps))
    result = task.tabulate(crowd, found, earlier)

    outputs = opinion.held_out
    if len(others):
        outputs = np.concatenate([outputs, opinion.predictor(x[rows:])])
    index = list(result.items.index.names)
    alone = task.by_content(crowd, inputs, outputs, opinion).set_index(index)
    disagrees = opinion.disagrees & helps
    lines = [
        *inputs.notes,
        _verdict(
            task, f"{inputs.name}, as {representation.title},", before, result, opinion, helps
        ),
    ]
    if len(others):
        lines.append(_on_unanswered(task.marking.unit, len(others), helps))
        labelled = alone
        if (fixed := _at_gold(crowd, items, outputs, opinion)) is not None:
            labelled = task.by_content(crowd, inputs, *fixed[:2]).set_index(index)
            lines += fixed[2]
        result = _with_rows(result, labelled.iloc[rows:])
        crowd = _with_items(crowd, items, inputs.values if task.by_word else [])
    table = result.items.assign(content_label=alone["label"].array)
    if opinion.deviation is None:
        table["content_confidence"] = alone["confidence"].to_numpy()
    table["disagrees"] = np.pad(disagrees, (0, len(table) - rows))
    table["answered"] = np.arange(len(table)) < rows
    first, *rest = result.summary.split("\n")
    return replace(result, items=table, summary="\n".join([first, *lines, *rest])), crowd


def _verdict(
    task: Task, what: str, before: Aggregation, after: Aggregation, opinion: Opinion, helps: bool
) -> str:
    if not helps:
        return (
            f"Warning: the content does not help. From {what} the answers are foretold no better "
            "than by chance, so the labels are the crowd's alone. Check that each item has its own "
            "content; texts may need an --encoder."
        )
    if opinion.deviation is None:
        changed = int((before.labels != after.labels).sum())
        effect = f"changed {changed:,} of {count(len(before.labels), 'label')}"
    else:
        effect = (
            f"moved the labels by a median of {(before.labels - after.labels).abs().median():.2g}"
        )
    against = count(int(opinion.disagrees.sum()), task.view(after).unit)
    return f"The content helps: {what} {effect}. It clearly disagrees with the crowd on {against}."


def _on_unanswered(unit: str, n: int, helps: bool) -> str:
    some = f"{count(n, unit)} with no answer"
    if helps:
        return f"Labelled {some} from the content alone; the column 'answered' marks them."
    return f"Warning: the labels of {some} are only guesses; the column 'answered' marks them."


def _at_gold(
    crowd: Crowd, items: pd.Index, outputs: np.ndarray, opinion: Opinion
) -> tuple[np.ndarray, Opinion, list[str]] | None:
    """Outputs that are sure of any gold label of an item with no answer, and notes."""
    if (
        crowd.other_gold is None
        or (row := look_up(items, crowd.other_gold.index)).max(initial=-1) < 0
    ):
        return None
    row, gold, outputs = row[row >= 0], crowd.other_gold[row >= 0], outputs.astype(float)
    if opinion.deviation is not None:
        deviation = np.full(len(items), opinion.deviation)
        outputs[row, 0], deviation[row] = gold, 0
        opinion = opinion._replace(deviation=deviation)
    elif crowd.kind is TICKS:
        ticks = np.stack(gold.tolist())
        outputs[row] = np.select([ticks == 1, ticks == 0], [_SURE, -_SURE], outputs[row])
    else:
        label = crowd.find_classes(gold)
        if (label < 0).any():
            raise InputError(
                f"{crowd.name}: has no class {first_few(gold[label < 0].unique())}, which is the "
                f"gold label of {first_few(gold.index[label < 0])}; list every class with --classes"
            )
        outputs[row] = _SURE * np.eye(outputs.shape[1])[label]
    return outputs, opinion, [f"Of those, {len(row):,} took their gold label."]


def _with_rows(result: Aggregation, alone: pd.DataFrame) -> Aggregation:
    """``alone`` ends in the probabilities, if there are any."""
    classes = result.probabilities.columns
    p = alone.iloc[:, alone.shape[1] - len(classes) :].set_axis(classes, axis=1)
    rows = alone.assign(annotations=0, tie=False).reindex(columns=result.items.columns)
    items = pd.concat([result.items, rows])
    truth = p if len(classes) else alone[["label", "deviation"]]
    return replace(
        result,
        items=items,
        probabilities=pd.concat([result.probabilities, p]),
        _crowd=_with_items(result._crowd, items.index, []),
        _truth=np.concatenate([result._truth, truth.to_numpy(result._truth.dtype)]),
    )


def _with_items(crowd: Crowd, items: pd.Index, sentences: list[list[str]]) -> Crowd:
    """The crowd's items are the first of these, and so are its sentences."""
    new, gold = len(items) - len(crowd.items), crowd.gold
    if gold is not None:
        truth: Any = np.asarray(gold.label)
        if ragged.is_ragged(truth):
            lengths = ragged.lengths_of(sentences[-new:])
            more = ragged.split(np.zeros(lengths.sum(), np.int32), lengths)
        else:
            more = np.full((new, *truth.shape[1:]), -1 if crowd.kind is TICKS else 0, truth.dtype)
        gold = Gold(np.concatenate([truth, more]), np.pad(np.asarray(gold.known), (0, new)))
    return replace(crowd, items=items, gold=gold, sentences=sentences or crowd.sentences)
