"""How an audit marks fused boxes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.aggregation.box_matching import Boxes, match
from lfc_jax.errors import count, first_few
from lfc_jax.io.boxes.cells import boxes_in
from lfc_jax.io.boxes.crowd import check_overlaps, read_truth
from lfc_jax.io.boxes.drawn import Box
from lfc_jax.io.boxes.kind import cells_of
from lfc_jax.io.boxes.tables import SKIPPED
from lfc_jax.io.gold.audit import Checked, read_checked
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.tasks.by_distance import PartlyRight
from lfc_jax.tasks.marking import Marks


class BoxMarking(PartlyRight):
    """An image's boxes err together, so whole images are drawn and judged."""

    unit = "image"
    measure = "F1"
    right_means = "have every box right and none missing"
    fill_in = 'true boxes, as [{"x1": 5, "y1": 8, "x2": 40, "y2": 31}] or [] for none,'

    def read(self, source: GoldSource, reading: Reading) -> Checked:
        table, items, boxes, classes = read_truth(self.crowd, source, reading, "audit")
        code = self.crowd.find_classes(classes)
        notes = list(table.remarks)
        if len(new := classes[code < 0]):
            notes.append(
                f"Warning: {table.name} has classes that are not in {self.crowd.name}, so they "
                f"count as mistakes: {first_few(new)}."
            )
        names = [self.crowd.classes[k] if k >= 0 else x for k, x in zip(code, classes, strict=True)]
        truth = pd.Series(cells_of(boxes, len(items), pd.Index(names)), items)
        rows = pd.DataFrame({"item": items[table.ids("item")[0]]})
        table = replace(table, frame=rows, columns={"item": rows["item"]}, origins=None)
        checked = read_checked(self.crowd, table, lambda _: (truth, notes))
        return checked._replace(skipped=table.left_out[SKIPPED])

    def mark(self, items: pd.DataFrame, item: np.ndarray, truth: np.ndarray) -> Marks:
        codes: dict[object, int] = {}
        ours, true = _parsed(items["label"].iloc[item], codes), _parsed(truth, codes)
        check_overlaps("the audit", self.crowd, item, true)
        hits = np.bincount(ours.owner, match(ours, true, by_class=True) >= 0, len(item))
        kept, objects = (np.bincount(x.owner, minlength=len(item)) for x in (ours, true))
        errors = kept + objects - 2 * hits
        fields = self.scored(errors, kept + objects)
        line = (
            "Of their {}, {:,} were found, in {}: F1 is {score:.1%} (about {score_lower:.1%} to "
            "{score_upper:.1%}), where a box must overlap its object by half."
        ).format(
            count(objects.sum(), "object"), int(hits.sum()), count(kept.sum(), "box"), **fields
        )
        return Marks(errors == 0, fields, [line] if errors.any() else [])

    def labels(self, items: pd.DataFrame) -> np.ndarray:
        """How many boxes each image has."""
        return items["boxes"].to_numpy(float)


def _parsed(cells: Iterable[str], codes: dict[object, int]) -> Boxes:
    """The boxes of cells that this program wrote. ``codes`` gains each new class."""
    found = [
        (i, x) for i, cell in enumerate(cells) for x in boxes_in(cell)[0] if isinstance(x, Box)
    ]
    return Boxes(
        np.array([owner for owner, _ in found], int),
        np.array([box.numbers for _, box in found]).reshape(-1, 4),
        np.array([codes.setdefault(box.label, len(codes)) for _, box in found], int),
    )
