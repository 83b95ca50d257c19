import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax._kernels.sparse import Incidence


@pytest.mark.parametrize("size", [50, 5003], ids=["one block", "many blocks"])
@pytest.mark.parametrize("compact", [False, True])
def test_products_equal_the_dense_matrix(size, compact):
    rng = np.random.default_rng(0)
    item, row = rng.integers(20, size=size), rng.integers(9, size=size)
    weight = rng.random(size) * (rng.random(size) < 0.4)
    dense = np.zeros((20, 9))
    np.add.at(dense, (item, row), weight)
    matrix = jax.device_put(Incidence(item, row, weight, 20, 9))
    matrix = matrix.compact() if compact else matrix
    table, values = rng.random((9, 100, 10)), rng.random((20, 100, 10))
    assert_allclose(matrix.to_items(table), np.tensordot(dense, table, 1), rtol=1e-5)
    assert_allclose(matrix.to_rows(values), np.tensordot(dense.T, values, 1), rtol=1e-5)
