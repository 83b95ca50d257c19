from dataclasses import dataclass, replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from numpy.testing import assert_allclose

from lfc_jax import metrics
from lfc_jax.backbones import MLP, Tagger, TextCNN, pretrained_embedding
from lfc_jax.objectives import (
    ClassSelector,
    Consensus,
    CrowdLayer,
    FeatureSelector,
    LabelSelection,
    SelectiveNet,
    SimpleSelector,
    TargetSelector,
)
from lfc_jax.training import (
    Data,
    Hyper,
    SpanF1,
    Trainer,
    examples,
    mean_gates,
    negative_loss,
    predict,
    train,
)
from tests import toy

KEY, FAST = jax.random.key(0), Hyper(learning_rate=0.02)
X, TRUTH, CROWD = toy.blobs()
DATA = Data(examples(X, CROWD, batch_size=32))


def accuracy(module, run):
    return (predict(module, run.variables, X, batch_size=64).argmax(1) == TRUTH).mean()


@pytest.mark.parametrize(
    "selector", [SimpleSelector(), ClassSelector(), FeatureSelector(), TargetSelector()], ids=repr
)
def test_a_spammer_has_the_lowest_gate_and_coverage_holds(selector):
    numbers = isinstance(selector, TargetSelector)
    x, _, crowd = toy.ratings() if numbers else toy.blobs()
    data = Data(examples(x, crowd, batch_size=32))
    trainer = Trainer(MLP(1 if numbers else 3, (16,), 0.1), LabelSelection(selector), epochs=60)
    for target in (0.7, 0.9):
        run = train(trainer, KEY, data, Hyper(target, 32.0, 0.003, 0.03))
        gates = mean_gates(trainer, run, data.train)
        assert gates.argmin() == 3
        assert np.average(gates, weights=np.bincount(crowd.worker)) >= target - 0.05


def test_a_crowd_layer_finds_a_workers_bias():
    x, truth, crowd = toy.ratings()
    trainer = Trainer(MLP(1, ()), CrowdLayer("b"), epochs=80)
    run = train(trainer, KEY, Data(examples(x, crowd)), FAST)
    assert_allclose(run.objective["bias"][1] - run.objective["bias"][0], 0.6, atol=0.05)
    assert np.corrcoef(predict(trainer.module, run.variables, x)[:, 0], truth)[0, 1] > 0.98


def test_each_epoch_uses_every_item_once_across_buckets():
    @dataclass(frozen=True)
    class Counter:
        """Under plain descent at rate 1, parameter w counts the tokens that worker w has shown."""

        def init(self, key, sizes):
            return jnp.zeros(sizes.workers)

        def loss(self, params, batch, hyper):
            return -(params[batch.annotations.worker] * batch.weight.sum(1)).sum() * 1e-3

    x, lengths, a = toy.sentences()
    a = replace(a, worker=jnp.arange(a.item.size), n_workers=a.item.size)
    data = Data(examples(x, a, lengths=lengths, batch_size=7, buckets=3))
    assert len({bucket.steps for bucket in data.train.buckets}) > 1
    run = train(Trainer(nn.Embed(10, 3), Counter(), optimizer=optax.sgd(1.0), epochs=2), KEY, data)
    assert_allclose(run.objective * 1e3, 2 * lengths[a.item], rtol=1e-5)


def test_the_best_epoch_is_kept_and_training_stops_early():
    wrong = np.where(np.arange(150) % 3 == 0, (TRUTH + 1) % 3, TRUTH)
    data = DATA._replace(valid=examples(X, wrong))
    best = Trainer(MLP(3, (16,)), Consensus(), epochs=60, patience=4, monitor=negative_loss)
    for trainer in (best, replace(best, keep="last")):
        run = train(trainer, KEY, data, FAST)
        assert run.epochs_run == np.nanargmax(run.scores) + 1 + 4 < 60
        assert run.epoch == run.epochs_run - 4 * (trainer is best)
        assert np.isnan(run.losses[run.epochs_run :]).all()
        log_p = jax.nn.log_softmax(predict(trainer.module, run.variables, X))
        assert_allclose(
            [run.score, run.scores[run.epoch - 1]], log_p[np.arange(150), wrong].mean(), rtol=1e-5
        )


def test_pretraining_is_training_on_votes():
    votes = train(Trainer(MLP(3), Consensus(), epochs=3), KEY, DATA)
    data = DATA._replace(valid=examples(X, (TRUTH + 1) % 3))
    run = train(Trainer(MLP(3), CrowdLayer(), pretrain_epochs=2, epochs=1), KEY, data)
    assert_allclose(run.losses[:2], votes.losses[:2], rtol=1e-5)
    assert abs(run.losses[2] - votes.losses[2]) > 0.01
    assert run.epoch == 3


@pytest.mark.parametrize("rate", [1e4, 1e30])
def test_a_diverged_run_says_so_and_stops(rate):
    run = train(Trainer(MLP(3), Consensus(), epochs=3), KEY, DATA, Hyper(learning_rate=rate))
    assert run.diverged
    assert run.epochs_run == 1


def test_tagging_with_held_out_annotations():
    x, lengths, a = toy.sentences(120)
    held = a.item < 30
    parts = (replace(a, weight=a.weight * keep) for keep in (~held, held))
    data = Data(*(examples(x, part, lengths=lengths, batch_size=16, buckets=2) for part in parts))
    module, tags = (
        Tagger(10, 3, embedding=8, filters=16, hidden=8, dropout=0.1),
        ("O", "B-X", "I-X"),
    )
    trainer = Trainer(module, LabelSelection(), epochs=15, pretrain_epochs=2, monitor=SpanF1(tags))
    run = train(trainer, KEY, data, FAST)
    said = predict(module, run.variables, x).argmax(-1)
    assert metrics.accuracy(said, x % 3, x > 0) > 0.95
    expected = metrics.span_scores(said[a.item], a.label, tags, (x[a.item] > 0) & held[:, None])
    assert_allclose(run.score, expected.f1, rtol=1e-5)
    assert mean_gates(trainer, run, data.train).argmin() == 2


