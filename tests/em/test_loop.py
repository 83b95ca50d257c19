from dataclasses import dataclass

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, em

KEY, CROWD = jax.random.key(0), Annotations.create([0], [0], [0])


@dataclass(frozen=True)
class Halving:
    """Restart r starts at 4ʳ. The state also holds an array with no axis of restarts."""

    together: bool = False

    def init(self, key, annotations, gold, restarts):
        return {"x": 4.0 ** np.arange(restarts), "factor": np.full(7, 0.5)}

    def step(self, state, annotations, gold):
        x = state["x"] * state["factor"][0]
        return state | {"x": x}, x.max() if self.together else x

    def finish(self, state, annotations, gold, convergence):
        return state["x"], convergence


@pytest.mark.parametrize("on_host", [False, True])
def test_each_restart_stops_on_its_own(on_host):
    x, record = em.run(Halving(), KEY, CROWD, restarts=3, tol=0.3, max_iter=5, on_host=on_host)
    assert x.tolist() == [0.25, 0.25, 0.5]
    assert record.iterations.tolist() == [2, 4, 5]
    assert record.converged.tolist() == [True, True, False]
    assert_allclose(record.changes[0, :3], [0.5, 0.25, np.nan])


@pytest.mark.parametrize("on_host", [False, True])
def test_with_one_change_they_stop_together(on_host):
    x, record = em.run(Halving(True), KEY, CROWD, restarts=3, tol=0.3, on_host=on_host)
    assert x.tolist() == [1 / 64, 1 / 16, 1 / 4]
    assert record.iterations.tolist() == [6] * 3


def test_a_moving_array_without_the_restarts_axis_is_refused():
    class Careless(Halving):
        def step(self, state, annotations, gold):
            return jax.tree.map(lambda x: x / 2, state), state["x"]

    with pytest.raises(ValueError, match="first axis"):
        em.run(Careless(), KEY, CROWD, restarts=3)
