from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from lfc_jax import Gold, em
from lfc_jax.aggregation import dawid_skene, slc
from lfc_jax.annotators import CandidateSet
from lfc_jax.backbones import MLP
from lfc_jax.joint import (
    HostClassifier,
    LogisticRegression,
    NearestNeighbours,
    Network,
    jlc,
    raykar,
)
from lfc_jax.simulate import annotate, simulate_crowd
from tests import oracle, toy

KEY = jax.random.key(0)
X, TRUTH, _ = toy.blobs(300)
SMALL = X[:30]
SOFT = np.random.default_rng(0).dirichlet(np.ones(3), 30)
WEAK = annotate(KEY, TRUTH, jnp.tile(0.25 + 0.25 * jnp.eye(3), (3, 1, 1)), prop=0.5)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Frequencies(em.ClassFrequencies):
    """A classifier that only refits the class frequencies, and gives them to each item."""

    def probabilities(self, state):
        return jnp.tile(state, (30, 1))


@pytest.mark.parametrize(
    ("joint", "sequential", "sets"), [(jlc, slc, True), (raykar, dawid_skene, False)]
)
def test_with_class_frequencies_the_joint_method_is_the_sequential_one(joint, sequential, sets):
    a = oracle.random_crowd(1, sets)
    options = {"restarts": 2, "start": "sample", "align": False, "max_iter": 8, "tol": 0.0}
    expected, found = sequential(KEY, a, **options), joint(KEY, a, Frequencies(), **options)
    assert_allclose(found.posterior, expected.posterior, atol=1e-5)
    assert_allclose(found.params, expected.params, atol=1e-5)
    # scikit-learn's own frequency classifier is unsmoothed, and sees no weight below 0.01.
    dummy = HostClassifier(DummyClassifier(), SMALL, held_out=False, floor=0.0)
    assert_allclose(joint(KEY, a, dummy, **options).posterior, expected.posterior, atol=0.01)


@pytest.mark.parametrize(("held_out", "floor"), [(False, 0.0), (True, 0.1)])
def test_jlc_with_5nn_equals_algorithm_2(held_out, floor):
    a = oracle.random_crowd(2, sets=True)
    near = NearestNeighbors().fit(SMALL).kneighbors(None if held_out else SMALL)[1]
    posterior = oracle.vote_shares(a)
    for _ in range(6):
        prior = posterior[near].mean(1) * (1 - floor) + floor / 3
        posterior, _, eq_12 = oracle.e_step(a, oracle.m_step(a, posterior, 0.1)[0], prior)
    classifier = NearestNeighbours.create(SMALL + 1000, held_out=held_out, floor=floor)
    fit = jlc(KEY, a, classifier, max_iter=5, tol=0.0)
    assert_allclose(fit.posterior, posterior, atol=2e-5)
    eq_13 = eq_12 + (posterior * np.log(prior)).sum()
    assert_allclose(fit.restarts.expected_log_likelihood, eq_13, rtol=1e-5)


@pytest.mark.parametrize("make", [NearestNeighbours.create, LogisticRegression])
def test_the_jitted_and_host_loops_agree(make):
    a, classifier = oracle.random_crowd(5, sets=True, size=70), make(jnp.asarray(SMALL))
    options = {"restarts": 3, "tol": 1e-2, "gold": Gold(TRUTH[:30], np.arange(30) < 2)}
    jitted, host = (
        run(KEY, a, CandidateSet(), classifier, **options) for run in (em.fit, em.fit_on_host)
    )
    assert len(np.unique(jitted.restarts.iterations)) > 1
    jax.tree.map(lambda x, y: assert_allclose(x, y, rtol=1e-4, atol=1e-4), host, jitted)


