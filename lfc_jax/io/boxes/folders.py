"""Exports with a file or a folder for each worker: COCO, CVAT and YOLO."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple, cast
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
import yaml
from defusedxml import ElementTree

from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.boxes.drawn import (
    CENTRE_AND_SIZE,
    CORNER_AND_SIZE,
    CORNERS,
    FRACTIONS,
    NOTHING,
    PIXELS,
    Box,
    Drawn,
    from_boxes,
)
from lfc_jax.io.columns import candidates
from lfc_jax.io.exports.export import one_class
from lfc_jax.io.labels.sets import Record
from lfc_jax.io.limits import MAX_JSON_BYTES, check_limit
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.archives import plain_name
from lfc_jax.io.sources.decoding import EmptyError, Encoding, read_utf8
from lfc_jax.io.sources.files import File, Held, first_bytes, is_file, read_bytes
from lfc_jax.io.sources.nesting import check_nesting
from lfc_jax.io.sources.parts import OURS, Part, Parts, stray_name
from lfc_jax.io.table import Origins, Table

ALSO_READ = (".xml", ".names", ".yaml", ".yml", ".zip")
"""In a folder, besides the tables."""
WRITTEN_BY = "lfc-jax"

# Tools give these names to the files and folders of every export, so they name no worker.
_USUAL = re.compile(
    r"labels?|_?annotations?(\.coco)?|results?|(obj_|instances_)?(train|val|valid|validation|test"
    r"|default|subset)(_data|\d*)|instances|data|coco",
    re.I,
)
_YOLO_LINE = re.compile(rb"\d+(\.0+)?([ \t]+[-+.\deE]+){4,}\s*$")
_NAME_FILES = (
    "classes.txt",
    "obj.names",
    "classes.names",
    "labels.txt",
    "data.yaml",
    "data.yml",
    "dataset.yaml",
)
_LIST_FILE = re.compile(r"(train|val|valid|validation|test)\.txt", re.I)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-(?=.)")
_PICTURE = re.compile(r"\.(jpe?g|png|bmp|tiff?|webp)$", re.I)


class _Row(NamedTuple):
    """``place`` numbers the line or the record in its file. A blank worker is the file's own."""

    place: int
    image: str
    box: Box
    worker: str = ""


@dataclass
class _Export:
    """One file's rows."""

    part: Part
    unit: str
    rows: list[_Row]
    left_out: Counter[str] = field(default_factory=Counter)


def read_exports(source: Parts, reading: Reading, has_workers: bool) -> Drawn | None:
    """The boxes, or None if the source is none of these exports."""
    files = [part for part in source.parts if is_file(part.content)]
    encoding, notes = Encoding(reading.get("encoding"), shared=True), list(source.notes)

    def text_of(part: Part) -> str:
        try:
            return read_utf8(cast(File, part.opened()), encoding).data.decode()
        except EmptyError:
            return ""

    if cvat := [part for part in files if _suffix(part) == ".xml" or _starts(part, b"<")]:
        title, exports = "CVAT", [_read_cvat(part) for part in cvat]
    elif any(map(_is_yolo, files)):
        title, exports = "YOLO", _read_yolo(files, text_of)
    else:
        title, found = "COCO", (_read_coco(part, text_of, reading, notes) for part in files)
        exports = [export for export in found if export is not None]
    if not exports:
        return None
    read = {id(export.part) for export in exports}
    others = [x for x in source.parts if id(x) not in read and not _describes(x, title)]
    others = [x for x in others if not any(x.name in note for note in notes)]
    if named := [part.name for part in others if part.inside is None]:
        raise InputError(f"{named[0]}: is no {title} export, as {exports[0].part.name} is")
    if others:
        notes.append(
            f"Warning: passed over {count(len(others), 'file')} as no {title} export: "
            f"{first_few(part.inside for part in others)}."
        )
    if reading.get("box_format") is not None:
        raise InputError(f"{source.name}: {title} has its own convention; leave out --box-format")
    return _joined(source.name, title, exports, notes, reading, has_workers)


