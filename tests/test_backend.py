"""Small jobs run on the host: they compile nothing, and give what the device gives."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfc_jax import _numerics as _backend
from lfc_jax import aggregate
from lfc_jax._numerics import device, host
from lfc_jax.registry import METHODS
from tests import contents

CLASSES, _, TRUTH = contents.classes(3)
TICKS = contents.ticks()[0]
SETS = TICKS[TICKS["label"].map(len) > 0]


def teams():
    """Each half of the workers meets mostly one class."""
    frame, _, truth = contents.classes(3)
    return frame.assign(worker=frame["worker"] % 4 + 4 * (truth[frame["item"]] == "cat"))


def pairs():
    rng = np.random.default_rng(0)
    left, right = rng.integers(20, size=(2, 500))
    label = np.where(rng.logistic(size=500) < (left - right) / 5, left, right)
    votes = {"worker": rng.integers(8, size=500), "left": left, "right": right, "label": label}
    return pd.DataFrame(votes)[left != right].drop_duplicates(["worker", "left", "right"])


JOBS = {
    "classes": (teams(), {"gold": dict(enumerate(TRUTH[:30]))}),
    "sets": (SETS, {"method": "slc", "restarts": 3}),
    "one coin": (CLASSES, {"method": "one-coin"}),
    "glad": (CLASSES, {"method": "glad"}),
    "several labels": (TICKS, {"task": "multilabel"}),
    "ratings": (contents.ratings()[0], {"task": "regression"}),
    "pairs": (pairs(), {"task": "pairwise"}),
    "tags": ("tags.conll", {"task": "sequence"}),
}


@pytest.fixture
def compilations():
    """A list that grows whenever a program is lowered, be it then found in a cache or not."""
    seen = []

    def listen(event, *_, **__):
        seen.extend([event] * event.endswith("jaxpr_to_mlir_module_duration"))

    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("job", JOBS)
def test_the_host_compiles_nothing_and_equals_the_device(job, compilations, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    contents.conll(tmp_path / "tags.conll")
    source, options = JOBS[job]
    on_host = aggregate(source, max_iter=8, **options)
    assert not compilations
    monkeypatch.setattr(_backend, "MOST_HOST_WORK", 0)
    on_device = aggregate(source, max_iter=8, **options)
    assert compilations
    for table in ("items", "workers"):
        ours, theirs = (getattr(x, table).select_dtypes(float) for x in (on_host, on_device))
        assert_allclose(ours, theirs, atol=2e-3)


def test_no_other_method_of_classes_compiles(compilations):
    for name, method in METHODS.items():
        if method.aggregator and "classification" in method.tasks:
            aggregate(CLASSES, name, max_iter=2)
    aggregate(CLASSES, features=contents.classes()[1])
    assert not compilations


def test_a_blends_slow_member_is_compiled_alone(compilations, monkeypatch):
    on_host = aggregate(CLASSES, "blend", max_iter=8)
    monkeypatch.setattr(_backend, "MOST_HOST_WORK", 50_000)
    assert_allclose(
        aggregate(CLASSES, "blend", max_iter=8).probabilities, on_host.probabilities, atol=1e-4
    )
    assert len(compilations) == 1


@pytest.mark.parametrize("seed", [0, 7, 2**31 - 1])
def test_a_seed_draws_what_jax_draws(seed):
    def draws(xp):
        first, second = xp.split_key(xp.key(seed))
        return xp.uniform(xp.fold_in(first, np.arange(5)), (2, 3)), xp.random_bytes(second, 3)

    jax.tree.map(assert_array_equal, draws(host), draws(device))
