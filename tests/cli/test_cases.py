"""Small invented files in the shapes that people bring, from the command to the labels."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from lfc_jax import aggregate, report
from tests.io.helpers import lines


def table(header, *rows):
    return pd.DataFrame(rows, columns=header.split(",")).to_csv(index=False)


def prodigy(number, who, answer, **task):
    return {"_input_hash": number, "_annotator_id": who, "answer": answer, "text": "hi", **task}


def chose(number, who, option, answer="accept"):
    return prodigy(number, who, answer, accept=[option], options=[{"id": "oak"}, {"id": "elm"}])


def studio(*annotations, text="Rui left Porto"):
    numbered = [{"id": n, "completed_by": n, **x} for n, x in enumerate(annotations, 1)]
    return json.dumps([{"id": 5, "data": {"text": text}, "annotations": numbered}])


def result(value, **more):
    return {"from_name": "tree", "value": value, **more}


def choice(name, **more):
    return {"result": [result({"choices": [name]})], **more}


def radio(first):
    return json.dumps([{"one": {"ripe": first}, "two": {"green": not first}}])


def zooniverse(answer):
    return json.dumps([{"task": "T1", "value": answer}])


RESPONSES = [("ida", "elm", "submitted"), ("jo", "oak", "draft"), ("kim", "elm", "submitted")]
USERS, VALUES, STATUSES = zip(*RESPONSES, strict=True)
HIT = "HITId,WorkerId,Input.clip_1,Input.clip_2,Answer.sound_1,Answer.sound_2\n"

FILES = {
    "prodigy_choice.jsonl": lines(
        [
            *(chose(1, who, tree) for who, tree in zip("abc", ["elm", "oak", "elm"], strict=True)),
            chose(2, "a", "oak"),
            chose(2, "b", "elm", "reject"),
        ]
    ),
    "prodigy_binary.jsonl": lines(
        prodigy(number, who, answer, label="TREE")
        for number, who, answer in [(1, "a", "reject"), (1, "b", "ignore"), (2, "a", "accept")]
    ),
    "argilla_flat.jsonl": lines(
        [
            {
                "id": "leaf",
                "tree.responses": VALUES,
                "tree.responses.users": USERS,
                "tree.responses.status": STATUSES,
                "tree.suggestion": "oak",
            }
        ]
    ),
    "argilla_nested.json": json.dumps(
        [
            {
                "id": name,
                "fields": {"text": name},
                "responses": {
                    "tree": [{"user_id": u, "value": v, "status": s} for u, v, s in RESPONSES]
                },
            }
            for name in ("bark", "leaf")
        ]
    ),
    "metadata.csv": "unit,rater,_golden,_trust,picked_answer\n"
    "p,ida,false,1,oak\np,jo,false,1,oak\nq,ida,false,1,elm\nq,jo,false,1,elm\n",
    "task_is_no_item.csv": "subject_ids,user_name,task,choice\n"
    "4,ida,T0,WREN\n4,jo,T0,WREN\n6,ida,T0,ROOK\n6,jo,T0,ROOK\n",
    "counts.csv": "photo,ash,elm,oak\np,0,4,0\nq,3,0,1\nr,0,1,3\n",
    "two_parts.csv": "system,segment,rater,label\n"
    "new,7,ida,fluent\nnew,7,jo,fluent\nold,7,ida,stiff\nold,7,jo,stiff\n",
    "several_true.csv": "id,rater,red,round,soft\np,a,0,1,1\np,b,0,1,1\np,c,1,1,1\n"
    "q,a,0,0,0\nq,b,1,0,0\nq,c,0,0,0\n",
    "pairs.csv": "judge,model_a,model_b,winner\nida,mid,low,model_a\njo,low,mid,model_b\n"
    "ida,mid,top,model_b\njo,top,mid,model_a\nida,low,top,model_b\n",
    "studio_newest_first.csv": "id,annotator,annotation_id,updated_at,tree\n"
    "1,7,30,2025-05-02T09:00:00Z,elm\n1,7,10,2025-05-01T09:00:00Z,oak\n"
    "1,8,20,2025-05-01T10:00:00Z,elm\n",
    "studio_item_field.csv": "id,annotator,annotation_id,lead_time,item,category,tone\n"
    "1,7,1,2,lamp,home,warm\n1,8,2,2,lamp,home,cold\n2,7,3,2,rake,yard,cold\n",
    "studio_rejected.json": studio(choice("oak", last_action="rejected"), choice("elm")),
    "studio_pictures.json": studio(
        {"result": [result({"choices": [x]}, item_index=n) for n, x in enumerate(["oak", "elm"])]}
    ),
    "studio_nested.json": studio(choice(["oak", "red"]), choice(["oak", "white"])),
    "studio_no_text.json": studio(
        {"result": [result({"start": 0, "end": 3, "labels": ["PER"]})]}, text="s3://notes/7.txt"
    ),
    "studio_boxes.json": studio({"result": [result({"x": 1, "y": 2, "width": 3, "height": 4})]}),
    "toloka.tsv": "INPUT:leaf\tOUTPUT:tree\tASSIGNMENT:worker_id\n"
    "p\telm,oak\tida\np\toak,elm\tjo\np\toak\tkim\n",
    "mturk_option_label.csv": "HITId,WorkerId,Answer.part.cap,Answer.part.label,Answer.part.neck\n"
    "h,ida,false,true,false\nh,jo,false,true,false\nh,kim,true,false,false\n"
    "i,ida,false,false,true\n",
    "mturk_first.csv": f"{HIT}h,ida,c1,c2,bell,horn\nh,jo,c1,c2,bell,horn\n",
    "mturk_second.csv": f"{HIT}i,ida,c3,c4,horn,drum\ni,kim,c3,c4,horn,drum\n",
    "mturk_no_workers.csv": "Input.poem,Answer.rhymes.on,Answer.scans.on\n"
    "p,False,True\np,False,True\nq,True,True\nq,True,True\n",
    "mturk_radio.csv": table(
        "HITId,WorkerId,Answer.taskAnswers",
        ("h", "ida", radio(False)),
        ("i", "ida", radio(True)),
        ("i", "jo", radio(False)),
    ),
    "qualtrics.csv": table(
        "EndDate,Finished,ResponseId,Q4,Q5",
        ("End Date", "Finished", "Response ID", "Is clip 1 loud?", "Is clip 2 loud?"),
        [json.dumps({"ImportId": x}) for x in ("endDate", "finished", "_recordId", "QID4", "QID5")],
        ("2025-05-01", "True", "R_a", "No", "Yes"),
        ("2025-05-02", "True", "R_b", "No", "Yes"),
    ),
    "zooniverse.csv": table(
        "classification_id,user_name,user_id,annotations,subject_ids",
        (1, "ida", "9", zooniverse("Nest"), 40),
        (2, "not-logged-in-7f", "", zooniverse("Nest"), 40),
        (3, "ida", "9", zooniverse("Empty"), 41),
    ),
    "layers.conll": "Rui NNP B-NP B-PER\nleft VBD B-VP O\nrainy JJ B-NP O\nPorto NNP I-NP B-LOC\n",
    "no_header.csv": "0,0,,1\n1,,1,1\n,1,0,0\n1,1,1,\n",
    "raters_as_rows.csv": "judge,w1,w2,w3\nida,1,2,3\njo,1,3,3\n",
    "list_of_votes.csv": table(
        "phrase,expert,crowd",
        ("so so", "flat", "['flat', 'flat', 'flat']"),
        ("oh wow", "keen", "['keen', 'flat', 'keen']"),
    ),
    "annotator_columns.json": json.dumps(
        [
            {"n": n, "response1": f"a{n}", "response2": f"b{n}", "annotator1": x, "annotator2": x}
            for n, x in enumerate([2, 1])
        ]
    ),
    "keyed_lists.json": json.dumps(
        {
            "p": {"text": "so so", "annotators": "ida,jo,kim", "annotations": "1,0,1"},
            "q": {"text": "oh wow", "annotators": "jo,lee", "annotations": "0,0"},
        }
    ),
    "keyed_map.json": json.dumps(
        {
            "p": {"text": "so so", "annotations": {"R1": "2", "R2": "2"}},
            "q": {"text": "oh wow", "annotations": {"R2": "4", "R3": "4"}},
        }
    ),
    "keyed_by_worker.json": json.dumps({"ida": {"p": "oak", "q": "elm"}, "jo": {"q": "tie"}}),
}
BATCHES = "mturk_first.csv mturk_second.csv"
SLOTS = "--item-col 'Input.clip_*' --label-col 'Answer.sound_*'"
# Each item's label, its votes and all the item's votes. ``*`` stands for a tie.
RIGHT = {
    "prodigy_choice.jsonl": "elm 2/3, oak 1/1",
    "prodigy_binary.jsonl": "reject 1/1, accept 1/1",
    "argilla_flat.jsonl": "elm 2/2",
    "argilla_nested.json": "elm 2/2, elm 2/2",
    "metadata.csv --label-col picked_answer": "oak 2/2, elm 2/2",
    "task_is_no_item.csv --item-col subject_ids": "WREN 2/2, ROOK 2/2",
    "counts.csv --item-col photo --count-cols ash,elm,oak": "elm 4/4, ash 3/4, oak 3/4",
    "two_parts.csv --item-col system,segment": "fluent 2/2, stiff 2/2",
    "several_true.csv --task multilabel": "round|soft, ",
    "studio_newest_first.csv": "elm 2/2",
    "studio_item_field.csv": "*, cold 1/1",
    "studio_rejected.json": "elm 1/1",
    "studio_pictures.json": "oak 1/1, elm 1/1",
    "toloka.tsv": "oak",
    "mturk_option_label.csv": "label 2/3, neck 1/1",
    f"{BATCHES} {SLOTS}": "bell 2/2, horn 2/2, horn 2/2, drum 2/2",
    "mturk_no_workers.csv --question all": "False, True, True, True",
    "mturk_radio.csv": "green 1/1, *",
    "qualtrics.csv": "No 2/2, Yes 2/2",
    "zooniverse.csv": "Nest 2/2, Empty 1/1",
    "no_header.csv --no-header": "0 2/3, 1 3/3, 0 2/3, 1 3/3",
    "raters_as_rows.csv --item-cols w*": "1 2/2, *, 3 2/2",
    "list_of_votes.csv --votes-col crowd": "keen 2/3, flat 3/3",
    "annotator_columns.json --item-col n": "2 2/2, 1 2/2",
    "keyed_lists.json": "1 2/3, 0 2/2",
    "keyed_map.json": "2 2/2, 4 2/2",
    "keyed_by_worker.json --worker-col json_key": "oak 1/1, *",
}


@pytest.fixture(autouse=True)
def in_the_folder(write, tmp_path, monkeypatch):
    for name, content in FILES.items():
        write(content, name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(lfc):
    def run(command):
        status, out, summary = lfc("aggregate", *shlex.split(command))
        assert status == 0, summary
        return pd.read_csv(io.StringIO(out), dtype={"label": str}, keep_default_na=False), summary

    return run


@pytest.mark.parametrize("command", RIGHT)
def test_the_vote(run, command):
    found, _ = run(f"{command} --method vote")
    for row, right in zip(found.itertuples(), RIGHT[command].split(", "), strict=True):
        label, _, votes = right.partition(" ")
        assert ("*" if row.tie else row.label) == label
        if votes:
            won, given = map(int, votes.split("/"))
            assert (row.confidence, row.annotations) == pytest.approx((won / given, given), 1e-5)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("metadata.csv", "--label-col picked_answer"),
        ("task_is_no_item.csv", "--item-col subject_ids"),
        ("counts.csv", "--count-cols ash,elm,oak"),
        ("two_parts.csv --item-col segment", "--item-col system,segment"),
        ("pairs.csv", "--task pairwise"),
        ("studio_no_text.json --task sequence", "the export lacks their text"),
        ("layers.conll --task sequence", "share no tags"),
        ("no_header.csv", "--no-header"),
        (BATCHES, SLOTS),
        ("list_of_votes.csv", "--votes-col crowd"),
        ("keyed_by_worker.json", "--worker-col json_key"),
        ("studio_boxes.json", "give --task boxes"),
    ],
)
def test_a_refusal_leads_on(lfc, command, words):
    status, out, message = lfc("aggregate", *shlex.split(command))
    assert (status, out) == (2, "")
    assert words in message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("studio_item_field.csv", "label: 'tone'"),
        ("mturk_option_label.csv", "Read 4 annotations of 2 items by 3 workers, in 3 classes"),
        ("toloka.tsv", "Read commas as several ticks"),
        ("toloka.tsv", "in 2 classes"),
        ("raters_as_rows.csv --item-cols w*", "of 3 items by 2 workers"),
        ("keyed_lists.json", "by 4 workers"),
        ("keyed_map.json", "by 3 workers"),
    ],
)
def test_what_was_read(run, command, words):
    assert words in run(f"{command} --method vote")[1]


def test_nested_choices_stay_apart():
    classes = aggregate("studio_nested.json", "vote").probabilities.columns
    assert classes.tolist() == ["oak/red", "oak/white"]


def test_a_worker_is_the_same_in_two_batches():
    found = aggregate(BATCHES.split(), "vote", item_col="Input.clip_*", label_col="Answer.sound_*")
    assert found.workers.loc["ida", "annotations"] == 4


def test_pairwise_votes(run):
    assert run("pairs.csv --task pairwise")[0]["item"].tolist() == ["top", "mid", "low"]


def test_ordinal_alpha_of_raters_as_rows():
    measures = report.agreement_table(aggregate("raters_as_rows.csv", "vote", item_cols="w*"))
    ordinal = measures.loc[measures["measure"] == "ordinal_alpha", "value"].item()
    # The ratings 1, 2 and 3 occur 2, 1 and 3 times, so their mid-ranks are 1.5, 3 and 5.
    observed, expected = 2**2, (2 * 1.5**2 + 6 * 3.5**2 + 3 * 2**2) / 5
    assert ordinal == pytest.approx(1 - observed / expected, abs=1e-5)


def test_random_sets_that_little_checks_get_low_confidence(run, write):
    rng = np.random.default_rng(0)
    answers = [
        (item, worker, "|".join(rng.choice(list("vwxyz"), rng.integers(1, 3), replace=False)))
        for item in range(80)
        for worker in rng.choice(3, 1 + (item < 8), replace=False)
    ]
    write(table("item,worker,label", *answers), "sets.csv")
    found, summary = run("sets.csv")
    assert found["confidence"].max() <= 0.6
    assert "little checks" in summary


def test_rules_that_each_name_one_class(run):
    rng = np.random.default_rng(0)
    truth, says = rng.integers(0, 2, 300), np.arange(6) % 2
    fires = rng.random((300, 6)) < np.where(truth[:, None] == says, 0.6, 0.05)
    rules = pd.DataFrame(np.where(fires, says, -1)).add_prefix("rule")
    rules.rename_axis("item").to_csv("rules.csv")
    found, _ = run("rules.csv --missing=-1")
    assert (found["label"].astype(int) == truth[found["item"]]).mean() > 0.9


def test_a_jury_stays_among_its_scores(write):
    scores = {"p": [3, 3, 9, "FAILED"], "q": [6, 7, 7, 6]}
    answers = [(item, judge, x) for item, row in scores.items() for judge, x in enumerate(row)]
    path = write(table("item,worker,label", *answers))
    auto, mean, median = (
        aggregate(path, method, task="regression", missing="FAILED").labels
        for method in ("auto", "vote", "median")
    )
    assert (((auto - mean).abs() < 0.3) | ((auto - median).abs() < 0.3)).all()


def test_one_dissent_is_explained(tmp_path):
    frame = pd.DataFrame({"item": np.arange(40) // 4, "worker": np.arange(40) % 4, "label": "pass"})
    frame.loc[5, "label"] = "fail"
    aggregate(frame).report(page := tmp_path / "report.html")
    assert "Raw agreement is 95%, but alpha is 0.00" in page.read_text()
