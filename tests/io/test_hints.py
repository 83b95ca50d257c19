"""A hint is given only if it works, and whoever follows the hints gets their own crowd back."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.detect.detector import Detector, Doubt
from lfc_jax.io.detect.trials import Trials
from lfc_jax.io.formats.tables import open_annotations
from lfc_jax.io.labels.kinds import CLASSES, NUMBERS
from lfc_jax.io.reading import AmbiguityError, Hint
from tests.io.helpers import lines, rows, summary, workbook

CLASS_NAMES = (["ash", "elm", "oak"], ["no", "yes"], ["1", "2", "3", "4", "5"])


class Known:
    """A crowd, and columns of metadata about its items, its workers and its rows."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.classes = CLASS_NAMES[rng.integers(3)]
        items = [f"im{n:02}" for n in range(2 * rng.integers(6, 16))]
        workers = ["ann", "bo", "cy", "di", "ed"][: rng.integers(3, 6)]
        truth, gaps = rng.choice(self.classes, len(items)), rng.choice([0, 0.2])
        self.long = pd.DataFrame(
            [
                (item, worker, true if rng.random() < 0.75 else rng.choice(self.classes))
                for item, true in zip(items, truth, strict=True)
                for place, worker in enumerate(workers)
                if place < 2 or rng.random() >= gaps
            ],
            columns=["item", "worker", "label"],
        )
        self.wide = self.long.pivot(index="item", columns="worker", values="label")

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def with_strays(self, frame, **owners):
        """``owners`` has each row's item or worker, which some of the metadata depends on."""
        rng, size = self.rng, len(frame)

        def of(role, values):
            codes = pd.factorize(owners[role])[0] if role in owners else np.arange(size)
            return rng.choice(values, size)[codes]

        strays = {
            "source": of("item", ["web", "news", "forum"]),
            "split": of("item", ["train", "test"]),
            "is_hard": of("item", [0, 1]),
            "country": of("worker", ["PT", "KE", "IN"]),
            "age": of("worker", np.arange(18, 70)),
            "serial": 1000 + np.arange(size),
            "seconds": rng.integers(2, 90, size),
            "created_at": [f"2025-03-{day:02}" for day in rng.integers(1, 29, size)],
            "browser": rng.choice(["firefox", "safari"], size),
            "comment": [
                f"not sure about {n}" * int(n % 7 == 0) for n in rng.integers(999, size=size)
            ],
            "project": "trees",
        }
        frame = frame.copy()
        for name in rng.choice(list(strays), rng.integers(1, 5), replace=False):
            frame.insert(rng.integers(1, frame.shape[1] + 1), str(name), strays[name])
        return frame

    def named(self, frame):
        names = {
            "item": self.pick("item", "image_id", "file", "pic"),
            "worker": self.pick("worker", "annotator", "reviewer", "who"),
            "label": self.pick("label", "answer", "verdict", "tree"),
        }
        return frame.rename(columns=names)

    def rows_with_strays(self, frame):
        return self.with_strays(frame, item=self.long["item"], worker=self.long["worker"])


def csv(frame, **options):
    return {"votes.csv": frame.to_csv(index=False, **options)}


def long(known):
    return csv(known.named(known.rows_with_strays(known.long)))


