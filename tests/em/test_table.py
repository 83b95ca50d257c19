from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Gold, em
from lfc_jax._kernels.votes import count_votes
from lfc_jax.annotators import CandidateSet, ConfusionMatrix
from lfc_jax.em import restarts
from lfc_jax.em.alignment import match_classes
from lfc_jax.em.starts import first_posteriors as starts_of
from tests import oracle

KEY = jax.random.key(0)
BOTH = pytest.mark.parametrize("kind", [ConfusionMatrix, CandidateSet])


def first_posteriors(key, a, n, start):
    return starts_of(start, key, count_votes(a), None, 0, None, jnp.arange(n), lambda x: x)


@BOTH
@pytest.mark.parametrize(("max_iter", "tol"), [(0, 0.0), (7, 0.0), (100, 1e-3), (2, 1e-3)])
def test_the_loop_equals_algorithm_1(kind, max_iter, tol):
    a = oracle.random_crowd(3, kind is CandidateSet)
    posterior, params, iterations = oracle.em(a, 0.1, max_iter, tol)
    fit = em.fit(KEY, a, kind(0.1), max_iter=max_iter, tol=tol)
    assert_allclose(fit.posterior, posterior, atol=2e-5)
    assert_allclose(fit.params, params, atol=2e-5)
    assert fit.restarts.iterations.tolist() == [iterations]
    assert fit.restarts.converged.tolist() == [max_iter == 100]


@BOTH
def test_momentum_reaches_the_fixed_point_of_plain_em_in_fewer_iterations(kind):
    a = oracle.random_crowd(3, kind is CandidateSet, n_items=250, size=1000)
    early = em.fit(KEY, a, kind(0.1), max_iter=4, tol=1e-5)
    assert_allclose(early.params, oracle.em(a, 0.1, 4, 1e-5)[1], atol=2e-5)
    plain, fit = (em.fit(KEY, a, kind(0.1), max_iter=199, tol=tol) for tol in (0.0, 1e-5))
    assert_allclose(fit.posterior, plain.posterior, atol=1e-3)
    assert fit.restarts.iterations[0] < 0.7 * (plain.changes < 1e-5).argmax()


@pytest.mark.parametrize(("items", "answers"), [(30, 150), (1000, 1500)])
def test_a_small_or_thin_crowd_runs_plain_em(items, answers):
    """Momentum would carry it past workers who guess, and swap the classes."""
    a = oracle.random_crowd(3, False, n_items=items, size=answers).pad(1500, n_items=1000)
    fit, plain = (em.fit(KEY, a, ConfusionMatrix(), max_iter=6, tol=x) for x in (1e-9, 0.0))
    np.testing.assert_array_equal(fit.params, plain.params)


def test_the_published_options_run_plain_em():
    a = oracle.random_crowd(3, sets=False, n_items=400, size=1000)
    fit, plain = (em.fit(KEY, a, ConfusionMatrix(0.0), max_iter=6, tol=x) for x in (1e-4, 0.0))
    np.testing.assert_array_equal(fit.params, plain.params)


def test_slow_restarts_and_trials_that_run_alone_end_as_in_a_batch(monkeypatch):
    a = oracle.random_crowd(5, sets=False, size=70)

    def trials():
        fit = partial(em.fit.__wrapped__, restarts=5, align=False, tol=1e-2)
        batch = jax.jit(jax.vmap(lambda key: fit(key, a, ConfusionMatrix())))
        return batch(jax.random.split(KEY))

    together = trials()
    monkeypatch.setattr(restarts, "_LEAST_WORK_TO_SPLIT", 0)
    monkeypatch.setattr(restarts, "_LEAST_WORK_IN_TURN", 0)
    assert len(np.unique(together.restarts.iterations[0])) > 2
    jax.tree.map(partial(assert_allclose, atol=1e-4), trials(), together)


def test_changes_are_those_of_the_kept_restart():
    a = oracle.random_crowd(3, sets=False)
    params = [oracle.em(a, 0.1, n)[1] for n in range(5)]
    changes = em.fit(KEY, a, ConfusionMatrix(), max_iter=4, tol=0.0).changes
    assert_allclose(changes[:4], np.abs(np.diff(params, axis=0)).max((1, 2, 3)), atol=2e-6)
    assert np.isnan(changes[4:]).all()
    assert np.isfinite(em.fit(KEY, a, ConfusionMatrix(), max_iter=230, tol=0.0).changes).all()


