import numpy as np
import pytest
from scipy.special import softmax

from lfc_jax.auto import Settings
from lfc_jax.auto.content import calibrate, numbers_with_content, signal
from lfc_jax.models.matrix_scaling import fit_factor
from lfc_jax.ridge import Learner


def drawn(rng, p):
    return (rng.random((len(p), 1)) > p.cumsum(1)).sum(1)


def test_the_slope_is_that_of_the_truth_and_not_of_the_noisy_answers():
    rng = np.random.default_rng(0)
    scores, intercept = rng.normal(size=(20_000, 3)), np.log([0.6, 0.3, 0.1])
    p, confusion = softmax(2 * scores + intercept, 1), 0.1 + 0.7 * np.eye(3)
    evidence = confusion.T[drawn(rng, confusion[drawn(rng, p)])]
    slope, found = calibrate(scores[:, None], evidence[:, None], p.mean(0)[None], 0 * p[:, None])
    assert slope.item() == pytest.approx(2, abs=0.1)
    np.testing.assert_allclose(softmax(found[0]), np.exp(intercept), atol=0.02)


def test_noise_gives_no_signal_and_a_weak_feature_does():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 5)).astype(np.float32)
    learner = Learner(x)
    assert (
        signal(learner, np.eye(2)[(x[:, 0] + rng.normal(size=400) > 0) * 1])
        > Settings().least_content_signal
    )
    assert (
        max(signal(learner, np.eye(3)[rng.integers(3, size=400)]) for _ in range(300))
        < Settings().least_content_signal
    )


def test_numbers_equal_the_posterior_under_the_true_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 1)).astype(np.float32)
    truth, noise = 0.8 * x[:, 0] + 0.6 * rng.normal(size=1500), rng.choice([0.25, 1], 1500)
    rating = truth + noise**0.5 * rng.normal(size=1500)
    mean, variance, opinion = numbers_with_content(
        Learner(x), rating / (1 + noise), noise / (1 + noise)
    )
    exact = 1 / (1 / noise + 1 / 0.36)
    assert np.abs(mean - exact * (rating / noise + 0.8 * x[:, 0] / 0.36)).mean() < 0.05
    np.testing.assert_allclose(variance, exact, rtol=0.2)
    assert opinion.deviation == pytest.approx(0.6, abs=0.06)


def test_temperature_scaling_finds_the_factor_and_few_items_give_no_certainty():
    logits = np.random.default_rng(0).normal(size=(5000, 4))
    assert fit_factor(3 * logits, softmax(logits, 1)) == pytest.approx(1 / 3, abs=0.01)
    sure = np.eye(2)[[0, 1] * 4]
    assert softmax(fit_factor(sure, sure) * sure, 1).max() == pytest.approx(0.9, abs=1e-3)