def item_in_two_columns(known):
    number = known.long["item"].str[2:].astype(int)
    frame = known.long.assign(item=number // 2, system=np.where(number % 2, "new", "old"))
    return csv(known.rows_with_strays(frame))


def ticks(known):
    boxes = pd.get_dummies(known.long["label"]).astype(int)
    return csv(known.rows_with_strays(pd.concat([known.long[["item", "worker"]], boxes], axis=1)))


def wide(known):
    frame = known.wide.reset_index()
    numbered = {name: f"rater{n}" for n, name in enumerate(known.wide, 1)}
    return csv(known.named(known.with_strays(frame.rename(columns=known.pick({}, numbered)))))


def wide_with_no_header(known):
    return csv(known.wide.reset_index(drop=known.pick(True, False)), header=False)


def long_with_no_header(known):
    return csv(known.long, header=False)


def a_row_for_each_worker(known):
    frame = known.wide.T.reset_index()
    return csv(known.with_strays(frame.rename(columns={"worker": known.pick("rater", "judge")})))


def several_items_in_a_row(known):
    number = known.long["item"].str[2:].astype(int)
    slots = known.long.assign(hit=number // 2, slot=number % 2 + 1)
    frame = slots.pivot(index=["worker", "hit"], columns="slot", values=["item", "label"])
    frame.columns = [f"{'doc' if x == 'item' else 'answer'}_{n}" for x, n in frame.columns]
    frame = frame.reset_index().drop(columns="hit")
    return csv(known.with_strays(frame, worker=frame["worker"]))


def nested(known):
    key, votes = known.pick("votes", "annotations"), known.named(known.long[["worker", "label"]])
    votes = known.with_strays(votes, worker=known.long["worker"])
    return {
        "votes.jsonl": lines(
            {"id": item, "source": "web", key: json.loads(own.to_json(orient="records"))}
            for item, own in votes.groupby(known.long["item"])
        )
    }


def keyed(known):
    outer, inner = known.pick(("item", "worker"), ("worker", "item"))
    maps = {key: x.set_index(inner)["label"].to_dict() for key, x in known.long.groupby(outer)}
    return {"votes.json": json.dumps(maps)}


def a_file_for_each_worker(known):
    frame = known.with_strays(known.long[["item", "label"]], item=known.long["item"])
    return {f"{x}.csv": own.to_csv(index=False) for x, own in frame.groupby(known.long["worker"])}


def a_sheet_for_each_worker(known):
    frame = known.with_strays(known.long[["item", "label"]], item=known.long["item"])
    own = frame.astype(str).groupby(known.long["worker"])
    return {"votes.xlsx": workbook(**{x: [list(f), *f.to_numpy().tolist()] for x, f in own})}


def batch(known):
    frame = known.rows_with_strays(known.long[["item"]]).add_prefix("Input.")
    own = {"HITId": known.long["item"], "WorkerId": known.long["worker"]}
    echo = {"Answer.item": known.long["item"], "Answer.tree": known.long["label"]}
    return csv(frame.assign(**own, **echo))


def anonymous(known):
    return csv(known.with_strays(known.long[["item", "label"]], item=known.long["item"]))


def counts(known):
    frame = pd.crosstab(known.long["item"], known.long["label"]).reset_index()
    return csv(known.with_strays(frame))


def lists_of_votes(known):
    votes = known.long.groupby("item")["label"].agg(lambda x: json.dumps(list(x)))
    return csv(known.with_strays(votes.rename(known.pick("labels", "crowd")).reset_index()))


WITH_NO_WORKERS = (anonymous, counts, lists_of_votes)
LAYOUTS = (
    *(long, item_in_two_columns, ticks, wide, wide_with_no_header, long_with_no_header),
    *(a_row_for_each_worker, several_items_in_a_row, nested, keyed, a_file_for_each_worker),
    *(a_sheet_for_each_worker, batch, *WITH_NO_WORKERS),
)


def by_first_hints(source, **reading):
    """The crowd, or None for a refusal."""
    for _ in range(5):
        try:
            return read_crowd(source, **reading)
        except InputError as error:
            offered = error.hints if isinstance(error, AmbiguityError) else ()
            if not (hints := [hint for hint in offered if hint.condition]):
                return None
            reading = hints[0].added_to(reading)
    raise AssertionError(f"the hints go round in a circle: {reading}")


def shape(answers, has_workers):
    """What stays the same when items and workers are named otherwise."""
    frame = pd.DataFrame(answers, columns=["item", "worker", "label"]).astype(str)
    roles = ["item", "worker"] if has_workers else ["item"]
    return [Counter(frame.groupby(x)["label"].agg(lambda own: tuple(sorted(own)))) for x in roles]


def outcome(layout, seed, folder):
    known = Known(seed)
    folder.mkdir()
    for name, content in layout(known).items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    if (crowd := by_first_hints(folder)) is None:
        return "refused"
    has_workers = layout not in WITH_NO_WORKERS
    is_same = shape(rows(crowd), has_workers) == shape(known.long, has_workers)
    return "read" if is_same and crowd.anonymous != has_workers else summary(crowd)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_first_hints_lead_to_the_crowd_or_to_a_refusal(layout, tmp_path):
    found = Counter(outcome(layout, seed, tmp_path / str(seed)) for seed in range(6))
    assert found.keys() <= {"read", "refused"}
    assert found["read"]


def grid(items=8, workers="abc", **columns):
    frame = pd.MultiIndex.from_product([range(items), list(workers)]).to_frame(
        False, ["pic", "who"]
    )
    return frame.assign(tree=np.where((frame.index + frame["pic"]) % 5, "oak", "elm"), **columns)


def works(frame, kind=CLASSES, **options):
    hint = Hint(options, "it is so")
    trials = Trials(open_annotations(frame, {}), Detector())
    return trials.sift(Doubt("a fault", (hint,)), kind, {}).hints == (hint,)


ROLES = {"item_col": "pic", "worker_col": "who", "label_col": "tree"}


@pytest.mark.parametrize(
    "change",
    [
        {"item_col": "serial"},
        {"label_col": "name", "item_col": "title"},
        {"worker_col": None, "anonymous": True},
        {"label_col": "absent"},
    ],
    ids=["one answer each", "copies", "loses workers", "fails"],
)
def test_a_hint_is_dropped(change):
    frame = grid(12, serial=lambda x: x.index)
    frame = frame.assign(title="p" + frame["pic"].astype(str), name=lambda x: x["title"])
    assert works(frame, **ROLES)
    assert not works(frame, **ROLES | change)


def test_a_hint_that_loses_most_rows_is_dropped():
    assert works(grid(), **ROLES, repeats="last")
    assert not works(grid().assign(pic=lambda x: x["pic"] // 4), **ROLES)


def test_a_hint_must_suit_the_task():
    assert not works(grid(), NUMBERS, **ROLES)
    assert works(grid(size=2.5), NUMBERS, **ROLES | {"label_col": "size"})


def test_a_hint_is_tried_on_whole_items_of_a_table_sorted_by_worker():
    frame = grid(3000, serial=lambda x: x.index).sort_values("who")
    assert works(frame, **ROLES)
    assert not works(frame, **ROLES | {"item_col": "serial"})


def test_with_no_good_hint_the_message_points_to_inspect(write):
    with pytest.raises(InputError, match=r"no item column.*Run lfc inspect") as refusal:
        read_crowd(write(grid().to_csv(index=False)))
    assert refusal.value.hints == ()


def test_the_same_checks_run_on_flags_that_the_user_chose():
    frame = grid(12, serial=lambda x: x.index, name=lambda x: "p" + x["pic"].astype(str))
    assert "Warning" not in summary(read_crowd(frame, **ROLES))
    assert "only one answer" in summary(read_crowd(frame, **ROLES | {"item_col": "serial"}))
    lost = read_crowd(frame, item_col="pic", label_col="tree", anonymous=True)
    assert "not read as workers, though they look like it: 'who'" in summary(lost)
    some = read_crowd(frame.pivot(index="pic", columns="who", values="tree"), worker_cols="a,b")
    assert "look like it: 'c'" in summary(some)
    with pytest.raises(InputError, match="is a copy of its item"):
        read_crowd(frame.assign(tree=frame["name"]), **ROLES | {"item_col": "name"})


@pytest.mark.parametrize(
    ("column", "stops"),
    [("part", True), ("offset", True), ("batch", False), ("comment", False), ("time", False)],
)
def test_repeats_that_differ_elsewhere_are_no_later_answers(column, stops):
    frame = grid(**{column: "first"})
    again = frame[frame["who"] == "a"][:5].assign(tree="ash", **{column: "the second"})
    if stops:
        with pytest.raises(InputError, match=f"differ from it in '{column}'.*--repeats last"):
            read_crowd(pd.concat([frame, again]), **ROLES)
    options = {"repeats": "last"} if stops else {}
    assert len(read_crowd(pd.concat([frame, again]), **ROLES, **options).item) == len(frame)


def test_a_few_such_repeats_get_a_warning():
    frame = grid(part="first")
    found = read_crowd(pd.concat([frame, frame[:1].assign(tree="ash", part="other")]), **ROLES)
    assert "Warning: 4% of the rows repeat" in summary(found)


def test_an_export_whose_chosen_item_lacks_a_part(write):
    text = "HITId,WorkerId,Input.line,Input.engine,Answer.q\n"
    text += "h,a,1,new,good\nh,b,1,new,good\ni,a,1,old,bad\ni,b,1,old,bad\n"
    with pytest.raises(InputError, match=r"--item-col Input\.line,Input\.engine"):
        read_crowd(write(text), item_col="Input.line")


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("[[1, 2, 30, {n}]]", "are boxes.*--task boxes"),
        ("[1.5, 2, 30, {n}]", "are boxes.*--task boxes"),
        ('[{{"x": 1, "y": 2, "w": 3, "h": {n}}}]', "are boxes.*--task boxes"),
        ("[[1, 2], [3, 4], [5, {n}]]", "are polygons, which are not supported"),
        ("POLYGON ((1 2, 3 4, 5 {n}))", "are polygons"),
        ("we saw {n} boats", "are free text.*--task text"),
        ("港に船が{n}隻止まっていました", "are free text"),
        ("{order}", "are rankings.*--task pairwise"),
    ],
)
def test_other_shapes_in_a_plain_table_are_named(cell, words):
    cells = [cell.format(n=n, order="x > y > z" if n % 2 else "z > x > y") for n in range(24)]
    with pytest.raises(InputError, match=words):
        read_crowd(grid().assign(tree=cells), **ROLES)


def test_long_names_of_classes_and_numbered_ticks_are_no_other_shape():
    scale = {"oak": "neither agree nor disagree", "elm": "I strongly agree"}
    assert "Warning" not in summary(read_crowd(grid().replace(scale), **ROLES))
    assert read_crowd(grid().replace({"oak": "[1, 2, 3, 4]", "elm": "[2]"}), **ROLES).has_sets


def test_boxes_that_were_given_to_the_workers_are_parts_of_the_item():
    frame = grid(x1=lambda x: x["pic"] % 2, y1=0, x2=9, y2=9).assign(pic=lambda x: x["pic"] // 2)
    with pytest.raises(InputError, match="give --item-col pic,x1"):
        read_crowd(frame, **ROLES)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ([[0, 0], [5, 5], [0, 9]], "polygons of their own"),
        ({"x": 0, "y": 0, "w": 5}, "--task boxes"),
    ],
)
def test_a_row_for_each_drawing(shape, words):
    frame = pd.concat([grid(), grid()], ignore_index=True)
    drawn = [[*shape, [n, 1]] if isinstance(shape, list) else shape | {"h": n} for n in frame.index]
    with pytest.raises(InputError, match=words):
        read_crowd(frame.assign(region=drawn), **ROLES)


def test_a_hint_for_a_file_that_does_not_open_is_tried_too(write):
    with pytest.raises(InputError, match="give --file-is-worker"):
        read_crowd([write("item,label\nt,x\n", name) for name in ("a.csv", "b.csv")])
    with pytest.raises(InputError, match=r"leave out the copy\. Run lfc inspect"):
        read_crowd([write("item,label\nt,\n", name) for name in ("a.csv", "b.csv")])


def test_a_second_answer_is_no_part_of_the_item():
    frame = pd.concat(
        [grid(system=x, category=list("abcab" * 5)[n:][:24]) for n, x in enumerate("AB")]
    )
    with pytest.raises(InputError, match=r"give --item-col pic,system\."):
        read_crowd(frame.assign(tree=frame["system"] + frame["tree"]), **ROLES)


def test_a_web_form_has_a_row_for_each_worker(write):
    text = "Timestamp,Is clip 1 loud?,Is clip 2 loud?\n9:01,yes,no\n9:02,yes,yes\n9:05,no,no\n"
    assert by_first_hints(write(text)).items.tolist() == ["Is clip 1 loud?", "Is clip 2 loud?"]
