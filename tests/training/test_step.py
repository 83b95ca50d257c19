"""What the training step offers an objective, a module and an optimiser."""

from dataclasses import dataclass, replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold, learning_curves, metrics
from lfc_jax.backbones import MLP
from lfc_jax.objectives import (
    AnnotMix,
    Consensus,
    CrowdLayer,
    LabelSelection,
    TargetSelector,
    annotation_loss,
)
from lfc_jax.training import Data, Hyper, Trainer, examples, predict, train
from lfc_jax.training.optimizers import build_optimizer
from lfc_jax.training.run import first_state
from tests import toy

KEY, FAST = jax.random.key(0), Hyper(learning_rate=0.05)
X, TRUTH, CROWD = toy.blobs()
DATA, LINEAR = Data(examples(X, CROWD)), MLP(3, ())


class Echo(nn.Module):
    @nn.compact
    def __call__(self, x):
        return x + 0 * self.param("unused", nn.initializers.zeros, ())


def test_an_objective_gets_a_key_the_step_the_items_and_its_own_batch():
    @dataclass(frozen=True)
    class Recorder:
        """Under plain descent at rate -1, each parameter sums what it is multiplied by."""

        def init(self, key, sizes):
            return {"items": jnp.zeros(sizes.items), "noise": jnp.zeros((4, 2))}

        def prepare(self, key, minibatch, hyper):
            return replace(minibatch, inputs=10 * minibatch.inputs, aux=jax.random.uniform(key))

        def loss(self, params, batch, hyper):
            a, noise = batch.annotations, jnp.array([batch.aux, jax.random.uniform(batch.key)])
            seen = params["items"][batch.items] * batch.outputs[:, 0]
            return seen[a.item] @ a.weight + params["noise"][batch.step] @ noise

    x, crowd = np.arange(7.0)[:, None] / 100, Annotations.create([1, 4, 5], [0] * 3, [0.0] * 3)
    trainer = Trainer(Echo(), Recorder(), optimizer=optax.sgd(-1.0), epochs=2)
    found = train(trainer, KEY, Data(examples(x, crowd, batch_size=2))).objective
    assert_allclose(found["items"], [0, 0.2, 0, 0, 0.8, 1, 0], rtol=1e-5)
    assert len(np.unique(found["noise"])) == 8
    assert found["noise"].min() > 0


class TwoParts(nn.Module):
    @nn.compact
    def __call__(self, x):
        left, right = x
        return nn.Dense(3)(
            jnp.concatenate([left, right["rest"] if isinstance(right, dict) else right], -1)
        )


@pytest.mark.parametrize("parts", [(X[:, :1], {"rest": X[:, 1:]}), (X[:, :3], X[:, 3:])])
def test_inputs_may_be_pytrees(parts):
    whole = nn.Sequential([nn.Dense(3)])
    first = {"kernel": np.eye(6, 3, dtype=np.float32), "bias": np.zeros(3, np.float32)}
    outputs = []
    for module, x, layer in ((TwoParts(), parts, "Dense_0"), (whole, tuple(X), "layers_0")):
        data = Data(examples(x, CROWD), pretrained={"params": {layer: first}})
        run = train(Trainer(module, Consensus(), epochs=2), KEY, data, FAST)
        outputs.append(predict(module, run.variables, x, batch_size=64))
    assert_allclose(*outputs, atol=1e-5)
    with pytest.raises(ValueError, match="a row for each item"):
        examples({"a": X, "b": X[:5]}, CROWD)


def test_a_pytree_of_sentences_is_cut_to_each_buckets_length():
    x, lengths, a = toy.sentences()
    inputs = {"tokens": x, "case": np.stack([x, x], -1), "topic": np.arange(len(x))}
    for bucket in examples(inputs, a, lengths=lengths, batch_size=8).buckets:
        width = bucket.mask.shape[1]
        assert (bucket.inputs["case"][..., 1] == x[bucket.inputs["topic"], :width]).all()


