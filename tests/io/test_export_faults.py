"""What is easily misread in the exports of Label Studio, MTurk, Toloka and Figure Eight."""

import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS
from lfc_jax.io.questions import question_names
from lfc_jax.io.tags.sequences import read_sequences
from tests.io.helpers import rows, summary, tags
from tests.io.samples import annotation, delimited, mturk, span

FLAT = ["annotation_id", "annotator", "id", "lead_time", "updated_at"]


def studio(*annotations, **data):
    return json.dumps([{"id": 1, "data": data or {"text": "one"}, "annotations": annotations}])


def picked(number, choice, **more):
    return annotation(number, number, {"choices": [choice]}, **more)


def toloka(*answers):
    cells = [[f"t{n}", x, "w"] for n, x in enumerate(answers)]
    return delimited([["INPUT:text", "OUTPUT:r", "ASSIGNMENT:worker_id"], *cells], "\t")


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ((6, "2024-02-01T10:00:00Z"), (5, "2024-01-01T10:00:00Z")),
        ((5, "2024-02-01T10:00:00.5Z"), (6, "2024-01-01T10:00:00Z")),
        ((10, "01/02/2024"), (9, "31/01/2024")),
    ],
)
def test_a_flat_export_lists_the_newest_first(write, newer, older):
    cells = [[n, 1, 1, 2, time, x] for (n, time), x in [(newer, "pos"), (older, "neg")]]
    assert rows(read_crowd(write(delimited([[*FLAT, "mood"], *cells])))) == [("1", "1", "pos")]


def test_a_field_called_item_does_not_hide_the_export(write):
    cells = [[n, n, 1, 2, "", "kettle", "kitchen", x] for n, x in enumerate(["pos", "neg"])]
    crowd = read_crowd(write(delimited([[*FLAT, "item", "category", "mood"], *cells])))
    assert rows(crowd) == [("1", "0", "pos"), ("1", "1", "neg")]


def test_without_overlap_an_input_with_a_labels_name_is_not_taken_on_trust(write):
    cells = [[n, 1, n, 2, "", "kitchen", "pos"] for n in range(3)]
    with pytest.raises(InputError, match="2 questions: 'category', 'mood'"):
        read_crowd(write(delimited([[*FLAT, "category", "mood"], *cells])))


def test_each_picture_of_a_task_is_an_item(write):
    both = picked(1, "pos")
    both["result"] = [
        x | {"item_index": n} for n, x in enumerate(both["result"] + picked(1, "neg")["result"])
    ]
    assert rows(read_crowd(write(studio(both)))) == [("1 | 0", 1, "pos"), ("1 | 1", 1, "neg")]
    flat = delimited([[*FLAT, "mood"], [1, 1, 1, 2, "", '["pos", "neg"]']])
    with pytest.raises(InputError, match="full JSON export"):
        read_crowd(write(flat))


def test_a_rejected_annotation_votes_only_once_it_is_mended(write):
    no, yes = {"id": 1, "accepted": False}, {"id": 2, "accepted": True}
    path = write(
        studio(
            picked(1, "pos", last_action="updated", reviews=[no]),
            picked(2, "neg", last_action="rejected", reviews=[no]),
            picked(3, "neg", reviews=[no]),
            picked(4, "pos", reviews=[yes, no]),
        )
    )
    crowd = read_crowd(path)
    assert (crowd.workers.tolist(), crowd.left_out) == ([1, 4], {"rejected": 2})


def test_nested_choices_are_paths(write):
    crowd = read_crowd(write(studio(picked(1, ["A", "x"]), picked(2, ["A", "y"]))))
    assert crowd.classes.tolist() == ["A/x", "A/y"]


