import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate, metrics
from lfc_jax._numerics.ragged import Packing, split
from lfc_jax.aggregation import valid_transitions
from lfc_jax.aggregation.chain import best_path, forward_backward

TAGS = ["B-X", "I-X", "O"]
LENGTHS = np.array([4, 1, 2])
REAL = np.arange(4) < LENGTHS[:, None]
PACKED = Packing.create(LENGTHS)


def paths(length, k=3):
    """Every path, and its moves from the edge and back to it."""
    for path in itertools.product(range(k), repeat=length):
        yield list(path), ([k, *path], [*path, k])


def test_forward_backward_equals_brute_force():
    rng = np.random.default_rng(0)
    evidence, transitions = rng.normal(size=(3, 4, 3)), rng.dirichlet(np.ones(4), 4)
    posterior, moves = np.zeros((3, 4, 3)), np.zeros((4, 4))
    for i, n in enumerate(LENGTHS):
        mass = [np.exp(evidence[i, range(n), p].sum()) * transitions[m].prod() for p, m in paths(n)]
        for share, (path, made) in zip(mass / np.sum(mass), paths(n), strict=True):
            posterior[i, range(n), path] += share
            np.add.at(moves, made, share)
    assert PACKED.real.shape == (2, 4)
    found = forward_backward(PACKED.grid(evidence[REAL]), transitions, *PACKED)
    assert_allclose(found[0], PACKED.grid(posterior[REAL]), atol=1e-5)
    assert_allclose(found[1], moves, atol=1e-5)


@pytest.mark.parametrize("tags", [TAGS, ["B-X", "E-X", "O"]])
def test_the_best_valid_path_equals_brute_force(tags):
    valid = valid_transitions(tags)
    for seed in range(5):
        gain = np.random.default_rng(seed).random((3, 4, 3))
        tags = best_path(PACKED.grid(gain[REAL]), valid, *PACKED)[PACKED.real]
        for i, found in enumerate(split(np.asarray(tags), LENGTHS)):
            n = LENGTHS[i]
            best = max((gain[i, range(n), p].sum(), p) for p, m in paths(n) if valid[m].all())
            assert found[:n].tolist() == best[1]


def test_the_schemes():
    assert valid_transitions(["NOUN", "VERB"]).all()
    assert valid_transitions(["I-X", "O"]).all()
    valid = valid_transitions(["B-X", "I-X", "I-Y", "B-Y", "O"])
    assert valid[0].tolist() == [True, True, False, True, True, True]
    assert not valid[4:, 1:3].any()


def test_a_file_gives_valid_spans_and_keeps_gold(write):
    rng, lines = np.random.default_rng(0), []
    for i in range(40):
        for word, tag in zip(["in", "New", "York", f"n{i}"], ["O", "B-X", "I-X", "O"], strict=True):
            said = np.where(rng.random(3) < 0.65, tag, rng.choice(TAGS, 3))
            lines.append(" ".join([word, *said]))
        lines.append("")
    path = write("\n".join(lines), "tags.txt")
    gold = write("in B-X\nNew O\nYork O\nn0 O\n\nother O\n", "gold.txt")
    result, votes = (
        aggregate(path, task="sequence", gold=gold),
        aggregate(path, "vote", task="sequence"),
    )
    assert list(result.to_frame())[:5] == ["item", "label", "confidence", "position", "token"]
    assert result.labels[0].tolist() == ["B-X", "O", "O", "O"]
    assert "Left out 1 gold sentence" in result.summary
    ours, theirs = (pd.Index(TAGS).get_indexer(r.labels).reshape(40, 4) for r in (result, votes))
    valid = valid_transitions(TAGS)
    assert valid[ours[:, :-1], ours[:, 1:]].all()
    assert not valid[theirs[:, :-1], theirs[:, 1:]].all()
    assert (ours == [2, 0, 1, 2]).mean() > (theirs == [2, 0, 1, 2]).mean() + 0.05
    with pytest.raises(InputError, match="none of its sentences"):
        aggregate(path, task="sequence", gold=write("other O\n", "gold.txt"))


def test_one_long_sentence_pads_no_other(tmp_path):
    sentences = ["a O O\nb B-X B-X\n"] * 300 + ["c O O\n" * 2000]
    (path := tmp_path / "long.conll").write_text("\n".join(sentences))
    aggregate(path, task="sequence", max_iter=1)
    tracemalloc.start()
    result = aggregate(path, task="sequence", max_iter=1, gold=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.items) == 2600
    assert peak < 4 * 602 * 2000


def test_the_real_crowd(real_data):
    from lfc_jax.datasets import load_ner

    result = aggregate(real_data("ner_mturk") / "answers.txt", task="sequence", max_iter=4)
    data = load_ner()
    real = (
        np.arange(data.train.truth.shape[1])
        < np.array([len(s) for s in data.train.inputs])[:, None]
    )
    found = np.zeros_like(data.train.truth)
    found[real] = pd.Index(data.classes).get_indexer(result.labels)
    assert metrics.span_scores(found, data.train.truth, data.classes, real).f1 > 0.76
