from itertools import permutations

import numpy as np
import pytest

from lfc_jax import Annotations, agreement
from lfc_jax.agreement import krippendorff_alpha

# Krippendorff's worked example: four observers, twelve units, and a dot where one is missing.
PUBLISHED = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def published(kind):
    cells = [
        (unit, observer, kind(value))
        for observer, row in enumerate(PUBLISHED)
        for unit, value in enumerate(row)
        if value != "."
    ]
    return Annotations.create(*zip(*cells, strict=True))


def test_the_published_example():
    assert krippendorff_alpha(published(int)) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(published(float)) == pytest.approx(0.849, abs=5e-4)


def by_every_pair(item, worker, label, weight, distance):
    voices = {}
    for i, w, x, share in zip(item, worker, label, weight, strict=True):
        if share:
            voices.setdefault((i, w), []).append((x, share))
    size = {i: sum(j == i for j, _ in voices) for i, _ in voices}
    used = [key for key in voices if size[key[0]] > 1]

    def apart(one, other):
        pairs = [(distance(x, y), s * t) for x, s in voices[one] for y, t in voices[other]]
        return np.average([d for d, _ in pairs], weights=[w for _, w in pairs])

    pairs = list(permutations(used, 2))
    observed = sum(apart(a, b) / (size[a[0]] - 1) for a, b in pairs if a[0] == b[0]) / len(used)
    return 1 - observed / np.mean([apart(a, b) for a, b in pairs])


def jaccard(x, y):
    return 1 - (x & y).sum() / (x | y).sum() if (x | y).any() else 0


KINDS = {
    "classes": (lambda rng, item: (item + (rng.random(60) < 0.3)) % 4, lambda x, y: x != y),
    "numbers": (lambda rng, item: 1e4 + item + rng.integers(9, size=60), lambda x, y: (x - y) ** 2),
    "sets": (lambda rng, item: rng.random((60, 3)) < 0.4, jaccard),
    "wide sets": (lambda rng, item: rng.random((60, 70)) < 0.2, jaccard),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_against_every_pair_with_gaps_repeats_and_weights(kind, seed):
    rng = np.random.default_rng(seed)
    draw, distance = KINDS[kind]
    item, worker = rng.integers(16, size=60), rng.integers(4, size=60)
    columns = item, worker, draw(rng, item), rng.integers(4, size=60)
    found = krippendorff_alpha(Annotations.create(*columns).pad(64, n_items=20))
    assert found == pytest.approx(by_every_pair(*columns, distance), abs=1e-9)


def test_a_sample_of_pairs_stands_in_for_very_many_sets(monkeypatch):
    rng = np.random.default_rng(0)
    item = np.arange(900) // 3
    sets = (rng.random((300, 12)) < 0.3)[item] ^ (rng.random((900, 12)) < 0.1)
    annotations = Annotations.create(item, np.arange(900) % 3, sets)
    exact = krippendorff_alpha(annotations)
    monkeypatch.setattr(agreement, "_MOST_SETS", 10)
    assert 0 < abs(krippendorff_alpha(annotations) - exact) < 1e-3


@pytest.mark.parametrize(
    "columns",
    [
        ([0, 1], [0, 1], [0, 1]),
        ([0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1]),
        ([0, 0, 1], [0, 1, 0], [0.1, 0.1, 0.7]),
        ([0, 0], [0, 1], [0, 1], [0, 0]),
    ],
    ids=["no overlap", "only repeats", "no variety", "only padding"],
)
def test_undefined(columns):
    assert np.isnan(krippendorff_alpha(Annotations.create(*columns)))


def test_whole_sentences_are_refused():
    with pytest.raises(ValueError, match="each token an item"):
        krippendorff_alpha(Annotations.create([0, 0], [0, 1], [[0, 1], [1, 1]]))
