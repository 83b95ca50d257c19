"""One invented job as each tool exports it: a gave t cat or fox, b gave t cat, a gave u fox."""

import csv
import io
import json

EXPECTED = [("t", "a", {"cat", "fox"}), ("t", "b", {"cat"}), ("u", "a", {"fox"})]


def delimited(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def mturk(columns, answers):
    """Rows lack the header's last two fields. The fourth assignment was rejected."""
    header = ["HITId", "Title", "WorkerId", "AssignmentStatus", "Input.label", *columns]
    who = [("t", "a", "Approved"), ("t", "b", "Submitted"), ("u", "a", "Submitted")]
    rows = [
        [item, "Pets, mostly", worker, status, f"{item}.jpg", *answer]
        for (item, worker, status), answer in zip(
            [*who, ("u", "c", "Rejected")], [*answers, answers[0]], strict=True
        )
    ]
    return delimited([[*header, "Approve", "Reject"], *rows])


def task_answers(*answers):
    return mturk(["Answer.taskAnswers"], [[json.dumps([{"pet": answer}])] for answer in answers])


def annotation(number, worker, value, **more):
    result = [{"from_name": "pet", "to_name": "text", "type": "choices", "value": value}]
    return {"id": number, "completed_by": worker, "was_cancelled": False, "result": result} | more


FOX = {"choices": ["fox"]}
TASKS = [
    {
        "id": "t",
        "data": {"text": "one"},
        "annotations": [
            annotation(1, "a", {"choices": ["cat", "fox"]}),
            annotation(2, {"id": "b", "email": "b@example.org"}, {"choices": ["cat"]}),
            annotation(3, "c", FOX, was_cancelled=True),
        ],
        "drafts": [annotation(4, "d", FOX)],
        "predictions": [annotation(5, None, FOX)],
    },
    *[{"id": "u", "data": {"text": "two"}, "annotations": [annotation(6, "a", FOX)]}] * 2,
    {"id": "v", "data": {"text": "three"}, "annotations": []},
]
FLAT_NAMES = ["annotation_id", "annotator", "id", "lead_time", "pet", "text"]
FLAT = [
    [1, "a", "t", 2.5, {"choices": ["cat", "fox"]}, "one"],
    [2, "b", "t", 1.5, "cat", "one"],
    *[[6, "a", "u", 3.0, "fox", "two"]] * 2,
]
TOLOKA = [
    ["INPUT:image", "OUTPUT:pet", "GOLDEN:pet", "ASSIGNMENT:assignment_id",
     "ASSIGNMENT:worker_id", "ASSIGNMENT:status"],
    ["t", '["cat","fox"]', "", "page1", "a", "APPROVED"],
    ["u", "fox", "cat", "page1", "a", "APPROVED"],
    [""] * 6,
    ["t", "cat", "", "page2", "b", "SUBMITTED"],
    ["u", "cat", "cat", "page3", "c", "REJECTED"],
]  # fmt: skip
FIGURE_EIGHT = [
    ["_unit_id", "_id", "_tainted", "_worker_id", "pet", "pet_gold", "source", "text"],
    ["t", 1, "false", "a", "cat\nfox", "", "web", "one"],
    ["t", 2, "false", "b", "cat", "", "web", "one"],
    ["u", 3, "false", "a", "fox", "cat", "web", "two"],
    ["u", 4, "true", "c", "cat", "cat", "web", "two"],
]

EXPORTS = {
    "mturk-bars.csv": mturk(["Answer.pet"], [["cat|fox"], ["cat"], ["fox"]]),
    "mturk-boxes.csv": mturk(
        ["Answer.pet.cat", "Answer.pet.fox"], [["true", "True"], ["true", ""], ["false", "true"]]
    ),
    "mturk-ticks.csv": task_answers(
        {"cat": True, "fox": True}, {"cat": True, "fox": False}, {"cat": False, "fox": True}
    ),
    "mturk-labels.csv": task_answers(
        {"labels": ["cat", "fox"]}, {"labels": ["cat"]}, {"labels": ["fox"]}
    ),
    "studio.json": json.dumps(TASKS),
    "studio-min.json": json.dumps([dict(zip(FLAT_NAMES, row, strict=True)) for row in FLAT]),
    "studio.csv": delimited(
        [FLAT_NAMES, *([json.dumps(x) if isinstance(x, dict) else x for x in r] for r in FLAT)]
    ),
    "toloka.tsv": delimited(TOLOKA, "\t"),
    "figure-eight.csv": delimited(FIGURE_EIGHT),
}


def span(start, end, kind, text=None):
    value = {"start": start, "end": end, "labels": [kind]} | ({"text": text} if text else {})
    return {"from_name": "label", "to_name": "body", "type": "labels", "value": value}


def spans_export(text, *results):
    annotations = [{"id": n, "completed_by": n, "result": r} for n, r in enumerate(results)]
    return json.dumps([{"id": 9, "data": {"by": "me", "story": text}, "annotations": annotations}])


SPANS = spans_export(
    "Ann saw New York.", [span(0, 3, "PER", "Ann"), span(8, 16, "LOC", "New York")], []
)
