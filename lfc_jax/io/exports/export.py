"""What every tool's export comes down to: questions, their cells, and helpers to parse them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import candidates
from lfc_jax.io.labels.orders import RANKINGS, Ranking, are_rankings
from lfc_jax.io.labels.sets import LISTS, Record, object_column, structure
from lfc_jax.io.labels.spans import SPANS, Regions, Unsupported
from lfc_jax.io.reading import Hint
from lfc_jax.io.table import SEPARATOR, Table

INPUTS = ("text", "image", "audio", "video", "html", "url")
FREE_TEXT = "free text"

_SAMPLE = 5000
COMMENT = re.compile(r"comment|feedback|remark|notes?$|explan|reason|rationale|justif|^why", re.I)
_ADDRESS = re.compile(r"\s*(\w+://|/|data:)\S+\s*|\S+\.(txt|html?|json|pdf|md)", re.I)
_LIKE_SEVERAL = re.compile(r"[|\n]|^\s*[\[{(]")
_MOST_SPANS = 2000

Spans = list[tuple[int, Record]]


class Caveat(NamedTuple):
    """A reason to stop and ask, unless the user gave one of the options ``settled_by``."""

    fault: str
    settled_by: tuple[str, ...]
    hints: tuple[Hint, ...] = ()


@dataclass(frozen=True)
class Question:
    """The answers to one question: one for each row of the table, unless ``rows`` is given."""

    answers: pd.Series
    gold: pd.Series | None = None
    rows: np.ndarray | None = None
    """The position in the table of each answer's row, where a row may have several or none."""
    part: pd.Series | None = None
    """Which of a row's items each answer is about, such as one of a task's pictures."""
    holds: str | None = None
    """What the answers are, if no classes or numbers. If None, a look at them tells."""
    wording: str = ""
    listed: bool = True
    """If not, it is read only when it is asked for by name."""
    commas: bool = False
    """Whether the tool writes several ticks with commas between them."""
    notes: tuple[str, ...] = ()
    caveat: Caveat | None = None


@dataclass(frozen=True)
class Export:
    """``item`` and ``worker`` have a cell for each row of the table, or are None if none is named.

    ``notes`` say how the only listed question was told from the rest. ``hint`` ends the error for
    several questions with another way to read them, and ``hints`` are such ways as flags.
    """

    title: str
    item: pd.Series | None
    worker: pd.Series | None
    questions: dict[str, Question]
    prefix: str = ""
    suffix: str = ""
    notes: list[str] = field(default_factory=list)
    hint: str = ""
    caveat: Caveat | None = None
    hints: tuple[Hint, ...] = ()

    def bare(self, column: str) -> str:
        """A column's name without what the tool puts around every answer's."""
        has_prefix = column.lower().startswith(self.prefix.lower())
        return (column[len(self.prefix) :] if has_prefix else column).removesuffix(self.suffix)


def headers(table: Table) -> dict[str, str]:
    """The columns' names, by their lower case without spaces."""
    return {name.replace(" ", "").lower(): name for name in table.frame if isinstance(name, str)}


def prefixed(table: Table, prefix: str) -> dict[str, pd.Series]:
    """The columns that start with ``prefix``, by the rest of their names."""
    names = [name for name in table.frame if str(name).lower().startswith(prefix.lower())]
    return {str(name)[len(prefix) :].strip(): table.column(name) for name in names}


def lowered(table: Table, column: str) -> pd.Series:
    """One of the `headers` as lower-case text, which is blank if the column is not there."""
    if name := headers(table).get(column):
        return trimmed(table.column(name)).str.lower()
    return pd.Series("", table.frame.index, str)


def drop_where(table: Table, column: str, values: tuple[str, ...], why: str) -> None:
    """Leave out the rows with one of these lower-case values, if the column is there."""
    if column in headers(table):
        table.drop(lowered(table, column).isin(values), why)


def oldest_first(table: Table, time: str, number: str) -> None:
    """Sort the rows by their time, or else by a serial number, so that a later answer counts."""
    table.frame = table.frame.iloc[time_order(lowered(table, time), lowered(table, number))]


def time_order(times: pd.Series, numbers: pd.Series | None = None) -> np.ndarray:
    """The positions of the rows in that order, from columns of text."""
    dates = pd.to_datetime(times.str.upper(), errors="coerce", format="ISO8601", utc=True)
    keys: list[pd.Series] = [pd.Series(dates)]
    if numbers is not None:
        keys.insert(0, pd.to_numeric(numbers.astype(object), errors="coerce"))
    # A stray row, such as a footer, has neither, and must not leave the others unsorted.
    known = np.any([key.notna() for key in keys], 0)
    ranks = [key.rank().fillna(0).to_numpy() for key in keys if key[known].notna().all()]
    return np.lexsort(ranks) if ranks else np.arange(len(times))


