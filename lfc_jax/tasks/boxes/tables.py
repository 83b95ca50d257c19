"""Fused boxes under the users' own names: a row for each image, and a row for each box."""

import numpy as np
import pandas as pd

from lfc_jax.analysis.drawers import drawer_columns
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Note, notes
from lfc_jax.errors import count, first_few
from lfc_jax.io.boxes.kind import cells_of
from lfc_jax.tasks.boxes.estimate import BoxEstimate, estimate_of
from lfc_jax.tasks.result import Aggregation, Tables


def tabulate_boxes(crowd: Crowd, found: BoxEstimate) -> Tables:
    n = len(crowd.items)
    sizes = np.bincount(found.boxes.owner, minlength=n)
    items = {
        "label": pd.Series(cells_of(found.boxes, n, crowd.classes), crowd.items, dtype=str),
        "confidence": found.image_confidence,
        "annotations": crowd.answers_per_item(),
        "boxes": sizes,
    }
    workers = {"annotations": np.bincount(crowd.worker)}
    workers |= drawer_columns(found.record, len(crowd.classes) > 1)
    kept = f"The result has {count(int(sizes.sum()), 'box')}."
    if len(empty := crowd.items[sizes == 0]):
        kept += (
            f" It has no box, and so no row, for {count(len(empty), 'image')} ({first_few(empty)})."
        )
    return Tables(
        items=pd.DataFrame(items, crowd.items),
        probabilities=pd.DataFrame(index=crowd.items),
        workers=pd.DataFrame(workers, crowd.workers),
        crowd=crowd,
        findings=[*notes(crowd.describe()), *found.findings, Note(kept), *notes(crowd.warnings())],
        record=found.record.boxes,
    )


def box_rows(result: Aggregation) -> pd.DataFrame:
    """The output. Without classes, each ``label`` is blank."""
    crowd, found = result.crowd, estimate_of(result)
    image, corners, label = found.boxes
    columns = {
        "item": crowd.items[image],
        "label": crowd.classes[label] if len(crowd.classes) else "",
    }
    sides = dict(zip(("x1", "y1", "x2", "y2"), corners.T, strict=True))
    frame = pd.DataFrame(columns | sides | {"confidence": found.confidence})
    if result.audited is not None and result.audited.accepted is not None:
        frame["accepted"] = result.audited.accepted.to_numpy()[image]
    return frame
