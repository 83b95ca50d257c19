"""Simulating a crowd and training on it, as one function under ``jit`` and ``vmap``."""

from dataclasses import replace
from operator import itemgetter

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold
from lfc_jax.backbones import MLP
from lfc_jax.objectives import LabelSelection
from lfc_jax.simulate import annotate, one_coin_workers
from lfc_jax.training import Data, Hyper, Trainer, examples, predict, train
from tests import toy

X, TRUTH, CROWD = toy.blobs(30)
TOKENS, LENGTHS, TAGS = toy.sentences(12)


def test_each_trial_of_one_compiled_call_equals_the_trial_alone():
    trainer = Trainer(MLP(3, ()), LabelSelection(), epochs=3)

    def trial(key, accuracy):
        crowd = annotate(key, TRUTH, one_coin_workers(accuracy, 3), workers_per_item=2)
        data = Data(examples(X, crowd, batch_size=8), examples(X, TRUTH))
        assert data.train.buckets[0].capacity == 16
        run = train(trainer, key, data, Hyper(learning_rate=0.1))
        return run.losses, run.score, predict(trainer.module, run.variables, X, batch_size=7)

    keys, accuracy = jax.random.split(jax.random.key(0)), np.array([[0.0] * 3, [0.95] * 3])
    together = jax.device_get(jax.jit(jax.vmap(trial))(keys, accuracy))
    assert together[1][0] < 0.4 < 0.9 < together[1][1]
    for found, alone in zip(together, trial(keys[1], accuracy[1]), strict=True):
        assert_allclose(found[1], alone, atol=1e-4)


def contents(found):
    """Each item's inputs, mask, gold label and real answers, read from the batches on the host."""
    items = {}
    for bucket in jax.device_get(found).buckets:
        a, first = bucket.annotations, bucket.first
        assert np.sort(np.diff(first))[-bucket.batch_size :].sum() <= bucket.capacity
        for row, item in enumerate(bucket.items):
            real = slice(None) if bucket.mask is None else bucket.mask[row]
            own = [i for i in range(first[row], first[row + 1]) if a.weight[i]]
            assert (a.item[own] == row).all()
            label = a.label if a.label.ndim == 1 else a.label[:, real]
            inputs = (
                bucket.inputs[row] if bucket.inputs.dtype.kind == "f" else bucket.inputs[row, real]
            )
            gold = bucket.gold and [x[row].tolist() for x in bucket.gold]
            if own:
                items[item] = (
                    [x.tolist() for x in (inputs, a.worker[own], label[own], a.weight[own])],
                    gold,
                )
    return items


def shuffled(a):
    """Out of order, with unequal weights and some padding."""
    rng, a = np.random.default_rng(0), jax.device_get(a)
    a = jax.tree.map(itemgetter(rng.permutation(len(a.item))), a)
    return replace(a, weight=rng.integers(3, size=len(a.item)).astype(np.float32))


SETS = Annotations.create(CROWD.item, CROWD.worker, np.eye(3, dtype=bool)[np.asarray(CROWD.label)])
CASES = {
    "a crowd": ({"inputs": X, "labels": shuffled(CROWD)}, ["labels"], {}),
    "gold": (
        {"inputs": X, "labels": CROWD, "gold": Gold(TRUTH, TRUTH > 0)},
        ["gold", "inputs"],
        {},
    ),
    "an array": ({"inputs": X, "labels": TRUTH}, ["labels"], {}),
    "ticks": ({"inputs": X, "labels": shuffled(SETS)}, ["labels"], {"multilabel": True}),
    "tags": ({"inputs": TOKENS, "labels": shuffled(TAGS), "lengths": LENGTHS}, ["labels"], {}),
    "lengths": ({"inputs": TOKENS, "labels": TAGS, "lengths": LENGTHS}, ["lengths"], {}),
}


@pytest.mark.parametrize(("given", "traced", "options"), CASES.values(), ids=CASES)
def test_traced_arrays_are_laid_out_as_concrete_ones_are(given, traced, options):
    def lay_out(arrays):
        return examples(**given | arrays, batch_size=4, **options)

    found = contents(jax.jit(lay_out)({name: given[name] for name in traced}))
    assert found == contents(lay_out({}))
    assert len(found) > 8


def test_traced_items_need_a_row_each():
    with pytest.raises(ValueError, match="a row of inputs"):
        jax.eval_shape(lambda crowd: examples(X[:5], crowd), CROWD)
