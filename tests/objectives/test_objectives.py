from dataclasses import replace
from math import exp, log

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from numpy.testing import assert_allclose

from lfc_jax import Annotations
from lfc_jax.objectives import (
    Batch,
    ClassSelector,
    Consensus,
    CrowdLayer,
    FeatureSelector,
    Hyper,
    LabelSelection,
    Likelihood,
    SelectiveNet,
    SimpleSelector,
    Sizes,
    TargetSelector,
    Transformed,
)
from lfc_jax.registry import METHODS

KEY, HYPER = jax.random.key(0), Hyper(coverage=0.9, penalty=2.0)

# One item, predicted as (.25, .75) or as 1.0. Worker 0 says class 0 or 3.0; worker 1 says 1 or 0.0.
HIDDEN = jnp.array([[2.0]])
CLASSES = Batch(
    jnp.log(jnp.array([[0.25, 0.75]])), HIDDEN, Annotations.create([0, 0], [0, 1], [0, 1])
)
NUMBERS = Batch(jnp.array([[1.0]]), HIDDEN, Annotations.create([0, 0], [0, 1], [3.0, 0.0]))
CE, SQUARED = (log(4), log(4 / 3)), (4, 1)


def sigmoid(x):
    return 1 / (1 + exp(-x))


def eq_8(losses, *scores):
    g, h = map(sigmoid, scores)
    return (losses[0] * g + losses[1] * h) / (g + h) + 2 * max(0, 0.9 - (g + h) / 2) ** 2


def both(first, second):
    """The mean cross-entropy of worker 0's and worker 1's logits."""
    return -(log(sigmoid(first[0] - first[1])) + log(sigmoid(second[1] - second[0]))) / 2


SCALE, BIAS = [[2, 0], [1, 4]], [[0, 1], [3, 0]]
SETS = replace(
    CLASSES, annotations=Annotations.create([0, 0], [0, 1], [[True, True], [False, True]])
)
# Worker 0 has logits (1, 0) and (0, 1); worker 1 has (0, 2) and (0, 0).
WORKERS = {"matrix": [[[0, 0], [0, 0]], [[-1, 1], [-1, -1]]], "skill": [1, 0], "ticking": [0, 1]}
HAND_WORKED = [
    (LabelSelection(SimpleSelector()), SETS, {"weight": [0, 1]}, eq_8((log(2), CE[1]), 0, 1)),
    (
        LabelSelection(ClassSelector()),
        SETS,
        {"weight": [[-1, 7], [7, 2]]},
        eq_8((log(2), CE[1]), 3, 2),
    ),
    (
        LabelSelection(Transformed(SimpleSelector(), CrowdLayer("s+b"))),
        NUMBERS,
        {"selector": {"weight": [0, 1]}, "transform": {"scale": [[2], [3]], "bias": [[2], [1]]}},
        eq_8((1, 16), 0, 1),
    ),
    (Likelihood(), CLASSES, WORKERS, -log(0.25 * sigmoid(1) * sigmoid(2) + 0.75 * sigmoid(-1) / 2)),
    (Likelihood(), SETS, WORKERS, -log(sigmoid(1) / 2 * (0.25 * sigmoid(2) / 2 + 0.75 / 4))),
    (LabelSelection(SimpleSelector()), CLASSES, {"weight": [0, 1]}, eq_8(CE, 0, 1)),
    (LabelSelection(ClassSelector()), CLASSES, {"weight": [[-1, 7], [7, 2]]}, eq_8(CE, -1, 2)),
    (
        LabelSelection(TargetSelector()),
        NUMBERS,
        {"weight": [0.5, 9], "bias": [0, -1]},
        eq_8(SQUARED, 1.5**3, -1),
    ),
    (
        LabelSelection(FeatureSelector()),
        CLASSES,
        {"weight": [[1], [-1]], "bias": [0, 1]},
        eq_8(CE, 2, -1),
    ),
    (
        LabelSelection(SimpleSelector(), lambda out, y: abs(out[:, 0] - y)),
        NUMBERS,
        {"weight": [0, 1]},
        eq_8((2, 1), 0, 1),
    ),
    (
        CrowdLayer("mw"),
        CLASSES,
        {"matrix": [[[0, 4], [0, 0]], [[1, 0], [0, 1]]]},
        both((3, 0), (0.25, 0.75)),
    ),
    (CrowdLayer("vw"), CLASSES, {"scale": SCALE}, both((0.5, 0), (0.25, 3))),
    (CrowdLayer("vb"), CLASSES, {"bias": BIAS}, both((0.25, 1.75), (3.25, 0.75))),
    (CrowdLayer("vw+b"), CLASSES, {"scale": SCALE, "bias": BIAS}, both((0.5, 1), (3.25, 3))),
    (CrowdLayer("s"), NUMBERS, {"scale": [[2], [3]]}, (1 + 9) / 2),
    (CrowdLayer("b"), NUMBERS, {"bias": [[2], [1]]}, (0 + 4) / 2),
    (CrowdLayer("s+b"), NUMBERS, {"scale": [[2], [3]], "bias": [[2], [1]]}, (1 + 16) / 2),
    (Consensus(), CLASSES, {}, sum(CE) / 2),
    (
        Consensus(),
        replace(CLASSES, annotations=Annotations.create([0] * 3, [0] * 3, [0, 1, 0])),
        {},
        CE[0],
    ),
    (
        Consensus(),
        replace(
            CLASSES, annotations=Annotations.create([0, 0], [0, 1], [[True, True], [False, True]])
        ),
        {},
        CE[1],
    ),
    (
        Consensus(),
        replace(CLASSES, annotations=Annotations.create([0], [0], [[0.9, 0.1]])),
        {},
        0.9 * CE[0] + 0.1 * CE[1],
    ),
    (Consensus(), NUMBERS, {}, 0.25),
    (
        SelectiveNet(alpha=0.25),
        NUMBERS,
        {"selection": {"weight": [[1]], "bias": [-1]}, "auxiliary": {"weight": [[1]], "bias": [1]}},
        0.25 * eq_8(SQUARED, 1, 1) + 0.75 * (0 + 9) / 2,
    ),
]


