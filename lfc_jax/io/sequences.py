"""A crowd's tags for sentences, with the sentences: CoNLL columns, or Label Studio's spans."""

import re
from typing import Any, Unpack

import pandas as pd

from lfc_jax.errors import InputError
from lfc_jax.io.conll import read_conll
from lfc_jax.io.crowd import Crowd, to_crowd
from lfc_jax.io.features import Inputs, read_features
from lfc_jax.io.layouts import read_annotations
from lfc_jax.io.reading import Reading
from lfc_jax.io.spans import read_spans
from lfc_jax.io.text import PARQUET, ZIP, first_bytes

_EXPORT = re.compile(rb'\A[^\w\[{]*(\[\s*)?\{\s*"|annotation_id|lead_time', re.I)


def read_sequences(source: Any, **reading: Unpack[Reading]) -> tuple[Crowd, Inputs]:
    """Row i of the inputs is the crowd's item i. Tags keep their letter case."""
    is_conll = not holds_spans(source)
    unsuited = ["worker_cols", "class_cols", "classes", "missing"]
    for option in unsuited + ["worker_col", "label_col", "question", "sheet"] * is_conll:
        if reading.get(option) is not None:
            raise InputError(f"--{option.replace('_', '-')} does not apply to these sequences")
    if is_conll:
        tagged = read_conll(source)
        crowd = tagged.crowd()
        return crowd, tagged.inputs().select(crowd.items, crowd.name)
    table = read_annotations(source, reading)
    labels, tokens = read_spans(table)
    item, items = table.ids("item", labels.cell >= 0)
    sentences: dict[int, list[str]] = {}
    for position in (labels.cell >= 0).nonzero()[0].tolist():
        if sentences.setdefault(item[position], tokens[position]) != tokens[position]:
            raise InputError(f"{table.place(position)}: the same item had another text before")
    inputs = Inputs(table.name, items[list(sentences)], list(sentences.values()))
    crowd = to_crowd(table, labels, reading.get("repeats", "last"))
    return crowd, inputs.select(crowd.items, crowd.name)


def holds_spans(source: Any) -> bool:
    """Whether this is a tool's export, and not CoNLL columns."""
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        return isinstance(source, pd.DataFrame)
    start = first_bytes(source, 2000)
    # Without its zeros and its mark, UTF-16 shows the same letters.
    return start.startswith((ZIP, PARQUET)) or bool(_EXPORT.search(start.replace(b"\0", b"")))


def read_inputs(source: Any, task: str, item_col: str | None = None) -> Inputs:
    """The inputs of any task: sentences to tag, or whatever `read_features` reads."""
    return read_conll(source).inputs() if task == "sequence" else read_features(source, item_col)
