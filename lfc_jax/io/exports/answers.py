"""The cells of an export's answers, and which of them can be aggregated."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import first_few
from lfc_jax.io.exports.export import Question, cells
from lfc_jax.io.labels.regions import Regions, Unsupported
from lfc_jax.io.labels.sets import structure

LISTS = (list, tuple, np.ndarray)
FREE_TEXT, SPANS = "free text", "spans of text"

_SAMPLE = 5000
_COMMENT = re.compile(r"comment|feedback|remark|notes?$|explan|reason|rationale|justif", re.I)
# Tools join ticks with a bare comma. People put a space after theirs, or three digits.
_JOINING_COMMA = re.compile(r"(?<!\\),(?! )(?!(?<=\d,)\d{3}(?!\d))")


def is_null(cell: Any) -> bool:
    """Whether a cell of any type holds nothing."""
    return cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell))


def parsed(cell: Any) -> Any:
    """A cell's list or object, which a CSV file holds as text. None for a blank."""
    if isinstance(cell, str):
        return structure(cell) if cell.strip() else None
    return None if is_null(cell) else cell


def as_list(cell: Any) -> list[Any]:
    """A cell's list, or TypeError. Hugging Face's datasets keep a list of objects by column."""
    value = parsed(cell)
    if isinstance(value, dict) and value and all(isinstance(x, LISTS) for x in value.values()):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if value is None or isinstance(value, LISTS):
        return [] if value is None else list(value)
    raise TypeError(f"{first_few([cell])} is not a list")


def as_dict(cell: Any) -> dict[str, Any]:
    """A cell's object, or an empty one if it holds anything else."""
    value = parsed(cell)
    return value if isinstance(value, dict) else {}


def one_class(value: Any) -> Any:
    """An answer that is known to be one class, even if it has a bar or a line end in it."""
    return (value,) if isinstance(value, str) and re.search(r"[|\n]|^\s*[\[{(]", value) else value


def split_commas(answers: pd.Series) -> tuple[pd.Series, list[str]]:
    """Read ``cat,fox`` as two ticks, and say so."""
    codes, texts = pd.factorize(trimmed(answers))
    sets = {
        code: tuple(part.replace("\\,", ",").strip('"') for part in parts)
        for code, text in enumerate(texts)
        if len(parts := _JOINING_COMMA.split(text)) > 1 and not text.startswith(("[", "{", "("))
    }
    if not sets:
        return answers, []
    split = cells(sets.get(code, cell) for code, cell in zip(codes.tolist(), answers, strict=True))
    return split, [f"Read commas as several ticks, as in {first_few(texts[list(sets)], 2)}."]


def only_ticks(answers: pd.Series) -> pd.Series:
    """Each answer's one tick, or a blank for none, so that it can be a rating."""

    def only(cell: Any) -> Any:
        return next(iter(cell), None) if isinstance(cell, LISTS) and len(cell) < 2 else cell

    return cells(map(only, answers)) if answers.dtype == object else answers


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
        if Regions in kinds:
            return SPANS
    given = answers[answers.notna() & (answers != "")].iloc[:_SAMPLE].tolist()
    text = [cell.strip() for cell in given if isinstance(cell, str) and cell.strip()]
    if any(map(_has_objects, text[:50])) or any(map(_has_objects, given[:50])):
        return "boxes or other objects"
    if question.commas and _are_rankings(text):
        return "rankings"
    return FREE_TEXT if _is_free_text(name, text, len(given)) else ""


def _is_given(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() not in ("", "[]")
    return len(cell) > 0 if isinstance(cell, LISTS) else not is_null(cell)


def _has_objects(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(re.match(r"""\[\s*\{\s*["']|\{.*["'](left|x|points)["']\s*:""", cell))
    return isinstance(cell, LISTS) and any(isinstance(part, dict) for part in cell)


def _are_rankings(text: list[str]) -> bool:
    """Everybody names the same three things or more, in several orders."""
    orders = {tuple(_JOINING_COMMA.split(cell)) for cell in text}
    return len(orders) > 1 and len(set(map(frozenset, orders))) == 1 and len(min(orders)) > 2


def _is_free_text(name: str, text: list[str], given: int) -> bool:
    """Phrases that hardly ever recur: many of them, or any under a name such as "comment"."""
    phrases = {cell for cell in text if len(cell.split()) > 2 and not re.search(r"[|\n\[]", cell)}
    if _COMMENT.search(name):
        return bool(phrases) and len(set(text)) > 0.5 * given
    return len(phrases) >= 8 and len(phrases) > 0.7 * given
