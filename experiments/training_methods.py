"""Every training method on LabelMe and Music: ``python -m experiments.training_methods``.

Each is run without gold labels, and with gold validation labels. A method's runs are a file under
``--work``, so on the same code the script resumes. A run of some methods or data sets replaces only
their cells of the recorded table.
"""

import argparse
import json
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import optax
import pandas as pd

import lfc_jax
from experiments import objectives
from experiments.label_selection.paper import TABLE_2
from experiments.partial_runs import folder_for, missing_settings
from experiments.records import RESULTS, Work, stamp, write
from lfc_jax import datasets
from lfc_jax.backbones import MLP
from lfc_jax.objectives import Consensus, LabelSelection
from lfc_jax.training import Data, Trainer, examples

AGGREGATORS = ("ds", "slc", "one-coin", "shrunk", "ebcc", "glad", "mace", "blend", "guarded")
RATINGS = ("crowd-layer-s", "crowd-layer-b", "crowd-layer-s+b", "select-target")
NETWORKS = tuple(name for name in objectives.OBJECTIVES if name not in RATINGS)
METHODS = (*NETWORKS, *AGGREGATORS, "raykar", "jlc", "ridge", "auto", "gold")

NO_GOLD, GOLD, AUTHORS = "no gold", "gold validation", "Annot-Mix's schedule"
PUBLISHED = {
    "labelme": {name: row[0][0] for name, row in TABLE_2.items() if row[0]},
    # By Herde, Lührs, Huseljic and Sick, "Annot-Mix", ECAI 2024.
    "music": {
        "annot-mix": 0.738,
        "geocrowdnet": 0.702,
        "conal": 0.690,
        "vote": 0.661,
        "madl": 0.720,
        "unionnet": 0.686,
    },
}
COVERAGES = (0.3, 0.5, 0.7)
_MUSIC_VALIDATION, _BATCH = 50, 64

Column = tuple[str, str]
"""A data set and a protocol."""


