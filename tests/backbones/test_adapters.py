"""Modules as people write them: each trains, and none predicts from the rest of its batch."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose

from lfc_jax.backbones.adapters import adapt

X = np.random.default_rng(0).normal(2, 1, (8, 4)).astype(np.float32)


class Flagged(nn.Module):
    @nn.compact
    def __call__(self, x, use_running_average=False):
        return nn.Dense(2)(nn.BatchNorm()(x, use_running_average))


class FlaggedTwice(nn.Module):
    use_running_average: bool | None = None

    @nn.compact
    def __call__(self, x, use_running_average=None):
        flag = nn.merge_param("flag", self.use_running_average, use_running_average)
        return nn.Dense(2)(nn.BatchNorm(flag)(x))


class Sowing(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        x = nn.BatchNorm(not train)(x)
        self.sow("intermediates", "x", x)
        self.sow("losses", "size", (x**2).mean())
        self.sow("latest", "x", x, reduce_fn=lambda _, new: new)
        return nn.Dense(2)(nn.Dropout(0.5)(x, not train))


class Modern(nnx.Module):
    def __init__(self, outputs=2, *, rngs):
        self.norm, self.last = nnx.BatchNorm(4, rngs=rngs), nnx.Linear(4, outputs, rngs=rngs)
        self.drop = nnx.Dropout(0.5)

    def __call__(self, x, *, rngs, use_running_average=False):
        x = self.norm(x, use_running_average=use_running_average)
        self.sow(nnx.Intermediate, "x", x)
        return self.last(self.drop(x, rngs=rngs))


def called_before():
    model = Modern(rngs=nnx.Rngs(0))
    model(X, rngs=nnx.Rngs(0))
    return model


MODULES = {
    "use_running_average": (Flagged, False),
    "the flag as a field": (partial(FlaggedTwice, False), False),
    "the flag left open": (FlaggedTwice, False),
    "layers fixed in training mode": (
        lambda: nn.Sequential(
            [nn.BatchNorm(False), nn.Dropout(0.5, deterministic=False), nn.Dense(2)]
        ),
        True,
    ),
    "layers with no mode": (
        lambda: nn.Sequential([nn.BatchNorm(), nn.Dropout(0.5), nn.Dense(2)]),
        True,
    ),
    "sow": (Sowing, True),
    "NNX class": (lambda: Modern, True),
    "NNX partial": (lambda: partial(Modern, 2), True),
    "NNX instance that has sown": (called_before, True),
}


@pytest.mark.parametrize(("make", "noisy"), MODULES.values(), ids=MODULES)
def test_it_trains_in_a_loop_and_predicts_each_row_alone(make, noisy):
    backbone = adapt(make())

    @jax.jit
    def run(key):
        def step(variables, key):
            outputs, _, state = backbone.apply(variables, X, key)
            return variables | state, outputs

        first = backbone.init(key, X[:1])
        last, outputs = jax.lax.scan(step, first, jax.random.split(key))
        return outputs, *(
            backbone.apply(v, x)[0] for v, x in ((first, X), (last, X), (last, X[:2]))
        )

    trained, before, after, alone = run(jax.random.key(0))
    assert (trained[0] != trained[1]).any() == noisy
    assert np.abs(after - before).max() > 1e-3, "the running statistics never moved"
    assert_allclose(alone, after[:2], atol=1e-6)
