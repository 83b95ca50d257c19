"""A few workers who answer most items: the products are then of dense matrices."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import em
from lfc_jax._kernels.dense import DenseIncidence
from lfc_jax._kernels.sparse import Incidence
from lfc_jax.annotators import CandidateSet, ConfusionMatrix
from tests import oracle


@pytest.mark.parametrize("sets", [False, True])
def test_dense_and_sparse_crowds_both_give_algorithm_1(sets):
    a = oracle.random_crowd(3, sets, n_items=40, n_workers=5, n_classes=7, size=400)
    model, (posterior, params, _) = (
        (CandidateSet if sets else ConfusionMatrix)(),
        oracle.em(a, 0.1, 3),
    )
    # Items that nobody answers make the same crowd sparse.
    for crowd, kind in [(a, DenseIncidence), (replace(a, n_items=4000), Incidence)]:
        chosen = jax.eval_shape(lambda x: DenseIncidence.if_faster(model.incidence(x)), crowd)
        assert type(chosen) is kind
        fit = em.fit(jax.random.key(0), crowd, model, max_iter=3, tol=0.0)
        assert_allclose(fit.posterior[:40], posterior, atol=1e-4)
        assert_allclose(fit.params, params, atol=1e-5)


@pytest.mark.parametrize("rest", [(1, 3), (2, 3), (2, 5), (4, 5)])
def test_narrow_and_wide_products_are_the_matrix_products(rest):
    rng = np.random.default_rng(0)
    item, row, weight = rng.integers(30, size=200), rng.integers(9, size=200), rng.random(200)
    table, values, matrix = rng.random((9, *rest)), rng.random((30, *rest)), np.zeros((30, 9))
    np.add.at(matrix, (item, row), weight)

    def products(table, values):
        dense = DenseIncidence.if_faster(Incidence(item, row, weight, 30, 9))
        return dense.to_items(table), dense.to_rows(values)

    by_item, by_row = jax.jit(products)(table, values)
    assert_allclose(by_item, np.tensordot(matrix, table, 1), rtol=1e-5)
    assert_allclose(by_row, np.tensordot(matrix.T, values, 1), rtol=1e-5)


def test_an_impossible_row_spoils_no_other_item():
    found = DenseIncidence(np.eye(2, dtype=np.float32)).to_items(np.array([[-np.inf], [-1.0]]))
    assert found[0, 0] < -1e20 and found[1, 0] == -1
