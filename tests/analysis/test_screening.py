from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lfc_jax import answers
from lfc_jax.auto.screening import CONSTANT, EVERYTHING, uninformative
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.labels.kinds import NUMBERS


def long(**columns):
    wide = pd.DataFrame({name: pd.Series(answers) for name, answers in columns.items()})
    return (
        wide.reset_index(names="item").melt("item", var_name="worker", value_name="label").dropna()
    )


def flags(frame, **reading):
    crowd = read_crowd(frame, **reading)
    return {
        w: why for w, why in zip(crowd.workers, uninformative(crowd.answers), strict=True) if why
    }


TRUTH = ["yes", "no"] * 15


@pytest.mark.parametrize("block", [7, 2**16])
def test_constant_workers_cannot_vouch_for_each_other(block, monkeypatch):
    monkeypatch.setattr(answers, "BLOCK", block)
    late = ["yes"] * 29 + ["no"]
    frame = long(a=TRUTH, b=TRUTH, late=late, x=["yes"] * 30, y=["yes"] * 30, z=["no"] * 30)
    assert flags(frame) == dict.fromkeys("xyz", CONSTANT)


def test_one_other_worker_is_enough_and_none_is_not():
    assert flags(long(a=TRUTH, x=["yes"] * 30)) == {"x": CONSTANT}
    assert flags(long(x=["yes"] * 30, z=["no"] * 30)) == {}
    assert flags(long(x=["yes"] * 30)) == {}


def test_a_few_answers_or_repeats_of_them_do_not_tell():
    frame = long(a=TRUTH, b=TRUTH, x=["yes"] * 8)
    assert flags(frame) == {}
    assert flags(pd.concat([frame] * 5), repeats="keep") == {}


@pytest.mark.parametrize("others", [1, 2, 4])
def test_saying_no_where_it_is_no_is_rarely_flagged(others):
    """Fifty careful workers get only negatives, and one lazy worker gets positives too."""
    rng = np.random.default_rng(0)
    truth = np.arange(12_000) >= 11_800
    noisy = {f"w{j}": truth ^ (rng.random(12_000) < 0.05) for j in range(others)}
    careful = {f"c{j}": pd.Series(False, range(150 * j, 150 * j + 150)) for j in range(50)}
    rest, lazy = pd.Series(truth)[7500:], pd.Series(False, range(11_700, 11_850))
    found = flags(long(**noisy, **careful, rest=rest, lazy=lazy))
    assert found.pop("lazy") == CONSTANT
    assert len(found) <= (others == 1)


def test_sets():
    truth = ["cat", "dog", "fox"] * 10
    frame = long(a=truth, b=truth, all=["cat|dog|fox"] * 30, pair=["cat|dog"] * 30)
    assert flags(frame) == {"all": EVERYTHING, "pair": CONSTANT}
    crowd = read_crowd(frame)
    unused = replace(
        crowd, label=np.pad(crowd.label, [(0, 0), (0, 1)]), classes=crowd.classes.insert(3, "owl")
    )
    assert uninformative(unused.answers).tolist() == uninformative(crowd.answers).tolist()


def test_a_constant_set_that_always_holds_the_others_answer_is_not_flagged():
    truth = ["cat", "dog"] * 15 + ["fox"] * 5
    assert flags(long(a=truth, b=truth, pair=["cat|dog"] * 30)) == {}


def test_numbers():
    truth = np.linspace(0, 10, 20)
    frame = long(a=truth, b=truth + 0.3, x=[5.0] * 20, few=[5.0] * 3)
    assert flags(frame, kind=NUMBERS) == {"x": CONSTANT}