SCHEDULES = {
    "warm-up cosine": lambda lr: optax.warmup_cosine_decay_schedule(0, lr, 3, 10),
    "to a floor": lambda lr: optax.warmup_cosine_decay_schedule(lr / 9, 2 * lr, 3, 10, 1e-3),
    "restarts": lambda lr: optax.sgdr_schedule(
        [{"init_value": 0, "peak_value": lr, "warmup_steps": 2, "decay_steps": 5}] * 2
    ),
    "cosine": lambda lr: optax.cosine_decay_schedule(lr, 10),
    "exponential": lambda lr: optax.warmup_exponential_decay_schedule(0, lr, 3, 4, 0.5),
    "one cycle": lambda lr: optax.cosine_onecycle_schedule(10, lr),
    "linear one cycle": lambda lr: optax.linear_onecycle_schedule(10, lr),
    "steps": lambda lr: optax.piecewise_constant_schedule(lr, {4: 0.1}),
}


def updates(optimizer):
    def step(state, _):
        return optimizer.update(jnp.ones(()), state, jnp.ones(()))[::-1]

    return jax.lax.scan(step, optimizer.init(jnp.ones(())), length=12)[1]


@pytest.mark.parametrize("schedule", SCHEDULES.values(), ids=SCHEDULES)
def test_a_schedule_at_a_traced_rate_equals_that_at_a_number(schedule):
    def factory(rate):
        return optax.adamw(schedule(rate), weight_decay=rate)

    traced = jax.jit(jax.vmap(lambda rate: updates(build_optimizer(factory, rate, Hyper()))))
    assert_allclose(traced(np.array([0.5, 0.1]))[1], updates(factory(0.1)), rtol=1e-5, atol=1e-8)


def test_a_schedules_lengths_and_other_numbers_can_be_traced_too():
    def factory(rate, hyper):
        schedule = optax.warmup_cosine_decay_schedule(0, rate, hyper.extra["warmup"], 10)
        return optax.chain(optax.clip(hyper.extra["clip"]), optax.sgd(schedule))

    at = jax.jit(lambda hyper: updates(build_optimizer(factory, hyper.learning_rate, hyper)))
    hyper = Hyper(learning_rate=0.1, extra={"warmup": 4.0, "clip": 0.5})
    assert_allclose(at(hyper), updates(factory(0.1, hyper)), rtol=1e-5, atol=1e-8)
    assert np.isnan(at(replace(hyper, extra={"warmup": 12.0, "clip": 0.5}))).all()


def test_a_branch_on_a_traced_number_is_never_taken_wrongly():
    def run(factory):
        return jax.jit(lambda x: updates(build_optimizer(factory, 1.0, Hyper(extra={"x": x}))))

    at = run(lambda rate, hyper: optax.sgd(2 if hyper.extra["x"] == 0 else rate))
    assert (at(0.5) == -1).all()
    assert np.isnan(at(0.0)).all()
    with pytest.raises(ValueError, match="needs the value of a hyperparameter"):
        run(lambda hyper: optax.sgd(2 if hyper.extra["x"] > 1 else 1))(0.5)


def test_frozen_parts_stay_and_the_workers_have_their_own_optimiser():
    trainer = Trainer(
        MLP(3, (4, 4), 0.0),
        CrowdLayer("vw"),
        optimizer=lambda rate: optax.adamw(
            optax.warmup_cosine_decay_schedule(0, rate, 2, 9), weight_decay=1
        ),
        worker_optimizer=lambda rate: optax.chain(
            optax.set_to_zero(), optax.add_decayed_weights(-rate)
        ),
        freeze=["hidden_0", "*_1/bias"],
        epochs=2,
    )
    hyper = Hyper(learning_rate=0.05, selector_rate=0.5)
    first, run = first_state(trainer, KEY, DATA, hyper).run, train(trainer, KEY, DATA, hyper)
    assert jax.tree.map(np.array_equal, first.variables, run.variables)["params"] == {
        "hidden_0": {"kernel": True, "bias": True},
        "hidden_1": {"kernel": False, "bias": True},
        "output": {"kernel": False, "bias": False},
    }
    assert_allclose(run.objective["scale"], 0.5**6)
    with pytest.raises(ValueError, match="'hidden' matches none of 'hidden_0"):
        train(replace(trainer, freeze="hidden"), KEY, DATA)


