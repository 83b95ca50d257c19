"""A program written against a release keeps working. Never write the pinned files again."""

import json
from pathlib import Path

import pytest

from lfc_jax.registry import METHODS
from lfc_jax.tasks import find_task
from tests.stored import interface

# No user doc shows these, and the changelog says what to do instead.
RESULTS = {"AggregateResult", "Audit", "Model"}
"""The library makes them, so their constructors are not pinned."""
NO_LONGER_TUPLES = {"objectives.Batch", "objectives.Hyper", "objectives.Sizes", "training.Hyper"}
NOW_UNSET = {"penalty": "32.0", "learning_rate": "0.001", "keep": "'best'"}
NOW_UNSET |= {"max_iter": "100", "tol": "0.0001", "smoothing": "0.1"}
NOW_UNSET |= {"start": "'votes'", "criterion": "'marginal'"}
"""`train` and `aggregate` have these values unless others are given, and their signatures None."""


def as_released(arguments):
    """Their arguments or flags, with the defaults that None stands for."""
    pairs = (argument.partition("=") for argument in arguments)
    return [
        name + sign + NOW_UNSET.get(name.lstrip("*-").replace("-", "_"), default)
        for name, sign, default in pairs
    ]


@pytest.fixture(params=[1, 2])
def release(request):
    def pinned(name):
        return json.loads(Path(__file__).with_name(f"{name}-{request.param}.json").read_text())

    return pinned("interface") | {"methods": pinned("methods")}


@pytest.fixture(scope="module")
def columns():
    return interface.columns()


def breaks(old, new):
    """The released arguments that a call could no longer pass as before, and new required ones."""
    places = [x for x in old if not x.startswith("*")]
    moved = [x for i, x in enumerate(places) if x not in new[i : i + 1]]
    lost = [x for x in old if x.startswith("*") and x != "**" and not {x, x[1:]} & set(new)]
    return moved + lost + [x for x in new if "=" not in x and x not in (*old, "**")]


def test_names_and_arguments(release):
    public = interface.public()
    assert set(release["arguments"]) - set(public) == set()
    for name, old in release["arguments"].items():
        new = interface.arguments(public[name])
        if name not in RESULTS:
            assert breaks(old, as_released(new) if name in ("train", "aggregate") else new) == [], (
                name
            )


def test_tuples_unpack_into_as_many_values(release):
    pinned = {name: x for name, x in release["tuples"].items() if name not in NO_LONGER_TUPLES}
    assert pinned.items() <= interface.tuples().items()


def test_flags(release):
    flags = interface.flags()
    flags |= {command: as_released(flags[command]) for command in ("train", "aggregate")}
    for command, old in release["flags"].items():
        assert set(old) - set(flags[command]) == set(), command
        assert [x for x in flags[command] if x[0] != "-"] == [x for x in old if x[0] != "-"]


def test_columns_keep_their_names_and_order(release, columns):
    for table, old in release["columns"].items():
        assert [name for name in columns[table] if name in old] == old, table


def test_methods(release):
    named = release["methods"]
    for task, names in named["aggregate"].items():
        assert all(find_task(task).aggregation_method(name).aggregator for name in names)
    assert all(METHODS[name].reads_sets for name in named["train"].pop("sets"))
    for task, names in named["train"].items():
        assert set(names) <= set(find_task(task).methods)
