from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations
from lfc_jax.agreement import distances, gwet_ac1, intraclass_correlations, krippendorff_alpha
from lfc_jax.agreement.by_class import by_class
from lfc_jax.agreement.coefficients import Disagreement
from lfc_jax.agreement.intervals import coefficient_interval, share_interval
from lfc_jax.agreement.intraclass import intraclass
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


def test_ac1_of_the_published_examples():
    # Gwet's two raters of 125 subjects, whose kappa is -0.02.
    label = np.repeat([[0, 0], [0, 1], [1, 0]], [118, 5, 2], axis=0).ravel()
    assert gwet_ac1(Annotations.create(*np.divmod(np.arange(250), 2), label)) == pytest.approx(
        0.9408, abs=5e-5
    )
    # His handbook has .77544, as the unit with one observer counts towards its class shares.
    assert gwet_ac1(published(lambda x: int(x) - 1)) == pytest.approx(0.775, abs=5e-4)
    assert np.isnan(gwet_ac1(Annotations.create([0, 1], [0, 1], [0, 1])))
    with pytest.raises(ValueError, match="one class"):
        gwet_ac1(published(float))


@CLUSTERS
def test_ac1_and_its_interval_with_gaps_repeats_and_a_class_that_nobody_gave(cluster):
    def ac1(*columns):
        raw, kappa, _ = fleiss(*columns)
        chance = (1 - (raw - kappa) / (1 - kappa)) / 4
        return (raw - chance) / (1 - chance)

    found = pairs_of(*messy("classes"), cluster)
    found.distances.bounded = False
    expected = coefficient_interval(*refitted(ac1, messy("classes"), cluster), trials=None)
    assert_allclose(found.ac1(5), expected, atol=1e-9)


def test_the_iccs_of_shrout_and_fleisss_example():
    ratings = np.ravel([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9]])
    ratings = np.append(ratings, [6.0, 2, 4, 7])
    found = intraclass_correlations(Annotations.create(*np.divmod(np.arange(24), 4), ratings))
    assert list(found) == ["icc1", "icc1k", "icc2", "icc2k", "icc3", "icc3k"]
    values = [one.value for one in found.values()]
    assert_allclose(values, [0.166, 0.443, 0.290, 0.620, 0.715, 0.909], atol=5e-4)


def test_their_intervals_are_those_that_rs_psych_prints_at_95_percent(monkeypatch):
    monkeypatch.setattr("lfc_jax.agreement.intraclass._TAILS", np.array([0.975, 0.025]))
    ratings = [9.0, 6, 8, 7, 10, 6, 2, 1, 4, 1, 5, 2, 5, 3, 6, 2, 6, 4, 8, 2, 8, 6, 9, 7]
    worker, item = np.divmod(np.arange(24), 6)
    _, lower, upper = np.transpose(
        [*intraclass_correlations(Annotations.create(item, worker, ratings)).values()]
    )
    assert_allclose(lower, [-0.133, -0.884, 0.019, 0.071, 0.342, 0.676], atol=5e-4)
    assert_allclose(upper, [0.72, 0.91, 0.76, 0.93, 0.95, 0.99], atol=5e-3)


def test_the_iccs_of_two_separate_teams_with_gaps_are_those_of_dense_projections():
    rng = np.random.default_rng(0)
    item = np.arange(20).repeat(sizes := rng.integers(2, 5, 20))
    worker = np.concatenate([rng.permutation(4)[:n] + i % 2 * 4 for i, n in enumerate(sizes)])
    y = np.round(4 * (rng.normal(size=20)[item] + worker / 4 + rng.normal(size=len(item))))
    by_item, by_worker = np.eye(20)[item], np.eye(8)[worker]
    mean, items, workers, both = (
        x @ np.linalg.pinv(x)
        for x in (np.ones((len(y), 1)), by_item, by_worker, np.hstack([by_item, by_worker]))
    )

    def noise(fitted):
        return y @ (y - fitted @ y) / (len(y) - np.trace(fitted))

    def variance(fitted, without, design):
        added = fitted - without
        return (y @ added @ y - noise(fitted) * np.trace(added)) / np.trace(
            design.T @ added @ design
        )

    between, bias = variance(both, workers, by_item), variance(both, items, by_worker)
    parts = [(variance(items, mean, by_item), noise(items)), (between, bias + noise(both))]
    parts.append((between, noise(both)))
    expected = [a / (a + b * share) for a, b in parts for share in (1, np.mean(1 / sizes))]
    # A lone rating changes nothing, and nor does one that is split into two about its value.
    columns = [*item, 20, 0], [*worker, 0, worker[0]], [y[0] - 1, *y[1:], 99, y[0] + 1]
    found = intraclass_correlations(Annotations.create(*columns))
    assert_allclose([one.value for one in found.values()], expected, atol=1e-8)


def test_only_the_iccs_that_the_design_allows_are_given():
    def forms(item, worker, rating=(1.0, 2, 4, 4)):
        return list(intraclass_correlations(Annotations.create(item, worker, list(rating))))

    assert (
        forms([0, 0, 1, 1], [0, 1, 2, 3]) == forms([0, 0, 1, 1], [0, 1, 1, 2]) == ["icc1", "icc1k"]
    )
    assert forms([0, 0, 1, 2], [0, 1, 0, 1]) == forms([0, 0, 1, 1], [0, 1] * 2, [3.0] * 4) == []


def test_the_iccs_intervals_cover_nine_times_in_ten_in_a_sparse_design():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        item = np.arange(100).repeat(sizes := rng.integers(2, 6, 100))
        worker = np.concatenate([rng.permutation(30)[:n] for n in sizes])
        y = rng.normal(size=100)[item] + rng.normal(0, 0.5, 30)[worker] + rng.normal(size=len(item))
        found = intraclass(overlap(item, worker, y, np.ones(len(y))), named=True)
        truth = {"icc1": 1 / 2.25, "icc2": 1 / 2.25, "icc3": 1 / 2}
        covered.append([found[x].lower <= value <= found[x].upper for x, value in truth.items()])
    assert_allclose(np.mean(covered, 0), 0.9, atol=0.06)
