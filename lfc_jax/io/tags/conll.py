"""CoNLL columns: a token and its tags on each line, and an empty line after each sentence."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.formats.joining import listing, shortened, worker_names
from lfc_jax.io.labels.kinds import TAGS
from lfc_jax.io.limits import MAX_CLASSES
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.decoding import NO_FLAG, EmptyError, Encoding
from lfc_jax.io.sources.files import is_file
from lfc_jax.io.sources.parts import Parts, gather, stray_name, stray_text
from lfc_jax.io.tags.token_lines import (
    MISSING,
    TokenLines,
    by_their_tokens,
    merge,
    one_after_another,
    read_token_lines,
    universal_tags,
    workers_columns,
)
from lfc_jax.metrics import has_spans, span_mark

# The marks of a span's first, inner and last tokens, and of a span of one token.
_MARKS = {"IOB1": "IIII", "BIO": "BIIB", "BIOES": "BIES", "BILOU": "BILU"}


@dataclass(frozen=True)
class Conll:
    """``cells`` has a row for each token: the token, then its columns.

    ``places`` says where each sentence begins. Without names, ``workers`` count from 0.
    """

    name: str
    cells: np.ndarray
    lengths: np.ndarray
    places: list[str]
    left_out: Counter[str]
    notes: list[str]
    workers: list[str] | None = None

    def inputs(self) -> Inputs:
        """The sentences. Sentence i is item i, counting from 0."""
        sentences = [s.tolist() for s in np.split(self.cells[:, 0], np.cumsum(self.lengths)[:-1])]
        return Inputs(self.name, pd.RangeIndex(len(sentences), name="item"), sentences)

    def crowd(self, columns: slice = slice(1, None)) -> Crowd:
        """Each column as a worker. An annotation is one worker's tags for a whole sentence."""
        if self.cells.shape[1] < 2:
            raise InputError(f"{self.name}: there are tokens but no tags beside them")
        tags = self.cells[:, columns]
        given = tags != MISSING
        starts = ragged.starts(self.lengths)
        tagged = np.add.reduceat(given, starts, dtype=int)
        item, worker = np.nonzero(tagged == self.lengths[:, None])
        if not item.size:
            raise InputError(f"{self.name}: no column tags a whole sentence")
        sentence, position = ragged.places(self.lengths[item])
        codes, classes = pd.factorize(
            tags[starts[item][sentence] + position, worker[sentence]], sort=True
        )
        if len(classes) > MAX_CLASSES:
            raise InputError(f"{self.name}: {len(classes):,} tags, such as {first_few(classes, 3)}")
        label = ragged.split(codes.astype(np.int32), self.lengths[item])
        notes = list(self.notes)
        if (partial := (tagged > 0) & (tagged < self.lengths[:, None])).any():
            notes.append(
                f"Left out {count(int(partial.sum()), 'annotation')} with {MISSING} for only "
                f"part of a sentence, the first from {self.places[partial.any(1).argmax()]}."
            )
        items, item = np.unique(item, return_inverse=True)
        workers, worker = np.unique(worker, return_inverse=True)
        who = workers if self.workers is None else [self.workers[one] for one in workers]
        names = pd.Index(items, name="item"), pd.Index(who, name="worker"), pd.Index(classes)
        how = f"From {self.name}, CoNLL columns (item: each sentence; worker: each column of tags)."
        return Crowd(
            self.name,
            item,
            worker,
            label,
            *names,
            self.left_out,
            kind=TAGS,
            notes=notes,
            how_read=how,
        )

    def in_scheme_of(self, crowd: Crowd) -> Self:
        """True tags, written as the crowd writes the same spans."""
        if (scheme := _scheme_of(crowd)) is None or self.cells.shape[1] < 2:
            return self
        tags = _convert(self.cells[:, -1], self.lengths, scheme, MISSING)
        if not (changed := int((tags != self.cells[:, -1]).sum())):
            return self
        note = f"Rewrote {count(changed, 'tag')} of {self.name} in the crowd's scheme, {scheme}."
        cells = np.column_stack([self.cells[:, 0], tags])
        return replace(self, cells=cells, notes=[*self.notes, note])

    def check_same_tokens(self, inputs: Inputs) -> None:
        """Refuse tags that were not written for these sentences."""
        ours = self.inputs().values
        if len(ours) != len(inputs.values):
            raise InputError(
                f"{self.name} has {len(ours)} sentences; {inputs.name} has {len(inputs.values)}"
            )
        for i, (one, other) in enumerate(zip(ours, inputs.values, strict=True)):
            if one != other:
                raise InputError(f"{self.places[i]}: not sentence {i} of {inputs.name}")


def read_conll(source: object, encoding: Encoding = NO_FLAG) -> Conll:
    """Sentences with all their columns, but of CoNLL-U only the parts of speech."""
    found = gather(source, "sentences")
    files = [universal_tags(file) for file in _files(found, encoding, False)]
    return _joined(found, files, one_after_another(files, {}), None)


