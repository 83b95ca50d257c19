from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax.simulate import (
    InputEffects,
    Sources,
    annotate,
    one_coin_workers,
    sample_input_effects,
    sample_workers,
    simulate_crowd,
)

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


@pytest.mark.parametrize("shape", [(), (20_000,), (20_000, 1)])
def test_difficulty_is_the_chance_of_a_guess(shape):
    difficulty = np.resize([0.6, 0], shape)
    sets = np.asarray(annotate(KEY, ZEROS, ROWS, difficulty=difficulty).label)[:, None] == range(4)
    row = np.asarray(ROWS[0, 0])
    assert_allclose(sets[::2].mean(0), 0.4 * row + 0.15, atol=0.015)
    assert_allclose(sets[1::2].mean(0), row if shape else 0.4 * row + 0.15, atol=0.015)


def test_input_effects_shift_the_assigned_workers_log_odds():
    rng, x = np.random.default_rng(0), np.array([[1.0, 0.5], [-1, 0]])
    effects = InputEffects(
        np.tile(x, (10_000, 1)), rng.normal(size=(2, 2)), rng.normal(size=(2, 2, 4))
    )
    assignment = np.tile([1, 0], (20_000, 1))
    a = annotate(KEY, ZEROS, np.tile(ROWS, (2, 1, 1)), assignment=assignment, effects=effects)
    assert (a.worker == assignment.ravel()).all()
    label = np.asarray(a.label).reshape(-1, 2, 2)
    for kind, worker in np.ndindex(2, 2):
        odds = np.asarray(ROWS)[0, 0] * np.exp(x[kind] @ effects.lure[worker])
        odds[0] *= np.exp(x[kind] @ effects.skill[worker])
        found = np.bincount(label[:, kind, 1 - worker], minlength=4) / len(label)
        assert_allclose(found, odds / odds.sum(), atol=0.015)
        assert found[3] == 0


def test_sampled_effects_have_their_strength_and_correlation():
    x = np.random.default_rng(0).normal(50, 9, (200, 400))
    x[:, :200] = 0.1
    effects = jax.device_get(sample_input_effects(KEY, x, 20, 3, strength=2.0, shared=0.3))
    assert not effects.inputs[:, :200].any()
    shifts = effects.inputs @ effects.skill.T, effects.inputs @ effects.lure
    assert_allclose([np.sqrt((x**2).mean()) for x in shifts], 2, rtol=0.08)
    alike = np.corrcoef(effects.lure.reshape(20, -1))[np.triu_indices(20, 1)]
    assert_allclose(alike.mean(), 0.3, atol=0.04)


def test_only_the_workers_of_one_source_err_together():
    sources = Sources([0, 0, 1, -1], one_coin_workers([0.6, 0.8], 2), [1, 0.5, 1, 1])
    a = annotate(KEY, ZEROS, one_coin_workers([1, 1, 1, 0.7], 2), sources=sources)
    wrong = np.asarray(a.label).reshape(-1, 4)
    rates = np.array([0.4, 0.2, 0.2, 0.3])
    both = np.outer(rates, rates) + np.diag(rates - rates**2)
    both[0, 1] = both[1, 0] = 0.2
    assert_allclose(wrong.T @ wrong / len(wrong), both, atol=0.012)


def test_a_set_is_copied_whole_from_a_source_that_reads_a_partial_label():
    truth, exact = np.tile([True, True, False, False], (2000, 1)), np.eye(4)[None]
    sources = Sources([0], exact[:, [2, 3, 0, 1]], 0.5)
    sets = np.asarray(annotate(KEY, truth, exact, prop=1.0, sources=sources).label)
    copied = sets[:, 2:].any(1)
    assert (sets[copied].sum(1) == 1).all()
    assert_allclose(sets[:, 2:].mean(0), 0.25, atol=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": [0, 4]}, "truth must be from 0 to 3; got 4"),
        ({"difficulty": [0.5]}, "difficulty must have shape"),
        ({"difficulty": [0.5, np.nan]}, "difficulty must be from 0 to 1"),
        ({"assignment": [[0], [1]]}, "assignment must be from 0 to 0"),
        ({"assignment": [[0]]}, r"assignment must be \[2, answers"),
        ({"assignment": [[0], [0]], "workers_per_item": 1}, "either"),
        ({"sources": Sources([1], ROWS)}, "source must be from -1 to 0"),
        ({"sources": Sources([0, 0], ROWS)}, "source must have shape"),
        ({"effects": InputEffects([[1.0]], [[1.0]], np.ones((1, 1, 4)))}, "inputs must have shape"),
    ],
)
def test_causes_that_do_not_fit_the_crowd_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        annotate(KEY, **{"truth": [0, 1], "confusion": ROWS} | options)
