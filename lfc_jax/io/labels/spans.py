"""Spans of characters from a labelling tool, as a BIO tag for each token."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Sequence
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
from lfc_jax.io.reading import flag
from lfc_jax.io.table import Table
from lfc_jax.text import word_places

SPANS = "spans of text"
OUTER, INNER = "outer", "inner"


class Regions(NamedTuple):
    """An answer that marks spans of a text. Each has a ``start``, an ``end`` and ``labels``."""

    parts: list[Record]


@dataclass(frozen=True)
class Unsupported:
    """An answer that no task reads. ``what`` names its kind in the plural, such as "boxes"."""

    what: str


class Span(NamedTuple):
    """The tokens from ``first`` up to ``past``, and their type."""

    first: int
    past: int
    kind: str


def read_spans(table: Table, layer: Sequence[Hashable] = ()) -> tuple[Labels, list[list[str]]]:
    """The tags and the tokens of each row. An annotation with no span says that all is ``O``.

    ``layer`` is the value of ``--spans``: ``outer``, ``inner``, or the types that are read.
    """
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
    tokens, marked = [], []
    for position, text in enumerate(_texts(table, spans)):
        found = word_places(text)
        tokens.append([text[start:end] for start, end in found])
        try:
            places = [(*_place(text, span), _kind(span)) for span in spans[position]]
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"{table.place(position)}: not a span of {first_few([text])}: {error}"
            ) from error
        marked.append(_on_tokens(found, places, changes))
    marked = _one_layer(table, marked, list(map(str, layer)))
    tags = [_tags(len(words), own) for words, own in zip(tokens, marked, strict=True)]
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
    return unicodedata.normalize("NFKC", str(span["labels"][0])).strip()


def _on_tokens(
    tokens: list[tuple[int, int]], spans: list[tuple[int, int, str]], changes: Counter[str]
) -> list[Span]:
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    found = []
    for start, end, kind in spans:
        first, past = bisect_right(ends, start), bisect_left(starts, end)
        if first >= past:
            changes["Left out {} of only spaces."] += 1
        else:
            changes["Widened {} to whole words."] += starts[first] < start or end < ends[past - 1]
            found.append(Span(first, past, kind))
    return found


def _one_layer(table: Table, marked: list[list[Span]], layer: list[str]) -> list[list[Span]]:
    """A token has one tag, so of overlapping spans one stays, by the same rule for every worker."""
    sizes: dict[str, list[int]] = {}
    for span in (span for own in marked for span in own):
        sizes.setdefault(span.kind, []).append(span.past - span.first)
    is_named = bool(layer) and (layer[0] in sizes or layer not in ([OUTER], [INNER]))
    if is_named:
        if absent := [kind for kind in layer if kind not in sizes]:
            raise InputError(
                f"{table.name}: no span is of type {absent[0]!r}; --spans takes {OUTER}, {INNER} "
                f"or some of {first_few(sorted(sizes), 20)}"
            )
        if others := sum(len(sizes[kind]) for kind in sizes if kind not in layer):
            table.remarks.append(f"Left out {count(others, 'span')} of other types.")
        marked = [[span for span in own if span.kind in layer] for own in marked]
    sign = 1 if layer == [INNER] and not is_named else -1
    # Of two spans on the same words, the outer is the one whose type is usually longer.
    usual = {kind: float(np.mean(lengths)) for kind, lengths in sizes.items()}
    kept, lost = list[list[Span]](), Counter[str]()
    for own in marked:
        taken = set[int]()
        kept.append([])
        for span in sorted(own, key=lambda x: (sign * (x.past - x.first), sign * usual[x.kind], x)):
            if taken.isdisjoint(words := range(span.first, span.past)):
                taken.update(words)
                kept[-1].append(span)
            else:
                lost[span.kind] += 1
    if lost:
        line = f"{count(lost.total(), 'span')} overlapping a {'shorter' if sign > 0 else 'longer'}"
        line += " one of the same annotation"
        table.remarks.append(
            f"Left out {line}."
            if layer
            else f"Warning: left out {line}, of type {first_few(lost)}; --spans {INNER} keeps the "
            f"shorter, and {flag('spans', *sorted(lost)[:5])} reads only those types."
        )
    return kept


def _tags(size: int, spans: list[Span]) -> list[str]:
    tags = ["O"] * size
    for first, past, kind in spans:
        tags[first:past] = [f"B-{kind}"] + [f"I-{kind}"] * (past - first - 1)
    return tags