def test_our_logistic_regression_and_scikit_learns_agree_in_the_loop():
    theirs = HostClassifier(linear_model.LogisticRegression(tol=1e-8), X, held_out=False, floor=0.0)
    ours, host = (jlc(KEY, WEAK, c, max_iter=4) for c in (LogisticRegression(X, steps=100), theirs))
    assert_allclose(ours.posterior, host.posterior, atol=0.02)


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(X),
        NearestNeighbours.create(X),
        Network(X, MLP(3, (8,), 0.0), first_epochs=5, learning_rate=0.01),
        HostClassifier(RandomForestClassifier(20, min_samples_leaf=10), X),
        HostClassifier(KNeighborsClassifier(15), X),
    ],
    ids=["logistic", "5NN", "network", "forest, by weights", "scikit-learn's kNN, by resampling"],
)
def test_with_informative_features_and_weak_workers_jlc_beats_slc(classifier):
    fit = jlc(KEY, WEAK, classifier, max_iter=8)
    assert (fit.labels == TRUTH).mean() > (slc(KEY, WEAK, restarts=1).labels == TRUTH).mean() + 0.1
    new, truth, _ = toy.blobs(50, seed=1)
    predicted = classifier.predict(classifier.init(KEY, fit.posterior), new)
    assert_allclose(predicted.sum(1), 1, atol=1e-5)
    assert (predicted.argmax(1) == truth).mean() > 0.85


def test_binary_raykar_finds_sensitivity_and_specificity():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=4000)
    confusion = jnp.array([[[0.9, 0.1], [0.4, 0.6]], [[0.55, 0.45], [0.05, 0.95]]])
    x = 2.0 * truth[:, None] + rng.normal(size=(4000, 2))
    fit = raykar(KEY, annotate(KEY, truth, confusion), LogisticRegression(x))
    assert_allclose(fit.params, confusion, atol=0.03)


def test_logistic_regression_equals_scikit_learn_on_soft_labels():
    x = np.column_stack([SMALL * [1, 10, 100, 1, 1, 1] + 50, np.ones(30)])
    reference = linear_model.LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10)
    reference.fit(np.repeat(x, 3, 0), np.tile(range(3), 30), sample_weight=SOFT.ravel())
    ours = LogisticRegression(jnp.asarray(x), l2=2.0)
    assert_allclose(
        ours.predict(ours.init(KEY, SOFT), x + 1), reference.predict_proba(x + 1), atol=1e-3
    )


@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(60), KNeighborsClassifier(1)], ids=repr
)
def test_held_out_predictions_do_not_echo_an_items_own_label(estimator):
    noise = np.random.default_rng(0).dirichlet(np.full(3, 0.1), 300)

    def echo(held_out):
        classifier = HostClassifier(estimator, X, held_out)
        said = classifier.probabilities(classifier.init(KEY, noise))
        assert said.min() > 0.01
        return (said.argmax(1) == noise.argmax(1)).mean()

    assert echo(held_out=True) < 0.45 < 0.8 < echo(held_out=False)


@pytest.mark.parametrize(
    "make",
    [lambda mask: NearestNeighbours.create(X, mask=mask), lambda mask: Network(X, MLP(3, ()), 2)],
    ids=["5NN", "network"],
)
def test_folds_and_trials_batch_and_a_masked_folds_labels_reach_no_fit(make):
    def fit(key, train, truth):
        a = simulate_crowd(key, truth, n_classes=3, n_workers=3, prop=0.5).annotations
        a = type(a)(a.item, a.worker, a.label, a.weight * train[a.item], 300, 3, 3)
        return jlc(key, a, make(train), restarts=2, align=False, max_iter=3).posterior

    keys, folds = jax.random.split(KEY), np.arange(300) % 2 == np.arange(2)[:, None]
    batched = jax.jit(jax.vmap(fit, (0, 0, None)))(keys, folds, TRUTH)
    alone = jax.jit(fit)(keys[1], folds[1], np.where(folds[1], TRUTH, 0))
    assert_allclose(batched[1], alone, atol=1e-4)


def test_features_for_too_few_items_are_refused():
    with pytest.raises(ValueError, match="features for 30 items, and 300"):
        jlc(KEY, WEAK, LogisticRegression(SMALL))