def least_in_group(texts: pd.Series, keys: list[pd.Index | np.ndarray]) -> pd.Series:
    """``texts.groupby(keys).transform("min")``, for which pandas would loop over the groups."""
    codes, ordered = pd.factorize(texts, sort=True)
    least = pd.Series(codes).groupby(keys).transform("min")
    return pd.Series(ordered[least.to_numpy()], texts.index)


def joined_names(columns: Iterable[pd.Series]) -> pd.Series:
    """Name items by several columns. One column keeps its type."""
    first, *rest = columns
    if not rest:
        return first
    names = trimmed(first)
    for column in rest:
        names = names + SEPARATOR + trimmed(column).set_axis(first.index)
    return names.rename(SEPARATOR.join(str(c.name) for c in (first, *rest) if c.name is not None))


def records(table: Table) -> list[Record]:
    """Each row as an object."""
    return cast(list[Record], table.frame.to_dict("records"))


def in_record(table: Table, position: int, what: str) -> AbstractContextManager[None]:
    """`malformed`, for the record at this position."""
    return malformed(partial(table.place, position), what)


@contextmanager
def malformed(place: Callable[[], str], what: str) -> Iterator[None]:
    """Name the place of a record that has not the structure that its tool gives it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{place()}: not {what}: {error!r}") from error


def tell_from_data(
    columns: Mapping[str, pd.Series], item: pd.Series, sure: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that seem to hold answers and not the tasks' inputs, and a note on the others.

    ``sure`` are known to hold answers. Answers differ between the workers of a task. Failing
    that, they have a label's name or recur from task to task.
    """
    others = [name for name in columns if name.lower() not in INPUTS] or list(columns)
    if not others:
        return [], []
    text = pd.DataFrame(
        {n: trimmed(columns[n]).str.normalize("NFKC").str.casefold().array for n in others}
    )
    by_task = text.groupby(trimmed(item).to_numpy())
    differ, first = by_task.nunique().max() > 1, by_task.first()
    recur = [name for name in others if first[name][first[name] != ""].duplicated().any()]
    named = [name for name in others if candidates([name], "label")]
    # With no sign at all, a lone column is the answer, and several are as likely the inputs.
    answers = [*sure, *differ.index[differ]] or [*named, *recur] or others * (len(others) == 1)
    data = first_few([name for name in columns if name not in answers], 12)
    note = f"Taken for the tasks' data, and not for answers: {data} (--question chooses)."
    return answers, [note] if data else []


def is_null(cell: object) -> bool:
    """Whether a cell of any type holds nothing."""
    return cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell))


def decoded(cell: object) -> object:
    """A cell's list or object, which a CSV file holds as text. None for a blank."""
    if isinstance(cell, str):
        return structure(cell) if cell.strip() else None
    return None if is_null(cell) else cell


def as_list(cell: object) -> list[Record]:
    """A cell's list, or TypeError. Hugging Face's datasets keep a list of objects by column."""
    if isinstance(cell, list):
        return cell
    value = decoded(cell)
    if isinstance(value, dict) and value and all(isinstance(x, LISTS) for x in value.values()):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if value is None or isinstance(value, LISTS):
        return [] if value is None else list(value)
    raise TypeError(f"{first_few([cell])} is not a list")


def as_dict(cell: object) -> Record:
    """A cell's object, or an empty one if it holds anything else."""
    value = decoded(cell)
    return value if isinstance(value, dict) else {}


def one_class(value: object) -> object:
    """An answer that is known to be one class, even if it has a bar or a line end in it."""
    return (value,) if isinstance(value, str) and _LIKE_SEVERAL.search(value) else value


def is_answered(answers: pd.Series) -> bool:
    """Whether anybody answered."""
    return any(map(_is_given, answers))


