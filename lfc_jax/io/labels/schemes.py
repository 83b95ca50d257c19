"""The same spans in another scheme of tags: IOB1, BIO, BIOES or BILOU."""

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.data.crowd import Crowd
from lfc_jax.metrics import has_spans, span_mark

# The marks of a span's first, inner and last tokens, and of a span of one token.
_MARKS = {"IOB1": "IIII", "BIO": "BIIB", "BIOES": "BIES", "BILOU": "BILU"}


def scheme_of(crowd: Crowd) -> str | None:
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


def convert(column: np.ndarray, lengths: np.ndarray, scheme: str, missing: str) -> np.ndarray:
    """The tags of sentences that lie end to end. Those that mark no spans stay as they are.

    >>> convert(np.array(["I-X", "B-X", "I-X", "O"], object), np.array([4]), "BILOU", "?").tolist()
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