@pytest.mark.parametrize(("objective", "batch", "params", "expected"), HAND_WORKED)
def test_hand_worked(objective, batch, params, expected):
    params = jax.tree.map(
        lambda x: jnp.array(x, float), params, is_leaf=lambda x: isinstance(x, list)
    )
    first = objective.init(KEY, Sizes(2, batch.outputs.shape[1], 1))
    assert jax.tree.map(jnp.shape, first) == jax.tree.map(jnp.shape, params)
    assert_allclose(objective.loss(params, batch, HYPER), expected, rtol=1e-5)


def test_the_published_starts():
    for kind in ("mw", "vw", "vb", "vw+b"):
        layer = CrowdLayer(kind)
        assert_allclose(layer.answers(layer.init(KEY, Sizes(2, 2, 1)), CLASSES), [[0.25, 0.75]] * 2)
    for selector in (SimpleSelector(), ClassSelector()):
        assert_allclose(selector.gates(selector.init(KEY, Sizes(2, 2, 1)), CLASSES), 0.5)
    target = TargetSelector()
    assert_allclose(
        target.gates(target.init(KEY, Sizes(2, 1, 1)), NUMBERS), [1, sigmoid(1)], rtol=1e-6
    )


# The contract: every training method of the command, on every task that it offers.
CASES = {
    f"{name}, {task}": (m.objective, task)
    for name, m in METHODS.items()
    if m.objective
    for task in (*m.tasks, *["sets"] * (m.reads_sets and "classification" in m.tasks))
    # A composed selector's parts meet every task on their own.
    if not (name.startswith("select") and "+" in name) or name.startswith("select-simple")
}
CASES |= {f"SelectiveNet, {task}": (SelectiveNet(), task) for task in METHODS["vote"].tasks}


