import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import Annotations, Gold, aggregate
from lfc_jax.aggregation import blend, shrunk, vote_shares
from tests import toy

KEY = jax.random.key(0)
FRAME, TRUTH = toy.crowd_table()
CROWD = Annotations.create(*FRAME.to_numpy().T)
GOLD = Gold(TRUTH.to_numpy(), np.arange(200) < 50)


def test_it_is_as_right_as_its_models_and_better_calibrated_where_mistakes_are_shared():
    """A quarter of the items mislead everyone alike, which no member allows for."""
    rng = np.random.default_rng(0)
    frame, truth = toy.simulated(rng, np.linspace(0.4, 0.95, 12), 2000, 5)
    misled = (frame["item"] % 4 == 0) & (rng.random(len(frame)) < 0.6)
    frame.loc[misled, "label"] = (truth[frame["item"][misled]] + 1) % 4
    crowd = Annotations.create(*frame.to_numpy().T)
    found, model, votes = (
        blend(KEY, crowd).posterior,
        shrunk(KEY, crowd).posterior,
        vote_shares(crowd),
    )

    def log_loss(p):
        return -np.log(np.asarray(p)[np.arange(2000), truth] + 1e-3).mean()

    def accuracy(p):
        return (p.argmax(1) == truth).mean()

    assert accuracy(found) > max(accuracy(votes) + 0.01, accuracy(model) - 0.01)
    assert log_loss(found) < min(log_loss(model), log_loss(votes)) - 0.03


def test_a_handful_of_items_get_their_votes():
    crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2, [0, 0, 1, 1, 1, 1])
    assert_allclose(blend(KEY, crowd).posterior, [[2 / 3, 1 / 3], [0, 1]], atol=1e-3)


@pytest.mark.parametrize("gold", [None, GOLD], ids=["without gold", "with gold"])
def test_on_arrays_it_is_what_aggregate_gives(gold):
    result = aggregate(FRAME, "blend", gold=gold and TRUTH[:50])
    assert_allclose(blend(KEY, CROWD, gold=gold).posterior, result.probabilities, atol=1e-4)


def test_it_maps_over_traced_gold():
    known = np.stack([GOLD.known, np.arange(200) < 5])
    fits = jax.jit(jax.vmap(lambda k: blend(KEY, CROWD, gold=Gold(GOLD.label, k))))(known)
    assert_allclose(fits.posterior[0], blend(KEY, CROWD, gold=GOLD).posterior, atol=1e-3)
    assert fits.sharpness[0] > 1.05
    assert_allclose(fits.sharpness[1], 1, atol=1e-5)