def read_tagged(source: object, reading: Reading) -> Conll:
    """Sentences with a column for each worker, from one file or from several."""
    found = gather(source, "annotations")
    encoding = Encoding(reading.get("encoding"), len(found.parts) > 1)
    files = [workers_columns(file, reading) for file in _files(found, encoding, True)]
    if not reading.get("file_is_worker"):
        sentences = one_after_another(files, {"repeats": reading.get("repeats", "last")})
        return _joined(found, files, sentences, None)
    if bare := [file.name for file in files if not file.titles]:
        raise InputError(f"{bare[0]}: there are tokens but no tags beside them")
    workers = [
        f"{name}/{title}" if file.titles[1:] else name
        for name, file in zip(worker_names([file.name for file in files]), files, strict=True)
        for title in file.titles
    ]
    sentences = by_their_tokens(files)
    joined = _joined(found, files, sentences, workers)
    joined.notes.append(f"Took each file for a worker: {first_few(workers, 8)}.")
    if files[1:] and (alone := np.bincount(np.concatenate(sentences)) == 1).any():
        joined.notes.append(
            f"Warning: only one file has the tokens of {count(int(alone.sum()), 'sentence')}, the "
            f"first from {joined.places[alone.argmax()]}; files are matched by their exact tokens."
        )
    return joined


def _files(found: Parts, encoding: Encoding, are_annotations: bool) -> list[TokenLines]:
    files = []
    for part in found.parts:
        if not is_file(file := part.opened()):
            raise InputError(f"sequences are read from a file of CoNLL columns; got {part.name}")
        try:
            may_stray = are_annotations and found.parts[1:] and part.inside is not None
            if may_stray and (why := stray_name(part) or stray_text(file)):
                raise EmptyError(f"{part.name}: {why}")
            files.append(read_token_lines(file, encoding))
        except EmptyError as error:
            if not found.parts[1:]:
                raise
            found.notes.append(f"Passed over {error}.")
    if not files:
        raise InputError(" ".join([f"{found.name}: there are no sentences.", *found.notes]))
    return files


def _joined(
    found: Parts, files: list[TokenLines], sentences: list[np.ndarray], workers: list[str] | None
) -> Conll:
    merged = merge(found.name, files, sentences, workers is not None)
    names = [file.name for file in files]
    notes = [f"Joined {count(len(names), 'file')}: {listing(names)}."] if names[1:] else []
    notes += shortened([note for file in files for note in file.notes]) + found.notes
    left_out = sum((file.left_out for file in files[1:]), files[0].left_out)
    return Conll(found.name, *merged, left_out, notes, workers)


def _scheme_of(crowd: Crowd) -> str | None:
    """The scheme that most of the crowd's spans keep to, if it is one of the four."""
    tags = [str(tag) for tag in crowd.classes]
    marks = {tag[0] for tag in tags}
    if not has_spans(tags) or marks == {"O"} or ("E" in marks and not marks & set("BS")):
        return None
    if marks & set("ESLU"):
        return "BILOU" if marks & set("LU") else "BIOES"
    said, position = ragged.joined(crowd.label), ragged.places(ragged.lengths_of(crowd.label))[1]
    kind, start, _, touches = _spans(tags, said, position == 0)
    opens = np.array([tag[0] == "B" for tag in tags])[said][start & ~touches & (kind != "O")]
    return "BIO" if 2 * opens.sum() >= len(opens) else "IOB1"


def _convert(column: np.ndarray, lengths: np.ndarray, scheme: str, missing: str) -> np.ndarray:
    """The tags of sentences that lie end to end. Those that mark no spans stay as they are.

    >>> _convert(np.array(["I-X", "B-X", "I-X", "O"], object), np.array([4]), "BILOU", "?").tolist()
    ['U-X', 'B-X', 'L-X', 'O']
    """
    names, codes = np.unique(np.where(column == missing, "O", column), return_inverse=True)
    if not has_spans(names.tolist()):
        return column
    is_first = np.zeros(len(column), bool)
    is_first[ragged.starts(lengths)] = True
    kind, start, end, touches = _spans(names.tolist(), codes, is_first)
    mark = np.array(list(_MARKS[scheme]), object)[np.where(start, 3 * end, 1 + end)]
    if scheme == "IOB1":
        mark[start & touches] = "B"
    return np.where(kind == "O", column, mark + kind)


def _spans(tags: list[str], codes: np.ndarray, is_first: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each token's type; whether a span starts or ends there; and if its type came just before."""
    kind = np.array([tag if tag == "O" else tag[1:] for tag in tags], object)[codes]
    opens, closes = (np.array([span_mark(tag) in x for tag in tags])[codes] for x in ("BS", "ES"))
    touches = ~is_first & (kind == np.roll(kind, 1))
    start = ~touches | opens | np.roll(closes, 1)
    return kind, start, np.roll(start, -1), touches
