import numpy as np
import pytest

from lfc_jax import InputError
from lfc_jax.aggregation import valid_transitions
from lfc_jax.io.tags.sequences import read_sequences, with_gold_tags
from lfc_jax.metrics import span_scores
from lfc_jax.tasks import find_task
from tests.io.helpers import summary

WORDS = ["Ann", "Bo", "Li", "saw", "New", "York", "City"]
SCHEMES = {
    "IOB1": "I-PER B-PER I-PER O I-LOC I-LOC I-LOC",
    "BIO": "B-PER B-PER I-PER O B-LOC I-LOC I-LOC",
    "BIOES": "S-PER B-PER E-PER O B-LOC I-LOC E-LOC",
    "BILOU": "U-PER B-PER L-PER O B-LOC I-LOC L-LOC",
}
LAYERS = "Bo NNP B-NP B-PER\nleft VBD B-VP O\nfor IN B-PP O\nRome NNP B-NP B-LOC\n"
UNIVERSAL = """# newdoc
# text = Vamos al Nueva York
1\tVamos\tir\tVERB\tv\t_\t0\troot\t_\t_
2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_
2\ta\ta\tADP\ts\t_\t4\tcase\t_\t_
3\tel\tel\tDET\td\t_\t4\tdet\t_\t_
3.1\tir\tir\tVERB\tv\t_\t_\t_\t0:root\t_
4\tNueva York\tNueva York\tPROPN\tn\t_\t1\tobl\t_\tSpaceAfter=No
"""


def columns(*tags):
    return "".join(f"{' '.join(row)}\n" for row in zip(WORDS, *map(str.split, tags), strict=True))


def tagged(crowd):
    return [
        (" ".join(words), crowd.workers[worker], " ".join(crowd.classes[tags[: len(words)]]))
        for item, worker, tags in zip(crowd.item, crowd.worker, crowd.label, strict=True)
        for words in [crowd.sentences[item]]
    ]


@pytest.mark.parametrize("theirs", SCHEMES)
@pytest.mark.parametrize("ours", SCHEMES)
def test_true_tags_take_the_crowds_scheme(write, ours, theirs):
    path, gold = write(columns(SCHEMES[ours])), write(columns(SCHEMES[theirs]), "gold.txt")
    crowd = with_gold_tags(read_sequences(path)[0], gold)
    assert " ".join(crowd.classes[crowd.gold.label[0]]) == SCHEMES[ours]
    assert ("Rewrote" in summary(crowd)) == (ours != theirs)
    files = find_task("sequence").read_training(path, None, {}, None, (None, gold))
    assert set(files.crowd.classes) == set(SCHEMES[ours].split())


def test_bilou_is_bioes_under_other_letters():
    bilou, bioes = ["O", "B-X", "I-X", "L-X", "U-X"], ["O", "B-X", "I-X", "E-X", "S-X"]
    scores = span_scores(np.array([4, 1, 3, 0, 4, 4]), np.array([4, 1, 3, 0, 1, 3]), bilou)
    assert (float(scores.precision), float(scores.recall)) == pytest.approx((2 / 4, 2 / 3))
    assert np.array_equal(valid_transitions(bilou), valid_transitions(bioes))


def test_layers_of_tags_are_no_workers(write):
    files = [write(LAYERS, "ann.txt"), write(LAYERS.replace("B-LOC", "O"), "bo.txt")]
    without_speech = "".join(f"{w} {c} {n}\n" for w, _, c, n in map(str.split, LAYERS.splitlines()))
    for path in (files[0], write(without_speech)):
        with pytest.raises(InputError, match=r"share no tags.*--file-is-worker.*--label-col"):
            read_sequences(path)
    crowd = read_sequences(files, file_is_worker=True, label_col="4")[0]
    assert [row[1:] for row in tagged(crowd)] == [("ann", "B-PER O O B-LOC"), ("bo", "B-PER O O O")]


def test_workers_who_wholly_disagree_are_still_workers(write):
    crowd = read_sequences(write("New B-LOC ? B-ORG O\nYork I-LOC ? I-ORG O\n"))[0]
    assert crowd.workers.tolist() == [0, 2, 3]


def test_conll_u(write):
    path = write(UNIVERSAL, "a.conllu")
    crowd = read_sequences(path)[0]
    assert tagged(crowd) == [("Vamos a el Nueva York", 0, "VERB ADP DET PROPN")]
    assert tagged(read_sequences(path, label_col="xpos")[0])[0][2] == "v s d n"
    assert list(map(list, with_gold_tags(crowd, path).gold.label)) == list(map(list, crowd.label))
    assert find_task("sequence").read_inputs(path, None).values == crowd.sentences


def test_numbered_tokens_and_tokens_that_are_numbers(write):
    numbered = "# a comment\n1 Hi O O\n2 Ann B-PER O\n\n1 # O O\n"
    assert read_sequences(write(numbered))[1].values == [["Hi", "Ann"], ["#"]]
    assert read_sequences(write("1 O O\n2 B-N B-N\n\n# O O\n"))[1].values == [["1", "2"], ["#"]]


def test_files_of_other_sentences_share_their_workers(write):
    crowd = read_sequences([write("a O ?\n", "1.txt"), write("b ? O\nc ? B-X\n", "2.txt")])[0]
    assert tagged(crowd) == [("a", 0, "O"), ("b c", 1, "O B-X")]
    with pytest.raises(InputError, match=r"2\.txt: has 1 column of tags and .*1\.txt has 2"):
        read_sequences([write("a O ?\n", "1.txt"), write("b O\n", "2.txt")])


def test_a_file_for_each_worker_is_matched_by_its_tokens(write, tmp_path):
    write("a O\n\nb B-X\nc O\n\na B-X\n", "ann.conll")
    write("b O\nc O\n\na O\n", "bo.conll")
    write("item,label,confidence,position,token,annotations\n0,O,1.0,0,a,2\n", "a.csv")
    with pytest.raises(InputError, match=r"bo\.conll: most of its sentences.*--file-is-worker"):
        read_sequences(tmp_path)
    crowd = read_sequences(tmp_path, file_is_worker=True)[0]
    assert tagged(crowd) == [
        ("a", "ann", "O"),
        ("a", "bo", "O"),
        ("b c", "ann", "B-X O"),
        ("b c", "bo", "O O"),
        ("a", "ann", "B-X"),
    ]
    assert "only one file has the tokens of 1 sentence" in summary(crowd)
    assert "ann.conll, line 6" in summary(crowd)
