"""How well each worker draws boxes: F1 with an interval, its causes, and a flag for the worst."""

from typing import NamedTuple

import numpy as np

from lfc_jax.aggregation.box_fusion import Drawings, Fused
from lfc_jax.aggregation.box_matching import SAME_OBJECT, overlap
from lfc_jax.analysis.taggers import MISSING, entity_columns
from lfc_jax.analysis.workers import GUESSING

_FLAGS = {GUESSING: "mostly false boxes", MISSING: "misses most objects"}


class DrawerRecord(NamedTuple):
    """Sums over each worker's answers that another worker or a gold label checks."""

    boxes: np.ndarray
    """An `lfc_jax.analysis.taggers.EntityRecord`, in which an image stands for a sentence."""
    found: np.ndarray
    """The boxes on an object that something else places too."""
    overlap: np.ndarray
    named: np.ndarray
    """Those that have the object's class."""


def drawer_record(drawings: Drawings, fused: Fused) -> DrawerRecord:
    """A box is right if it overlaps an object by half and has its class.

    Each cluster counts by its chance of being an object, whether or not the result keeps it.
    """
    boxes, image, cluster = drawings.boxes, drawings.image, fused.cluster
    close = overlap(boxes.corners, fused.boxes.corners[cluster])
    named, real = boxes.label == fused.boxes.label[cluster], fused.real[cluster]
    counted = drawings.checked[image]

    def by_answer(of_boxes: np.ndarray | None) -> np.ndarray:
        return np.bincount(boxes.owner, of_boxes, len(image))

    def total(of_answers: np.ndarray) -> np.ndarray:
        return np.bincount(drawings.worker, of_answers * counted, drawings.n_workers)

    hits, marked = by_answer(real * named * (close >= SAME_OBJECT)), by_answer(None)
    true = (np.bincount(fused.boxes.owner, fused.real, len(fused.unseen)) + fused.unseen)[image]
    size = (marked + true) / 2
    sums = hits, marked, true, true, size * ~drawings.known[image], hits**2, hits * size, size**2
    # A box that nobody else drew overlaps its own cluster wholly, which shows nothing.
    found = real * ((fused.votes[cluster] > 1) | drawings.known[image[boxes.owner]])
    causes = (total(by_answer(found * x)) for x in (1, close, named))
    return DrawerRecord(np.array(list(map(total, sums))), *causes)


def drawer_columns(record: DrawerRecord, has_classes: bool) -> dict[str, np.ndarray]:
    """The columns of the workers' table. They are NaN where nothing checks a worker."""
    columns = entity_columns(record.boxes)
    flag = np.array([_FLAGS.get(name, name) for name in columns.pop("flag")], object)
    found = np.where(record.found >= 0.5, record.found, np.nan)
    columns["overlap"] = record.overlap / found
    if has_classes:
        columns["class_accuracy"] = record.named / found
    return columns | {"flag": flag}
