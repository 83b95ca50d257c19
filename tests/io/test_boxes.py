"""One small job in every form that boxes are read in. Its images are 200 by 100 pixels."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError, aggregate
from lfc_jax.io.boxes import crowd as reader

SIDES = ["x1", "y1", "x2", "y2"]
DRAWN = {
    "ann": {"a": [("owl", 20, 10, 60, 50), ("cat", 100, 40, 180, 90)], "b": []},
    "bo": {"a": [("owl", 22, 12, 62, 52), ("cat", 102, 42, 182, 92)], "b": [("cat", 2, 4, 8, 9)]},
    "cy": {"a": [("owl", 24, 14, 64, 54)], "b": []},
}
RIGHT = [[22, 12, 62, 52], [101, 41, 181, 91]]
ANSWERS = [(image, w, boxes) for w, images in DRAWN.items() for image, boxes in images.items()]
ROWS = pd.DataFrame(
    [(i, w, *box) for i, w, boxes in ANSWERS for box in boxes or [[None] * 5]],
    columns=["item", "worker", "label", *SIDES],
)


def check(source, size=(200, 100), **options):
    result = aggregate(source, "vote", task="boxes", **options)
    boxes = result.to_frame()
    assert boxes["label"].tolist() == ["owl", "cat"]
    assert boxes[SIDES].to_numpy() * np.tile(np.divide((200, 100), size), 2) == pytest.approx(
        np.array(RIGHT)
    )
    assert result.items["annotations"].tolist() == [3, 3] and [*result.workers.index] == [*DRAWN]
    return result


def with_size(names):
    width, height = ROWS["x2"] - ROWS["x1"], ROWS["y2"] - ROWS["y1"]
    return ROWS.assign(x2=width, y2=height).rename(
        columns=dict(zip(SIDES, names.split(), strict=True))
    )


def in_cells(form):
    rows = [(i, w, str([form(*box) for box in boxes])) for i, w, boxes in ANSWERS]
    return pd.DataFrame(rows, columns=["item", "worker", "drawn"])


def percent(name, x1, y1, x2, y2):
    sides = {"x": x1 / 2, "y": y1, "width": (x2 - x1) / 2, "height": y2 - y1}
    return sides | {"rotation": 0, "rectanglelabels": [name]}


def studio():
    size = {"from_name": "label", "original_width": 200, "original_height": 100}
    tasks = []
    for number, image in enumerate("ab", 1):
        done = [
            {"completed_by": w, "result": [size | {"value": percent(*box)} for box in boxes]}
            for i, w, boxes in ANSWERS
            if i == image
        ]
        done.append({"completed_by": "di", "was_cancelled": True, "result": []})
        tasks.append({"id": number, "data": {"image": f"{image}.jpg"}, "annotations": done})
    return tasks


def coco(worker):
    """Each worker's file has its own ids."""
    start = list(DRAWN).index(worker)
    ids = {"a": start, "b": start + 1, "owl": start + 2, "cat": 9 - start}
    return {
        "images": [
            {"id": ids[x], "file_name": f"{x}.jpg", "width": 200, "height": 100} for x in "ab"
        ],
        "categories": [{"id": ids[x], "name": x} for x in ("owl", "cat")],
        "annotations": [
            {"image_id": ids[i], "category_id": ids[name], "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for i, boxes in DRAWN[worker].items()
            for name, x1, y1, x2, y2 in boxes
        ],
    }


def cvat(worker):
    box = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}" occluded="0"/>'
    image = '<image name="{}.jpg" width="200" height="100">{}</image>'
    images = "".join(
        image.format(i, "".join(box.format(*x) for x in boxes))
        for i, boxes in DRAWN[worker].items()
    )
    return f'<?xml version="1.0"?><annotations><version>1.1</version>{images}</annotations>'


def yolo(folder):
    for k, (worker, images) in enumerate(DRAWN.items()):
        names = ["owl", "cat"][:: 1 if k else -1]
        (folder / worker / "labels").mkdir(parents=True)
        (folder / worker / "classes.txt").write_text("\n".join(names))
        for image, boxes in images.items():
            lines = [
                f"{names.index(x)} {(x1 + x2) / 400} {(y1 + y2) / 200} "
                f"{(x2 - x1) / 200} {(y2 - y1) / 100}\n"
                for x, x1, y1, x2, y2 in boxes
            ]
            (folder / worker / "labels" / f"{image}.txt").write_text("".join(lines))
    return folder


def test_a_row_for_each_box(write):
    check(write(ROWS.to_csv(index=False, na_rep="NA").replace(",NA,NA,NA,NA,NA", ",,NA,NA,NA,NA")))
    check(
        ROWS.rename(columns={"item": "image_id", "label": "class_name"}).assign(
            class_id=7, id=range(len(ROWS))
        )
    )
    check(with_size("left top width height"))
    check(with_size("x y w h"), box_format="xywh")
    check(ROWS.set_axis([*ROWS][:3] + list("bacd"), axis=1), box_cols="a,b,d,c", box_format="yxyx")
    centred = with_size("cx cy w h").eval("cx = cx + w / 2").eval("cy = cy + h / 2")
    check(centred)
    turned = ROWS.copy()
    turned.loc[0, SIDES] = [60, 50, 20, 10]
    summary = check(pd.concat([turned, ROWS[1:2], ROWS[1:2].assign(x2=100)])).summary
    assert all(x in summary for x in ("turned round", "the same box again", "a box with no area"))


