import json

import pandas as pd
import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS, TICKS
from lfc_jax.io.questions import question_names
from tests.io.helpers import rows, summary, workbook
from tests.io.samples import delimited

OWN = [
    ("StartDate", "Start Date", "startDate"),
    ("Status", "Response Type", "status"),
    ("Finished", "Finished", "finished"),
    ("ResponseId", "Response ID", "_recordId"),
]


def survey(columns, *responses, headers=3, states=()):
    """Each column is a tag, a wording, an import id and perhaps a choice's id."""
    columns = [*OWN, *columns]
    ids = [json.dumps(dict(zip(("ImportId", "choiceId"), c[2:], strict=False))) for c in columns]
    top = [[c[0] for c in columns], [c[1] for c in columns], ids][:headers]
    states = [*states, *[("IP Address", "True")] * len(responses)]
    body = [["2024-05-01 10:00", *states[n], f"R_{n}", *x] for n, x in enumerate(responses)]
    return [*top, *body]


PICTURES = [(f"Q{n}", f"Is picture {n} a cat?", f"QID{n}") for n in (1, 2)]
VOTES = [("Q1", "R_0", "Yes"), ("Q1", "R_1", "Yes"), ("Q2", "R_0", "No"), ("Q2", "R_1", "No")]


@pytest.mark.parametrize("headers", [1, 2, 3])
def test_columns_are_items_under_any_headers_in_any_format(write, headers):
    grid = survey(PICTURES, ["Yes", "No"], ["Yes", "No"], headers=headers)
    forms = delimited(grid), delimited(grid, "\t").encode("utf-16"), workbook(Sheet0=grid)
    sources = [write(form, f"{n}.txt") for n, form in enumerate(forms)]
    for source in [*sources, pd.read_csv(sources[0])]:
        if headers == 1:  # Nothing shows that the two are alike.
            assert rows(read_crowd(source, question="Q2")) == VOTES[2:]
        else:
            assert rows(read_crowd(source)) == VOTES


