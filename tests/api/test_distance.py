"""``aggregate(distance=...)``, for answers that are any objects."""

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError, aggregate, report


def jaccard(one, other):
    one, other = set(one["cells"]), set(other["cells"])
    return len(one ^ other) / len(one | other)


@pytest.fixture(scope="module")
def job():
    """Simulated workers, from careful to lost, each mark 10 of an item's 100 cells."""
    rng, rows = np.random.default_rng(0), []
    truth = rng.random((40, 100)).argsort(1)[:, :10]
    for item, cells in enumerate(truth):
        for worker, slip in enumerate([0.02, 0.15, 0.3, 1]):
            said = np.where(rng.random(10) < slip, rng.integers(100, size=10), cells)
            rows.append((item, worker, {"cells": said.tolist()}))
    return pd.DataFrame(rows, columns=["item", "worker", "label"]), truth


def test_labels_workers_agreement_and_the_report(job, tmp_path):
    frame, truth = job
    result = aggregate(frame, distance=jaccard)
    assert all(any(label is cell for cell in frame["label"]) for label in result.labels)
    pairs = zip(result.labels, truth, strict=True)
    assert np.mean([jaccard(label, {"cells": cells}) for label, cells in pairs]) < 0.1
    assert result.workers["accuracy"].is_monotonic_decreasing
    assert (result.workers["flag"] != "").tolist() == [False, False, False, True]
    apart = np.array([[jaccard(a, b) for a in frame["label"]] for b in frame["label"]])
    within = apart[np.equal.outer(*[frame["item"].to_numpy()] * 2)].sum() / (160 * 3)
    assert report.agreement(result) == pytest.approx(1 - within / (apart.sum() / (160 * 159)))
    result.report(tmp_path / "a.html")
    assert "distance=distance" in (tmp_path / "a.html").read_text("utf-8")


def test_agreement_from_a_sample_of_pairs_is_close():
    rng, item = np.random.default_rng(0), np.arange(600) // 2
    said = rng.normal(size=300)[item] + rng.normal(0, 0.5, 600)
    frame = pd.DataFrame({"item": item, "worker": np.arange(600) % 2, "label": said})
    ours = report.agreement(aggregate(frame, "vote", distance=lambda a, b: (a - b) ** 2))
    assert ours == pytest.approx(
        report.agreement(aggregate(frame, "vote", task="regression")), abs=0.005
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": lambda a, b: -1}, "0 or more; got -1"),
        ({"distance": lambda a, b: np.nan}, "finite number"),
        ({"distance": "jaccard"}, "must be a function"),
        ({"distance": jaccard, "task": "text"}, "give only one"),
        ({"distance": jaccard, "gold": {0: 1}}, "cannot take --gold"),
    ],
)
def test_refusals(job, options, message):
    with pytest.raises(InputError, match=message):
        aggregate(job[0], **options)
