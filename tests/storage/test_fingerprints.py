from dataclasses import field, make_dataclass
from functools import partial

import flax.linen as nn
import numpy as np
import optax
from flax import nnx

from lfc_jax.storage.fingerprints import describe


def test_a_new_setting_changes_a_description_only_when_it_is_used():
    old = make_dataclass("Net", ["width", ("depth", int, 2)])
    new = make_dataclass(
        "Net", ["width", ("skips", list, field(default_factory=list)), ("depth", int, 2)]
    )
    assert describe(old(8, depth=3)) == describe(new(8, depth=3)) == "Net(depth=3, width=8)"
    assert describe(new(8, [1], 3)) == "Net(depth=3, skips=(1), width=8)"


def test_modules_functions_and_arrays_are_told_apart():
    def examples():
        long = np.zeros(10_000)
        return [
            nn.Sequential([nn.Dense(3), nn.relu]),
            nn.Sequential([nn.Dense(3), nn.tanh]),
            nn.Sequential([nn.Dense(3, use_bias=False), nn.relu]),
            *(nnx.Linear(2, 3, rngs=nnx.Rngs(seed)) for seed in (0, 1)),
            *(nnx.Sequential(nnx.Dropout(rate, rngs=nnx.Rngs(0))) for rate in (0.1, 0.2)),
            *(partial(optax.adam, b1=b1) for b1 in (0.8, 0.9)),
            long,
            long + (np.arange(10_000) == 5000),
        ]

    first, second = (list(map(describe, examples())) for _ in range(2))
    assert first == second
    assert len(set(first)) == len(first)
    assert first[0] == "Sequential(layers=(Dense(features=3), relu))"
