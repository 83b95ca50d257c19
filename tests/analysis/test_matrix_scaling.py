import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from lfc_jax.backbones import MLP
from lfc_jax.models.matrix_scaling import corrected, fit_correction


@pytest.mark.parametrize(("n", "leak", "atol"), [(850, 0.0, 0.2), (9000, 0.3, 0.08)])
def test_it_recovers_the_map_that_drew_the_labels(n, leak, atol):
    rng, bias = np.random.default_rng(0), np.array([1.0, -1.0, 0.0])
    outputs, matrix = rng.normal(0, 3, (n, 3)), 0.5 * np.eye(3) + leak * np.eye(3, k=1)
    truth = rng.multinomial(1, softmax(outputs @ matrix + bias, 1)).argmax(1)
    found, found_bias = fit_correction(outputs, truth)
    # Adding the same to every logit changes nothing.
    assert_allclose((found - matrix).std(1), 0, atol=0.04)
    assert_allclose(found_bias, bias, atol=atol)


def test_it_is_folded_into_the_last_layer():
    x, module, bias = np.eye(4, dtype=np.float32), MLP(2, hidden=(3,)), np.array([1.0, -2.0])
    variables = corrected(module.init(jax.random.key(0), x), np.eye(2), bias)
    swap = 3 * np.eye(2)[::-1]
    before, after = (module.apply(v, x)[0] for v in (variables, corrected(variables, swap, bias)))
    assert_allclose(after, 3 * before[:, ::-1] + bias, atol=1e-2)
