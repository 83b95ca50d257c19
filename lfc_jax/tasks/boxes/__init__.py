"""``--task boxes``: each image has true objects, each with a box and perhaps a class."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError
from lfc_jax.io.boxes.coco import write_coco
from lfc_jax.io.boxes.crowd import read_boxes, with_gold_boxes
from lfc_jax.io.boxes.kind import NO_BOXES
from lfc_jax.io.content.column import names_a_column
from lfc_jax.io.content.features import FeatureSource
from lfc_jax.io.destinations import check_writable
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.files import PathLike
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.boxes.estimate import ROWS, BoxEstimate, at_gold, estimate_boxes, estimate_of
from lfc_jax.tasks.boxes.marks import BoxMarking
from lfc_jax.tasks.boxes.tables import box_rows, tabulate_boxes
from lfc_jax.tasks.boxes.view import BoxView
from lfc_jax.tasks.by_distance import methods_of
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.task import Audits, ShowsContent, TakesCorrections


class Detection(Audits[BoxEstimate], TakesCorrections[BoxEstimate], ShowsContent[BoxEstimate]):
    name = "boxes"
    kind = NO_BOXES
    default_method = "objects"
    view_type = BoxView
    marking = BoxMarking

    @property
    def methods(self) -> Mapping[str, Method]:
        return methods_of(self, ROWS)

    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        crowd = read_boxes(source, reading)
        return crowd if gold is None else self.with_gold(crowd, gold, reading, GOLD)

    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        return with_gold_boxes(crowd, source, reading, what)

    def with_shown(
        self, crowd: Crowd, source: Source, features: FeatureSource, reading: Reading
    ) -> Crowd:
        if not names_a_column(features):
            shown = super().with_shown(crowd, source, features, reading)
            if shown.content is not None and shown.content.kind == "images":
                return shown
        raise InputError(
            "for boxes, --features is a folder of the images, or a table of items and their paths"
        )

    def fixed(self, crowd: Crowd, found: BoxEstimate) -> BoxEstimate:
        return at_gold(crowd, found)

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> BoxEstimate:
        return estimate_boxes(crowd, method, options)

    def tabulate(self, crowd: Crowd, found: BoxEstimate, earlier: SavedFit | None) -> Tables:
        return tabulate_boxes(crowd, found)

    def output(self, result: Aggregation) -> pd.DataFrame:
        return box_rows(result)

    def check_output(self, path: PathLike | None, read: FilesRead) -> None:
        (check_writable if _is_coco(path) else super().check_output)(path, read)

    def write(self, result: Aggregation, path: PathLike) -> None:
        if _is_coco(path):
            found = estimate_of(result)
            write_coco(result.crowd, found.boxes, found.confidence, path)
        else:
            super().write(result, path)


def _is_coco(path: PathLike | None) -> bool:
    return Path(path or "").suffix.lower() == ".json"
