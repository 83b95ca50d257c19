"""How often `lfc_jax.compat` agrees with crowd-kit: ``python -m experiments.compat``.

It needs ``make bench-install``. Ties depend on pandas, so its major version names the result.
"""

import argparse
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from crowdkit import aggregation

from experiments import multilabel, pairwise
from experiments.records import RESULTS, save
from lfc_jax import compat
from lfc_jax.datasets import data_folder

OPTIONS: dict[str, dict[str, Any]] = {"MACE": {"n_restarts": 1}, "BradleyTerry": {"n_iter": 100}}
EXACT, WRAPPERS = ("MajorityVote", "DawidSkene"), ("OneCoinDawidSkene", "GLAD", "MACE")
# crowd-kit's GLAD and MACE take minutes on more.
_MOST_FOR_WRAPPERS = 10_000


def both(name: str, frame: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """What our class of this name predicts, and what crowd-kit's does."""
    ours, theirs = (getattr(side, name)(**OPTIONS.get(name, {})) for side in (compat, aggregation))
    return ours.fit_predict(frame), theirs.fit_predict(frame)


def agreement(name: str, frame: pd.DataFrame) -> tuple[float, bool]:
    """The share of equal labels, and whether the tasks come in the same order."""
    ours, theirs = both(name, frame)
    return (ours == theirs[ours.index]).mean(), ours.index.equals(theirs.index)


def classes(data_dir: str | None) -> Iterator[tuple[str, str, float, bool]]:
    """The `agreement` on the real sets."""
    for path in sorted(data_folder("truth_inference", data_dir).glob("*/annotations.csv")):
        frame = pd.read_csv(path).rename(columns={"item": "task"})
        for name in EXACT + WRAPPERS * (len(frame) <= _MOST_FOR_WRAPPERS):
            yield name, path.parent.name, *agreement(name, frame)
        if len(frame) <= _MOST_FOR_WRAPPERS:
            # crowd-kit's MACE counts spam in sorted order, and reads it in order of appearance.
            numbered = frame.apply(lambda column: pd.factorize(column)[0])
            yield "MACE, numbered in order", path.parent.name, *agreement("MACE", numbered)


def lists() -> tuple[str, str, float, bool]:
    """The share of equal lists, on a simulated crowd with ties."""
    rng = np.random.default_rng(0)
    frame = multilabel.simulate(rng, multilabel.draw_truth(rng, 1000, 6), 20).frame
    frame = frame.sample(frac=0.7, random_state=0).rename(columns={"item": "task"})
    ticks = frame.drop(columns=["task", "worker"])
    frame["label"] = [list(ticks.columns[row > 0]) for row in ticks.to_numpy()]
    ours, theirs = both("BinaryRelevance", frame)
    same = (ours.map(set) == theirs[ours.index].map(set)).mean()
    return "BinaryRelevance", "simulated", same, ours.index.equals(theirs.index)


def pairs() -> tuple[str, str, float, bool]:
    """The share of pairs of items in the same order, on a simulated crowd."""
    frame = pairwise.simulate(0)[0]
    frame["label"] = frame["left"].where(frame["label"] == "left", frame["right"])
    ours, theirs = both("BradleyTerry", frame)
    same = pairwise.in_order(ours, theirs)
    return "BradleyTerry", "simulated", same, ours.index.equals(theirs.index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    rows = [lists(), pairs(), *classes(parser.parse_args().data_dir)]
    table = pd.DataFrame(rows, columns=["class", "data", "agreement", "same_order"])
    path = RESULTS / f"compat_pandas_{pd.__version__.split('.')[0]}.csv"
    save(table.set_index(["class", "data"]).sort_index(), path, {"crowd-kit": version("crowd-kit")})


if __name__ == "__main__":
    main()
