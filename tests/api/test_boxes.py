"""``--task boxes``, on simulated crowds."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from experiments.boxes import SIDES, are_right, f1, simulate
from lfc_jax import InputError, aggregate, report


@pytest.fixture(scope="module")
def job():
    rows, truth = simulate(150, answers=4, workers=10, classes=3, spammers=2)
    return rows, truth, aggregate(rows, task="boxes")


def with_empty_images(truth, images):
    return pd.DataFrame({"item": images}).merge(truth, how="left")


def test_the_default_beats_the_vote_and_knows_its_mistakes(job):
    rows, truth, result = job
    boxes = result.to_frame()
    assert [*boxes] == ["item", "label", *SIDES, "confidence"]
    assert f1(boxes, truth) > f1(aggregate(rows, "vote", task="boxes").to_frame(), truth) + 0.01
    right = are_right(boxes, truth)
    assert roc_auc_score(right, boxes["confidence"]) > 0.8
    assert boxes["confidence"].mean() == pytest.approx(right.mean(), abs=0.05)
    assert result.confidence[result.suggest(10).index].max() < result.confidence.median()
    assert aggregate(rows.sample(frac=1, random_state=0), task="boxes").to_frame().equals(boxes)


def test_workers_are_scored_and_flagged(job):
    rows, truth, result = job
    own = dict(list(rows.groupby("worker")))
    real = pd.Series(
        {w: f1(x.dropna(), truth[truth["item"].isin(x["item"])]) for w, x in own.items()}
    )
    workers = result.workers
    assert (workers["f1"] - real).abs().max() < 0.1
    assert real.between(workers["f1_lower"], workers["f1_upper"])[2:].all()
    assert workers["flag"][workers["flag"] != ""].to_dict() == dict.fromkeys(
        [0, 1], "mostly false boxes"
    )


def test_an_image_with_nothing_drawn_is_an_answer():
    box, none = [10, 10, 50, 50], [np.nan] * 4
    rows = [
        ["a", 0, *box],
        *(["a", w, *none] for w in (1, 2, 3, 4)),
        *(["b", w, *box] for w in range(5)),
    ]
    rows = pd.DataFrame(rows, columns=["item", "worker", *SIDES])
    for method in "vote", "auto":
        result = aggregate(rows, method, task="boxes")
        assert result.items["boxes"].tolist() == [0, 1] and "for 1 image ('a')" in result.summary
        assert aggregate(rows.dropna(), method, task="boxes").items["boxes"].tolist() == [1, 1]


def test_the_units_change_nothing(job):
    rows, _, result = job
    scaled = aggregate(rows.assign(**{x: rows[x] / 1024 for x in SIDES}), task="boxes").to_frame()
    assert (scaled[SIDES] * 1024).to_numpy() == pytest.approx(result.to_frame()[SIDES], abs=0.01)


def test_alpha_is_that_of_one_less_f1():
    rows, _ = simulate(5, answers=2, workers=3, objects=1.5)
    answers = [x.dropna().assign(item=0) for _, x in rows.groupby(["item", "worker"])]
    apart = {
        (a, b): 1 - f1(answers[a], answers[b]) if len(answers[a]) + len(answers[b]) else 0
        for a, b in combinations(range(10), 2)
    }
    alpha = 1 - np.mean([apart[a, a + 1] for a in range(0, 10, 2)]) / np.mean([*apart.values()])
    assert report.agreement(aggregate(rows, "vote", task="boxes")) == pytest.approx(alpha)


def test_gold_is_kept_and_corrects_a_bias_that_all_workers_share():
    rows, truth = simulate(120, classes=2)
    width = rows["x2"] - rows["x1"]
    rows = rows.assign(x2=rows["x2"] + 0.2 * width)
    gold = with_empty_images(truth, range(60))
    told, plain = (aggregate(rows, task="boxes", gold=x).to_frame() for x in (gold, None))
    kept = told[told["item"] < 60]
    assert (
        len(kept) == len(gold.dropna()) and f1(kept, gold.dropna()) == 1 == kept["confidence"].min()
    )

    def mean_width(boxes):
        return boxes[boxes["item"] >= 60].eval("x2 - x1").mean()

    assert abs(mean_width(told) - mean_width(truth)) < 0.6 * (mean_width(plain) - mean_width(truth))


def test_corrections_change_no_other_image(job):
    rows, _, result = job
    boxes = ("new", 1, 2, 3, 4), ("c0", 5, 5, 9, 9)
    new = json.dumps([dict(zip(["label", *SIDES], box, strict=True)) for box in boxes])
    fixed = aggregate(rows, task="boxes", corrections={0: "[]", 1: new})
    assert fixed.labels[:2].tolist() == ["[]", new] and fixed.items[2:].equals(result.items[2:])


def test_the_audit(job):
    _, truth, result = job
    images = result.draw_audit(100)["item"]
    audit = result.audit(with_empty_images(truth, images), max_error=0.6)
    ours, true = (x[x["item"].isin(images)] for x in (result.to_frame(), truth))
    wrong = {*ours["item"][~are_right(ours, true)], *true["item"][~are_right(true, ours)]}
    assert audit.accuracy == pytest.approx(1 - len(wrong) / 100) and audit.accepted.any()
    assert audit.score == pytest.approx(f1(ours, true)) and "F1 is" in audit.summary
    assert result.audit(result.labels[images]).accuracy == 1


@pytest.mark.parametrize("option", ["gold", "audit"])
def test_true_boxes_in_other_units_are_refused(job, option):
    rows, truth, _ = job
    with pytest.raises(InputError, match="hardly any of its boxes overlaps"):
        aggregate(
            rows,
            "vote",
            task="boxes",
            **{option: truth.assign(**{x: truth[x] / 1000 for x in SIDES})},
        )


def test_coco_is_written_and_reads_back(job, lfc, tmp_path):
    rows, _, result = job
    rows.to_csv(source := tmp_path / "rows.csv", index=False)
    out = tmp_path / "x.json"
    assert lfc("aggregate", source, "--task", "boxes", "--out", out)[0] == 0
    coco, boxes = json.loads(out.read_text()), result.to_frame()
    assert len(coco["images"]) == 150 and len(coco["annotations"]) == len(boxes)
    first, row = coco["annotations"][0], boxes.iloc[0]
    assert first["bbox"] == pytest.approx([row.x1, row.y1, row.x2 - row.x1, row.y2 - row.y1])
    assert {"id": first["category_id"], "name": row.label} in coco["categories"]
    assert result.audit(out).accuracy == 1


def test_the_report_draws_each_worker_on_the_picture(tmp_path):
    rows = [["a", f"<i>{w}", "<b>owl", 10, 20, 50 + 30 * w, 60] for w in range(3)]
    rows = pd.DataFrame(
        [*rows, ["a", "<i>0", "cat", 0, 0, 9, 9]], columns=["item", "worker", "label", *SIDES]
    )
    (tmp_path / "images").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "images" / "a.png")
    result = aggregate(rows, task="boxes", features=tmp_path / "images")
    result.report(tmp_path / "a.html", show_content=True)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert 'viewBox="0 0 100 50.0"' in page and page.count("<use href") == 3
    assert all(
        f'<rect x="5.0" y="10.0" width="{x}.0" height="20.0"/>' in page for x in (20, 35, 50)
    )
    assert "<b>owl" not in page and "<i>0" not in page
