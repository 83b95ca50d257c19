"""What must hold of every annotator model. A model that the package exports is picked up here."""

import itertools
from dataclasses import is_dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, annotators, em
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from tests import oracle

KEY = jax.random.key(0)
EXACT = [m for name in annotators.__all__ if is_dataclass(m := getattr(annotators, name))]
MODELS = [*EXACT, ShrunkConfusionMatrix, ShrunkCandidateSet]


@pytest.fixture(params=MODELS)
def model(request):
    return request.param(smoothing=0.3)


@pytest.fixture
def crowd(model):
    """Draws crowds with sets if the model reads them, and with single labels if not."""
    try:
        jax.eval_shape(model.incidence, oracle.random_crowd(0, sets=True))
        sets = True
    except ValueError:
        sets = False
    return lambda seed, **sizes: oracle.random_crowd(seed, sets, **sizes)


def test_posterior_equals_brute_force(model, crowd):
    a = crowd(1, n_items=4, size=9)
    params, prior = map(np.asarray, jax.jit(em.m_step)(model, oracle.vote_shares(a), a))
    mass, matrices = np.zeros((4, 3)), oracle.untied(params, 3)
    for truth in itertools.product(range(3), repeat=4):
        joint = np.prod(prior[list(truth)], dtype=float)
        for item, worker, label, weight in oracle.entries(a):
            joint *= oracle.chance(matrices[worker, truth[item]], label) ** float(weight)
        mass[range(4), truth] += joint
    found = jax.jit(em.e_step)(model, params, prior, a)
    assert_allclose(found.posterior, mass / mass[0].sum(), atol=2e-6)
    assert_allclose(found.log_likelihood, np.log(mass[0].sum()), rtol=1e-5)


@jax.jit
def objectives(model, start, a):
    def step(posterior, _):
        params, prior = em.m_step(model, posterior, a)
        found = em.e_step(model, params, prior, a)
        penalty = model.log_prior(params) + model.smoothing * jnp.log(prior).sum()
        return found.posterior, found.log_likelihood + penalty

    return jax.lax.scan(step, start, length=40)[1]


@pytest.mark.parametrize("smoothing", [0.0, 0.1, 2.0])
def test_the_objective_never_falls(model, crowd, smoothing):
    """The shrunk models estimate their priors as they go, so their likelihood need only rise."""
    model = replace(model, smoothing=smoothing)
    for seed in range(4):
        start = np.random.default_rng(seed).dirichlet(np.ones(3), 30)
        objective = np.asarray(objectives(model, start, crowd(seed)))
        assert np.diff(objective).min() > -2e-4 or type(model) not in EXACT
        assert objective[-1] > objective[0] + 1


def test_padding_row_order_and_worker_names_change_nothing(model, crowd):
    a = crowd(2)
    order = np.random.default_rng(0).permutation(150)
    shuffled = jax.tree.map(lambda x: x[order], a)
    renamed = replace(a, worker=3 - a.worker)
    options = {"restarts": 3, "start": "sample", "max_iter": 8, "tol": 0.0}
    expected = em.fit(KEY, a, model, **options)
    for other in (shuffled, renamed, a.pad(400, n_items=37, n_workers=6)):
        found = em.fit(KEY, other, model, **options)
        assert_allclose(found.posterior[:30], expected.posterior, atol=1e-4)
        assert_allclose(found.prior, expected.prior, atol=1e-5)
        assert_allclose(found.restarts.log_likelihood, expected.restarts.log_likelihood, rtol=1e-5)


def test_batched_trials_equal_looped(model, crowd):
    crowds, keys = [crowd(seed) for seed in range(3)], jax.random.split(KEY, 3)

    def run(key, a):
        return em.fit(key, a, model, restarts=2, tol=1e-2)

    batched = jax.vmap(run)(keys, jax.tree.map(lambda *x: jnp.stack(x), *crowds))
    assert len(np.unique(batched.restarts.iterations)) > 1
    for trial in range(3):
        alone = run(keys[trial], crowds[trial])
        assert_allclose(batched.posterior[trial], alone.posterior, atol=1e-5)
        assert (batched.restarts.iterations[trial] == alone.restarts.iterations).all()


def test_unsmoothed_zeros_and_empty_classes_stay_finite(model):
    a = Annotations.create([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0], n_classes=4, n_workers=3)
    fit = em.fit(KEY, a, replace(model, smoothing=0.0))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(fit._replace(changes=())))
    assert_allclose(fit.posterior.sum(1), 1, atol=1e-6)
    assert fit.posterior[:, 2:].max() < 1e-6


def test_the_steps_have_finite_gradients(model, crowd):
    a = crowd(0)

    def likelihood(posterior):
        return em.e_step(model, *em.m_step(model, posterior, a), a).log_likelihood

    gradient = jax.jit(jax.grad(likelihood))(oracle.vote_shares(a))
    assert np.isfinite(gradient).all()
    assert np.abs(gradient).max() > 0


def test_no_two_models_can_share_a_compiled_program():
    structures = [jax.tree.structure(kind()) for kind in MODELS]
    assert all(a != b for a, b in itertools.combinations(structures, 2))
