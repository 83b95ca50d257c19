from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax.simulate import annotate, sample_workers, simulate_crowd

KEY = jax.random.key(0)
ROWS = jnp.array([[[0.7, 0.2, 0.1, 0], [0, 0.5, 0, 0.5], [0, 0, 1, 0], [0.25] * 4]])
ZEROS = np.zeros(20_000, int)


def test_workers_have_the_dirichlet_mean_and_variance():
    rows = sample_workers(KEY, 4000, 4, 5.0)
    mean = (1 + 4 * np.eye(4)) / 8
    assert_allclose(rows.mean(0), mean, atol=0.01)
    assert_allclose(rows.var(0), mean * (1 - mean) / 9, atol=0.003)


def test_single_labels_follow_the_true_class_row():
    assert_allclose(annotate(KEY, ZEROS, ROWS).sets().mean(0), ROWS[0, 0], atol=0.01)


@pytest.mark.parametrize(("prop", "draws"), [(0.1, 1), (0.5, 2), (0.7, 3)])
def test_a_set_is_draws_with_replacement(prop, draws):
    sets = annotate(KEY, ZEROS, ROWS, prop=prop).label
    assert_allclose(sets.mean(0), 1 - (1 - ROWS[0, 0]) ** draws, atol=0.012)
    assert (sets.sum(1).min(), sets.sum(1).max()) == (1, draws)
    assert (annotate(KEY, ZEROS, ROWS, prop=jnp.array(prop)).label == sets).all()
    separate = annotate(KEY, ZEROS, ROWS, prop=prop, separate_draws=True)
    assert (separate.sets().reshape(draws, -1, 4).any(0) == sets).all()


def test_rounding_adds_no_draw():
    for prop in (0.3, jnp.array(0.3)):
        a = annotate(KEY, [0], jnp.eye(10)[None], prop=prop, separate_draws=True)
        assert a.weight.sum() == 3


def test_partial_labels_mix_their_rows():
    partial_labels = np.tile([True, True, False, False], (20_000, 1))
    sets = annotate(KEY, partial_labels, ROWS, prop=0.5).label
    assert_allclose(sets.mean(0), 1 - (1 - ROWS[0, :2].mean(0)) ** 2, atol=0.012)


def test_sparse_assignment_is_distinct_and_uniform():
    a = simulate_crowd(KEY, ZEROS, n_classes=2, n_workers=5, workers_per_item=3).annotations
    teams, times = np.unique(np.sort(a.worker.reshape(-1, 3)), axis=0, return_counts=True)
    assert (np.diff(teams) > 0).all()
    assert_allclose(times / 20_000, [0.1] * 10, atol=0.01)


def test_trials_vmap():
    trial = partial(simulate_crowd, truth=np.arange(40) % 4, n_classes=4, n_workers=3, prop=0.5)
    keys = jax.random.split(KEY, 2)
    labels = jax.vmap(trial)(keys).annotations.label
    assert (labels[1] == trial(keys[1]).annotations.label).all()
    assert (labels[0] != labels[1]).any()


@pytest.mark.parametrize("option", [{"prop": 0}, {"prop": 1.5}, {"workers_per_item": 2}])
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        annotate(KEY, [0], ROWS, **option)
