from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from lfc_jax import Annotations
from lfc_jax.objectives import AnnotMix, Batch, Hyper, Minibatch, Sizes

KEY, RNG, MIX = jax.random.key(0), np.random.default_rng(0), AnnotMix(width=4)
A = Annotations.create(
    [0, 0, 1, 2, 2, 2], [0, 1, 0, 0, 1, 2], [0, 1, 2, 1, 1, 0], [1, 1, 0, 1, 1, 0]
)
MINIBATCH = Minibatch(inputs=RNG.normal(size=(3, 2)).astype(np.float32), annotations=A)
FIRST = MIX.init(KEY, Sizes(3, 3, 2))


def test_the_loss_equals_mixup_of_one_hot_rows():
    p = jax.tree.map(lambda x: RNG.normal(size=x.shape), FIRST)
    head, mixed = RNG.normal(size=(2, 3)), jax.jit(MIX.prepare)(KEY, MINIBATCH, Hyper())
    losses = []
    for i in (0, 1, 3, 4):
        j, share = (np.asarray(x)[i] for x in mixed.aux)
        x, worker, answer = (
            share * rows[index[i]] + (1 - share) * rows[index[j]]
            for rows, index in (
                (MINIBATCH.inputs, A.item),
                (np.eye(3), A.worker),
                (np.eye(3), A.label),
            )
        )
        both = np.append(worker @ p["worker"], p["features"]["weight"] @ x + p["features"]["bias"])
        hidden = np.maximum(p["hidden"]["weight"] @ both + p["hidden"]["bias"], 0)
        confusion = softmax((p["output"]["weight"] @ hidden + p["output"]["bias"]).reshape(3, 3), 1)
        losses.append(-answer @ np.log(softmax(x @ head) @ confusion))

    def loss(features):
        return MIX.loss(
            p, Batch(mixed.inputs @ head, features, mixed.annotations, aux=mixed.aux), Hyper()
        )

    value, gradient = jax.jit(jax.value_and_grad(loss))(mixed.inputs)
    assert_allclose(value, np.mean(losses), rtol=1e-4)
    assert not gradient.any()


@pytest.mark.parametrize(("alpha", "variance"), [(0.0, 0), (1.0, 1 / 12), (4.0, 1 / 36)])
def test_real_rows_pair_off_at_beta_shares(alpha, variance):
    partner, share = draws(jax.random.split(KEY, 1000), Hyper(extra={"alpha": alpha}))
    assert (np.sort(partner[:, A.weight > 0]) == [0, 1, 3, 4]).all()
    assert_allclose(np.mean(partner[:, 0] == 4), 0.25, atol=0.05)
    assert_allclose([share.mean(), share.var()], [0.5 if alpha else 1, variance], atol=0.01)


@jax.jit
def draws(keys, hyper):
    return jax.vmap(lambda key: MIX.prepare(key, MINIBATCH, hyper).aux)(keys)


def test_every_worker_starts_at_the_published_accuracy():
    batch = Batch(np.eye(3), MINIBATCH.inputs, A)
    assert_allclose(jax.jit(MIX.worker_stats)(FIRST, batch)["accuracy"], 0.9, rtol=1e-5)


def test_token_ids_are_not_mixed():
    with pytest.raises(ValueError, match="must be floats"):
        jax.eval_shape(MIX.prepare, KEY, replace(MINIBATCH, inputs=np.eye(3, dtype=int)), Hyper())
