"""Small whole files, from the file to the labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate
from lfc_jax.io.crowd import read_crowd
from lfc_jax.tasks import find_task
from tests.io.helpers import rows


@pytest.fixture
def vote(write):
    def run(answers, **options):
        text = "item,worker,label\n" + answers.replace(";", "\n")
        return aggregate(write(text), "vote", **options)

    return run


@pytest.mark.parametrize("answers", ["t,a,dog;t,b,cat", "t,b,cat;t,a,dog"])
def test_a_tie(vote, answers):
    result = vote(answers)
    assert result.probabilities.loc["t"].tolist() == [0.5, 0.5]
    assert result.items.loc["t", ["label", "tie"]].tolist() == ["cat", True]


def test_names_stay_as_written(vote):
    result = vote("007,Zoë,NA;7,Zoë,None;item,worker,worker;x,b,task")
    assert result.labels.to_dict() == {"007": "NA", "7": "None", "item": "worker", "x": "task"}
    assert "Zoë" in result.workers.index


def test_letter_case(vote):
    answers = "t,a,Cat;t,b,cat;t,c,cat ;u,a,DOG"
    result = vote(answers)
    assert result.probabilities.columns.tolist() == ["DOG", "cat"]
    assert "read 'Cat' as 'cat'; --keep-case" in result.summary
    assert vote(answers, keep_case=True).probabilities.columns.tolist() == ["Cat", "DOG", "cat"]


def test_the_commonest_spelling_names_a_class(vote):
    assert vote("t,a,Cat;t,b,Cat;t,c,cat").labels["t"] == "Cat"


def test_gold_labels_are_spelt_as_the_classes_are(vote):
    answers, gold = "t,a,Cat;t,b,dog;u,a,dog;v,a,dog", {"t": "DOG", "u": "Cat", "v": "?"}
    result = vote(answers, gold=gold, missing="?")
    assert result.labels.to_dict() == {"t": "dog", "u": "Cat", "v": "dog"}
    assert vote(answers, gold=gold, missing="?", keep_case=True).labels["t"] == "DOG"


def test_validation_labels_are_spelt_as_the_classes_are():
    crowd = pd.DataFrame({"item": [0, 1], "worker": "a", "label": ["cat", "Dog"]})
    files = find_task("classification").read_training(
        crowd, None, {}, np.eye(2), (np.eye(2), {0: "dog", 1: "CAT"})
    )
    assert files.crowd.classes[files.valid.label].tolist() == ["Dog", "cat"]


@pytest.mark.parametrize("dtype", [bool, "int8", "uint64", "Int64", "category"])
def test_a_frames_labels_keep_their_type(dtype):
    frame = pd.DataFrame({"item": [1, 2], "worker": 0, "label": pd.Series([1, 0]).astype(dtype)})
    crowd = read_crowd(frame)
    assert (rows(crowd), crowd.classes.dtype) == ([(1, 0, 1), (2, 0, 0)], frame["label"].dtype)


def test_an_item_whose_only_label_is_blank(vote):
    result = vote("t,a,;u,a,cat")
    assert result.labels.to_dict() == {"u": "cat"}
    assert "No answer for 1 item" in result.summary


def test_a_workers_last_answer_counts_once(vote):
    answers = "t,a,dog;t,a,dog;t,a,dog;t,b,cat;t,c,cat"
    assert (vote(answers).labels["t"], vote(answers, repeats="keep").labels["t"]) == ("cat", "dog")


def test_items_with_few_and_many_annotations(vote):
    sizes = {"t": 1, "u": 3, "v": 1500}
    result = vote(";".join(f"{i},{w},{w % 3 > 0}" for i, n in sizes.items() for w in range(n)))
    assert result.items["annotations"].to_dict() == sizes
    assert_allclose(result.probabilities["True"], [0, 2 / 3, 2 / 3], atol=1e-5)


def test_a_class_that_never_wins_or_is_never_used_keeps_its_column(vote):
    result = vote("t,a,cat;t,b,cat;t,c,dog", classes="cat,dog,owl")
    assert_allclose(result.probabilities.loc["t", ["cat", "dog", "owl"]], [2 / 3, 1 / 3, 0], 1e-6)


def test_one_class_and_one_worker(vote):
    result = vote("t,a,cat")
    assert result.labels["t"] == "cat"
    assert "only one class" in result.summary and "only one worker" in result.summary


def test_blank_is_no_class(write):
    crowd = read_crowd(write("item,a,b,c\nt,x,x,\nu,y,,y\n"))
    assert rows(crowd) == [("t", "a", "x"), ("t", "b", "x"), ("u", "a", "y"), ("u", "c", "y")]


def test_annotated_items_with_no_features():
    crowd = pd.DataFrame({"item": range(9), "worker": "a", "label": "cat"})
    with pytest.raises(InputError, match=r"no features for 7 items.*'2', '3'"):
        find_task("classification").read_training(crowd, None, {}, np.eye(2), (None, None))
