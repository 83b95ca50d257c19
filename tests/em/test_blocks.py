"""The path of large problems, on small ones: blocks are shrunk until there are many."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold, em
from lfc_jax._kernels import sparse
from lfc_jax._kernels.blocks import Blocks
from lfc_jax.annotators import CandidateSet, ConfusionMatrix, OneCoin, TwoCoin
from lfc_jax.joint import NearestNeighbours
from tests import oracle
from tests.em.resized import fit_in_blocks

KEY = jax.random.key(0)
EXACT = {"max_iter": 3, "tol": 0.0}


def take(a, rows):
    return jax.tree.map(lambda x: x[rows], a)


def test_any_order_weights_and_padding_give_algorithm_1():
    """One compiled shape, with 150 blocks in 3 groups, and two rounds of slots."""
    run = jax.jit(fit_in_blocks(16, max_iter=2, tol=0.0))
    a = oracle.random_crowd(0, False, n_items=299, n_workers=9, n_classes=5, size=2700)
    by_item = take(a, np.argsort(a.item))
    unit = replace(by_item, weight=jnp.ones(2700))
    even = replace(unit, item=jnp.arange(2700) * 299 // 2700)
    skewed = replace(unit, item=jnp.sort(jnp.append(jnp.arange(299), jnp.arange(2401) % 40)))
    masked = replace(even, weight=(jnp.arange(2700) % 3 > 0) * 1.0)
    for crowd in (a, by_item, unit, even, skewed, masked):
        posterior, params, _ = oracle.em(crowd, 0.1, 2)
        padded = crowd.pad(2800, n_items=300)
        fit = run(KEY, padded, ConfusionMatrix())
        assert_allclose(fit.params, params, atol=2e-5)
        scores = oracle.e_step(crowd, fit.params, fit.prior)[1:]
        assert_allclose(np.ravel(fit.restarts[2:]), scores, rtol=1e-5)
        assert_allclose(fit.posterior[:299], posterior, atol=2e-4)


@pytest.mark.parametrize(
    ("kind", "restarts", "joint"),
    [(CandidateSet, 3, True), (OneCoin, 2, False), (TwoCoin, 1, False)],
)
def test_blocks_equal_the_whole(kind, restarts, joint):
    a = oracle.random_crowd(1, kind in (CandidateSet, TwoCoin), 203, n_classes=7, size=900)
    rng = np.random.default_rng(0)
    gold = Gold(rng.integers(7, size=203), rng.random(203) < 0.1)
    prior = NearestNeighbours.create(rng.random((203, 2))) if joint else None
    options = {"gold": gold, "restarts": restarts, "align": False, **EXACT}
    whole = em.fit(KEY, a, kind(), prior, **options)
    found = jax.jit(fit_in_blocks(128, **options))(KEY, a, kind(), prior)
    jax.tree.map(partial(assert_allclose, rtol=1e-4, atol=1e-4), found, whole)


def test_trials_in_blocks_map_in_float64_whether_or_not_they_are_sorted():
    a, b = (oracle.random_crowd(seed, sets=False) for seed in range(2))
    crowds = [a, replace(take(b, np.argsort(b.item)), weight=jnp.ones(150))]
    run = jax.jit(jax.vmap(fit_in_blocks(8, **EXACT), (None, 0, None)))
    with jax.enable_x64():
        found = run(KEY, jax.tree.map(lambda *x: jnp.stack(x), *crowds), ConfusionMatrix())
    found = np.asarray(found.posterior)
    assert_allclose(found, [oracle.em(crowd, 0.1, 3)[0] for crowd in crowds], atol=1e-7)


def test_entries_of_weight_1_fill_the_slots_and_the_rest_spill():
    item, weight = np.array([0, 0, 0, 1, 3, 3, *range(4, 10)]), np.ones(12)
    weight[4] = 2
    entries = jax.device_put(sparse.Incidence(item, np.arange(12), weight, 10, 12))
    blocks, spilled = (layout := Blocks.create(entries, 2, 4, None)).blocks, layout.spilled
    assert blocks.slots[:2, 0].tolist() == [[[0, 3], [1, 12]], [[12, 12], [12, 5]]]
    ranges = zip(blocks.begin, blocks.end, strict=True)
    assert [spilled.row[begin:end].tolist() for begin, end in ranges] == [[2], [4], [], [], []]


def test_memory_does_not_grow_with_items_times_restarts():
    items, classes, restarts = 2**21, 32, 16
    whole, real = (jax.ShapeDtypeStruct((2 * items,), kind) for kind in (np.int32, np.float32))
    a = Annotations(whole, whole, whole, real, items, 100, classes)
    run = jax.jit(fit_in_blocks(sparse.BLOCK["cpu"], restarts=restarts, align=False))
    memory = run.lower(KEY, a, ConfusionMatrix()).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 4 * items * classes * restarts / 4