@pytest.mark.parametrize("trainable", [False, True])
def test_embeddings_are_frozen_or_trained(trainable):
    rng = np.random.default_rng(0)
    vectors, x = rng.normal(size=(7, 4)).astype(np.float32), rng.integers(7, size=(20, 50))
    data = Data(
        examples(x, rng.normal(size=20)), None, pretrained_embedding(vectors, trainable=trainable)
    )
    trainer = Trainer(
        TextCNN(7, embedding=4, filters=4, trainable=trainable), Consensus(), epochs=2
    )
    after = train(trainer, KEY, data).variables["params" if trainable else "frozen"]["embedding"]
    assert_allclose(after, vectors, atol=0.003)
    assert (after != vectors).any() == trainable
    with pytest.raises(ValueError, match=r"no variable .*embedding"):
        train(replace(trainer, module=TextCNN(8)), KEY, data)


class Normalised(nn.Module):
    @nn.compact
    def __call__(self, x, deterministic):
        x = nn.BatchNorm(deterministic, momentum=0.8)(nn.Dense(11)(x))
        return nn.Dense(3)(nn.Dropout(0.2)(nn.relu(x), deterministic))


class Modern(nnx.Module):
    def __init__(self, rngs):
        self.first, self.last = nnx.Linear(6, 11, rngs=rngs), nnx.Linear(11, 3, rngs=rngs)
        self.norm, self.drop = (
            nnx.BatchNorm(11, momentum=0.8, rngs=rngs),
            nnx.Dropout(0.2, rngs=rngs),
        )

    def __call__(self, x):
        hidden = self.drop(nnx.relu(self.norm(self.first(x))))
        return self.last(hidden), hidden


@pytest.mark.parametrize(
    "module",
    [
        Normalised(),
        nn.Sequential([nn.Dense(11), nn.relu, nn.Dense(3)]),
        Modern,
        Modern(nnx.Rngs(0)),
    ],
    ids=["Linen", "Sequential", "NNX function", "NNX instance"],
)
def test_a_users_module_and_optimiser_plug_in(module):
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.02))
    run = train(Trainer(module, LabelSelection(), optimizer=optimizer, epochs=15), KEY, DATA)
    assert accuracy(module, run) > 0.93
    assert run.objective["weight"].shape == (4, 11)
    assert not any("." in name for name in run.variables["params"])
    state = jax.tree.leaves({k: v for k, v in run.variables.items() if k != "params"})
    assert len(state) == 2 * (not isinstance(module, nn.Sequential))
    assert all(np.ptp(statistic) > 0 for statistic in state)


def test_nnx_dropout_follows_the_key_and_is_off_for_prediction():
    backbone = Trainer(Modern(nnx.Rngs(0)), Consensus()).backbone
    variables = backbone.init(KEY, X)
    one, two = (backbone.apply(variables, X, jax.random.key(seed))[0] for seed in (1, 2))
    assert (one != two).any()
    assert_allclose(
        backbone.apply(variables, X)[0][:2], backbone.apply(variables, X[:2])[0], atol=1e-6
    )


def test_a_module_with_too_few_outputs_is_refused():
    with pytest.raises(ValueError, match=r"must be \[batch, 3\]"):
        train(Trainer(MLP(2), Consensus()), KEY, DATA)


def test_selective_net_abstains_where_labels_are_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 2)).astype(np.float32)
    y = np.where(x[:, 1] > 0, x[:, 0] > 0, rng.integers(2, size=600)).astype(int)
    trainer = Trainer(MLP(2, (16,), 0.0), SelectiveNet(), epochs=30)
    run = train(trainer, KEY, Data(examples(x[:400], y[:400])), FAST)
    outputs, hidden = predict(trainer.module, run.variables, x[400:], features=True)
    gates = trainer.objective.select(run.objective, hidden)
    _, risk = metrics.risk_coverage_curve(outputs.argmax(1) != y[400:], gates)
    assert risk[80] < 0.06 < 0.18 < risk[-1]
    assert gates.mean() > 0.4


def test_numbers_of_any_type_share_one_compilation():
    traces = []

    @dataclass(frozen=True)
    class Echo:
        def init(self, key, sizes):
            return {}

        def loss(self, params, batch, hyper):
            traces.append(1)
            return hyper.penalty + hyper.extra["more"] + 0 * batch.outputs.sum()

    trainer = Trainer(MLP(3, ()), Echo(), epochs=1)
    kinds = (float, int, np.float32, np.float64, np.int64, np.uint8, np.array, jax.numpy.array)
    for n, kind in enumerate(kinds):
        rate = kind(1) if n % 2 else None
        hyper = Hyper(kind(1), kind(16), kind(0), rate, extra={"more": kind(n)})
        assert train(trainer, KEY, DATA, hyper).losses[0] == 16 + n
    assert len(traces) == 1
    mapped = jax.vmap(
        lambda h: train(trainer, KEY, DATA, h), (Hyper(None, 0, None, extra={"more": 0}),)
    )
    hyper = Hyper(penalty=np.array([8, 16]), extra={"more": np.array([1, 2])})
    assert jax.eval_shape(mapped, hyper).losses.shape == (2, 1)