def _joined(
    name: str,
    title: str,
    exports: list[_Export],
    notes: list[str],
    reading: Reading,
    has_workers: bool,
) -> Drawn:
    is_yolo = exports[0].unit == "line"
    paths = [plain_name(export.part.name) for export in exports]
    owners = _owners([path.parent if is_yolo else path.with_suffix("") for path in paths])
    if has_workers and len(set(owners)) > 1:
        stray = {x for x in set(owners) if stray_name(Part(x, pd.DataFrame()))}
        kept = [x not in stray or not y.part.inside for x, y in zip(owners, exports, strict=True)]
        if not all(kept):
            notes.append(
                f"Passed over {first_few(sorted(stray))}, which by its name is no worker's."
            )
            exports, owners = (list(np.array(x, object)[kept]) for x in (exports, owners))
    # The names inside the files count only if they tell the workers apart.
    inside = {row.worker for export in exports for row in export.rows} - {""}
    trusts = not reading.get("file_is_worker") and (len(inside) > 1 or len(set(owners)) == 1)
    rows = [
        (row, (trusts and row.worker) or owner)
        for export, owner in zip(exports, owners, strict=True)
        for row in export.rows
    ]
    frame = pd.DataFrame({"item": [row.image for row, _ in rows], "worker": [x for _, x in rows]})
    places = [pd.Index([row.place for row in export.rows]) for export in exports]
    origins = Origins([x.part.name for x in exports], [x.unit for x in exports], places)
    left_out = sum((export.left_out for export in exports), Counter[str]())
    table = Table(name, frame, remarks=notes, unit="shape", origins=origins)
    notes += [f"Warning: left out {count(n, 'shape')}: {why}." for why, n in left_out.items()]
    table.check_not_empty()
    table.layout = f"a {title} export"
    table.columns = {"item": frame["item"], "worker": frame["worker"]}
    table.described = {"item": "each image", "worker": first_few(frame["worker"].unique())}
    if not has_workers:
        del table.columns["worker"]
    elif frame["worker"].nunique() > 1:
        _compare_images(table, is_yolo)
    return from_boxes(table, [row.box for row, _ in rows], origins.file_of(frame.index), None)


def _owners(paths: Sequence[PurePath]) -> list[str]:
    """As much of each path as tells its worker from the others.

    >>> _owners([PurePath(x) for x in ("in/ann/labels/train", "in/ann/labels/val", "in/bo.zip")])
    ['ann', 'ann', 'bo']
    """
    steps = {
        path: tuple(x.removesuffix(".zip") for x in path.parts if not _USUAL.fullmatch(x))
        for path in set(paths)
    }
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while min(map(len, steps.values())) > 1 and len({x[end] for x in steps.values()}) == 1:
            steps = {path: own[rest] for path, own in steps.items()}
    return ["/".join(steps[path]) or path.name or "worker" for path in paths]


def _compare_images(table: Table, is_yolo: bool) -> None:
    """Each export has its own paths, and Label Studio puts a random prefix on each upload."""
    item, worker = table.columns["item"], table.columns["worker"]

    def workers_by(names: pd.Series) -> pd.Series:
        return worker.groupby(names).nunique()

    bare = item.str.replace(r".*[/\\]", "", regex=True).str.replace(_UPLOAD_PREFIX, "", regex=True)
    are_apart = item.groupby([worker, bare]).nunique().max() == 1
    if are_apart and workers_by(item).max() == 1 and workers_by(bare).max() > 1:
        table.columns["item"] = item = bare
        table.remarks.append(
            "Matched the images by their names without folders or upload prefixes."
        )
    if is_yolo and (some := int((workers_by(item) < worker.nunique()).sum())):
        table.remarks.append(
            f"Warning: for {count(some, 'image')}, some workers have no file, and are taken not to "
            "have seen it. An empty file says that a worker saw an image and drew nothing."
        )


def _suffix(part: Part) -> str:
    return plain_name(part.name).suffix.lower()


def _starts(part: Part, sign: bytes) -> bool:
    start = first_bytes(cast(File, part.opened()), 200)
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(sign)


