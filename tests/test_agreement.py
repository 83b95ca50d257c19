from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations
from lfc_jax.agreement import distances, krippendorff_alpha
from lfc_jax.agreement.by_class import by_class
from lfc_jax.agreement.coefficients import Disagreement
from lfc_jax.agreement.intervals import coefficient_interval, share_interval
from lfc_jax.agreement.overlap import overlap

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
    for kind in (int, float):
        assert krippendorff_alpha(published(kind), ordinal=True) == pytest.approx(0.815, abs=5e-4)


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
    monkeypatch.setattr(distances, "_MOST_DISTINCT", 10)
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


def test_sets_have_no_order():
    with pytest.raises(ValueError, match="no order"):
        krippendorff_alpha(Annotations.create([0, 0], [0, 1], np.eye(2, dtype=bool)), ordinal=True)


def pairs_of(*columns):
    answers = overlap(*columns)
    return Disagreement(answers, distances.usual_distances(answers.label))


def fleiss(item, worker, label, weight):
    """Raw agreement, kappa, and each class's specific agreement, from each worker's shares."""
    shares = np.zeros((item.max() + 1, worker.max() + 1, 4))
    np.add.at(shares, (item, worker, label), weight)
    items = [x[x.any(1)] / x[x.any(1)].sum(1, keepdims=True) for x in shares if x.any(1).sum() > 1]
    both = [np.mean([a * b for a, b in permutations(x, 2)], 0) for x in items]
    raw, chance = np.sum(both) / len(items), (np.mean([x.mean(0) for x in items], 0) ** 2).sum()
    specific = sum(len(x) * p for x, p in zip(items, both, strict=True)) / np.vstack(items).sum(0)
    return raw, (raw - chance) / (1 - chance), specific


def refitted(figure, columns, cluster):
    """A figure, its jackknife variance from working it out afresh each time, and the clusters."""
    item, worker, label, weight = columns
    shared = [i for i in set(item) if len(set(worker[(item == i) & (weight > 0)])) > 1]
    clusters = set(cluster[shared])
    values = [figure(item, worker, label, weight * (cluster[item] != c)) for c in clusters]
    return figure(*columns), (len(values) - 1) * np.var(values, 0), len(values)


def messy(kind):
    rng = np.random.default_rng(3)
    item, worker = rng.integers(16, size=60), rng.integers(4, size=60)
    return item, worker, KINDS[kind][0](rng, item), rng.integers(4, size=60)


CLUSTERS = pytest.mark.parametrize("cluster", [np.arange(16), np.arange(16) // 3 * 2])


@CLUSTERS
@pytest.mark.parametrize("kind", ["classes", "numbers", "sets"])
def test_alphas_interval_is_that_of_leaving_out_each_cluster(kind, cluster):
    columns = messy(kind)
    expected = refitted(lambda *x: by_every_pair(*x, KINDS[kind][1]), columns, cluster)
    found = pairs_of(*columns, cluster)
    found.distances.bounded = False
    assert_allclose(found.alpha(), coefficient_interval(*expected, trials=None), atol=1e-9)


@CLUSTERS
def test_raw_agreement_and_kappa_with_unequal_numbers_of_answers(cluster):
    columns = messy("classes")
    found = pairs_of(*columns, cluster)
    found.distances.bounded = False
    raw, kappa = (refitted(lambda *x, k=k: fleiss(*x)[k], columns, cluster) for k in (0, 1))
    assert_allclose(found.raw(), share_interval(*raw), atol=1e-9)
    assert_allclose(found.kappa(), coefficient_interval(*kappa, trials=None), atol=1e-9)
    assert_allclose(by_class(found.answers).raw.value, fleiss(*columns)[2])


@CLUSTERS
@pytest.mark.parametrize("kind", ["classes", "sets"])
def test_a_class_is_judged_as_a_question_of_yes_or_no(kind, cluster):
    item, worker, label, weight = messy(kind)
    found = by_class(overlap(item, worker, label, weight, cluster))
    given = label if kind == "sets" else label[:, None] == np.arange(4)
    assert len(found.classes) == given.shape[1]
    for k in found.classes:
        columns = item, worker, given[:, k], weight
        alpha, variance, _ = refitted(lambda *x: by_every_pair(*x, np.not_equal), columns, cluster)
        used = overlap(*columns, cluster)
        n, votes = len(used.vote_item), used.weight @ used.label
        having = len(set(used.item_cluster[used.item[used.label]]))
        expected = coefficient_interval(alpha, variance, having, 2 * votes * (n - votes) / (n - 1))
        assert_allclose([x[k] for x in found.alpha], expected, atol=1e-9)


def test_a_few_unanimous_items_are_no_proof_of_perfect_agreement():
    item, worker = np.divmod(np.arange(20), 2)
    found = pairs_of(item, worker, item % 2, np.ones(20))
    for value, lower, upper in (found.raw(), found.kappa(), found.alpha()):
        assert value == 1 and upper == pytest.approx(1) and 0.7 < lower < 0.85


@pytest.mark.parametrize("prior", [[0.5, 0.3, 0.2], [0.95, 0.05]], ids=["even", "rare"])
def test_intervals_cover_nine_times_in_ten(prior):
    # A simulated worker knows the class with chance 0.8, and otherwise draws one from the prior.
    rng, chance, covered = np.random.default_rng(0), np.square(prior).sum(), []
    truth = np.array([0.64 + 0.36 * chance, 0.64, 0.64, 0.64, 0.64])
    for _ in range(300):
        item = np.arange(200).repeat(rng.integers(1, 6, 200))
        true, guess = (rng.choice(len(prior), n, p=prior) for n in (200, len(item)))
        label = np.where(rng.random(len(item)) < 0.8, true[item], guess)
        found = pairs_of(item, np.arange(len(item)), label, np.ones(len(item)))
        ranks = Disagreement(
            found.answers, distances.ordinal_distances(found.answers.label, found.answers.weight)
        )
        last = [x[-1] for x in by_class(found.answers).alpha]
        ends = np.array([found.raw(), found.kappa(), found.alpha(), ranks.alpha(), last])
        covered.append((ends[:, 1] <= truth) & (truth <= ends[:, 2]))
    assert_allclose(np.mean(covered, 0), 0.9, atol=0.06)
