"""An image's boxes as a kind of label."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.aggregation.box_matching import Boxes, match
from lfc_jax.agreement.distances import Distances
from lfc_jax.agreement.sampled import Sampled
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.errors import count
from lfc_jax.io.boxes.cells import box_texts, boxes_in
from lfc_jax.io.boxes.drawn import FRACTIONS, PIXELS, Box
from lfc_jax.io.table import Table

_CHANCE_BOX_PAIRS = 2**22
_BLOCK_BOXES = 2**19
_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False)
class BoxSets(LabelKind):
    """A label is the number of a set of boxes, which each crowd's own kind holds.

    Attributes:
        boxes: Owned by the sets. The first sets are the crowd's answers, and any others are gold.
        n_sets: Some may be empty.
        image_size: ``[items, 2]``, in pixels, or NaN.
        units: Of the boxes. Blank if the file does not say.
        columns: The four that placed each box, if the source had such.
    """

    boxes: Boxes
    n_sets: int
    image_size: np.ndarray
    units: str
    columns: tuple[Hashable, ...] = ()

    def parse(self, table: Table) -> Labels:
        raise TypeError("an answer may take several rows; use lfc_jax.io.boxes.crowd.read_boxes")

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """One less the F1 of one set against the other. Two empty sets are the same."""
        both = self.sizes[one] + self.sizes[other]
        hits = np.zeros(len(one))
        for rows in np.array_split(np.arange(len(one)), both.sum() // _BLOCK_BOXES + 1):
            ours = self.boxes.of_each(one[rows])
            found = match(ours, self.boxes.of_each(other[rows]), by_class=True) >= 0
            hits[rows] = np.bincount(ours.owner, found, len(rows))
        return np.asarray((both - 2 * hits) / np.maximum(both, 1))

    def distances(self, label: np.ndarray) -> Distances:
        def between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return self.distance(label[one], label[other])

        pairs = _CHANCE_BOX_PAIRS / (4 + self.sizes[label].mean()) ** 2
        return Sampled(np.arange(len(label)), between, int(pairs))

    def write(self, label: np.ndarray, classes: pd.Index) -> list[Hashable]:
        return list(cells_of(self.boxes.of_each(label), len(label), classes))

    def show(self, written: Hashable) -> str:
        """How many boxes there are, and of which classes."""
        boxes = [box for box in boxes_in(written)[0] if isinstance(box, Box)]
        names = pd.Series([box.label for box in boxes], dtype=object).value_counts()
        listed = [f"{name} ×{n}" if n > 1 else f"{name}" for name, n in names.items()]
        if len(listed) > _MOST_SHOWN:
            listed[_MOST_SHOWN:] = ["…"]
        return ", ".join(listed) or (count(len(boxes), "box") if boxes else "no box")

    def describe(self, label: np.ndarray) -> list[str]:
        sizes, units = self.sizes[label], f", in {self.units}" * bool(self.units)
        empty = int((sizes == 0).sum())
        rest = f" In {count(empty, 'annotation')} the worker drew nothing." * bool(empty)
        return [f"The annotations have {count(int(sizes.sum()), 'box')}{units}.{rest}"]

    @cached_property
    def likely_units(self) -> str:
        """`units`, or a guess at them from the size of the numbers."""
        return self.units or (FRACTIONS if self.boxes.corners.max(initial=0) <= 1.5 else PIXELS)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.boxes.owner, minlength=self.n_sets)

    def with_sets(self, boxes: Boxes, n: int) -> "BoxSets":
        """The kind with ``n`` more sets, whose numbers come after its own."""
        more = boxes._replace(owner=boxes.owner + self.n_sets)
        joined = Boxes(*map(np.concatenate, zip(self.boxes, more, strict=True)))
        return replace(self, boxes=joined, n_sets=self.n_sets + n)


NO_BOXES = BoxSets(
    Boxes(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0, int)), 0, np.zeros((0, 2)), ""
)


def sets_of(crowd: Crowd) -> BoxSets:
    """The kind of a crowd that is known to have drawn boxes."""
    assert isinstance(crowd.kind, BoxSets)
    return crowd.kind


def cells_of(boxes: Boxes, n: int, classes: pd.Index) -> list[str]:
    """The boxes of each of ``n`` owners as JSON, which reads back as a cell of boxes."""
    names = classes[boxes.label].tolist() if len(classes) else None
    texts = np.array(box_texts(boxes.corners, names), object)
    return [f"[{', '.join(x)}]" for x in ragged.split(texts, np.bincount(boxes.owner, None, n))]
