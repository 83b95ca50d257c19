"""Every aggregator on the 12 sets, beside crowd-kit's: ``python -m experiments.aggregators``.

It needs ``make bench-install``. Each method gets the same frame, in which a worker's last answer is
kept. Tied classes share the credit. A run replaces the rows of the methods that it ran, and each
row names its code. ``--timed`` also records each method's time, with any compilation.
"""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

import lfc_jax
from experiments.records import HERE, RESULTS, Work, show, stamp, write
from experiments.ties import credit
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


def by_peer(name: str, frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The probabilities from one of crowd-kit's classes."""
    from crowdkit import aggregation

    # Some ask scikit-learn whether they are fitted, which it now tells only of its own estimators.
    model = type(name, (getattr(aggregation, name), BaseEstimator), {})(**PEERS[name])
    return model.fit_predict_proba(frame.rename(columns={"item": "task"}))


def on_set(folder: Path, methods: dict[str, Any]) -> pd.DataFrame:
    """Each method's accuracy on the gold items, paired with the vote's."""
    frame = pd.read_csv(folder / "annotations.csv", dtype=str)
    frame = frame.drop_duplicates(["item", "worker"], keep="last")
    gold = pd.read_csv(folder / "gold.csv", dtype=str)
    gold = gold[gold["item"].isin(frame["item"])].set_index("item")["label"]

    def evaluate(name: str, result: Any) -> dict[str, Any]:
        return {"accuracy": credit(result.probabilities if name in OURS else result, gold)}

    table = lfc_jax.compare(methods, frame, evaluate=evaluate, progress=False).table
    print(f"{folder.name}: {table['seconds'].sum():.0f} s", flush=True)
    kept = table[["method", "mean", "difference", "lower", "upper", "items", "seconds"]]
    return kept.rename(columns={"mean": "accuracy"}).round(5)


def main(arguments: list[str] | None = None) -> None:
    methods = {name: name for name in OURS}
    methods |= {f"crowd-kit {name}": partial(by_peer, name) for name in PEERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=methods, default=list(methods))
    parser.add_argument("--timed", action="store_true", help="for a machine that is otherwise idle")
    parser.add_argument("--data-dir")
    parser.add_argument("--work", type=Path, default=Path("build/aggregators"))
    parser.add_argument("--out", type=Path, default=RESULTS)
    args = parser.parse_args(arguments)
    peer = None
    if set(args.only) - set(OURS):
        import crowdkit.aggregation  # noqa: F401  (so that no method is timed with the import)

        peer = version("crowd-kit")
    # The vote always runs, since the others are paired with it.
    chosen = {name: method for name, method in methods.items() if name in ("vote", *args.only)}
    settings = {"crowd-kit": peer, "methods": list(chosen), "timed": args.timed}
    work = Work(args.work, settings, __file__, HERE / "ties.py")
    paths = sorted(data_folder("truth_inference", args.data_dir).glob("*/annotations.csv"))
    folders = {path.parent.name: path.parent for path in paths}
    each = {name: work.piece(name, partial(on_set, at, chosen)) for name, at in folders.items()}
    rows = pd.concat(each, names=["data"]).reset_index("data")
    if args.timed:
        seconds = rows.groupby("method", sort=False)[["seconds"]].sum()
        if (path := args.out / "aggregators_seconds.csv").exists():
            earlier = pd.read_csv(path, index_col="method")
            seconds = seconds.combine_first(earlier).loc[earlier.index.union(seconds.index, False)]
        show(seconds, path)
        stamp(work.record, path)

    rows = rows.drop(columns="seconds").assign(code=work.record["code"])
    if (by_set := args.out / "aggregators_by_set.csv").exists():
        earlier = pd.read_csv(by_set, dtype={"code": str})
        rows = pd.concat([rows, earlier[~earlier["method"].isin(chosen)]])
    write(rows.sort_values("data", kind="stable"), by_set)
    table = rows.pivot_table("accuracy", "method", "data", sort=False)
    show(table.assign(mean=table.mean(axis=1)), args.out / "aggregators.csv")
    stamp(work.record, args.out / "aggregators")


if __name__ == "__main__":
    main()
