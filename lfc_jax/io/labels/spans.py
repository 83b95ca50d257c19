"""Spans of characters from a labelling tool, as a BIO tag for each token."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.data.codes import trimmed
from lfc_jax.data.kind import Labels
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.labels.sets import Record
from lfc_jax.io.limits import MAX_CLASSES, check_limit
from lfc_jax.io.table import Table
from lfc_jax.text import TOKEN

SPANS = "spans of text"


class Regions(NamedTuple):
    """An answer that marks spans of a text. Each has a ``start``, an ``end`` and ``labels``."""

    parts: list[Record]


@dataclass(frozen=True)
class Unsupported:
    """An answer that no task reads. ``what`` names its kind in the plural, such as "boxes"."""

    what: str


def read_spans(table: Table) -> tuple[Labels, list[list[str]]]:
    """The tags and the tokens of each row. An annotation with no span says that all is ``O``."""
    answers = table.columns["label"].tolist()
    if not any(isinstance(answer, Regions) for answer in answers):
        raise InputError(
            f"{table.name}: holds no spans of text; sequences are read from CoNLL columns, or from "
            "the spans of a labelling tool's export"
        )
    spans = [answer.parts if isinstance(answer, Regions) else [] for answer in answers]
    is_done = np.ones(len(table.frame), bool)
    if "worker" in table.columns:
        is_done = (trimmed(table.columns["worker"]) != "").to_numpy()
    changes: Counter[str] = Counter()
    tokens, tags = [], []
    for position, text in enumerate(_texts(table, spans)):
        found = list(TOKEN.finditer(text))
        tokens.append([token[0] for token in found])
        try:
            places = [(*_place(text, span), _kind(span)) for span in spans[position]]
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"{table.place(position)}: not a span of {first_few([text])}: {error}"
            ) from error
        tags.append(_tags([token.span() for token in found], places, changes))
    lengths = np.array([len(row) for row in tags])
    codes, classes = pd.factorize(pd.Index([tag for row in tags for tag in row]), sort=True)
    check_limit(table.name, len(classes), MAX_CLASSES, "tags", "choose another --question")
    values = ragged.split(codes.astype(np.int32), lengths)
    table.remarks += [what.format(count(n, "span")) for what, n in changes.items() if n]
    cell = np.where((lengths > 0) & (is_done | [bool(s) for s in spans]), np.arange(len(tags)), -1)
    return Labels(cell.astype(np.int32), values, classes), tokens


def _texts(table: Table, spans: list[list[Record]]) -> list[str]:
    """The field of the tasks' data that the spans quote."""
    fields = {}
    for name, column in table.frame.items():
        texts = [cell if isinstance(cell, str) else "" for cell in column]
        pairs = [(text, span) for text, row in zip(texts, spans, strict=True) for span in row]
        if name != table.columns["label"].name and any(texts):
            quoted = sum(_quotes(text, span) for text, span in pairs)
            fields[quoted, name == "text", sum(map(len, texts))] = texts
    if not fields:
        raise InputError(f"{table.name}: the tasks hold no text for the spans to mark")
    return fields[max(fields)]


def _quotes(text: str, span: Record) -> bool:
    start, end = span.get("start"), span.get("end")
    return isinstance(start, int) and isinstance(end, int) and text[start:end] == span.get("text")


def _place(text: str, span: Record) -> tuple[int, int]:
    """Emoji, line ends and stripped spaces shift the offsets, so a span's own text comes first."""
    start, end = int(span["start"]), int(span["end"])
    quoted = str(span.get("text") or "").strip()
    if not quoted or text[start:end].strip() == quoted:
        if not 0 <= start < end <= len(text):
            raise ValueError(f"it runs from {start} to {end}")
        return start, end
    for form in (quoted, quoted.replace("\\n", "\n").strip()):
        near = text.rfind(form, 0, start + len(form)), text.find(form, max(start, 0))
        if found := [at for at in near if at >= 0]:
            at = min(found, key=lambda at: abs(at - start))
            return at, at + len(form)
    raise ValueError(f"{first_few([quoted])} is not in it")


def _kind(span: Record) -> str:
    if isinstance(span["labels"], str) or len(span["labels"]) != 1:
        raise ValueError(f"it needs one label, and has {span['labels']}")
    return str(span["labels"][0])


def _tags(
    tokens: list[tuple[int, int]], spans: list[tuple[int, int, str]], changes: Counter[str]
) -> list[str]:
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    tags = ["O"] * len(tokens)
    for start, end, kind in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        first, past = bisect_right(ends, start), bisect_left(starts, end)
        if first >= past:
            changes["Left out {} of only spaces."] += 1
        elif any(tag != "O" for tag in tags[first:past]):
            changes["Left out {} overlapping a longer one of the same annotation."] += 1
        else:
            changes["Widened {} to whole words."] += starts[first] < start or end < ends[past - 1]
            tags[first:past] = [f"B-{kind}"] + [f"I-{kind}"] * (past - first - 1)
    return tags
