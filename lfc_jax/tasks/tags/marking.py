"""Mark tags. A sentence's tokens err together, so whole sentences are drawn and judged."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.analysis.audit import mean_loss_interval
from lfc_jax.data.estimate import Estimate
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import called, find_column
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.gold.audit import Checked, open_audit, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.decoding import Encoding
from lfc_jax.io.sources.files import is_file
from lfc_jax.io.sources.parts import Parts, gather
from lfc_jax.io.table import Table
from lfc_jax.io.tags.conll import read_conll
from lfc_jax.io.tags.sequences import with_gold_tags
from lfc_jax.tasks.classes.labels import ClassMarking
from lfc_jax.tasks.marking import Marks

_BLANK = -2


class TagMarking(ClassMarking):
    unit = "sentence"
    right_means = "have every tag right"

    def sheet(self, item: np.ndarray) -> pd.DataFrame:
        row, position = ragged.places(self._lengths()[item])
        tokens = [token for i in item for token in self.crowd.sentences[i]]
        names = self.crowd.items[item[row]]
        return pd.DataFrame({"item": names, "position": position, "token": tokens})

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        if is_file(source):
            source = files = gather(source, "audit")
            if not _is_table(files):
                return self._read_conll(files, reading.get("encoding"))
        if isinstance(source, pd.Series | dict) and (tags := pd.Series(source)).index.nlevels == 2:
            source = tags.rename_axis(["item", "position"]).reset_index(name="label")
        new: list[Hashable] = []
        read = partial(self._read_rows, new=new)
        return read_checked(self.crowd, open_audit(source, reading), read)._replace(new_classes=new)

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        lengths, tags = (
            self._lengths()[item],
            ragged.split(self._codes(items["label"]), self._lengths()),
        )
        errors = _sums(ragged.joined(tags[item]) != ragged.joined(truth), lengths)
        error, least, most = mean_loss_interval(errors, lengths)
        line = (
            f"Of their {count(int(lengths.sum()), 'token')}, {1 - error:.1%} are right "
            f"(about {max(1 - most, 0):.1%} to {1 - least:.1%})."
        )
        return Marks(errors == 0, {}, [line] if error else [])

    def confidence(self, items: pd.DataFrame) -> np.ndarray:
        """A sentence is as sure as its least sure token."""
        lengths = self._lengths()
        return np.minimum.reduceat(super().confidence(items), ragged.starts(lengths))

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        """How many of a sentence's tags are not the commonest one."""
        tags = super().labels(items)
        return _sums(tags != np.bincount(tags).argmax(), self._lengths())

    def by_row(self, by_item: np.ndarray) -> np.ndarray:
        return np.repeat(by_item, self._lengths())

    def rows_of(self, item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sentence, position = ragged.places(self._lengths()[item])
        return ragged.starts(self._lengths())[item[sentence]] + position, sentence

    def observed(self, truth: np.ndarray) -> np.ndarray:
        return super().observed(ragged.joined(truth))

    def constant(self, truth: np.ndarray, weight: np.ndarray) -> tuple[Hashable, np.ndarray]:
        lengths, tags = ragged.lengths_of(truth), self.observed(truth)
        commonest = int((np.repeat(weight, lengths) @ tags).argmax())
        return self.crowd.classes[commonest], _sums(~tags[:, commonest], lengths) == 0

    def score(self, targets: np.ndarray, item: np.ndarray, truth: np.ndarray) -> float:
        return float((ragged.joined(targets[item]).argmax(-1) == ragged.joined(truth)).mean())

    def expected_score(
        self, targets: np.ndarray, item: np.ndarray, judged: np.ndarray, judge: Estimate
    ) -> float:
        tags = ragged.joined(targets[item]).argmax(-1)
        return float(ragged.joined(judged[item])[np.arange(len(tags)), tags].mean(dtype=float))

    def _lengths(self) -> np.ndarray:
        return ragged.lengths_of(self.crowd.sentences)

    def _read_rows(self, table: Table, new: list[Hashable]) -> tuple[pd.Series, list[str]]:
        """A row for each token, as `sheet` has. A sentence is tagged whole, or not at all."""
        if not called(table.frame, "position"):
            raise InputError(f"{table.name}: tags need a column 'position', as --audit-out writes")
        cells = table.column(find_column(table.name, table.frame, "position", "position"))
        width, (sentence, names) = int(self._lengths().max()), table.ids("item")
        code, position = look_up(self.crowd.items, names), look_up(pd.RangeIndex(width), cells)
        lengths = np.where(code >= 0, self._lengths()[code], 0)
        ours = (code >= 0)[sentence]
        if (outside := ours & ((position < 0) | (position >= lengths[sentence]))).any():
            row = int(outside.argmax())
            raise InputError(
                f"{table.place(row)}: sentence {first_few([names[sentence[row]]])} has no position "
                f"{first_few([cells.iloc[row]])}; its tokens count from 0"
            )
        keys = pd.Series(
            [f"{names[s]}, token {p}" for s, p in zip(sentence, position, strict=True)]
        )
        codes, notes = self._read_codes(replace(table, columns=table.columns | {"item": keys}), new)
        row_code = look_up(codes.index, keys)
        given = row_code >= 0
        begun = np.bincount(sentence[given], minlength=len(names)) > 0
        given &= ours
        tags = np.full(lengths.sum(), _BLANK)
        tags[ragged.starts(lengths)[sentence[given]] + position[given]] = codes.to_numpy()[
            row_code[given]
        ]
        of_token, places = ragged.places(lengths)
        if (gaps := begun[of_token] & (tags == _BLANK)).any():
            which, place = of_token[gaps.argmax()], places[gaps.argmax()]
            raise InputError(
                f"{table.place(int((sentence == which).argmax()))}: sentence "
                f"{first_few([names[which]])} has no tag at position {place}; tag all of its "
                "tokens, those outside a span too"
            )
        return pd.Series(ragged.split(tags, lengths)[begun], names[begun]), notes

    def _read_conll(self, path: Parts, encoding: str | None) -> Checked:
        """A sentence that the job has several times counts only as often as the file has it."""
        crowd = with_gold_tags(replace(self.crowd, gold=None, notes=[]), path, encoding)
        assert crowd.gold is not None
        sentences = read_conll(path, Encoding(encoding, shared=True)).inputs().values
        spare, item = Counter(map(tuple, sentences)), []
        for i in np.flatnonzero(crowd.gold.known):
            spare[tokens := tuple(crowd.sentences[i])] -= 1
            if spare[tokens] >= 0:
                item.append(i)
        notes = []
        if absent := (+spare).total():
            notes.append(
                f"Warning: left out {count(absent, 'audited sentence')} with no annotation."
            )
        if len(new := crowd.classes[len(self.crowd.classes) :]):
            notes.append(
                f"Warning: {path} has tags that are not in {crowd.name}, so they count as "
                f"mistakes: {first_few(new)}."
            )
        truth = np.asarray(crowd.gold.label)[item]
        return Checked(str(path), np.array(item), truth, 0, notes, new_classes=list(new))


def _sums(by_token: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.add.reduceat(by_token, ragged.starts(lengths), dtype=int)


def _is_table(path: Parts) -> bool:
    """Whether a file has named columns, which CoNLL has not. CoNLL's reader reports any fault."""
    try:
        frame = open_table(path, {"item": None, "label": None}, "audit").frame
    except InputError:
        return False
    return sum(bool(called(frame, name)) for name in ("item", "position", "label")) > 1
