"""CoNAL, the trace regulariser and GeoCrowdNet, against their equations in float64 loops."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from lfc_jax import Annotations
from lfc_jax.objectives import Batch, CoNAL, GeoCrowdNet, Hyper, Sizes, TraceRegulariser

KEY, K = jax.random.key(0), 3
SIZES = Sizes(workers=4, outputs=K, features=5)
EACH = pytest.mark.parametrize("kind", [TraceRegulariser, GeoCrowdNet, CoNAL])


def random_batch(tokens=()):
    """The last of the 7 items has only padding."""
    rng, item = np.random.default_rng(0), np.arange(14) // 2
    label, weight = rng.integers(K, size=(14, *tokens)), rng.uniform(0.5, 2, 14) * (item < 6)
    a = Annotations(item, rng.integers(4, size=14), label, weight, 7, 4, K)
    mask = rng.random((7, *tokens)) < 0.7 if tokens else None
    return Batch(rng.normal(size=(7, *tokens, K)), rng.normal(size=(7, *tokens, 5)), a, mask)


def by_equation(kind, params, batch, strength):
    a, p = batch.annotations, softmax(batch.outputs, -1)
    losses, weights, seen = [], [], set()
    if kind is TraceRegulariser:
        matrices = np.log1p(np.exp(params["matrix"]))
        matrices /= matrices.sum(2, keepdims=True)
    elif kind is GeoCrowdNet:
        matrices = softmax(params["matrix"], 2)
    for row, *token in np.ndindex(a.label.shape):
        at, j = (a.item[row], *token), a.worker[row]
        if not a.weight[row] or (token and not batch.mask[at]):
            continue
        if kind is CoNAL:
            u = params["features"]["weight"] @ batch.features[at] + params["features"]["bias"]
            v = params["worker"][j]
            w = expit(u @ v / np.linalg.norm(u) / np.linalg.norm(v))
            answer = softmax(w * p[at] @ params["common"] + (1 - w) * p[at] @ params["own"][j])
        else:
            answer = p[at] @ matrices[j]
        losses.append(-np.log(answer[a.label[row, *token]]))
        weights.append(a.weight[row])
        seen.add(at)
    if kind is TraceRegulariser:
        penalty = np.mean([np.trace(matrix) for matrix in matrices])
    elif kind is GeoCrowdNet:
        penalty = -np.log(np.linalg.det(sum(np.outer(p[at], p[at]) for at in seen)))
    else:
        penalty = -sum(np.linalg.norm(own - params["common"]) for own in params["own"])
    return np.average(losses, weights=weights) + strength * penalty


@EACH
@pytest.mark.parametrize("tokens", [(), (2,)])
def test_the_loss_and_its_slope_are_the_equations(kind, tokens):
    objective, batch, rng = kind(strength=0.3), random_batch(tokens), np.random.default_rng(1)
    shapes = jax.eval_shape(lambda: objective.init(KEY, SIZES))
    params, way = (jax.tree.map(lambda x: rng.normal(size=x.shape), shapes) for _ in range(2))
    push = rng.normal(size=batch.outputs.shape)

    def moved(step):
        at = jax.tree.map(lambda x, d: x + step * d, params, way)
        return at, replace(batch, outputs=batch.outputs + step * push)

    def loss(step, hyper):
        at, there = moved(step)
        return objective.loss(at, jax.device_put(there), hyper)

    def both(step):
        return jax.value_and_grad(loss)(step, Hyper()), loss(step, Hyper(extra={"strength": 2.0}))

    (value, slope), swept = jax.jit(both)(0.0)
    before, here, after = (by_equation(kind, *moved(x), 0.3) for x in (-1e-6, 0, 1e-6))
    assert_allclose([value, slope], [here, (after - before) / 2e-6], rtol=1e-3)
    assert_allclose(swept, by_equation(kind, params, batch, 2.0), rtol=1e-4)


def test_the_published_starts_and_strengths():
    trace, geo, conal = TraceRegulariser(), GeoCrowdNet(), CoNAL()
    assert (trace.strength, geo.strength, conal.strength) == (1e-2, 1e-3, 1e-5)
    batch, right, wrong = jax.device_put(random_batch()), np.log1p(np.e), np.log1p(np.exp(-5))
    for objective, expected in [(trace, right / (right + 2 * wrong)), (geo, np.e / (np.e + 2))]:
        found = jax.jit(lambda o=objective: o.worker_stats(o.init(KEY, SIZES), batch))()
        assert_allclose(found["accuracy"], expected, rtol=1e-5)
    first = jax.jit(lambda: conal.init(KEY, SIZES))()
    assert (np.array([first["common"], *first["own"]]) == 2 * np.eye(K)).all()
    assert first["worker"].shape == (4, 20)


@EACH
def test_gradients_are_finite_at_the_start_and_where_all_predictions_are_alike(kind):
    objective, batch = kind(), jax.device_put(random_batch())

    def loss(params, outputs):
        return objective.loss(params, replace(batch, outputs=outputs), Hyper())

    alike = np.tile([200.0, 0, 0], (7, 1))
    found = jax.jit(lambda: jax.value_and_grad(loss, (0, 1))(objective.init(KEY, SIZES), alike))()
    assert np.isfinite(ravel_pytree(jax.device_get(found))[0]).all()


def test_a_batch_with_fewer_items_than_classes_has_no_volume():
    batch = random_batch()
    a = replace(batch.annotations, weight=1.0 * (batch.annotations.item < 2))
    params, batch = {"matrix": np.zeros((4, K, K))}, replace(batch, annotations=a)
    assert jax.jit(GeoCrowdNet(5.0).loss)(params, batch, Hyper()) == pytest.approx(np.log(K))


@EACH
def test_numbers_and_sets_are_refused(kind):
    with pytest.raises(ValueError, match="classes or tags"):
        kind().init(KEY, replace(SIZES, outputs=1))
    batch = random_batch()
    batch = replace(batch, annotations=replace(batch.annotations, label=np.ones((14, K), bool)))
    with pytest.raises(ValueError, match="single classes"):
        jax.eval_shape(lambda x: kind().loss(kind().init(KEY, SIZES), x, Hyper()), batch)
