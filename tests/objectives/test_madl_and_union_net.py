"""MaDL and UnionNet, against their equations in float64 loops."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from lfc_jax import Annotations
from lfc_jax.objectives import Batch, Hyper, MaDL, Sizes, UnionNet

KEY, K, WORKERS = jax.random.key(0), 3, 4
SIZES, MADL = Sizes(WORKERS, K, 5), MaDL(embedding=2, width=6, shape=1.5, rate=0.4)


def random_batch(tokens=()):
    """Whole weights, which the oracles read as repeated answers. The last item has only padding."""
    rng, item = np.random.default_rng(0), np.arange(14) // 2
    label, weight = (
        rng.integers(K, size=(14, *tokens), dtype=np.int32),
        rng.integers(1, 3, 14) * (item < 6),
    )
    a = Annotations(item, rng.integers(WORKERS, size=14), label, 1.0 * weight, 7, WORKERS, K)
    mask = rng.random((7, *tokens)) < 0.7 if tokens else None
    return Batch(rng.normal(size=(7, *tokens, K)), rng.normal(size=(7, *tokens, 5)), a, mask)


def answers(batch):
    a = batch.annotations
    rows = np.repeat(np.arange(len(a.item)), a.weight.astype(int))
    return list(zip(a.item[rows], a.worker[rows], a.label[rows], strict=True))


def union_net(params, batch, start):
    """One matrix of workers × classes rows, whose columns sum to 1, against one long target."""
    transition = softmax(np.vstack([block.T for block in params["matrix"]]), 0)
    targets = np.zeros((*batch.outputs.shape[:-1], WORKERS * K))
    for item, worker, label in answers(batch):
        for token in np.ndindex(label.shape):
            targets[item, *token, worker * K + label[token]] += (
                not token or batch.mask[item, *token]
            )
    losses = -(targets * np.log(softmax(batch.outputs, -1) @ transition.T)).sum(-1)
    return losses[targets.any(-1)].mean()


def embed(layer, x):
    return layer["weight"] @ x + layer["bias"]


def madl_weights(params, start):
    """The embeddings are ``start``'s, since no gradient passes through them here."""
    points, gamma = [embed(start["worker"], x) for x in np.eye(WORKERS)], params["kernel"]["gamma"]
    density = np.array([sum(np.exp(-gamma * ((p - q) ** 2).sum()) for q in points) for p in points])
    return WORKERS / density / (1 / density).sum()


def madl(params, batch, start):
    def normalised(layer, rows):
        rows = rows @ layer["weight"].T
        return (rows - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-5) * layer["scale"] + layer["shift"]

    rows = []
    for item, worker, _ in answers(batch):
        a = embed(params["worker"], np.eye(WORKERS)[worker])
        x = embed(params["features"], batch.features[item])
        product = [(w * np.outer(a + x, a + x)).sum() for w in params["product"]["weight"]]
        rows.append([*a, *x, *product])
    rows = np.array(rows)
    block = normalised(params["residual"], normalised(params["hidden"], rows).clip(0))
    hidden, weights, losses = (block + rows[:, :2]).clip(0), madl_weights(params, start), []
    for (item, worker, label), h in zip(answers(batch), hidden, strict=True):
        confusion = softmax(embed(params["output"], h).reshape(K, K), 1)
        losses.append(-weights[worker] * np.log(softmax(batch.outputs[item]) @ confusion[:, label]))
    return np.mean(losses) - stats.gamma.logpdf(params["kernel"]["gamma"], 1.5, scale=1 / 0.4)


def random_params(objective, rng):
    shapes = jax.eval_shape(lambda: objective.init(KEY, SIZES))
    params = jax.tree.map(lambda x: rng.normal(size=x.shape), shapes)
    return params | {"kernel": {"gamma": np.array(0.7)}} if objective is MADL else params


@pytest.mark.parametrize(
    ("objective", "oracle", "tokens"),
    [(MADL, madl, ()), (UnionNet(), union_net, ()), (UnionNet(), union_net, (2,))],
)
def test_the_loss_and_its_gradient_are_the_equations(objective, oracle, tokens):
    batch, rng = random_batch(tokens), np.random.default_rng(1)
    params = random_params(objective, rng)

    def at(point):
        return point[0], replace(batch, outputs=point[1], features=point[2])

    point = params, batch.outputs, batch.features
    value, gradient = jax.jit(jax.value_and_grad(lambda x: objective.loss(*at(x), Hyper())))(point)
    assert_allclose(value, oracle(params, batch, params), rtol=1e-5)
    leaves, tree = jax.tree.flatten(point)
    for place, found in enumerate(jax.tree.leaves(gradient)):
        way = rng.normal(size=found.shape)
        up, down = (
            oracle(
                *at(
                    tree.unflatten(
                        [*leaves[:place], leaves[place] + step * way, *leaves[place + 1 :]]
                    )
                ),
                params,
            )
            for step in (1e-6, -1e-6)
        )
        assert_allclose((np.asarray(found) * way).sum(), (up - down) / 2e-6, rtol=2e-3, atol=1e-5)


def test_three_workers_with_one_embedding_share_one_voice():
    params = random_params(MADL, np.random.default_rng(0))
    params["worker"]["weight"] = np.array([[0.0, 0, 0, 9], [1, 1, 1, 1]])
    batch = random_batch()
    found = jax.jit(MADL.worker_stats)(params, batch)["loss_weight"]
    assert_allclose(found, np.array([2 / 3, 2 / 3, 2 / 3, 2])[batch.annotations.worker], rtol=1e-5)


def test_they_start_as_published():
    first = jax.device_get(jax.jit(MaDL().init, static_argnums=1)(KEY, SIZES))
    assert_allclose(softmax(first["output"]["bias"].reshape(K, K), 1), 0.1 + 0.7 * np.eye(K), 1e-5)
    assert first["kernel"]["gamma"] == 1
    blocks = UnionNet(0.2).init(KEY, SIZES)["matrix"]
    assert_allclose(blocks, np.tile(0.1 + 0.7 * np.eye(K), (WORKERS, 1, 1)), rtol=1e-6)


def test_labels_and_settings_that_they_cannot_use_are_refused():
    for objective in (MADL, UnionNet()):
        with pytest.raises(ValueError, match="classes"):
            objective.init(KEY, Sizes(WORKERS, 1, 5))
    with pytest.raises(ValueError, match="not tags"):
        jax.eval_shape(MADL.loss, {}, random_batch((2,)), Hyper())
    with pytest.raises(ValueError, match="shape over 1"):
        MaDL(shape=1.0)
