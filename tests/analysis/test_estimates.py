import itertools

import numpy as np
import pytest
from scipy import stats

from lfc_jax.analysis.audit import favouring, precision_and_recall
from lfc_jax.analysis.estimates import (
    Population,
    Sample,
    checks_needed,
    differences,
    estimate_means,
)


def population(predicted, group=None, **more):
    n = len(predicted)
    group = np.zeros(n, int) if group is None else group
    return Population(predicted.reshape(n, -1), more.pop("known", np.zeros(n, bool)), group, **more)


def sample(truth, item, weight=None):
    weight = np.ones(len(item)) if weight is None else weight
    return Sample(item, truth[item].reshape(len(item), -1), weight)


def covers(means, truth):
    return (means.lower.ravel() <= truth) & (truth <= means.upper.ravel())


@pytest.mark.parametrize(
    ("slope", "theirs"),
    [
        (1 / 0.95, (3.01550746, 2.97743430, 3.05358062)),
        (None, (2.99216228, 2.96254961, 3.02177495)),
    ],
)
def test_it_agrees_with_ppi_python(slope, theirs):
    """The figures are ppi-python 0.2.3's, at lam=1 and tuned, with the first 1,000 labelled.

    It averages the predictions of the unlabelled items alone, so its λ is 0.95 of ours.
    """
    rng = np.random.default_rng(0)
    y = rng.normal(3, 1, 20000)
    f = 0.5 + y + rng.normal(0, 0.7, 20000)
    ours = estimate_means(population(f), sample(y, np.arange(1000)), True, slope)
    assert ours.estimate.item() == pytest.approx(theirs[0], abs=1e-5)
    assert (ours.lower.item(), ours.upper.item()) == pytest.approx(theirs[1:], abs=6e-4)


def test_over_every_possible_sample_the_estimate_is_unbiased():
    y, f = np.array([1.0, 5, 2, 8, 3, 3, 9]), np.array([4.0, 4, 0, 9, 1, 7, 9])
    known = np.arange(7) == 6
    found = [
        estimate_means(population(f, known=known), sample(y, np.array(item)), slope=0.7).estimate
        for item in itertools.combinations(range(6), 3)
    ]
    assert np.mean(found) == pytest.approx(y.mean())


def test_with_every_item_checked_no_doubt_is_left_about_these_items():
    rng = np.random.default_rng(0)
    y, f, group = rng.normal(size=60), rng.normal(size=60), np.arange(60) % 3
    these, more = (
        estimate_means(population(f, group), sample(y, np.arange(60)), beyond) for beyond in (0, 1)
    )
    np.testing.assert_allclose(np.ravel(these[:3]), np.tile(np.bincount(group, y) / 20, 3))
    np.testing.assert_allclose((more.upper - more.lower).mean(), 2 * 1.7 / 20**0.5, rtol=0.25)


@pytest.mark.parametrize("size", [50, 200])
@pytest.mark.parametrize(
    ("share", "recall", "false_alarms"), [(0.04, 0, 0), (0.1, 0.9, 0.3), (0.5, 0.97, 0.02)]
)
def test_a_share_is_covered_whatever_the_bias(size, share, recall, false_alarms):
    rng = np.random.default_rng(0)
    y = rng.random(5000) < share
    f = rng.random(5000) < np.where(y, recall, false_alarms)
    items = population(f * 1.0, are_shares=True)
    found = [estimate_means(items, sample(y, rng.choice(5000, size, False))) for _ in range(200)]
    assert np.mean([covers(x, y.mean()) for x in found]) >= 0.87
    wilson = stats.binomtest(round(y.mean() * size), size).proportion_ci(0.9, "wilson")
    width = np.mean([x.upper - x.lower for x in found]) / (wilson.high - wilson.low)
    assert width < (0.7 if recall > 0.95 else 1.03 if size == 200 else 1.15)


def test_documents_widen_the_means_and_narrow_the_gaps():
    rng, n = np.random.default_rng(0), 60
    document, system = np.divmod(np.arange(4 * n), 4)
    hits = []
    for _ in range(150):
        y = system + 3 * rng.normal(size=n)[document] + rng.normal(size=4 * n)
        f, drawn = y / 2 + rng.normal(size=4 * n), np.flatnonzero(document < 25)
        row = []
        for cluster in document, None:
            overall = estimate_means(population(f, cluster=cluster), sample(y, drawn), True)
            each = estimate_means(population(f, system, cluster=cluster), sample(y, drawn), True)
            gap = differences(each, np.array([3]), np.array([0]))
            row += [covers(overall, 1.5)[0], covers(gap, 3)[0], (gap.upper - gap.lower).item()]
        hits.append(row)
    mean, gap, width, mean_without, _, width_without = np.mean(hits, 0)
    assert mean >= 0.85 and gap >= 0.85 and mean_without < 0.8 and width < 0.8 * width_without


def test_a_favoured_draw_is_allowed_for():
    rng = np.random.default_rng(0)
    y = rng.random(20000) < 0.02
    f = np.where(rng.random(20000) < np.where(y, 0.6, 0.004), 0.9, 0.005)
    recall, hits = (f > 0.5)[y].mean(), []
    for _ in range(150):
        order = rng.permutation(20000)
        drawn, stratum, size = favouring(f[order], 200, rng)
        item, weight = order[drawn], size / np.bincount(stratum)[stratum]
        share = estimate_means(population(f, are_shares=True), sample(y, item, weight))
        figures, missed = precision_and_recall(f[item] > 0.5, y[item], np.arange(200), weight)
        hits.append([covers(share, y.mean())[0], figures[4] <= recall <= figures[5], not missed])
        assert y[item].sum() > 20
    assert (np.mean(hits, 0) >= 0.88).all()


def test_the_checks_that_a_width_needs_give_it():
    rng = np.random.default_rng(0)
    y = rng.normal(size=4000)
    items, order = population(y + rng.normal(size=4000)), rng.permutation(4000)
    needed = int(checks_needed(estimate_means(items, sample(y, order[:300])), 300, 0.05).item())
    after = estimate_means(items, sample(y, order[:needed]))
    assert (after.upper - after.lower).item() == pytest.approx(0.05, rel=0.1)
    beyond = estimate_means(items, sample(y, order[:300]), True)
    assert np.isinf(checks_needed(beyond, 300, 0.02).item())
