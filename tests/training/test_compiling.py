import flax.linen as nn
import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lfc_jax._kernels.compiling import (
    brief_runs,
    for_part,
    fused,
    plain_arithmetic,
    quick_options,
    unfused,
)
from lfc_jax.backbones import MLP, TextCNN
from lfc_jax.backbones.headed import Headed
from lfc_jax.backbones.layers import dropout
from lfc_jax.objectives import Consensus, LabelSelection

KEY = jax.random.key(7)

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="shortcuts are a CPU's")


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_fused_keys_draw_jaxs_own_bits(bits):
    def draws(key):
        keys = jax.random.split(jax.random.fold_in(key, 2**31 + 5), (2, 3))
        return jax.random.key_data(keys), jax.random.bits(keys[1, 2], (4, 5), f"uint{bits}")

    assert fused(KEY).dtype != KEY.dtype == unfused(fused(KEY)).dtype
    with jax.enable_x64(bits == 64):
        for ours, jaxs in zip(draws(fused(KEY)), draws(KEY), strict=True):
            assert_array_equal(ours, jaxs)


def test_other_generators_keep_their_own_keys():
    assert fused(key := jax.random.key(0, impl="rbg")) is key
    with jax.threefry_partitionable(False):
        assert fused(KEY) is KEY


def test_only_the_packages_own_parts_get_fused_keys():
    class Own(Consensus):
        pass

    for part in MLP(2), LabelSelection():
        assert for_part(part, KEY).dtype != KEY.dtype
    for part in nn.Dense(2), Headed(nn.Dense(2), 2), Own():
        assert for_part(part, fused(KEY)).dtype == KEY.dtype


def test_plain_arithmetic_has_none_of_the_shortcuts():
    def program():
        tokens = np.ones((1, 30), int)
        return str(jax.make_jaxpr(lambda key: TextCNN(9).init_with_output(fused(key), tokens))(KEY))

    assert "fused" in (quick := program()) and "custom_vjp" in quick
    with plain_arithmetic():
        assert "fused" not in (plain := program()) and "custom_vjp" not in plain


def test_only_brief_runs_get_quick_options_and_this_xla_takes_them():
    jax.config.update("jax_disable_most_optimizations", False)
    try:
        usual = quick_options()
        with brief_runs(True):
            brief, slight = quick_options(), quick_options(is_slight=True)
    finally:
        jax.config.update("jax_disable_most_optimizations", True)
    assert brief and not usual and slight != brief
    for options in brief, slight:
        assert jax.jit(lambda x: x + 1, compiler_options=dict(options))(1) == 2


def test_our_dropout_and_its_gradient_are_flaxs():
    class Dropped(nn.Module):
        ours: bool

        @nn.compact
        def __call__(self, x):
            return dropout(x, 0.3, True) if self.ours else nn.Dropout(0.3, deterministic=False)(x)

    def squares(x, ours):
        return (Dropped(ours).apply({}, x, rngs={"dropout": KEY}) ** 2).sum()

    x, found = np.arange(-20.0, 20), jax.jit(jax.grad(squares), static_argnums=1)
    assert 5 < np.count_nonzero(found(x, True)) < 35
    assert_array_equal(found(x, True), found(x, False))
