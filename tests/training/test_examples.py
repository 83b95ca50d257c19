import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lfc_jax import Annotations
from lfc_jax.training import examples
from lfc_jax.training.examples import length_groups


def test_an_epochs_batches_hold_every_annotation_once():
    rng = np.random.default_rng(0)
    item = rng.permutation(np.append(rng.integers(23, size=60), [4] * 40))
    a = Annotations.create(item, np.arange(100), item, n_items=30).pad(120)
    (bucket,) = examples(np.arange(30), a, batch_size=7).buckets
    order, seen = jnp.asarray(rng.permutation(bucket.size)), []
    for step in range(bucket.steps):
        minibatch, _ = jax.device_get(bucket.batch(order, step))
        x, batch = minibatch.inputs, minibatch.annotations
        real = batch.weight > 0
        assert (x[batch.item] == batch.label)[real].all()
        seen += batch.worker[real].tolist()
    assert sorted(seen) == list(range(100))
    assert bucket.capacity < 100


@pytest.mark.parametrize("size", [5, 400])
def test_small_and_large_batches_give_each_annotation_to_its_own_item(size):
    rng = np.random.default_rng(0)
    item = np.arange(size + 2).repeat(rng.integers(1, 5, size + 2))
    a = Annotations.create(item, np.arange(len(item)), 0 * item, n_classes=2)
    (bucket,) = examples(np.zeros((size + 2, 1)), a, batch_size=size).buckets
    order = rng.permutation(size + 2)
    for step, rows in enumerate([order[:size], order[size:]]):
        batch = jax.device_get(jax.jit(type(bucket).batch)(bucket, order, step)[0])
        b, real = batch.annotations, batch.annotations.weight > 0
        assert sorted(b.worker[real]) == np.flatnonzero(np.isin(item, rows)).tolist()
        assert (batch.items[b.item[real]] == item[b.worker[real]]).all()
        assert b.item.max() < size


def test_length_groups_pad_the_least():
    lengths = np.random.default_rng(0).geometric(0.2, 12)
    groups, ranked = length_groups(lengths, 3, 1), np.sort(lengths)
    least = min(
        sum(len(g) * g.max(initial=0) for g in np.split(ranked, [i, j]))
        for j in range(13)
        for i in range(j + 1)
    )
    assert sorted(np.concatenate(groups)) == list(range(12))
    assert sum(len(g) * lengths[g].max() for g in groups) == least


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0], "2 rows of inputs and 1"),
        (Annotations.create([2], [0], [0]), "each annotated item"),
        ([[0], [1]], "lengths"),
    ],
)
def test_refusals(labels, message):
    with pytest.raises(ValueError, match=message):
        examples(np.zeros((2, 3)), labels)