def what_it_holds(name: str, question: Question) -> str:
    """What the answers are, in the plural. Blank for classes and numbers."""
    if question.holds is not None:
        return question.holds
    answers = question.answers
    if answers.dtype.kind in "biuf" or isinstance(answers.dtype, pd.CategoricalDtype):
        return ""
    if answers.dtype == object:
        kinds = set(map(type, answers.to_numpy()))
        if Unsupported in kinds:
            return next(cell.what for cell in answers if isinstance(cell, Unsupported))
        if kinds & {Regions, Ranking}:
            return SPANS if Regions in kinds else RANKINGS
    # A cell may be an array, which pandas cannot compare with a text.
    filled = (cell for cell in answers.dropna() if not isinstance(cell, str) or cell)
    given = list(islice(filled, _SAMPLE))
    text = [cell.strip() for cell in given if isinstance(cell, str) and cell.strip()]
    if any(map(_has_objects, text[:50])) or any(map(_has_objects, given[:50])):
        return "boxes or other objects"
    is_listed = question.commas or all(isinstance(cell, LISTS) for cell in given)
    if is_listed and are_rankings(given, name):
        return RANKINGS
    return FREE_TEXT if _is_free_text(name, text, len(given)) else ""


def _is_given(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip() not in ("", "[]")
    return len(cell) > 0 if isinstance(cell, LISTS) else not is_null(cell)


def _has_objects(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(re.match(r"""\[\s*\{\s*["']|\{.*["'](left|x|points)["']\s*:""", cell))
    return isinstance(cell, LISTS) and any(isinstance(part, dict) for part in cell)


def _is_free_text(name: str, text: list[str], given: int) -> bool:
    """Phrases that hardly ever recur: many of them, or any under a name such as "comment"."""
    phrases = {cell for cell in text if len(cell.split()) > 2 and not re.search(r"[|\n\[]", cell)}
    if COMMENT.search(name):
        return bool(phrases) and len(set(text)) > 0.5 * given
    return len(phrases) >= 8 and len(phrases) > 0.7 * given


def regions(spans: Iterable[Record], start: str = "start", end: str = "end") -> Regions:
    """From spans with one ``label`` each, whose offsets have these keys."""
    return Regions(
        [
            {
                "start": int(s[start]),
                "end": int(s[end]),
                "labels": [s["label"]],
                "text": s.get("text"),
            }
            for s in spans
        ]
    )


def with_quotes(table: Table, name: str, answers: pd.Series) -> pd.Series:
    """The answers, in which each span quotes its text, so that it is laid over no other field."""
    spans = [(at, s) for at, x in enumerate(answers) if isinstance(x, Regions) for s in x.parts]
    if not spans:
        return answers
    text = _marked_field(table, name, spans[:_MOST_SPANS])

    def quoted(at: int, span: Record) -> Record:
        if span.get("text") or not _fits(text[at], span):
            return span
        return span | {"text": text[at][span["start"] : span["end"]]}

    return object_column(
        Regions([quoted(at, span) for span in x.parts]) if isinstance(x, Regions) else x
        for at, x in enumerate(answers)
    )


def _marked_field(table: Table, name: str, spans: Spans) -> list[str]:
    """The field that the spans quote, or else at whose words they start and end."""
    fields, addresses = {}, []
    for title, column in table.frame.items():
        text = [cell if isinstance(cell, str) else "" for cell in column]
        marked = [text[at] for at, _ in spans]
        if title == name or not any(marked):
            continue
        if all(_ADDRESS.fullmatch(cell) for cell in marked if cell):
            addresses.append(max(marked, key=len))
        else:
            fields[title] = text
    fit = {title: (_fit(text, spans), title == "text") for title, text in fields.items()}
    best = max(fit, key=fit.__getitem__, default=None)
    if best is None or (addresses and fit[best][0] < 0.8):
        instead = (
            f", and has only an address such as {first_few(addresses, 1)}" if addresses else ""
        )
        raise InputError(
            f"{table.name}: question {name!r} marks spans, but the export lacks their text"
            f"{instead}; put each task's text in its place"
        )
    alike = [title for title in fit if fit[title] == fit[best] and fields[title] != fields[best]]
    if alike and fit[best][0] and not any(span.get("text") for _, span in spans):
        raise InputError(
            f"{table.name}: the spans of question {name!r} could mark any of "
            f"{first_few([best, *alike])}; rename the right field to 'text'"
        )
    return fields[best]


def _fits(text: str, span: Record) -> bool:
    return bool(0 <= span["start"] < span["end"] <= len(text))


def _fit(text: list[str], spans: Spans) -> float:
    """From 0 to 1. A span that is in range but cuts a word, or takes in a space, gets a part."""
    total = 0.0
    for at, span in spans:
        if quote := span.get("text"):
            total += str(quote).strip() in text[at]
        elif _fits(text[at], span):
            start, end, padded = span["start"], span["end"], f" {text[at]} "
            edges = padded[start : start + 2], padded[end : end + 2][::-1]
            total += (1 + sum(not e.isalnum() and not e[1].isspace() for e in edges)) / 3
    return total / len(spans)
