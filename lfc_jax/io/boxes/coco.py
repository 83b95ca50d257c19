"""Write boxes as a COCO file."""

import json

import numpy as np
import pandas as pd

from lfc_jax.aggregation.box_matching import Boxes
from lfc_jax.data.codes import as_text
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError
from lfc_jax.io.boxes.drawn import WHOLE_IMAGE
from lfc_jax.io.boxes.folders import WRITTEN_BY
from lfc_jax.io.boxes.kind import sets_of
from lfc_jax.io.destinations import writing
from lfc_jax.io.sources.files import PathLike

_BLOCK = 50_000


def write_coco(crowd: Crowd, boxes: Boxes, confidence: np.ndarray, path: PathLike) -> None:
    """Every image is listed, and a box's confidence is its ``score``. COCO's units are pixels."""
    kind, corners = sets_of(crowd), boxes.corners
    if whole := WHOLE_IMAGE.get(kind.likely_units):
        corners = corners * np.tile(kind.image_size[boxes.owner], 2) / whole
    if np.isnan(corners).any():
        raise InputError(
            f"{path}: COCO is in pixels, and {crowd.name} has {kind.likely_units} without the "
            "images' sizes; write a table, such as .csv"
        )
    image_id, class_id = (
        _ids(crowd.items),
        _ids(crowd.classes if len(crowd.classes) else ["object"]),
    )
    images = [
        {"id": number, "file_name": name} | _size(size)
        for (name, number), size in zip(image_id.items(), kind.image_size.tolist(), strict=True)
    ]
    classes = [{"id": number, "name": name} for name, number in class_id.items()]
    head = {"info": {"contributor": WRITTEN_BY}, "images": images, "categories": classes}
    sides = corners[:, 2:] - corners[:, :2]
    columns = {
        "id": np.arange(len(corners)) + 1,
        "image_id": np.array(list(image_id.values()))[boxes.owner],
        "category_id": np.array(list(class_id.values()))[boxes.label],
        "bbox": np.hstack([corners[:, :2], sides]).round(6),
        "area": sides.prod(1).round(6),
        "iscrowd": np.zeros(len(corners), int),
        "score": confidence.round(6),
    }
    with writing(path) as file:
        file.write(f'{json.dumps(head)[:-1]}, "annotations": ['.encode())
        for start in range(0, len(corners), _BLOCK):
            rows = zip(*(x[start : start + _BLOCK].tolist() for x in columns.values()), strict=True)
            block = json.dumps([dict(zip(columns, row, strict=True)) for row in rows])
            file.write(f"{', ' * bool(start)}{block[1:-1]}".encode())
        file.write(b"]}\n")


def _ids(names: pd.Index | list[str]) -> dict[str, int]:
    """Names that are whole numbers are their own ids. Others are counted from 1."""
    texts = as_text(pd.Index(names)).to_pylist()
    if all(text.isdecimal() and len(text) < 16 and str(int(text)) == text for text in texts):
        return {text: int(text) for text in texts}
    return {text: number for number, text in enumerate(texts, 1)}


def _size(size: list[float]) -> dict[str, int]:
    return {} if np.isnan(size).any() else {"width": round(size[0]), "height": round(size[1])}
