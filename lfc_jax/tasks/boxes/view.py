"""Fused boxes as the report and the review page read and draw them."""

import base64
import io
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.aggregation.box_matching import Boxes
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.io.boxes.drawn import WHOLE_IMAGE
from lfc_jax.io.boxes.kind import sets_of
from lfc_jax.tasks.boxes.estimate import estimate_of
from lfc_jax.tasks.by_distance import MedoidView

_MOST_IMAGES, _MOST_ANSWERS, _MOST_DRAWN = 20, 15, 20_000
_PIXELS, _QUALITY = 480, 70


class Frame(NamedTuple):
    """An image's width and height in the units of its boxes, and its height over its width."""

    width: float
    height: float
    aspect: float


class Outline(NamedTuple):
    """A box in hundredths of its image's width."""

    x: float
    y: float
    width: float
    height: float
    name: str


class CloseUp(NamedTuple):
    """One image, with ``more`` answers than those that are drawn."""

    name: Hashable
    confidence: float
    height: float
    picture: str
    """An address that holds the JPEG itself, or nothing."""
    result: list[Outline]
    answers: list[tuple[Hashable, list[Outline]]]
    more: int


class BoxView(MedoidView):
    unit = "image"

    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/boxes/boxes.html",)

    @property
    def confidence_is_share(self) -> bool:
        return self.aggregator.counts_votes

    @property
    def worker_measure(self) -> str:
        return "f1"

    @property
    def answer_size(self) -> float:
        return 1 + 6 * float(sets_of(self.result.crowd).sizes.mean())

    def label_counts(self) -> pd.Series:
        """How many images have each class or, without classes, each number of boxes."""
        classes, boxes = self.result.crowd.classes, estimate_of(self.result).boxes
        if len(classes) > 1 and len(boxes.owner):
            pairs = pd.DataFrame({"image": boxes.owner, "name": classes[boxes.label]})
            return pairs.drop_duplicates()["name"].value_counts()
        return self.result.items["boxes"].value_counts().rename(lambda n: count(n, "box"))

    def close_ups(self, with_pictures: bool) -> list[CloseUp]:
        """The least certain images on which somebody drew, as many as keep the page small."""
        crowd, kind = self.result.crowd, sets_of(self.result.crowd)
        drawn = np.bincount(crowd.item, kind.sizes[crowd.label])
        items = self.least_certain((drawn > 0) & (drawn <= _MOST_DRAWN), _MOST_IMAGES)
        items = items[drawn[items].cumsum() <= _MOST_DRAWN]
        return [self._close_up(item, with_pictures) for item in items.tolist()]

    def _close_up(self, item: int, with_picture: bool) -> CloseUp:
        crowd, address, pixels = self.result.crowd, "", None
        if with_picture and crowd.content is not None and crowd.content.raw is not None:
            address, pixels = _thumbnail(crowd.content.raw[item])
        frame = frame_of(crowd, item, pixels)
        scale = np.tile([100 / frame.width, 100 * frame.aspect / frame.height], 2)

        def outlines(boxes: Boxes) -> list[Outline]:
            sides = np.hstack(
                [boxes.corners[:, :2], np.diff(boxes.corners.reshape(-1, 2, 2), axis=1)[:, 0]]
            )
            names = crowd.classes[boxes.label] if len(crowd.classes) > 1 else [""] * len(sides)
            rows = zip((sides * scale).round(2).tolist(), names, strict=True)
            return [Outline(x, y, width, height, str(name)) for (x, y, width, height), name in rows]

        rows = crowd.answers.rows_of(np.array([item]))[1]
        answers = [
            (
                crowd.workers[crowd.worker[row]],
                outlines(sets_of(crowd).boxes.of_each(crowd.label[[row]])),
            )
            for row in rows[:_MOST_ANSWERS]
        ]
        result = outlines(estimate_of(self.result).boxes.of_each(np.array([item])))
        about = crowd.items[item], self.result.confidence.iloc[item], round(100 * frame.aspect, 2)
        return CloseUp(*about, address, result, answers, len(rows) - len(answers))


def frame_of(crowd: Crowd, item: int, pixels: tuple[int, int] | None) -> Frame:
    """By the size that the export states, or the picture's, or else the reach of the boxes."""
    kind = sets_of(crowd)
    size = tuple(kind.image_size[item].tolist()) if (kind.image_size[item] > 0).all() else pixels
    if whole := WHOLE_IMAGE.get(kind.likely_units):
        return Frame(whole, whole, 1 if size is None else size[1] / size[0])
    if size is None:
        rows = crowd.answers.rows_of(np.array([item]))[1]
        corners = kind.boxes.of_each(crowd.label[rows]).corners
        size = tuple((1.05 * corners[:, 2:].max(0, initial=1)).tolist())
    return Frame(size[0], size[1], size[1] / size[0])


def _thumbnail(path: str) -> tuple[str, tuple[int, int]]:
    """Its address, and the size of the whole picture."""
    from lfc_jax.io.formats.pictures import read_image

    image, jpeg = read_image(path), io.BytesIO()
    size = image.size
    image.thumbnail((_PIXELS, _PIXELS))
    image.info.clear()
    image.save(jpeg, "JPEG", quality=_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}", size
