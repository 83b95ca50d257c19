"""Train a table's rows. Each finished group of runs is saved, so a killed script resumes."""

import shutil
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.label_selection.tasks import Task
from experiments.records import write
from lfc_jax.objectives import Consensus, LabelSelection
from lfc_jax.registry import METHODS
from lfc_jax.storage.fingerprints import fingerprint
from lfc_jax.training import Run, mean_gates

# Few enough that the checkpoints of a group of taggers stay small.
_SEEDS_AT_ONCE = 10


def run_rows(task: Task, methods: Iterable[str], args: Namespace) -> pd.DataFrame:
    """Every run of these rows. ``chosen`` marks those at the coverage that validated best."""
    methods = [method for method in methods if method in (args.methods or [method])]
    if not methods:
        raise SystemExit(f"--methods names no row of {task.name}")
    folder = args.work / f"{task.name}-{fingerprint(task.budget, task.crowd)}"
    return pd.concat([_row(task, method, folder) for method in methods], ignore_index=True)


def _row(task: Task, method: str, folder: Path) -> pd.DataFrame:
    seeds, search_seeds, coverages, *_ = task.budget
    if method == "gold" or not METHODS[method].selects:
        return _runs(task, method, range(seeds), [0.5], folder).assign(coverage=np.nan, chosen=True)
    search = _runs(task, method, range(search_seeds), coverages, folder)
    best = search.groupby("coverage")["score"].mean().idxmax()
    runs = pd.concat([search, _runs(task, method, range(search_seeds, seeds), [best], folder)])
    return runs.assign(chosen=runs["coverage"] == best)


def _runs(
    task: Task, method: str, seeds: range, coverages: Sequence[float], folder: Path
) -> pd.DataFrame:
    objective = Consensus() if method == "gold" else METHODS[method].objective
    data = task.gold if method == "gold" else task.crowd
    trainer = replace(task.trainer, objective=objective)
    if isinstance(objective, Consensus):
        trainer = replace(trainer, pretrain_epochs=0)

    def evaluate(run: Run) -> dict[str, Any]:
        scores = task.scores(run)
        if isinstance(objective, LabelSelection):
            gates = pd.Series(mean_gates(trainer, run, data.train))
            scores["correlation"] = gates.corr(pd.Series(task.quality))
        return scores

    tables = [pd.DataFrame()]
    for first in range(0, len(seeds), _SEEDS_AT_ONCE):
        group = seeds[first : first + _SEEDS_AT_ONCE]
        path = folder / f"{method}-{group.start}.csv"
        if not path.exists():
            start, checkpoints = time.perf_counter(), path.with_suffix("")
            table = lfc_jax.sweep(
                trainer,
                data,
                group,
                coverage=coverages,
                evaluate=evaluate,
                checkpoints=checkpoints,
                progress=f"{task.name}, {method}, seeds from {group.start}",
            ).drop(columns=["penalty", "learning_rate", "selector_rate"])
            table["seconds"] = round((time.perf_counter() - start) / len(table), 2)
            table.insert(0, "method", method)
            write(table.round(5).assign(device=jax.devices()[0].device_kind), path)
            shutil.rmtree(checkpoints)
        tables.append(pd.read_csv(path))
    return pd.concat(tables)
