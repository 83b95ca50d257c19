"""Free text as a kind of label: its words, in any script, and the reading of its tables."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import regex

from lfc_jax.aggregation.transcripts import word_distances
from lfc_jax.aggregation.word_alignment import Words
from lfc_jax.agreement.distances import Distances
from lfc_jax.agreement.sampled import Sampled
from lfc_jax.annotations import Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.columns import NoColumnError, called, candidates
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.detect import find_gold
from lfc_jax.io.detect.detector import Search
from lfc_jax.io.formats.tables import Source, open_annotations
from lfc_jax.io.gold.classes import GoldSource, match_gold, open_gold, read_gold
from lfc_jax.io.labels.sets import LISTS, object_column
from lfc_jax.io.labels.spans import Regions, Unsupported
from lfc_jax.io.reading import AmbiguityError, Reading, chosen_layout, flag, spelling_of
from lfc_jax.io.sources.parts import gather
from lfc_jax.io.table import Table

MAX_WORDS = 20_000
"""Of one answer. The time to align two answers grows with the product of their lengths."""
MAX_CHARACTERS = 1_000_000

# Scripts that put no spaces between words are compared character by character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d\u00ad]--{_UNSPACED}]+"
_WORD = regex.compile(
    rf"""(
        (?: (?<![\w.]) [-−.] (?=\d) )? {_LETTERS}       # A sign or a point begins a number.
        (?: (?: ['’ʼ`´] | (?<=\d) [.,:/] (?=\d) ) {_LETTERS} )*
        | (?= [[{_UNSPACED}&&\w][\p{{S}}--[`´]]%\#&@] ) \X
    )""",
    regex.V1 | regex.VERBOSE,
)
_SAME_SIGNS = str.maketrans("’ʼ`´−", "''''-", "\u00ad")
_TEXT_COLUMNS = ("transcript", "transcription", "translation", "caption", "output", "text")
_CHANCE_WORDS = 2**21
_CHANCE_WORD_PAIRS = 2e10


def pieces_of(text: str) -> list[str]:
    """The words at the odd places, and what lies around them at the even ones.

    A symbol is a word. So is a whole text that has nothing but punctuation.

    >>> pieces_of("It's -3.5°, 很冷!")
    ['', "It's", ' ', '-3.5', '', '°', ', ', '很', '', '冷', '!']
    """
    pieces = _WORD.split(text)
    return pieces if len(pieces) > 1 else ["", text, ""]


@lru_cache(maxsize=2**17)
def plain_word(word: str) -> str:
    """A word as it is compared: in lower case, and in Unicode's compatibility form."""
    return unicodedata.normalize("NFKC", word.translate(_SAME_SIGNS)).casefold()


def words_of(text: str) -> Words:
    """What is compared of a text. Letter case, spacing and punctuation are not.

    >>> words_of("“Don’t,” she SAID.") == words_of("don't she said")
    True
    """
    return tuple(map(plain_word, pieces_of(text)[1::2]))


def words_of_each(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(words_of, texts), object)


class FreeText(LabelKind):
    """An answer is a string, as it was typed but for the spaces around it."""

    def parse(self, table: Table) -> Labels:
        if table.spelling.classes or table.spelling.keep_case:
            option = "--classes" if table.spelling.classes else "--keep-case"
            raise InputError(f"{option} is for classes, and these labels are read as free text")
        markers = {str(marker).casefold() for marker in table.spelling.missing} | {""}
        texts = []
        for position, cell in enumerate(table.columns["label"].tolist()):
            try:
                text = _as_answer(cell)
            except ValueError as error:
                raise InputError(f"{table.place(position)}: {error}") from None
            texts.append(None if text.casefold() in markers else text)
        code, distinct = pd.factorize(object_column(texts))
        if not len(distinct):
            raise InputError(f"{table.name}: every label is blank")
        return Labels(code.astype(np.int32), distinct.to_numpy(object), pd.Index([]))

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The edit distance in words, as a share of the longer text."""
        return word_distances(map(words_of, one), map(words_of, other))

    def distances(self, label: np.ndarray) -> Distances:
        code, texts = pd.factorize(label)
        words = words_of_each(texts)
        length = np.mean(list(map(len, words)))
        pairs = int(min(_CHANCE_WORDS / length, _CHANCE_WORD_PAIRS / length**2))
        return Sampled(code, lambda one, other: word_distances(words[one], words[other]), pairs)

    def could_be_workers(self, columns: Sequence[Table]) -> list[bool]:
        """A worker's column shares many words with another, as one of source texts does not."""
        stocks = [
            {word for cell in column.columns["label"] for word in words_of(str(cell))}
            for column in columns
        ]
        return [
            any(3 * len(own & other) > len(own) for other in stocks if other is not own)
            for own in stocks
        ]

    def lists_votes(self, members: Sequence[object]) -> bool:
        return len(members) > 1

    def from_export(self, answers: pd.Series) -> pd.Series:
        """A tool writes a text area as a list of its lines."""

        def joined(cell: object) -> object:
            is_lines = type(cell) in LISTS and all(isinstance(x, str) for x in cell)  # type: ignore[attr-defined]
            return "\n".join(cell) if is_lines else cell  # type: ignore[arg-type]

        return object_column(map(joined, answers)) if answers.dtype == object else answers


TEXT = FreeText()


def read_texts(source: Source, reading: Reading) -> Crowd:
    """Read any layout. The answers' column may also have a name such as ``transcript``."""
    if reading.get("repeats") == "join":
        raise InputError("--repeats join is for classes, and not for free text")
    source = gather(source, "annotations")
    try:
        return read_crowd(source, TEXT, **reading)
    except NoColumnError as error:
        if error.role != "label" or reading.get("label_col") or chosen_layout(reading):
            raise
        if (name := _text_column(open_annotations(source, reading))) is None:
            raise
    return read_crowd(source, TEXT, **(reading | {"label_col": name}))


def open_gold_texts(source: GoldSource, reading: Reading, what: str) -> Table:
    """A table of true texts, whose columns are named as the annotations' may be."""
    table, roles = open_gold(
        source, reading.get("item_col"), reading.get("label_col"), what, reading
    )
    options: Reading = {"item_col": roles["item"], "label_col": roles["label"]}
    if not candidates(table.frame, "label", roles["label"]):
        options["label_col"] = _text_column(table, "reference")
    return replace(
        Search(table, TEXT, options).run(find_gold).read(), spelling=spelling_of(reading)
    )


def read_gold_texts(table: Table) -> tuple[pd.Series, list[str]]:
    """One text for each item, and notes on the rows that were left out."""
    return read_gold(table, TEXT.parse)


def with_gold_texts(crowd: Crowd, table: Table, what: str) -> Crowd:
    """The crowd with these true texts, in place of any that the same items had."""
    gold, notes = read_gold_texts(table)
    crowd = replace(crowd, notes=crowd.notes + notes)
    crowd, item, gold = match_gold(crowd, gold, table.name, what)
    truth, known = np.full(len(crowd.items), "", object), crowd.known.copy()
    if crowd.gold is not None:
        truth[:] = crowd.gold.label
    truth[item], known[item] = gold.to_numpy(object), True
    return replace(crowd, gold=Gold(truth, known))


def _text_column(table: Table, *others: str) -> str | None:
    """The one column whose name says that it holds free text."""
    found: list[Hashable] = [x for n in (*_TEXT_COLUMNS, *others) for x in called(table.frame, n)]
    if len(found) > 1:
        hints = [flag("label-col", name) for name in found]
        raise AmbiguityError(
            f"{table.name}: the answers could be in {first_few(found)}; give "
            + " or ".join(map(str, hints)),
            *hints,
        )
    return str(found[0]) if found else None


def _as_answer(cell: object) -> str:
    """One cell as text, which is empty for no answer; or a ValueError that says what is wrong."""
    if isinstance(cell, Regions | Unsupported):
        raise ValueError("the answer marks regions, and is no text; choose another --question")
    if isinstance(cell, LISTS) and len(cell) < 2:
        cell = next(iter(cell), None)
    if isinstance(cell, (*LISTS, dict, set)):
        raise ValueError(f"the answer {first_few([cell])} is a list or an object, and no text")
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # A blank among whole numbers makes floats of them all.
    text = "" if pd.isna(cell) else str(cell).strip()
    remedy = "cut the item into shorter ones"
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            f"the answer has {len(text):,} characters, and the most is {MAX_CHARACTERS:,}; {remedy}"
        )
    if len(text) > MAX_WORDS and (n := len(pieces_of(text)) // 2) > MAX_WORDS:
        raise ValueError(
            f"the answer has {count(n, 'word')}, and the most is {MAX_WORDS:,}; {remedy}"
        )
    return text