@BOTH
def test_gold_is_clamped_in_every_iteration(kind):
    a = oracle.random_crowd(3, kind is CandidateSet)
    against_the_votes = oracle.vote_shares(a).argmin(1)
    gold = Gold(against_the_votes, np.arange(30) < 4)
    fit = em.fit(KEY, a, kind(0.1), gold=gold, max_iter=6, tol=0.0)
    posterior, params, _ = oracle.em(a, 0.1, 6, gold=dict(enumerate(against_the_votes[:4])))
    assert_allclose(fit.posterior, posterior, atol=2e-5)
    assert_allclose(fit.params, params, atol=2e-5)


@BOTH
@pytest.mark.parametrize("criterion", ["marginal", "expected"])
def test_batched_restarts_equal_looped_and_the_best_is_kept(kind, criterion):
    a, model = oracle.random_crowd(5, kind is CandidateSet, size=70), kind(0.1)
    fit = em.fit(
        KEY, a, model, restarts=5, start="sample", criterion=criterion, align=False, tol=1e-2
    )
    starts = first_posteriors(jax.random.split(KEY)[0], a, 5, "sample")
    ends, iterations = [], []
    for start in np.asarray(starts, float).swapaxes(0, 1):
        _, params, prior, n = oracle.em_in_full(a, 0.1, 100, 1e-2, start=start)
        ends.append(oracle.e_step(a, params, prior))
        iterations.append(n)
    posteriors, marginal, expected = zip(*ends, strict=True)
    assert len(set(iterations)) > 1
    assert fit.restarts.iterations.tolist() == iterations
    assert_allclose(fit.restarts.log_likelihood, marginal, rtol=1e-5)
    assert_allclose(fit.restarts.expected_log_likelihood, expected, rtol=1e-5)
    assert fit.best == np.argmax(marginal if criterion == "marginal" else expected)
    assert_allclose(fit.posterior, posteriors[fit.best], atol=1e-4)
    assert np.isfinite(fit.changes).sum() == iterations[fit.best]


def test_starts_are_drawn_from_the_vote_shares():
    a = oracle.random_crowd(0, sets=True)
    starts, shares = first_posteriors(KEY, a, 4000, "votes"), oracle.vote_shares(a)
    assert_allclose(starts[:, 0], shares, atol=1e-6)
    assert set(np.unique(starts[:, 1:])) == {0, 1}
    assert_allclose(starts.mean(1), shares, atol=0.04)
    assert (starts.sum(1)[shares == 0] == 0).all()
    assert_allclose(first_posteriors(KEY, a, 3, "votes"), starts[:, :3], atol=1e-6)


def test_a_second_call_does_not_trace_again():
    traces = []

    @jax.tree_util.register_dataclass
    @dataclass(frozen=True)
    class Counting(ConfusionMatrix):
        def incidence(self, annotations):
            traces.append(1)
            return super().incidence(annotations)

    for seed in (1, 2):
        a = oracle.random_crowd(seed, sets=False)
        em.fit(jax.random.key(seed), a, Counting(seed / 10), max_iter=seed, tol=seed / 100)
    assert len(traces) == 1


def test_alignment_undoes_a_permutation_except_where_gold_pins_it():
    shares = jnp.eye(5)[np.array([0, 1, 2, 3, 0, 1])]
    permuted = shares[:, np.array([1, 2, 0, 3, 4])]
    order = match_classes(permuted, shares, jnp.zeros(5, bool))
    assert order.tolist() == [2, 0, 1, 3, 4]
    assert match_classes(permuted, shares, jnp.arange(5) == 0)[0] == 0


def test_an_aligned_fit_is_the_same_model_under_other_names():
    permuted = 0
    for seed in range(12):
        a = oracle.random_crowd(seed, sets=True)
        a = type(a).create(a.item, a.worker, np.random.default_rng(seed).permutation(a.label))
        raw, fit = (em.fit(KEY, a, CandidateSet(), start="sample", align=x) for x in (False, True))
        assert_allclose(oracle.e_step(a, fit.params, fit.prior)[0], fit.posterior, atol=1e-4)
        gain = ((fit.posterior - raw.posterior) * oracle.vote_shares(a)).sum()
        assert gain > -1e-4
        permuted += gain > 1e-3
    assert permuted


@pytest.mark.parametrize(
    "option", [{"start": "x"}, {"criterion": "x"}, {"restarts": 0}, {"devices": "x"}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        em.fit(KEY, oracle.random_crowd(0, sets=False), ConfusionMatrix(), **option)
