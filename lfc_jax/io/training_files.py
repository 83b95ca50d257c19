"""Read a training job's annotations, inputs and validation labels, and match them to each other."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.conll import read_conll
from lfc_jax.io.crowd import Crowd, read_crowd
from lfc_jax.io.features import Inputs, read_features
from lfc_jax.io.gold import read_gold, read_gold_table, with_classes
from lfc_jax.io.labels import read_classes, read_ratings
from lfc_jax.io.names import look_up
from lfc_jax.io.sequences import holds_spans, read_inputs, read_sequences

TASKS = ("classification", "regression", "sequence")


class Labelled(NamedTuple):
    """Inputs, and the gold label of each: a class's code, a number or the codes of tags."""

    inputs: Inputs
    label: np.ndarray


@dataclass(frozen=True)
class TrainingFiles:
    """Row i of ``inputs`` is the crowd's item i."""

    crowd: Crowd
    inputs: Inputs
    valid: Labelled | None


def read_training_files(
    task: str,
    annotations: Any,
    features: Any,
    valid_features: Any,
    valid_labels: Any,
    **reading: Any,
) -> TrainingFiles:
    """``reading`` holds the options of `read_crowd`."""
    check_choice("task", task, TASKS)
    if task == "sequence":
        return _sequences(annotations, features, valid_features, valid_labels, reading)
    if features is None:
        raise InputError("training needs the items' features: give --features")
    if (valid_features is None) != (valid_labels is None):
        raise InputError("give both --valid-features and --valid-labels, or neither")
    read_labels = read_ratings if task == "regression" else read_classes
    crowd = read_crowd(annotations, read_labels=read_labels, **reading)
    item_col = reading.get("item_col")
    inputs = read_features(features, item_col).select(crowd.items, crowd.name)
    if valid_labels is None:
        return TrainingFiles(crowd, inputs, None)
    table = read_gold_table(valid_labels, item_col, reading.get("label_col"))
    gold, notes = read_gold(replace(table, spelling=crowd.spelling), read_labels)
    valid = read_features(valid_features, item_col).select(gold.index, table.name)
    label = gold.to_numpy()
    if task == "classification":
        crowd = with_classes(crowd, gold, table.name)
        label = crowd.find_classes(gold)
    return TrainingFiles(crowd, inputs, Labelled(replace(valid, notes=valid.notes + notes), label))


def _sequences(
    annotations: Any, features: Any, valid_features: Any, valid_labels: Any, reading: Any
) -> TrainingFiles:
    """The files hold their own tokens, so separate features are only checked against them."""
    crowd, inputs = read_sequences(annotations, **reading)
    if features is not None:
        if holds_spans(annotations):
            raise InputError(f"{crowd.name}: holds its own texts; leave out --features")
        read_conll(annotations).check_same_tokens(read_inputs(features, "sequence"))
    if valid_labels is None and valid_features is None:
        return TrainingFiles(crowd, inputs, None)
    checked = read_conll(valid_features if valid_labels is None else valid_labels)
    if valid_features is not None:
        checked.check_same_tokens(read_inputs(valid_features, "sequence"))
    gold = checked.crowd(slice(-1, None))
    crowd = with_classes(crowd, gold.classes, gold.name)
    valid = checked.inputs().select(gold.items, gold.name)
    label = look_up(crowd.classes, gold.classes)[gold.label]
    return TrainingFiles(crowd, inputs, Labelled(valid, label))