class Job:
    """One data set, as tables for `lfc_jax.train` and as arrays for a `Trainer`."""

    def __init__(self, name: str, data_dir: str | None) -> None:
        if name == "labelme":
            data = datasets.load_labelme("vgg512", data_dir)
        else:
            data = datasets.load_music(data_dir)
            parts = np.split(np.random.default_rng(0).permutation(300), [_MUSIC_VALIDATION])
            valid, test = (datasets.Split(*(x[rows] for x in data.test)) for rows in parts)
            data = data._replace(valid=valid, test=test)
        self.data, x = data, data.train.inputs
        self.x, x_valid, x_test = (
            (split.inputs - x.mean(0)) / (x.std(0) + 1e-6)
            for split in (data.train, data.valid, data.test)
        )
        self.valid, self.test = (x_valid, data.valid.truth), (x_test, data.test.truth)
        self.steps = -(-len(x) // _BATCH)

    @cached_property
    def frame(self) -> pd.DataFrame:
        a = self.data.annotations
        return pd.DataFrame({name: getattr(a, name) for name in ("item", "worker", "label")})

    def runs(self, method: str, protocol: str, seeds: int) -> pd.DataFrame:
        """The method's runs."""
        if method in (*NETWORKS, *AGGREGATORS, "gold"):
            entry, grid = self._network(method, protocol)
        else:
            entry, grid = self._whole_job(method, protocol), {}
        options = {"test": self.test, "seeds": seeds, "grids": {method: grid}, "progress": False}
        return lfc_jax.compare({method: entry}, self.frame, **options).runs.round(5)

    def _network(self, method: str, protocol: str) -> tuple[tuple[Trainer, Data], dict[str, Any]]:
        """As ``lfc train --holdout 0`` has it, or as it has it with validation labels."""
        objective, grid = objectives.OBJECTIVES.get(method, Consensus()), {}
        if method in AGGREGATORS:
            labels = lfc_jax.aggregate(self.frame, method).probabilities.to_numpy(np.float32)
        else:
            labels = self.data.train.truth if method == "gold" else self.data.annotations
        epochs, validates = max(50, -(-800 // self.steps)), protocol == GOLD
        trainer = Trainer(MLP(len(self.data.classes)), objective, epochs=epochs, tolerance=1.0)
        if protocol == AUTHORS:
            trainer = replace(trainer, epochs=50, optimizer=partial(annealed, 50 * self.steps))
            grid["learning_rate"] = 0.01
        elif method in objectives.SELECTOR_RATES:
            grid["selector_rate"] = objectives.SELECTOR_RATES[method]
        if isinstance(objective, LabelSelection):
            grid["coverage"] = COVERAGES if validates else 0.5
        valid = examples(*self.valid, batch_size=256) if validates else None
        return (trainer, Data(examples(self.x, labels, batch_size=_BATCH), valid)), grid

    def _whole_job(self, method: str, protocol: str) -> Any:
        options: dict[str, Any] = {} if method == "auto" else {"holdout": 0.0}
        if protocol == GOLD:
            options = {"valid_features": self.valid[0], "valid_labels": pd.Series(self.valid[1])}
        return partial(lfc_jax.train, features=self.x, method=method, progress=False, **options)


def annealed(steps: int, rate: Any) -> optax.GradientTransformation:
    """RAdam, whose rate falls along a cosine over the steps."""
    return optax.chain(
        optax.radam(rate), optax.scale_by_schedule(optax.cosine_decay_schedule(1.0, steps))
    )


def columns(names: list[str], methods: list[str]) -> dict[Column, list[str]]:
    """The methods of each data set and protocol."""
    found = {(name, protocol): methods for name in names for protocol in (NO_GOLD, GOLD)}
    if "music" in names:
        found["music", AUTHORS] = [name for name in methods if name in PUBLISHED["music"]]
    return found


def report(found: dict[Column, lfc_jax.Comparison], out: Path) -> None:
    """Each comparison's table and plot, and one table of them all."""
    names, cells = ["data", "protocol"], {}
    for kind in ("runs", "table"):
        joined = pd.concat({key: getattr(one, kind) for key, one in found.items()}, names=names)
        write(joined.reset_index(names).round(5), out / f"{kind}.csv")
    for (name, protocol), one in found.items():
        rows = one.table.set_index("method")
        cells[f"{name}, published"] = pd.Series(PUBLISHED[name]).map("{:.3f}".format)
        cells[f"{name}, {protocol}"] = rows.apply(
            lambda row: "{mean:.3f} ± {deviation:.3f}".format(**row), axis=1
        )
        if protocol != AUTHORS:
            one.write(out / f"{name}_{protocol.replace(' ', '_')}.png")
    ran = {method for one in found.values() for method in one.table["method"]}
    table = pd.DataFrame(cells).reindex([name for name in METHODS if name in ran]).fillna("")
    lines = [["method", *table], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    write(text := "".join(f"| {' | '.join(line)} |\n" for line in lines), out / "table.md")
    print(text)


def with_recorded(found: dict[Column, pd.DataFrame], out: Path) -> dict[Column, pd.DataFrame]:
    """These runs among the recorded ones of other methods, in the table's order."""
    runs = dict[Column, pd.DataFrame]()
    if (out / "runs.csv").exists():
        recorded = pd.read_csv(out / "runs.csv", dtype={"code": str})
        for column, rows in recorded.groupby(["data", "protocol"], sort=False):
            runs[column] = rows.drop(columns=["data", "protocol"])
    for column, new in found.items():
        old = runs.get(column, new)
        runs[column] = pd.concat([old[~old["method"].isin(new["method"])], new])
    order = {method: place for place, method in enumerate(METHODS)}
    return {
        column: rows.sort_values("method", key=lambda names: names.map(order), kind="stable")
        for column, rows in runs.items()
    }


def with_earlier(record: dict[str, object], path: Path) -> dict[str, object]:
    """The record of a run of some cells, with the records of the runs that made the others."""
    if not path.exists():
        return record
    last = json.loads(path.read_text("utf-8"))
    earlier = last.pop("earlier", [])
    return record | {"earlier": [last, *earlier]}


def work_of(args: argparse.Namespace) -> Work:
    """Where the runs are kept, and what makes them."""
    return Work(args.work, {"seeds": args.seeds}, __file__, objectives.__file__)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--data-dir")
    parser.add_argument("--work", type=Path, default=Path("build/training_methods"))
    parser.add_argument("--out", type=Path, default=RESULTS / "training_methods")
    args = parser.parse_args(arguments)
    work, jobs = work_of(args), {name: Job(name, args.data_dir) for name in args.data}
    found = {}
    for (name, protocol), methods in columns(args.data, args.methods).items():
        run = partial(jobs[name].runs, protocol=protocol, seeds=args.seeds)
        if pieces := [work.piece(f"{name}-{protocol}-{m}", partial(run, m)) for m in methods]:
            found[name, protocol] = pd.concat(pieces)
    settings = work.record["settings"]
    out = folder_for(args.out, missing_settings(args.out / "provenance.json", settings))
    runs, record = with_recorded(found, out), work.record
    if sum(map(len, runs.values())) > sum(map(len, found.values())):
        ran = {"ran": {"data": args.data, "methods": args.methods}}
        record = with_earlier(record | ran, out / "provenance.json")
    report({column: lfc_jax.Comparison(rows) for column, rows in runs.items()}, out)
    stamp(record, out / "provenance")


if __name__ == "__main__":
    main()
