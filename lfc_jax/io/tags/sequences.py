"""A crowd's tags for sentences, with the sentences: CoNLL columns, or a labelling tool's spans."""

import re
from dataclasses import replace
from typing import Unpack

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.crowd import to_crowd
from lfc_jax.io.detect import read_source
from lfc_jax.io.formats.brat import holds_brat
from lfc_jax.io.gold.classes import GOLD, with_classes
from lfc_jax.io.labels.kinds import TAGS
from lfc_jax.io.labels.spans import read_spans
from lfc_jax.io.reading import Reading, listed
from lfc_jax.io.sources.decoding import Encoding
from lfc_jax.io.sources.files import PARQUET, ZIP, first_bytes, is_file
from lfc_jax.io.sources.parts import Part, gather, stray_name, stray_text
from lfc_jax.io.tags.conll import read_conll, read_tagged

_EXPORT = re.compile(
    rb"""\A[^\w\[{]*(\[\s*)?\{\s*"|annotation_id|lead_time|HITId|\[[\[(]\d+, ?\d+, ?["']""", re.I
)


def read_sequences(source: object, **reading: Unpack[Reading]) -> tuple[Crowd, Inputs]:
    """Row i of the inputs is the crowd's item i. Tags keep their letter case."""
    source = gather(source, "annotations")
    is_conll = not holds_spans(source)
    unsuited = ["class_cols", "classes", "tick_sep"]
    unsuited += ["item_cols", "votes_col", "count_cols", "share_cols"]
    unsuited += (
        ["worker_col", "question", "sheet", "spans", "missing"] if is_conll else ["worker_cols"]
    )
    for option in unsuited:
        if reading.get(option) is not None:
            raise InputError(f"--{option.replace('_', '-')} does not apply to these sequences")
    if is_conll:
        tagged = read_tagged(source, reading)
        crowd = tagged.crowd()
        return _with_sentences(crowd, tagged.inputs())
    table = read_source(source, TAGS, reading)
    if table.spelling.missing:
        raise InputError("--missing does not apply to these sequences")
    labels, tokens = read_spans(table, listed(reading.get("spans")))
    item, items = table.ids("item", False)
    sentences: dict[int, list[str]] = {}
    for position in ((labels.cell >= 0) & (item >= 0)).nonzero()[0].tolist():
        if sentences.setdefault(item[position], tokens[position]) != tokens[position]:
            raise InputError(f"{table.place(position)}: the same item had another text before")
    inputs = Inputs(table.name, items[list(sentences)], list(sentences.values()))
    crowd = to_crowd(table, labels, TAGS, reading)
    return _with_sentences(crowd, inputs)


def _with_sentences(crowd: Crowd, inputs: Inputs) -> tuple[Crowd, Inputs]:
    inputs = inputs.select(crowd.items, crowd.name)
    return replace(crowd, sentences=inputs.values), inputs


def holds_spans(source: object) -> bool:
    """Whether this is a tool's export, and not CoNLL columns."""
    if holds_brat(found := gather(source, "annotations")):
        return True
    parts = found.parts
    first = next((part for part in parts if not _is_stray(part)), parts[0]).opened()
    if not is_file(first):
        return True
    start = first_bytes(first, 2000)
    # Without its zeros and its mark, UTF-16 shows the same letters.
    return start.startswith((ZIP, PARQUET)) or bool(_EXPORT.search(start.replace(b"\0", b"")))


def _is_stray(part: Part) -> bool:
    if part.inside is None:
        return False
    return bool(stray_name(part) or (is_file(file := part.opened()) and stray_text(file)))


def recoded(other: Crowd, crowd: Crowd) -> np.ndarray:
    """The ``other``'s tags in the codes of a crowd that has all its classes."""
    codes = look_up(crowd.classes, other.classes).astype(np.int32)
    return ragged.split(codes[ragged.joined(other.label)], ragged.lengths_of(other.label))


def with_gold_tags(
    crowd: Crowd, path: object, encoding: str | None = None, what: str = GOLD
) -> Crowd:
    """The crowd with the last column of a CoNLL file as gold, for the sentences that it shares."""
    file = read_conll(path, Encoding(encoding, shared=True)).in_scheme_of(crowd)
    gold, theirs = file.crowd(slice(-1, None)), file.inputs().values
    row_of = {tuple(theirs[i]): row for row, i in enumerate(gold.items)}
    rows = np.array([row_of.get(tuple(sentence), -1) for sentence in crowd.sentences])
    if (rows < 0).all():
        raise InputError(f"{gold.name}: none of its sentences is in {crowd.name}")
    crowd = with_classes(crowd, gold.classes, gold.name, what)
    lengths = ragged.lengths_of(crowd.sentences)
    label = ragged.split(np.zeros(lengths.sum(), np.int32), lengths)
    if crowd.gold is not None:
        label[:] = crowd.gold.label
    label[rows >= 0] = recoded(gold, crowd)[rows[rows >= 0]]
    notes = [*file.notes, f"Fixed {count(int((rows >= 0).sum()), 'sentence')} at the {what} tags."]
    if absent := len(row_of.keys() - set(map(tuple, crowd.sentences))):
        notes.append(f"Left out {count(absent, f'{what} sentence')} with no annotation.")
    return replace(crowd, gold=Gold(label, crowd.known | (rows >= 0)), notes=crowd.notes + notes)
