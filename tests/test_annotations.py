import tracemalloc

import jax
import numpy as np
import pytest

from lfc_jax import Annotations


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": [0, -1]}, "label holds -1"),
        ({"worker": [0]}, "one entry for each"),
        ({"item": [0.0, 1.0]}, "integers"),
        ({"n_classes": 1}, "size is 1"),
        ({"weight": [1, -1]}, "weights"),
        ({"weight": [1, float("nan")]}, "weights"),
        ({"label": [1.0, float("nan")]}, "finite"),
        ({"label": [True, False]}, "sets must be"),
        ({"item": [], "worker": [], "label": []}, "no annotations"),
    ],
)
def test_create_refuses(change, message):
    with pytest.raises(ValueError, match=message):
        Annotations.create(**{"item": [0, 1], "worker": [0, 0], "label": [0, 1]} | change)


def test_padding_has_no_weight_and_works_under_jit():
    a = Annotations.create([0, 1], [0, 0], [[True, False], [True, True]])
    for padded in (a.pad(3, n_items=5), jax.jit(lambda a: a.pad(3, n_items=5))(a)):
        assert padded.weight.tolist() == [1, 1, 0]
        assert (padded.label.shape, padded.n_items) == ((3, 2), 5)
    with pytest.raises(ValueError, match="shrink"):
        a.pad(1)


def test_create_copies_its_arguments_once():
    index = np.arange(10**6, dtype=np.int32)
    tracemalloc.start()
    a = jax.block_until_ready(Annotations.create(index, index, index))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    index[:] = 0
    assert peak < 4.1 * index.nbytes
    assert (a.item[-1], a.label[-1], a.weight[-1]) == (10**6 - 1, 10**6 - 1, 1)
