import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.backbones.layers import GRU, Conv1D

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)


def shapes(module, x):
    params = jax.eval_shape(module.init, KEY, x)["params"]
    return {name: layer["kernel"].shape for name, layer in params.items() if name != "embedding"}


def test_the_defaults_are_table_1():
    assert shapes(MLP(8), jnp.zeros((1, 4, 4, 512))) == {
        "hidden_0": (8192, 128),
        "output": (128, 8),
    }
    assert shapes(TextCNN(9), jnp.zeros((1, 1000), int)) == {
        "conv_0": (3, 300, 128),
        "conv_1": (5, 128, 128),
        "hidden_0": (4992, 32),
        "output": (32, 1),
    }
    tagger = shapes(Tagger(9), jnp.zeros((1, 109), int))
    assert tagger == {"conv_0": (5, 300, 512), "gru": (50, 150), "output": (50, 9)}


@pytest.mark.parametrize("words", [5, 50])
@pytest.mark.parametrize(("width", "length"), [(3, 8), (5, 5), (5, 9), (5, 13)])
def test_the_convolution_equals_flaxs(words, width, length):
    table, tokens = jnp.array(RNG.normal(size=(words, 4))), RNG.integers(words, size=(2, length))
    params = {"params": {"kernel": RNG.normal(size=(width, 4, 6)), "bias": RNG.normal(size=6)}}
    expected = nn.Conv(6, (width,), padding="VALID").apply(params, table[tokens])
    ours = jax.jit(Conv1D(6, width).apply)
    assert_allclose(ours(params, tokens, table), expected, atol=3e-5)
    assert_allclose(ours(params, table[tokens]), expected, atol=3e-5)


def test_the_gru_equals_its_equations():
    x = RNG.normal(size=(1, 5, 3))
    p = jax.tree.map(lambda v: RNG.normal(size=v.shape), GRU(2).init(KEY, x)["params"])
    state, expected = np.zeros(2), []
    for token in x[0]:
        i = (token @ p["input"]["kernel"] + p["input"]["bias"]).reshape(3, 2)
        h = (state @ p["kernel"] + p["bias"]).reshape(3, 2)
        reset, keep = 1 / (1 + np.exp(-i[:2] - h[:2]))
        state = keep * state + (1 - keep) * np.tanh(i[2] + reset * h[2])
        expected.append(state)
    assert_allclose(GRU(2).apply({"params": p}, x)[0], expected, atol=1e-5)


def test_dropout_is_for_training_only_and_must_leave_some_units():
    module, x = MLP(2, (4000,), dropout=0.3), jnp.ones((1, 3))
    variables = module.init(KEY, x)
    whole, dropped = (
        module.apply(variables, x, t, rngs={"dropout": KEY})[1] for t in (False, True)
    )
    factor = np.asarray(dropped[whole > 0] / whole[whole > 0])
    assert_allclose(np.unique(factor.round(4)), [0, 1 / 0.7], atol=1e-4)
    assert_allclose(factor.mean(), 1, atol=0.05)
    with pytest.raises(ValueError, match="dropout rate"):
        MLP(2, dropout=1.0).init(KEY, x)


def test_padding_changes_no_tag():
    module, tokens = Tagger(9, embedding=4, filters=5, hidden=3), jnp.array([[3, 1, 4, 0, 0, 0]])
    variables = module.init(KEY, tokens)
    padded, bare = (module.apply(variables, x)[0] for x in (tokens, tokens[:, :3]))
    assert_allclose(padded[:, :3], bare, atol=1e-6)


def test_the_text_cnn_reads_very_short_texts():
    module, tokens = TextCNN(9, embedding=4, filters=8), jnp.array([[5], [6]])
    outputs = module.init_with_output(KEY, tokens)[0][0]
    assert outputs[0] != outputs[1]