def _is_yolo(part: Part) -> bool:
    if _suffix(part) != ".txt" or part.inside is None:
        return False
    start = first_bytes(cast(File, part.opened()), 200).replace(b"\0", b"")
    return bool(
        _YOLO_LINE.match(start.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").split(b"\r")[0].split(b"\n")[0])
    )


def _describes(part: Part, title: str) -> bool:
    """Whether a file only tells of a YOLO export's classes or images."""
    name = PurePath(part.name).name.lower()
    return title == "YOLO" and (
        name in (*_NAME_FILES, "notes.json") or bool(_LIST_FILE.match(name))
    )


@contextmanager
def _expecting(place: str, what: str) -> Iterator[None]:
    """A file's shape is checked by using it."""
    try:
        yield
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, yaml.YAMLError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: is not {what}: {fault}") from error


def _read_coco(
    part: Part, text_of: Callable[[Part], str], reading: Reading, notes: list[str]
) -> _Export | None:
    if not _starts(part, b"{") or '"images"' not in (text := text_of(part)):
        return None
    check_limit(part.name, len(text), MAX_JSON_BYTES, "bytes of JSON", "split it by image")
    check_nesting(part.name, text.encode())
    try:
        whole = json.loads(text)
    except ValueError:
        return None  # The reader of tables takes a record on each line, and names any other fault.
    if not isinstance(whole.get("images"), list) or not isinstance(whole.get("annotations"), list):
        return None
    info = whole.get("info")
    if part.inside is not None and isinstance(info, dict) and info.get("contributor") == WRITTEN_BY:
        notes.append(f"Passed over {part.name}: {OURS}.")
        return None
    with _expecting(part.name, "a COCO file"):
        images = {str(image["id"]): image for image in whole["images"]}
        classes = {str(one["id"]): one_class(one["name"]) for one in whole.get("categories") or ()}
        names = {key: str(image.get("file_name") or key) for key, image in images.items()}
        if min(len(images), len(set(names.values()))) < len(whole["images"]):
            raise ValueError("two of its images have the same id or the same file_name")
    export, given = _Export(part, "annotation", []), reading.get("worker_col")
    for number, one in enumerate(whole["annotations"], 1):
        with _expecting(f"{part.name}, annotation {number}", "a COCO box"):
            if one.get("iscrowd"):
                export.left_out["a region that is marked iscrowd"] += 1
                continue
            if (key := str(one["image_id"])) not in images:
                raise ValueError(f"the file has no image {key}")
            fields = (one.get("attributes") or {}) | one
            _check_upright(fields.get("rotation"))
            x, y, width, height = map(float, one["bbox"])
            label = one.get("category_id")
            if classes and (label := classes.get(str(label))) is None:
                raise ValueError(f"the file has no category {one.get('category_id')}")
            box = Box((x, y, width, height), CORNER_AND_SIZE, label, _size(images[key]), PIXELS)
            worker = [str(fields[name]) for name in candidates(fields, "worker", given)[:1]]
            if given and not worker:
                raise KeyError(given)
            export.rows.append(_Row(number, names[key], box, *worker))
    workers, drawn = {row.worker for row in export.rows}, {row.image for row in export.rows}
    empty = [(names[key], image) for key, image in images.items() if names[key] not in drawn]
    if len(workers) <= 1:
        export.rows += [_Row(0, name, NOTHING, *workers) for name, _ in empty]
    else:
        notes.append(
            f"Warning: {part.name} names the worker of each box, but not who saw an image and drew "
            f"nothing. Those answers are missing, and so are {count(len(empty), 'image')} with no "
            "box; a file for each worker has them."
        )
    return export


def _size(image: Record) -> tuple[float, ...]:
    return tuple(float(image.get(side) or np.nan) for side in ("width", "height"))


def _check_upright(rotation: str | float | None) -> None:
    if 1 < float(rotation or 0) % 360 < 359:
        raise ValueError("it is rotated, and only upright ones are read")


def _read_cvat(part: Part) -> _Export:
    try:
        root: Element = ElementTree.fromstring(read_bytes(cast(File, part.opened())))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{part.name}: is not XML that can be read: {error}") from error
    if root.tag != "annotations" or root.find("track") is not None:
        raise InputError(
            f"{part.name}: the only XML that is read is CVAT's, exported as 'CVAT for images'"
        )
    assignee = root.findtext("meta/*/assignee/username") or root.findtext("meta/job/assignee") or ""
    export, assignee = _Export(part, "image", []), assignee.strip()
    for number, image in enumerate(root.iter("image"), 1):
        with _expecting(f"{part.name}, image {number}", "an image with boxes, as CVAT writes it"):
            name, boxes = image.attrib["name"], []
            for shape in image.iterfind("box"):
                _check_upright(shape.get("rotation"))
                sides = tuple(float(shape.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr"))
                label = one_class(shape.get("label"))
                boxes.append(Box(sides, CORNERS, label, _size(image.attrib), PIXELS))
        others = [shape.tag for shape in image if shape.tag not in ("box", "tag")]
        export.left_out.update(f"a {tag}, which is no box" for tag in others)
        if boxes or not others:
            export.rows += [_Row(number, name, box, assignee) for box in boxes or [NOTHING]]
    return export


def _read_yolo(files: list[Part], text_of: Callable[[Part], str]) -> list[_Export]:
    """A file for each image. Classes have the names in the nearest folder that lists any."""
    names: dict[PurePath, dict[int, object]] = {}
    lists, exports = [], []
    for part in files:
        path = PurePath(part.name)
        if path.name.lower() in _NAME_FILES:
            names[path.parent] = _yolo_names(part, text_of(part))
        elif _LIST_FILE.match(path.name) and not _is_yolo(part):
            lists.append(part)
    named = set()
    for part in files:
        if _suffix(part) == ".txt" and (_is_yolo(part) or not _describes(part, "YOLO")):
            path = plain_name(part.name)
            classes = next((names[x] for x in path.parents if x in names), None)
            named.add(classes is not None)
            exports.append(_Export(part, "line", _yolo_rows(part, text_of(part), classes)))
    if len(named) > 1:
        raise InputError(
            f"{files[0].name}: only some workers' folders name their classes; put a classes.txt in "
            "each, or one in the folder that holds them all"
        )
    for part in lists:
        folder = PurePath(part.name).parent
        own = [x for x in exports if folder in PurePath(x.part.name).parents]
        pictures = [line.strip() for line in text_of(part).splitlines()]
        seen = {PurePath(x.replace("\\", "/")).stem for x in pictures if _PICTURE.search(x)}
        seen -= {export.rows[0].image for export in own}
        # The list stands for the files that are absent, as if it lay beside the worker's others.
        if own and seen and len(set(_owners([PurePath(x.part.name).parent for x in own]))) == 1:
            beside = str(PurePath(own[0].part.name).with_name(PurePath(part.name).name))
            rows = [_Row(0, image, NOTHING) for image in sorted(seen)]
            exports.append(_Export(Part(beside, Held(beside, b""), part.inside), "line", rows))
    return exports


def _yolo_names(part: Part, text: str) -> dict[int, object]:
    with _expecting(part.name, "a list of classes"):
        if _suffix(part) in (".yaml", ".yml"):
            listed = yaml.safe_load(text)["names"]
        else:
            listed = [line.strip() for line in text.strip().splitlines()]
        found = listed if isinstance(listed, dict) else dict(enumerate(listed))
        if any(isinstance(name, list | dict) for name in found.values()):
            raise ValueError("a name is a list")
        return {int(code): one_class(str(name)) for code, name in found.items()}


def _yolo_rows(part: Part, text: str, classes: dict[int, object] | None) -> list[_Row]:
    image, rows = plain_name(part.name).stem, []
    for number, line in enumerate(text.splitlines(), 1):
        if cells := line.split():
            with _expecting(f"{part.name}, line {number}", "a YOLO box"):
                if len(cells) not in (5, 6):
                    raise ValueError(f"it has {len(cells)} values, and a box has 5")
                code, *sides = map(float, cells[:5])
                if not code.is_integer() or (classes is not None and code not in classes):
                    raise ValueError(f"there is no class {cells[0]}")
                if max(sides) > 1.5:
                    raise ValueError("its numbers are not fractions of the image")
            label = str(int(code)) if classes is None else classes[int(code)]
            box = Box(tuple(sides), CENTRE_AND_SIZE, label, units=FRACTIONS)
            rows.append(_Row(number, image, box))
    return rows or [_Row(0, image, NOTHING)]
