import jax
import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from lfc_jax.api.correction import corrected, fit_correction
from lfc_jax.backbones import MLP


def test_it_recovers_the_factor_and_the_biases_that_drew_the_labels():
    rng, bias = np.random.default_rng(0), np.array([1.0, -1.0, 0.0])
    outputs = rng.normal(0, 3, (5000, 3))
    truth = rng.multinomial(1, softmax(0.5 * outputs + bias, 1)).argmax(1)
    factor, found = fit_correction(outputs, truth)
    assert_allclose([factor, *found], [0.5, *bias], atol=0.08)


def test_it_is_folded_into_the_last_layer():
    x, module, bias = np.eye(4, dtype=np.float32), MLP(2, hidden=(3,)), np.array([1.0, -2.0])
    variables = corrected(module.init(jax.random.key(0), x), 1.0, bias)
    before, after = (module.apply(v, x)[0] for v in (variables, corrected(variables, 3.0, bias)))
    assert_allclose(after, 3 * before + bias, atol=1e-2)