def test_boxes_in_a_cell(write):
    check(in_cells(lambda name, *sides: {"label": name} | dict(zip(SIDES, sides, strict=True))))
    check(in_cells(lambda name, *x: {"class": name, "bbox": (x[:2], x[2:])}))
    check(write(in_cells(lambda name, *x: [*x, name]).to_csv(index=False)), box_format="xyxy")
    cells = [None if np.isnan(x[0]) else " ".join(map(str, x)) for x in ROWS[SIDES].to_numpy()]
    check(ROWS.drop(columns=SIDES).assign(bbox=cells), box_format="xyxy")


def test_label_studio(write, tmp_path):
    result = check(write(json.dumps(studio()), "a.json"), (100, 100))
    assert "per cent" in result.summary and "2 rows: cancelled" in result.summary
    result.write(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["annotations"][0]["bbox"] == [
        22,
        12,
        40,
        40,
    ]
    flat = [
        {
            "id": i,
            "annotator": w,
            "annotation_id": k,
            "label": json.dumps([percent(*x) for x in boxes]) if boxes else "",
        }
        for k, (i, w, boxes) in enumerate(ANSWERS)
    ]
    check(write(pd.DataFrame(flat).to_csv(index=False)), (100, 100))


def test_gold_is_turned_into_the_crowds_units_and_names(write):
    tasks, gold = write(json.dumps(studio()), "a.json"), write(json.dumps(coco("cy")), "g.json")
    boxes = aggregate(tasks, task="boxes", item_col="image", gold=gold).to_frame()
    assert boxes.to_numpy().tolist() == [["a.jpg", "owl", 12, 14, 32, 54, 1]]


@pytest.mark.parametrize(("names", "second"), [("x1 y1 x2 y2", [40, 50]), ("x y w h", [30, 40])])
def test_the_convention_holds_for_gold_in_the_same_columns(names, second):
    gold = pd.DataFrame([["a", "owl", 10, 10, 30, 40]], columns=["item", "label", *SIDES])
    result = aggregate(with_size(names), "vote", task="boxes", box_format="xywh", gold=gold)
    assert result.to_frame()[SIDES].to_numpy().tolist() == [[10, 10, *second]]


def test_coco_and_cvat(write, tmp_path):
    for worker in DRAWN:
        write(json.dumps(coco(worker)), f"{worker}.json")
    write(json.dumps(coco("cy")), "gold.json")
    check(tmp_path).write(tmp_path / "out.json")
    check(tmp_path)
    (folder := tmp_path / "cvat").mkdir()
    for worker in DRAWN:
        with zipfile.ZipFile(folder / f"{worker}.zip", "w") as archive:
            archive.writestr("annotations.xml", cvat(worker))
    check(folder)
    check([write(cvat(worker), f"{worker}.xml") for worker in DRAWN])


def test_yolo(tmp_path):
    result = check(yolo(tmp_path), (1, 1))
    check([tmp_path / worker for worker in DRAWN], (1, 1))
    with pytest.raises(InputError, match="COCO is in pixels"):
        result.write(tmp_path / "out.json")
    (tmp_path / "ann" / "labels" / "b.txt").unlink()
    assert "some workers have no file" in aggregate(tmp_path, task="boxes").summary
    (tmp_path / "ann" / "train.txt").write_text("data/a.jpg\ndata/b.jpg\n")
    check(tmp_path, (1, 1))
    (tmp_path / "bo" / "labels" / "b.txt").write_text("0 .1 .1 .2 .2 .3 .1\n")
    with pytest.raises(InputError, match=r"b\.txt, line 1: is not a YOLO box: it has 7 values"):
        aggregate(tmp_path, task="boxes")


def test_a_second_answer_is_asked_about():
    cells = in_cells(lambda name, *x: {"label": name, "box": (x[:2], x[2:])})
    again = pd.concat([cells[:1].assign(drawn="[]"), cells], ignore_index=True)
    with pytest.raises(InputError, match="give --repeats join"):
        check(again)
    assert "replaced by the worker's later answer" in check(again, repeats="last").summary
    check(again, repeats="join")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (
            with_size("x y w h").dropna().eval("x = x + w").eval("y = y + h"),
            "xywh for .* cxcywh for",
        ),
        (with_size("x1 y1 x2 y2"), "not clear how .* places a box"),
        (in_cells(lambda name, *sides: list(sides)), "xyxy for two corners"),
        (in_cells(lambda name, *sides: sides[:3]), "row 0: .* is no box"),
        (in_cells(lambda *box: percent(*box) | {"rotation": 30}), "is rotated"),
        (ROWS.assign(y2=ROWS["y2"].mask(ROWS.index == 1)), "row 1: 'y2' is blank"),
        (ROWS.assign(label=ROWS["label"].mask(ROWS.index == 1)), "row 1: the box has no class"),
        (ROWS.assign(label=ROWS["label"] + "|fox"), "several classes"),
        (
            ROWS.assign(**{x: ROWS[x] / np.where(ROWS["worker"] == "bo", 200, 1) for x in SIDES}),
            "same units",
        ),
        (ROWS.drop(columns=SIDES), "no columns place a box"),
        (ROWS.drop(columns="worker"), "--file-is-worker"),
        (ROWS[ROWS["x1"].isna()], "nobody drew a box"),
    ],
)
def test_what_is_unclear_is_refused(frame, message):
    with pytest.raises(InputError, match=message):
        aggregate(frame, task="boxes")


def test_limits_and_xml_entities(write, monkeypatch):
    with pytest.raises(InputError, match="is not XML that can be read"):
        check(write('<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "a.xml"))
    monkeypatch.setattr(reader, "MAX_IMAGE_BOXES", 4)
    with pytest.raises(InputError, match="image 'a': has 5 boxes, and the most is 4"):
        check(ROWS)