def test_a_callback_hears_each_epoch_of_each_run_once():
    heard, data = [], DATA._replace(valid=examples(X, TRUTH))
    trainer = Trainer(LINEAR, Consensus(), epochs=30, patience=2)
    rates = np.array([0.0, 0.02])
    runs = jax.vmap(
        lambda r: train(trainer, KEY, data, Hyper(learning_rate=r), callback=heard.append)
    )(rates)
    jax.effects_barrier()
    curves = learning_curves(runs)
    assert runs.epochs_run[0] == 3 < runs.epochs_run[1]
    assert curves.groupby("run").size().tolist() == runs.epochs_run.tolist()
    assert_allclose(curves.query("run == 1")["loss"], runs.losses[1, : runs.epochs_run[1]])
    assert sorted(tuple(x.values()) for x in heard) == sorted(
        map(tuple, curves.iloc[:, 1:].to_numpy())
    )
    # At rate 0 all epochs tie, and the later is kept.
    assert runs.epoch[0] == 3


@pytest.mark.parametrize(
    "objective", [Consensus(), LabelSelection(TargetSelector())], ids=lambda x: type(x).__name__
)
def test_a_column_of_numbers_trains_as_a_vector_does(objective):
    x, y, _ = toy.ratings()
    trainer = Trainer(MLP(1, ()), objective, epochs=30)
    vector, column = (
        train(trainer, KEY, Data(*[examples(x, t)] * 2), FAST) for t in (y, y[:, None])
    )
    assert_allclose([column.losses, column.scores], [vector.losses, vector.scores], atol=1e-5)
    assert -0.05 < column.score < 0


@pytest.mark.parametrize(
    ("outputs", "label"),
    [
        ((4, 1), np.zeros(4, int)),
        ((4, 1), np.ones((4, 2))),
        ((4, 3), np.ones((4, 1))),
        ((4, 3), np.ones(4)),
    ],
)
def test_labels_that_do_not_fit_the_outputs_are_refused(outputs, label):
    with pytest.raises(ValueError, match="output"):
        annotation_loss(np.zeros(outputs), label)


def test_other_shapes_that_would_pass_for_something_else():
    with pytest.raises(ValueError, match="shapes differ"):
        metrics.accuracy(TRUTH[:, None], TRUTH)
    with pytest.warns(UserWarning, match="regression on several numbers"):
        jax.jit(train, static_argnums=0).trace(
            Trainer(LINEAR, Consensus()), KEY, Data(examples(X, X[:, :3]))
        )


@pytest.mark.parametrize(
    "objective", [Consensus(), CrowdLayer(), AnnotMix(width=8)], ids=lambda x: type(x).__name__
)
def test_gold_overrules_a_crowd_that_is_wrong_about_a_whole_class(objective):
    wrong = replace(CROWD, label=np.where(TRUTH[CROWD.item] == 2, 0, CROWD.label))
    data = Data(examples(X, wrong, gold=Gold(np.where(TRUTH == 2, 2, -1), TRUTH == 2)))
    run = train(Trainer(LINEAR, objective, epochs=25, pretrain_epochs=1), KEY, data, FAST)
    assert (predict(LINEAR, run.variables, X).argmax(1) == TRUTH).mean() > 0.9
    if isinstance(objective, CrowdLayer):
        assert (run.objective["matrix"][:, :, 2].argmax(1) == 0).all(), "gold shows the confusion"
