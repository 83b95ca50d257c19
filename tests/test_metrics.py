import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as reference

from lfc_jax import metrics

TAGS = ["O", "B-A", "I-A", "B-B", "I-B"]


@pytest.mark.parametrize("seed", range(3))
def test_class_scores_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, mask = rng.integers(4, size=60), rng.random(60) < 0.8
    scores = rng.integers(4, size=(60, 6)) + np.eye(6)[truth]  # ties, and classes that never occur
    scores[:, 5] = 0
    said, kept = scores.argmax(1), truth[mask]
    auc = np.mean([reference.roc_auc_score(kept == c, scores[mask, c]) for c in range(4)])
    assert_allclose(jax.jit(metrics.macro_auc)(scores, truth, mask), auc, rtol=1e-6)
    assert_allclose(metrics.accuracy(said, truth, mask), (said == truth)[mask].mean(), rtol=1e-6)
    expected = reference.precision_recall_fscore_support(
        kept, said[mask], average="macro", zero_division=0
    )
    assert_allclose(metrics.macro_precision_recall(said, truth, 6, mask), expected[:3], rtol=1e-6)


def test_number_scores():
    said, truth, mask = np.array([1.0, 2, 6, np.nan]), np.array([0.0, 2, 4, 9]), np.arange(4) < 3
    found = [score(said, truth, mask) for score in (metrics.mae, metrics.rmse, metrics.r2)]
    assert_allclose(found, [1, (5 / 3) ** 0.5, 1 - 5 / 8], rtol=1e-6)
    with pytest.raises(ValueError, match="shapes"):
        metrics.rmse(said[:, None], truth)


def test_undefined_scores_are_nan():
    assert np.isnan(metrics.macro_auc(np.eye(2), np.zeros(2, int)))
    assert np.isnan(metrics.r2(np.arange(2.0), np.ones(2)))


def spans(rows, lengths):
    found = []
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        before = "O"
        for place, tag in enumerate(TAGS[code] for code in row[:length]):
            if tag[0] == "I" and tag[2:] == before[2:]:
                found[-1][-1] = place
            elif tag != "O":
                found.append([number, tag[2:], place, place])
            before = tag
    return set(map(tuple, found))


@pytest.mark.parametrize("seed", range(3))
def test_span_scores_equal_a_plain_reading(seed):
    rng = np.random.default_rng(seed)
    truth, lengths = rng.integers(5, size=(40, 8)), rng.integers(1, 9, size=40)
    said = np.where(rng.random((40, 8)) < 0.3, rng.integers(5, size=(40, 8)), truth)
    ours, theirs = spans(said, lengths), spans(truth, lengths)
    precision, recall = len(ours & theirs) / len(ours), len(ours & theirs) / len(theirs)
    found = metrics.span_scores(said, truth, TAGS, np.arange(8) < lengths[:, None])
    assert_allclose(found, [precision, recall, 2 / (1 / precision + 1 / recall)], rtol=1e-6)


def test_end_and_single_tags_close_a_span():
    tags = ["B-A", "I-A", "E-A", "S-A"]
    assert metrics.span_scores(np.array([0, 2, 1, 1]), np.array([0, 1, 3, 1]), tags)[:2] == (
        0.5,
        np.float32(1 / 3),
    )
