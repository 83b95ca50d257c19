"""Every aggregator on the 12 sets, beside crowd-kit's: ``python -m experiments.aggregators``.

It needs ``make bench-install``. Each method gets the same frame, in which a worker's last answer is
kept, and is timed once, with any compilation.
"""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

import lfc_jax
from experiments.records import RESULTS, Work, show, stamp, write
from lfc_jax.datasets import data_folder

OURS = ("vote", "auto", "blend", "ds", "slc", "one-coin", "shrunk", "ebcc", "glad", "mace")
# The restarts of crowd-kit's MACE all start alike, so one gives its result in a tenth of the time.
PEERS: dict[str, dict[str, Any]] = {
    "MajorityVote": {},
    "Wawa": {},
    "ZeroBasedSkill": {},
    "DawidSkene": {},
    "OneCoinDawidSkene": {},
    "GLAD": {},
    "MACE": {"n_restarts": 1},
}


def by_peer(name: str, frame: pd.DataFrame, seed: int) -> pd.Series:
    """The labels of one of crowd-kit's classes."""
    from crowdkit import aggregation

    # Some ask scikit-learn whether they are fitted, which it now tells only of its own estimators.
    model = type(name, (getattr(aggregation, name), BaseEstimator), {})(**PEERS[name])
    return model.fit_predict(frame.rename(columns={"item": "task"}))


def on_set(folder: Path, methods: dict[str, Any]) -> pd.DataFrame:
    """Each method's accuracy on the gold items, paired with the vote's."""
    frame = pd.read_csv(folder / "annotations.csv", dtype=str)
    frame = frame.drop_duplicates(["item", "worker"], keep="last")
    gold = pd.read_csv(folder / "gold.csv", dtype=str)
    gold = gold[gold["item"].isin(frame["item"])]
    table = lfc_jax.compare(methods, frame, test=gold, progress=False).table
    print(f"{folder.name}: {table['seconds'].sum():.0f} s", flush=True)
    kept = table[["method", "mean", "difference", "lower", "upper", "items", "seconds"]]
    return kept.rename(columns={"mean": "accuracy"}).round(5)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--work", type=Path, default=Path("build/aggregators"))
    parser.add_argument("--out", type=Path, default=RESULTS)
    args = parser.parse_args(arguments)
    import crowdkit.aggregation  # noqa: F401  (so that no method is timed with the import)

    methods = {name: name for name in OURS}
    methods |= {f"crowd-kit {name}": partial(by_peer, name) for name in PEERS}
    work = Work(args.work, {"crowd-kit": version("crowd-kit")}, __file__)
    paths = sorted(data_folder("truth_inference", args.data_dir).glob("*/annotations.csv"))
    folders = {path.parent.name: path.parent for path in paths}
    each = {name: work.piece(name, partial(on_set, at, methods)) for name, at in folders.items()}
    rows = pd.concat(each, names=["data"]).reset_index("data")
    write(rows, args.out / "aggregators_by_set.csv")
    table = rows.pivot_table("accuracy", "method", "data", sort=False)
    by_method = rows.groupby("method")
    table = table.assign(mean=by_method["accuracy"].mean(), seconds=by_method["seconds"].sum())
    show(table, args.out / "aggregators.csv")
    stamp(work.record, args.out / "aggregators")


if __name__ == "__main__":
    main()
