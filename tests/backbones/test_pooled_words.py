import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax._kernels import pooled_words as kernels
from lfc_jax._kernels.pooled_words import pooled_words

POOL, WIDTH = 3, 2


def batch(seed):
    """A full text, an empty one, and one with padding inside and after it."""
    rng = np.random.default_rng(seed)
    tokens = rng.integers(1, 30, (4, 24)) * (np.arange(24) < np.c_[[24, 0, 17, 5]])
    tokens[2, 3:10] = 0
    shapes = (40, 5), (WIDTH, 5, 6), (4, 7, 6)
    return tokens, *(rng.normal(size=shape).astype(np.float32) for shape in shapes)


def by_hand(tokens, table, kernel, cotangent):
    """The maxima, and the gradients of their sum with these weights, in float64."""
    pooled, of_table, of_kernel = (np.zeros(x.shape) for x in (cotangent, table, kernel))
    for (text, window, f), weight in np.ndenumerate(cotangent):
        grams = [tokens[text, at : at + WIDTH] for at in POOL * window + np.arange(POOL)]
        outputs = [(table[gram].astype(float) * kernel[..., f]).sum() for gram in grams]
        pooled[text, window, f], best = max(outputs), grams[np.argmax(outputs)]
        np.add.at(of_table, best, weight * kernel[..., f])
        of_kernel[..., f] += weight * table[best]
    return pooled, of_table, of_kernel


@pytest.mark.parametrize("at_once", [7, 512])
def test_the_maxima_and_gradients_of_several_runs_equal_a_loop_over_windows(monkeypatch, at_once):
    monkeypatch.setattr(kernels, "_AT_ONCE", at_once)

    def run(tokens, table, kernel, cotangent):
        pooled, back = jax.vjp(lambda *x: pooled_words(POOL, tokens, *x), table, kernel)
        return pooled, *back(cotangent)

    batches = [batch(0), batch(1)]
    found = jax.jit(jax.vmap(run))(*map(jnp.array, zip(*batches, strict=True)))
    for number, one in enumerate(batches):
        for ours, right in zip(found, by_hand(*one), strict=True):
            assert_allclose(ours[number], right, atol=2e-5)
