"""What the page is told of one item: its content and, outside the audit, who said what."""

import io
from collections import defaultdict
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd

from lfc_jax.errors import count
from lfc_jax.io.formats.pictures import read_image
from lfc_jax.review.forms import Form

_MOST_PIXELS = 1600
"""Of a picture's longer side."""
_QUALITY = 92
_MOST_WORKERS = 50
_MOST_ANSWERS = 100


class Said(TypedDict):
    """One answer, how many gave it, and who."""

    answer: str
    votes: str
    workers: list[str]


class Opinions(TypedDict):
    verdict: str
    said: list[Said]
    note: str
    hint: object


@dataclass(frozen=True)
class Contents:
    """``raw`` has each item's text, or the path of its image."""

    raw: list[str]
    are_images: bool

    def picture(self, item: int) -> bytes:
        """A new JPEG, so that a browser shows any format, and gets nothing but the pixels."""
        image, jpeg = read_image(self.raw[item]), io.BytesIO()
        image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
        image.info.clear()
        image.save(jpeg, "JPEG", quality=_QUALITY)
        return jpeg.getvalue()


def opinions(form: Form, item: int) -> Opinions:
    """The crowd's label, and its answers with the commonest first."""
    crowd = form.crowd
    start, stop = np.searchsorted(crowd.item, np.array([item, item + 1], crowd.item.dtype))
    rows = defaultdict(list)
    for row, written in enumerate(crowd.kind.write(crowd.label[start:stop], crowd.classes), start):
        rows[form.show(written)].append(row)
    votes = {x: len(at) if crowd.share is None else crowd.share[at].sum() for x, at in rows.items()}
    answers = sorted(rows, key=lambda answer: -votes[answer])
    said = [
        Said(
            answer=answer,
            votes=f"{votes[answer]:,}" if crowd.share is None else f"{votes[answer]:.0%}",
            workers=[] if crowd.anonymous else _workers(form, crowd.worker[rows[answer]]),
        )
        for answer in answers[:_MOST_ANSWERS]
    ]
    notes = []
    if not crowd.anonymous and "accuracy" in form.result.workers and said:
        notes.append("Beside each worker is their estimated accuracy.")
    if rest := len(answers) - len(said):
        notes.append(f"Not shown: {count(rest, 'rarer answer')}.")
    verdict, hint = form.verdict(item), form.hint(item)
    return Opinions(verdict=verdict, said=said, note=" ".join(notes), hint=hint)


def _workers(form: Form, codes: np.ndarray) -> list[str]:
    table = form.result.workers.iloc[codes[:_MOST_WORKERS]]
    accuracy = table["accuracy"] if "accuracy" in table else pd.Series(np.nan, table.index)
    names = [f"{name}" if pd.isna(x) else f"{name} ({x:.0%})" for name, x in accuracy.items()]
    return names + [f"and {len(codes) - len(names):,} more"] * (len(codes) > len(names))
