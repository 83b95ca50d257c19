"""The forms for answers that are not chosen from a list: texts are typed, and boxes are drawn."""

import math
from collections.abc import Hashable
from contextlib import suppress

import numpy as np

from lfc_jax.aggregation.box_matching import Boxes
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.boxes.kind import BoxSets, cells_of, sets_of
from lfc_jax.io.formats.pictures import read_image
from lfc_jax.io.transcripts import FreeText
from lfc_jax.review.forms import Answer, Form, form_of
from lfc_jax.tasks.boxes.estimate import estimate_of
from lfc_jax.tasks.boxes.view import frame_of
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.text.disputes import disputes

_MOST_ANSWERS = 50


@form_of.register
def _text(kind: FreeText, result: Aggregation) -> Form:
    return TextForm(result)


@form_of.register
def _boxes(kind: BoxSets, result: Aggregation) -> Form:
    return BoxForm(result)


class TextForm(Form):
    accuracy_title = "Texts with every word right"

    def widget(self) -> dict[str, object]:
        return {"name": "text", "prompt": "What is the true text?"}

    def answer(self, given: object) -> Answer:
        if not isinstance(given, str) or not (text := given.strip()):
            raise InputError("the true text cannot be blank; skip the item if it has none")
        return Answer(text, np.array(text))

    def hint(self, item: int) -> object:
        """The label, and the runs of it and of each answer that the page marks."""
        rows = self.crowd.answers.rows_of(np.array([item]))[1]
        label, answers = self.result.labels.iloc[item], self.crowd.label[rows].tolist()
        marked, each = disputes(label, answers)
        return {"label": label, "runs": marked, "answers": list(zip(answers, each, strict=True))}


class BoxForm(Form):
    """A box is sent as its corners, in the crowd's units, and the code of its class."""

    accuracy_title = "Images with every box right"

    def widget(self) -> dict[str, object]:
        names = [str(name) for name in self.crowd.classes]
        return {"name": "boxes", "prompt": "Where are the true boxes?", "classes": names}

    def answer(self, given: object) -> Answer:
        if not isinstance(given, list):
            raise InputError(f"{first_few([given])} is no list of boxes")
        # In the order in which the reader gives them back.
        rows = np.array(sorted({self._checked(box) for box in given})).reshape(-1, 5)
        boxes = Boxes(np.zeros(len(rows), int), rows[:, :4], rows[:, 4].astype(int))
        (cell,) = cells_of(boxes, 1, self.crowd.classes)
        return Answer(cell, np.array(cell))

    def setting(self, item: int, picture: str | None) -> object:
        pixels = None
        if picture is not None:
            with suppress(InputError):
                pixels = read_image(picture).size
        return frame_of(self.crowd, item, pixels)._asdict()

    def hint(self, item: int) -> object:
        crowd = self.crowd
        rows = crowd.answers.rows_of(np.array([item]))[1][:_MOST_ANSWERS]
        names: list[Hashable] = crowd.workers[crowd.worker[rows]].tolist()
        drawn = (_as_sent(sets_of(crowd).boxes, label) for label in crowd.label[rows])
        workers = [{"name": str(x), "boxes": boxes} for x, boxes in zip(names, drawn, strict=True)]
        return {"boxes": _as_sent(estimate_of(self.result).boxes, item), "workers": workers}

    def _checked(self, box: object) -> tuple[float, ...]:
        if isinstance(box, list) and len(box) == 5 and all(type(x) in (int, float) for x in box):
            with suppress(OverflowError):
                x1, y1, x2, y2, code = (float(f"{x:.7g}") for x in box)
                has_area = x1 < x2 and y1 < y2 and math.isfinite(x2 - x1 + y2 - y1)
                if has_area and code in range(max(len(self.crowd.classes), 1)):
                    return x1, y1, x2, y2, code
        raise InputError(f"{first_few([box])} is no box with an area and one of the classes")


def _as_sent(boxes: Boxes, owner: int) -> list[list[float]]:
    own = boxes.of_each(np.array([owner]))
    return [
        [*sides, code] for sides, code in zip(own.corners.tolist(), own.label.tolist(), strict=True)
    ]
