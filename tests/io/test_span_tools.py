"""doccano, brat and SageMaker Ground Truth, and the words that spans are laid over."""

import json
import zipfile

import pytest

from lfc_jax import InputError
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.tags.sequences import read_sequences
from lfc_jax.text import word_places
from tests.io.helpers import lines, summary, tags, votes

TEXT = "Rui left Porto"
RIGHT = "B-PER O B-LOC"
SPANS = [[0, 3, "PER"], [9, 14, "LOC"]]
OBJECTS = [{"start_offset": a, "end_offset": b, "label": x} for a, b, x in SPANS]
STANDOFF = "T1\tPER 0 3\tRui\nT2\tLOC 9 14\tPorto\n"


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, content in files.items():
            (path := tmp_path / "job" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
        return tmp_path / "job"

    return folder


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's 3.5% (U.S.), a_b", "It's 3 . 5 % ( U . S . ) , a _ b"),
        ("می\u200cخواهم، چرا؟", "می\u200cخواهم ، چرا ؟"),
        ("ሰላም። Բարեւ։ €5", "ሰላም ። Բարեւ ։ € 5"),
        ("東京タワーへ ง่าย", "東 京 タ ワ ー へ ง่ า ย"),
        ("cafe\u0301👩\u200d👧!\u200b", "cafe\u0301 👩\u200d👧 !"),
    ],
)
def test_words_in_any_script(text, words):
    assert [text[start:end] for start, end in word_places(text)] == words.split()


@pytest.mark.parametrize(
    "answer",
    [{"label": SPANS}, {"entities": OBJECTS, "relations": []}, {"entities": SPANS, "cats": []}],
)
def test_doccanos_archive_has_a_file_for_each_member(tmp_path, answer):
    empty = {key: [] for key in answer}
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for user, own in [("admin", empty), ("ida", answer), ("jo", answer)]:
            records = [{"id": 1, "text": TEXT} | own, {"id": 2, "text": "Hi"} | empty]
            archive.writestr(f"{user}.jsonl", lines(x | {"Comments": []} for x in records))
    crowd = read_sequences(path)[0]
    assert tags(crowd) == {(i, w): x for i, x in [(1, RIGHT), (2, "O")] for w in ("ida", "jo")}
    assert "No annotation by 'admin'" in summary(crowd)
    assert "2 empty annotations as all O" in summary(crowd)
    assert tags(read_sequences(path, missing="[]")[0]).keys() == {(1, "ida"), (1, "jo")}


def test_doccanos_early_form_names_the_user_in_each_span(write):
    spans = [x | {"user": 7} for x in OBJECTS] + [OBJECTS[0] | {"user": 8}]
    path = write(lines({"id": n, "text": TEXT, "annotations": spans * (n < 3)} for n in (1, 2, 3)))
    found = tags(read_sequences(path)[0])
    assert (len(found), found[1, 7], found[2, 8]) == (4, RIGHT, "B-PER O O")


def test_doccanos_classes(folder):
    def export(*labels):
        records = enumerate(labels)
        return lines({"id": n, "text": TEXT, "label": x, "Comments": []} for n, x in records)

    crowd = read_crowd(folder({"ida.jsonl": export(["a"], []), "jo.jsonl": export(["a"], ["b"])}))
    assert (votes(crowd), crowd.workers.tolist()) == ({"0": "a a", "1": "b"}, ["ida", "jo"])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("counted", [1, 2])
def test_brat_counts_characters_however_the_lines_end(folder, end, counted):
    at = 2 + counted
    standoff = f"T1\tPER {at} {at + 3}\tRui{end}R1\tIn Arg1:T1 Arg2:T1{end}#1\tNote T1\tsure{end}"
    crowd = read_sequences(folder({"ida/d.txt": f"Oh{end}{TEXT}", "ida/d.ann": standoff}))[0]
    assert tags(crowd) == {("d:1", "ida"): "O", ("d:2", "ida"): "B-PER O O"}
    assert "Not read: 2 annotations of relations" in summary(crowd)


@pytest.mark.parametrize("pattern", ["{batch}/{worker}/d", "{worker}/{batch}/d"])
def test_brats_workers_are_the_folders_that_share_their_documents(folder, pattern):
    files = {}
    for batch, text in [("one", TEXT), ("two", f"{TEXT} again")]:
        for worker in ("ida", "jo"):
            stem = pattern.format(batch=batch, worker=worker)
            files |= {f"{stem}.txt": text, f"{stem}.ann": STANDOFF}
    crowd = read_sequences(folder(files))[0]
    assert (crowd.workers.tolist(), crowd.items.tolist()) == (["ida", "jo"], ["one/d:1", "two/d:1"])


def test_brats_gaps_and_untouched_documents(folder):
    files = {f"{worker}/{name}.txt": TEXT for worker in ("ida", "jo") for name in "de"}
    files |= {name.replace(".txt", ".ann"): STANDOFF for name in files}
    path = folder(files | {"ida/d.ann": "T1\tX 0 3;9 14\tRui Porto", "jo/e.ann": ""})
    found = tags(read_sequences(path, missing="[]")[0])
    assert found == {("d:1", "ida"): "B-X O B-X", ("d:1", "jo"): RIGHT, ("e:1", "ida"): RIGHT}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d.ann": STANDOFF}, r"d\.txt, which is missing"),
        ({"d.ann": STANDOFF, "d.txt": f"So {TEXT}"}, "line 1: .* does not have 'Rui'"),
        ({"d.ann": "T1 PER 0 3 Rui", "d.txt": TEXT}, "line 1: .* is not brat's"),
    ],
)
def test_brats_faults(folder, files, message):
    with pytest.raises(InputError, match=message):
        read_sequences(folder(files))


def test_a_type_of_span_that_nobody_marked(folder):
    with pytest.raises(InputError, match=r"no span is of type 'ORG'.*'LOC', 'PER'"):
        read_sequences(folder({"d.ann": STANDOFF, "d.txt": TEXT}), spans="ORG")


def response(worker, form):
    return {"workerId": worker, "annotationData": {"content": json.dumps(form)}}


def test_sagemakers_worker_responses_are_named_by_their_folders(folder):
    def answers(label):
        form = {"crowd-classifier": {"label": label}}
        return json.dumps({"answers": [{"workerId": x, "answerContent": form} for x in "ab"]})

    path = folder({"iteration-1/0/t.json": answers("oak"), "iteration-1/1/t.json": answers("elm")})
    assert votes(read_crowd(path)) == {"0": "oak oak", "1": "elm elm"}
    assert votes(read_crowd(path / "iteration-1/1/t.json")) == {"1": "elm elm"}


def test_sagemakers_manifests(write):
    kept = {"annotationsFromAllWorkers": [response(x, {"q": {"label": "oak"}}) for x in "ab"]}
    about = {"job-metadata": {"type": "groundtruth/custom"}}
    path = write(lines({"source-ref": x, "job": kept} | about for x in "pq"), "output.manifest")
    assert votes(read_crowd(path)) == {"p": "oak oak", "q": "oak oak"}
    with pytest.raises(InputError, match="consolidated manifest, with no worker's votes"):
        read_crowd(write(lines({"source-ref": x, "job": 0} | about for x in "pq")))


def test_sagemakers_entities(write):
    entities = [{"startOffset": a, "endOffset": b, "label": x} for a, b, x in SPANS]
    given = [response("a", {"crowd-entity-annotation": {"entities": entities}})]
    record = {"datasetObjectId": "0", "dataObject": {"content": TEXT}, "annotations": given}
    assert tags(read_sequences(write(json.dumps([record])))[0]) == {("0", "a"): RIGHT}