def test_the_legacy_export_and_joined_exports(write):
    top = [["V1", "V7", "V8", "V10", "Q1", "Q2", ""]]
    top += [["ResponseID", "Status", "StartDate", "Finished", "Cat 1?", "Cat 2?", ""]]
    body = [[f"R_{n}", n // 2, "2015-01-01", 1, "Yes", "No", ""] for n in range(3)]
    crowd = read_crowd(write(delimited([*top, body[0], *top, *body[1:]])))
    assert rows(crowd) == VOTES
    assert crowd.left_out == {"repeating the header": 1, "a further header": 2, "a preview": 1}


@pytest.mark.parametrize(
    "states",
    [
        [
            ("Survey Preview", "True"),
            ("Survey Test", "True"),
            ("Spam", "True"),
            ("Offline", "False"),
        ],
        [(17, 1), (2, 1), (12, 1), (0, 0)],
    ],
)
def test_previews_tests_spam_and_unfinished_responses(write, states):
    grid = survey(PICTURES, *[["Yes", "No"]] * 5, states=states)
    crowd = read_crowd(write(delimited(grid)))
    assert crowd.workers.tolist() == ["R_4"]
    assert list(crowd.left_out.values()) == [2, 1, 1, 1, 1]
    assert len(read_crowd(write(delimited([x[:2] + x[3:] for x in grid]))).workers) == 2


def test_the_items_are_told_from_the_rest_of_a_survey(write):
    columns = [
        ("consent", "Do you agree to take part?", "QID9"),
        ("Q1", "The dog barked.", "QID1"),
        ("Q8_Page Submit", "Timing - Page Submit", "QID8_PAGE_SUBMIT"),
        ("Q1", "Barked dog the.", "QID2"),
        ("Q4", "Your age", "QID4_TEXT"),
        ("Q5", "Anything else?", "QID5_TEXT"),
        ("FL_3_DO", "Display Order", "FL_3_DO"),
        ("PID", "PID", "PID"),
    ]
    first = ["I agree", "Yes, fine", 3.2, "No", 31, "thanks", "Q1|Q2", "p1"]
    second = ["I agree", "Yes, fine", 1.5, "Yes, fine", 52, "", "Q2|Q1", "p2"]
    third = ["I agree", "-99", 1.5, "", 40, "", "Q2|Q1", "p3"]
    crowd = read_crowd(write(delimited(survey(columns, first, second, third))), worker_col="PID")
    assert rows(crowd) == [
        ("Q1", "p1", "Yes, fine"),
        ("Q1", "p2", "Yes, fine"),
        ("Q1.1", "p1", "No"),
        ("Q1.1", "p2", "Yes, fine"),
    ]
    assert "not taken for items: 'consent', 'Q4'" in summary(crowd)


@pytest.mark.parametrize("headers", [2, 3])
def test_a_loop_and_a_matrix_are_questions(write, headers):
    loop = [
        (f"{n}_Q{q}", f"{thing} - {wording}", f"{n}_QID{q}")
        for n, thing in [(1, "oak"), (2, "elm")]
        for q, wording in [(1, "How tall?"), (2, "How old?")]
    ]
    matrix = [(f"Q3_{n}", f"Rate - {x}", f"QID3_{n}") for n, x in [(1, "ash"), (2, "fir")]]
    path = write(delimited(survey([*loop, *matrix], [1, 2, 3, 4, 5, "2,5"], headers=headers)))
    assert question_names(path, {}).names == ["Q1", "Q2", "Q3"]
    with pytest.raises(InputError, match=r"3 questions: 'Q1' \(oak - How tall\?\)"):
        read_crowd(path)
    assert rows(read_crowd(path, question="Q2")) == [("1_Q2", "R_0", "2"), ("2_Q2", "R_0", "4")]
    assert read_crowd(path, question="Q3", kind=NUMBERS).label.tolist() == [5, 2.5]


@pytest.mark.parametrize(
    ("is_split", "headers", "answers"),
    [
        (False, 3, [["cat,fox", "fox"], ["cat", ""]]),
        (True, 3, [["cat", "fox", "", "fox"], ["cat", "", "", ""]]),
        (True, 3, [[1, 1, 0, 1], [1, 0, "", ""]]),
        (True, 2, [[1, 1, "", 1], [1, "", "", ""]]),
    ],
)
def test_several_ticks(write, is_split, headers, answers):
    columns = PICTURES
    if is_split:
        columns = [
            (f"{tag}_{n}", f"{wording} - {choice}", import_id, str(n))
            for tag, wording, import_id in PICTURES
            for n, choice in enumerate(["cat", "fox"], 1)
        ]
    path = write(delimited(survey(columns, *answers, headers=headers)))
    expected = [("Q1", "R_0", {"cat", "fox"}), ("Q1", "R_1", {"cat"}), ("Q2", "R_0", {"fox"})]
    assert rows(read_crowd(path)) == rows(read_crowd(path, kind=TICKS)) == expected


def test_embedded_data_may_name_the_item(write):
    columns = [("Q1", "Is [Field-photo] a cat?", "QID1"), ("photo", "photo", "photo")]
    path = write(delimited(survey(columns, ["Yes", "a.jpg"], ["No", "b.jpg"])))
    with pytest.raises(InputError, match="give --item-col photo\\. "):
        read_crowd(path)
    assert rows(read_crowd(path, item_col="photo")) == [
        ("a.jpg", "R_0", "Yes"),
        ("b.jpg", "R_1", "No"),
    ]


def test_item_cols_chooses_among_the_questions(write):
    columns = [*PICTURES, ("Q2_TEXT", "Why?", "QID2_TEXT"), ("Q3", "Happy?", "QID3")]
    grid = survey(columns, *[["Yes", "No", "it barks", "Yes"]] * 3, states=[(0, 1), (0, 1), (1, 1)])
    path = write(delimited(grid))
    assert (
        rows(read_crowd(path, item_cols="Q1,Q2"))
        == rows(read_crowd(path, item_cols="Q1,Q2*"))
        == VOTES
    )
    with pytest.raises(InputError, match=r"give --item-cols 'Q\*' in place of --label-col"):
        read_crowd(path, label_col="Q*")


def test_a_column_is_no_item_where_respondents_saw_different_things_in_it(write):
    columns = [*PICTURES, *[(f"img{n}",) * 3 for n in (1, 2)]]
    path = write(delimited(survey(columns, ["Yes", "No", "a", "b"], ["No", "Yes", "b", "a"])))
    with pytest.raises(
        InputError, match=r"--item-col 'img\*' --label-col 'Q\*'.*--item-cols Q1,Q2"
    ):
        read_crowd(path)
    votes = rows(read_crowd(path, item_col="img*", label_col="Q*"))
    assert votes == [
        ("a", "R_0", "Yes"),
        ("a", "R_1", "Yes"),
        ("b", "R_0", "No"),
        ("b", "R_1", "No"),
    ]
    assert read_crowd(path, item_cols="Q1,Q2").items.tolist() == ["Q1", "Q2"]


def test_two_surveys_with_other_pictures(write):
    third = [
        ("Q3", "Is picture 3 a cat?", "QID3"),
        ("Q3_Page Submit", "Timing", "QID4_PAGE_SUBMIT"),
    ]
    first = write(delimited(survey(PICTURES, ["Yes", "No"])), "a.csv")
    second = write(
        delimited(survey([PICTURES[0], *third], ["No", "No", 2.5])).replace("R_0", "R_9"), "b.csv"
    )
    assert [x[:2] for x in rows(read_crowd([first, second]))] == [
        ("Q1", "R_0"),
        ("Q1", "R_9"),
        ("Q2", "R_0"),
        ("Q3", "R_9"),
    ]


def test_codes_do_not_show_which_columns_are_items(write):
    columns = [("Q1", "The dog barked.", "QID1"), ("Q2", "Barked the.", "QID2")]
    path = write(delimited(survey([*columns, ("Q3", "Your gender", "QID3")], [7, 1, 2])))
    with pytest.raises(InputError, match=r"--item-cols. If they all do, give --question Q1\.\.Q3"):
        read_crowd(path)
    assert read_crowd(path, item_cols="Q1..Q2").items.tolist() == ["Q1", "Q2"]
    assert read_crowd(path, question="Q1..Q3").items.tolist() == ["Q1", "Q2", "Q3"]


def test_the_json_export(write):
    def response(name, status, *chosen):
        values = {"status": status, "finished": 1, "QID1": 1, "QID2": [1, 2], "duration": 9}
        labels = dict(zip(["QID1", "QID2"], chosen, strict=True))
        return {"responseId": name, "values": values, "labels": labels}

    found = [response("R_0", 0, "cat", ["cat", "fox"]), response("R_1", 1, "fox", ["fox"])]
    crowd = read_crowd(write(json.dumps({"responses": found})))
    assert rows(crowd) == [("QID1", "R_0", {"cat"}), ("QID2", "R_0", {"cat", "fox"})]


def test_such_columns_may_hold_several_ticks_and_markers(write):
    columns = [*PICTURES, *[(f"img{n}",) * 3 for n in (1, 2)]]
    path = write(delimited(survey(columns, ["cat,fox", "-99", "a", "b"])))
    assert rows(read_crowd(path, item_col="img*", label_col="Q*")) == [("a", "R_0", {"cat", "fox"})]
