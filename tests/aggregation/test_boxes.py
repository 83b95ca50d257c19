"""Matching and the models of workers who draw boxes, against plain loops and known workers."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from lfc_jax._numerics import on_device, on_host
from lfc_jax.aggregation import box_matching
from lfc_jax.aggregation import box_workers as models
from lfc_jax.aggregation.box_matching import Boxes, cluster, match, overlap
from lfc_jax.annotations import Annotations


def random_boxes(rng, n, owners):
    corner = rng.integers(0, 8, (n, 2))
    corners = np.hstack([corner, corner + rng.integers(4, 12, (n, 2))]) + rng.random((n, 4)) / 100
    return Boxes(np.sort(rng.integers(owners, size=n)), corners, rng.integers(2, size=n))


def test_overlap_counts_pixels():
    rng = np.random.default_rng(0)
    one, other = (random_boxes(rng, 50, 1).corners.round() for _ in range(2))

    def pixels(box):
        return set(product(range(int(box[0]), int(box[2])), range(int(box[1]), int(box[3]))))

    pairs = zip(map(pixels, one), map(pixels, other), strict=True)
    assert overlap(one, other) == pytest.approx([len(a & b) / len(a | b) for a, b in pairs])


def test_matching_is_greedy_in_blocks_of_any_size(monkeypatch):
    rng = np.random.default_rng(1)
    one, other = random_boxes(rng, 120, 15), random_boxes(rng, 100, 15)
    pairs = [
        (overlap(one.corners[[a]], other.corners[[b]]).item(), a, b)
        for a, b in product(range(120), range(100))
        if (one.owner[a], one.label[a]) == (other.owner[b], other.label[b])
    ]
    expected = np.full(120, -1)
    for close, a, b in sorted(pairs, reverse=True):
        if close >= 0.3 and expected[a] < 0 and b not in expected:
            expected[a] = b
    assert 20 < (expected >= 0).sum() < 100
    for size in 2**19, 7:
        monkeypatch.setattr(box_matching, "_BLOCK_PAIRS", size)
        assert match(one, other, 0.3, by_class=True).tolist() == expected.tolist()


def test_a_cluster_is_on_one_image_and_has_no_two_boxes_of_one_answer():
    boxes, image = random_boxes(np.random.default_rng(2), 400, 60), np.arange(60) // 6
    number = cluster(boxes, image)
    assert len(set(zip(number, boxes.owner, strict=True))) == 400 > 2 * len(set(number))
    assert len(set(zip(number, image[boxes.owner], strict=True))) == len(set(number))


def test_objects_at_one_place_are_told_apart_by_class():
    corners = np.array([[0, 0, 10, 10], [0, 0, 10, 11.0]] * 3)
    boxes = Boxes(np.arange(6) // 2, corners, np.array([0, 1, 1, 0, 0, 1]))
    assert cluster(boxes, np.zeros(3, int)).tolist() == boxes.label.tolist()


def annotations(item, worker, label, n_classes=1):
    sizes = int(item.max()) + 1, int(worker.max()) + 1, n_classes
    return Annotations(item, worker, label, np.ones(len(item)), *sizes)


def test_misses_and_inventions_are_recovered_and_follow_bayes_rule(monkeypatch):
    rng, n = np.random.default_rng(0), 1500
    keenness, invented = np.array([-1, -0.5, 0, 0.5, 1]), np.array([0.1, 1, 0.1, 0.4, 0.1])
    level = rng.choice(models.VISIBILITY, 3 * n)
    drew = rng.random((3 * n, 5)) < expit(level[:, None] + keenness)
    image, liar = np.nonzero(rng.random((n, 5)) < invented)
    image = np.append(np.repeat(np.arange(n), 3)[drew.any(1)], image)
    drew = np.vstack([drew[drew.any(1)], np.eye(5, dtype=bool)[liar]])
    item, worker = np.nonzero(drew)
    seen, yes = np.arange(5 * n), np.ones(n, bool)
    images = models.Images(image, seen // 5, seen % 5, yes, np.ones(n), ~yes, image < 0)
    with monkeypatch.context() as patch:
        patch.setattr(models, "COINCIDENCE", 1e-9)  # No two of these workers invent the same box.
        fit = on_host(models.find_objects, annotations(item, worker, 0 * item), images)
    assert fit.workers.keenness == pytest.approx(keenness, abs=0.15)
    assert fit.workers.invented == pytest.approx(invented, abs=0.04)

    fit = on_host(models.find_objects, annotations(item, worker, 0 * item), images, max_iter=5)
    chance = expit(fit.workers.keenness + np.array(models.VISIBILITY)[:, None])
    for row in range(0, len(drew), 97):
        real = fit.workers.objects @ np.where(drew[row], chance, 1 - chance).prod(1)
        false = fit.workers.invented @ drew[row] * models.COINCIDENCE ** (drew[row].sum() - 1)
        assert fit.real[row] == pytest.approx(real / (real + false))
    assert fit.unseen == pytest.approx(fit.workers.objects @ (1 - chance).prod(1))


def test_bias_and_noise_are_recovered_on_the_host_and_the_device():
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(4000), 4)
    noise, bias = np.array([0.02, 0.03, 0.05, 0.1]), np.outer([0.06, -0.06, 0, 0], [-1, -1, 1, 1])
    truth = rng.normal(0, 0.02, (1000, 4))
    said = truth[item] + bias[worker] + noise[worker, None] * rng.standard_t(3, (4000, 4))
    arguments = annotations(item, worker, said), np.zeros(1000, bool)
    fit = on_host(models.place_boxes, *arguments)
    assert fit.noise == pytest.approx(noise, abs=0.008) and fit.bias == pytest.approx(
        bias, abs=0.01
    )
    assert (fit.offset - truth).std() < 0.5 * (said.reshape(-1, 4, 4).mean(1) - truth).std()
    assert on_device(models.place_boxes, *arguments).offset == pytest.approx(fit.offset, abs=1e-3)


def test_naming_is_recovered_and_follows_bayes_rule_over_all_classes():
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(6000), 3)
    knows, truth = np.array([0.5, 0.7, 0.95]), rng.choice(4, 2000, p=[0.6, 0.2, 0.1, 0.1])
    said = np.where(rng.random(6000) < knows[worker], truth[item], rng.integers(4, size=6000))
    keys, candidate = np.unique(4 * item + said, return_inverse=True)
    names = models.Names(keys // 4, keys % 4, keys < 0, truth < 0)
    fit = on_host(models.name_boxes, annotations(item, worker, candidate, 4), names)
    learned, prior, guess = fit.workers
    assert learned == pytest.approx(knows, abs=0.04) and guess == pytest.approx(0.25, abs=0.05)
    chance = (1 - learned[worker, None]) * guess[said, None] + learned[worker, None] * np.eye(4)[
        said
    ]
    joint = prior * chance.reshape(-1, 3, 4).prod(1)
    assert fit.posterior == pytest.approx((joint / joint.sum(1, keepdims=True)).ravel()[keys])