@pytest.mark.parametrize("read", [read_crowd, read_sequences])
@pytest.mark.parametrize(
    ("value", "what"),
    [
        ({"x": 6, "y": 5, "width": 50, "height": 40, "rectanglelabels": ["Car"]}, "boxes"),
        ({"points": [[1, 2]], "polygonlabels": ["Car"]}, "polygons"),
        ({"start": 0, "end": 2.5, "labels": ["Speech"]}, "segments of audio"),
        ({"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "labels": ["A"]}, "paragraphs"),
    ],
)
def test_other_regions_are_refused_by_name(write, read, value, what):
    with pytest.raises(InputError, match=f"{what} (are not supported$|aggregated, give --task)"):
        read(write(studio(annotation(1, 1, value))))


@pytest.mark.parametrize("read", [read_crowd, read_sequences])
@pytest.mark.parametrize("quote", [None, "Ann"])
def test_spans_are_not_laid_over_an_address(write, read, quote):
    marked = {"id": 1, "completed_by": 1, "result": [span(0, 3, "PER", quote)]}
    with pytest.raises(InputError, match="lacks their text"):
        read(write(studio(marked, text="/data/upload/1/one.txt", source="newswire")))


def test_spans_that_quote_nothing_find_their_field(write):
    marked = {"id": 1, "completed_by": 1, "result": [span(0, 3, "PER"), span(8, 11, "PER")]}
    path = write(studio(marked, title="Something that is longer", body="Ann saw Bob"))
    assert tags(read_sequences(path)[0]) == {(1, 1): "B-PER O B-PER"}
    with pytest.raises(InputError, match="any of 'title', 'body'; rename"):
        read_sequences(
            write(studio(marked, title="Cy  and Dee", body="Ann saw Bob").replace("Cy ", "Cyd"))
        )


def test_tolokas_arrays_are_sets(write):
    crowd = read_crowd(write(toloka("cat,fox", "fox,cat", "Yes, surely", "$1,000")))
    assert [x for *_, x in rows(crowd)] == [{"cat", "fox"}] * 2 + [{"Yes, surely"}, {"$1,000"}]
    assert read_crowd(write(toloka("2,5")), kind=NUMBERS).label.tolist() == [2.5]


@pytest.mark.parametrize(
    ("answers", "what"),
    [(["a,b,c", "c,a,b"], "rankings"), (['{"shape":"rectangle"\\,"left":0.1}'], "other objects")],
)
def test_tolokas_other_arrays_are_refused(write, answers, what):
    with pytest.raises(InputError, match=f"{what} (are not supported$|aggregated, give --task)"):
        read_crowd(write(toloka(*answers)))


def test_an_option_may_be_called_label(write):
    columns = ["Answer.q.label", "Answer.q.logo", "Answer.q.text"]
    ticks = [[str(row == column).lower() for column in range(3)] for row in range(3)]
    assert [x for *_, x in rows(read_crowd(write(mturk(columns, ticks))))] == [
        "label",
        "logo",
        "text",
    ]


def buttons(first, second, *chosen):
    forms = [[{"btn1": {first: x}, "btn2": {second: y}}] for x, y in chosen]
    return mturk(["Answer.taskAnswers"], [[json.dumps(form)] for form in forms])


def test_radio_buttons_are_one_question_and_boxes_are_several(write):
    chosen = (True, False), (False, True), (True, False)
    crowd = read_crowd(write(buttons("yes", "no", *chosen)))
    assert rows(crowd) == [("t", "a", "yes"), ("t", "b", "no"), ("u", "a", "yes")]
    assert question_names(write(buttons("on", "on", *chosen)), {}).names == ["btn1", "btn2"]
    path = write(buttons("yes", "no", (True, True), *chosen[1:]))
    with pytest.raises(InputError, match=r"--class-cols Answer\.btn1\.yes,Answer\.btn2\.no"):
        read_crowd(path)
    ticks = read_crowd(path, class_cols="Answer.btn1.yes,Answer.btn2.no")
    assert rows(ticks)[0] == ("t", "a", {"btn1.yes", "btn2.no"})


def test_mechanical_turks_entities_boxes_and_comments(write):
    entities = json.dumps([{"startOffset": 4, "endOffset": 7, "label": "PER"}])
    boxes = json.dumps([{"label": "car", "left": 1, "top": 2}])
    columns = ["Input.text", "Answer.ner.entities", "Answer.r.boundingBoxes", "Answer.pet"]
    columns += ["Answer.r.inputImageProperties.height", "Answer.feedback"]
    row = ["See Ann run", entities, boxes, "cat", 480]
    path = write(mturk(columns, [[*row, "that was fun"], [*row, "{}"], [*row, ""]]))
    assert tags(read_sequences(path)[0])["t", "a"] == "O B-PER O"
    assert "Read question 'pet'" in summary(read_crowd(path))
    assert list(question_names(path, {}).skipped) == ["ner", "r.boundingBoxes", "feedback"]


def test_figure_eights_question_that_shadows_an_input(write):
    header = ["_unit_id", "_worker_id", "mood", "orig_mood", "topic"]
    cells = [[1, "a", "glad", "sad", "art"], [2, "a", "sad", "sad", "art"]]
    assert read_crowd(write(delimited([header, *cells]))).classes.tolist() == ["glad", "sad"]


def test_the_questions_of_a_plain_table_are_its_other_columns(write):
    path = write("photo,rater,pet,size\n1,a,cat,big\n")
    assert question_names(path, {"item_col": "photo"}) == (["pet", "size"], "label_col", {})


def test_a_batch_that_was_published_without_its_ids(write):
    path = write(
        "Input.story,Answer.syntax.1,Answer.logic.1\n" + "1,True,False\n2,False,True\n" * 2
    )
    assert question_names(path, {}).names == ["syntax", "logic"]
    for options in ({}, {"anonymous": True}):
        crowd = read_crowd(path, question="logic", **options)
        assert crowd.anonymous
        assert [x[::2] for x in rows(crowd)] == [("1", "False")] * 2 + [("2", "True")] * 2


def test_a_hit_whose_questions_are_the_items_loses_its_rejected_rows(write):
    path = write(mturk(["Answer.q1", "Answer.q2"], [["x", "y"]] * 3))
    crowd = read_crowd(path, item_cols="Answer.q*")
    assert (crowd.items.tolist(), crowd.workers.tolist()) == (["q1", "q2"], ["a", "b"])


@pytest.mark.parametrize("form", ["json", "csv"])
def test_two_peoples_projects_that_both_have_user_1(write, form):
    def project(day, *moods):
        made = f"2024-01-0{day}T10:00:00Z"
        if form == "csv":
            cells = [[n, 1, n, 2, made, made, x] for n, x in enumerate(moods)]
            return delimited([[*FLAT, "created_at", "mood"], *cells])
        votes = [picked(1, x, created_at=made) for x in moods]
        return json.dumps([{"id": n, "data": {}, "annotations": [x]} for n, x in enumerate(votes)])

    ann, bo = project(1, "pos", "neg"), project(2, "pos", "pos")
    with pytest.raises(InputError, match="user '1' answered task '0' in two exports"):
        read_crowd(write(ann + bo))
    assert len(read_crowd(write(ann + bo), repeats="keep").item) == 4
    assert read_crowd(write(ann + bo), repeats="last-file").label.tolist() == [1, 1]
    assert len(read_crowd(write(ann + ann)).item) == 2
    for second in (bo, ann):
        apart = read_crowd([write(ann, "ann.txt"), write(second, "bo.txt")], file_is_worker=True)
        assert (len(apart.item), apart.workers.tolist()) == (4, ["ann", "bo"])


def test_items_may_be_named_by_several_of_a_tasks_fields(write):
    crowd = read_crowd(write(studio(picked(1, "pos"), engine="A", line=7)), item_col="engine,line")
    assert crowd.items.tolist() == ["A | 7"]


def test_buttons_are_a_rating_and_several_in_a_hit_are_items(write):
    header = "HITId,WorkerId,Input.t1,Input.t2,Answer.q1.1,Answer.q1.5,Answer.q2.1,Answer.q2.5\n"
    path = write(header + "h,a,x,y,true,false,false,true\nh,b,x,y,false,true,false,false\n")
    with pytest.raises(InputError, match=r"--item-col 'Input\.t\*' --label-col 'Answer\.q\*'\.$"):
        read_crowd(path)
    assert read_crowd(path, question="q1", kind=NUMBERS).label.tolist() == [1, 5]
    slots = {"item_col": "Input.t*", "label_col": "Answer.q*"}
    rated = read_crowd(path, kind=NUMBERS, **slots)
    assert rows(rated) == [("x", "a", 1), ("x", "b", 5), ("y", "a", 5)]


@pytest.mark.parametrize(
    "content",
    [
        "_unit_id,_trusted_judgments,mood,mood:confidence\n1,3,glad,0.7\n",
        "INPUT:image\tOUTPUT:pet\tCONFIDENCE:pet\na.jpg\tcat\t99%\n",
    ],
)
def test_a_tools_own_aggregate_is_refused(write, content):
    with pytest.raises(InputError, match=r"aggregated .* with no worker's votes"):
        read_crowd(write(content))


def test_label_studios_json_may_have_become_a_csv_and_hold_ids_of_its_own(write):
    frame = pd.DataFrame(json.loads(studio(picked(1, "pos"), id="doc7")))
    assert rows(read_crowd(write(frame.to_csv()), item_col="data.id")) == [("doc7", 1, "pos")]


def test_a_footer_does_not_bring_an_older_answer_back(write):
    cells = [[6, 1, 1, 2, "2024-02-01", "pos"], [5, 1, 1, 2, "2024-01-01", "neg"], ["The end"]]
    crowd = read_crowd(write(delimited([[*FLAT, "mood"], *cells])), question="mood")
    assert rows(crowd) == [("1", "1", "pos")]