@pytest.fixture(params=CASES)
def case(request):
    """Item 3 and worker 2 appear only in padding, and the last token of item 0 is padding."""
    objective, task = CASES[request.param]
    rng = np.random.default_rng(0)
    tokens, k = (3,) * (task == "sequence"), 1 if task == "regression" else 3
    label = rng.normal(size=6) if task == "regression" else rng.integers(k, size=(6, *tokens))
    if task == "sets":
        label = np.eye(k, dtype=bool)[label] | (rng.random((6, k)) < 0.3)
    a = Annotations.create([0, 0, 1, 2, 2, 3], [0, 1, 0, 0, 1, 2], label, [1, 1, 2, 1, 1, 0])
    mask = jnp.ones((4, 3), bool).at[0, 2].set(False) if tokens else None
    objective = replace(objective, width=2) if hasattr(objective, "width") else objective
    objective = replace(objective, embedding=2) if hasattr(objective, "embedding") else objective
    params = objective.init(KEY, Sizes(3, k, 2))
    params = jax.tree.map(lambda x: np.asarray(x) + rng.normal(0, 0.3, x.shape), params)
    point = params, rng.normal(size=(4, *tokens, k)), rng.normal(size=(4, *tokens, 2))

    def loss(point, a=a, strength=0.1):
        hyper = Hyper(HYPER.coverage, HYPER.penalty, extra={"strength": strength})
        return objective.loss(point[0], Batch(point[1], point[2], a, mask), hyper)

    return loss, point, a


def test_gradients_equal_finite_differences(case):
    loss, point, _ = case
    if "kernel" in point[0]:
        # MaDL stops part of the gradient of its workers' embeddings, which its own oracle checks.
        whole, held = loss, {"worker": point[0].pop("worker")}

        def loss(point):
            return whole((point[0] | held, *point[1:]))

    with jax.enable_x64():
        flat, unravel = ravel_pytree(point)
        steps = 1e-6 * np.eye(len(flat))
        at = jax.jit(jax.vmap(jax.value_and_grad(lambda x: loss(unravel(x)))))
        values, gradients = map(
            np.asarray, at(np.asarray(flat) + np.vstack([steps, -steps, 0 * steps[0]]))
        )
    assert_allclose(gradients[-1], (values[: len(flat)] - values[len(flat) : -1]) / 2e-6, atol=1e-6)
    assert np.abs(gradients[-1]).max() > 0.01


def test_missing_annotations_and_padding_give_no_gradient(case, request):
    loss, point, a = case
    junk = {"f": jnp.nan, "i": -1, "b": True}[a.label.dtype.kind]
    evaluate = jax.jit(jax.value_and_grad(loss))
    padded = replace(a, label=a.label.at[5].set(junk))
    value, (_, *per_item) = evaluate(point, padded, 0.1)
    assert_allclose(value, jax.jit(loss)(point, jax.tree.map(lambda x: x[:5], a)), rtol=1e-6)
    for gradient in per_item:
        assert not gradient[3].any()
        assert gradient.ndim == 2 or not gradient[0, 2].any()
    # A penalty on the confusion matrices reaches every worker's, whoever answered.
    _, (params, *_) = evaluate(point, padded, 0.0)
    if "unionnet" in request.node.name:
        # One softmax spans all the workers, so one who does not answer is made less likely to.
        assert (params["matrix"][2] > 0).all()
    elif "kernel" in params:
        assert not params["worker"]["weight"][:, 2].any()
    elif "selection" not in params:
        params = params.get("own", params.get("worker", params))
        assert not any(gradient[2].any() for gradient in jax.tree.leaves(params))
    empty = evaluate(point, replace(a, weight=0 * a.weight), 0.0)
    assert np.isfinite(empty[0])
    empty[1][0].pop("kernel", None)  # MaDL's prior on it needs no answers.
    assert not any(gradient.any() for gradient in jax.tree.leaves(empty[1]))
