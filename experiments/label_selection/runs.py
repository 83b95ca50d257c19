"""Train a table's rows. Each finished group of runs is saved, so a killed script resumes."""

import shutil
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import lfc_jax
from experiments import objectives
from experiments.label_selection import tasks
from experiments.records import Work
from lfc_jax.objectives import Consensus, LabelSelection
from lfc_jax.training import Run, mean_gates

# Few enough that the checkpoints of a group of taggers stay small.
_SEEDS_AT_ONCE = 10
_SOURCES = [__file__, objectives.__file__, tasks.__file__, Path(__file__).with_name("simulated.py")]


def work_of(task: tasks.Task, args: Namespace) -> Work:
    """Where this task's runs are kept, and what makes them."""
    settings = {"task": task.name, "inputs": task.inputs, "keep": args.keep}
    return Work(args.work, settings | task.budget._asdict(), *_SOURCES)


def run_rows(task: tasks.Task, methods: Iterable[str], args: Namespace) -> lfc_jax.Comparison:
    """Every run of these rows, beside the one on votes."""
    methods = [method for method in methods if method in (args.methods or [method])]
    if not methods:
        raise SystemExit(f"--methods names no row of {task.name}")
    work = work_of(task, args)
    runs = pd.concat(_row(task, method, work) for method in methods)
    return lfc_jax.Comparison(runs, "vote" if "vote" in methods else None)


def _row(task: tasks.Task, method: str, work: Work) -> pd.DataFrame:
    seeds, search_seeds, coverages, *_ = task.budget
    if not isinstance(objectives.OBJECTIVES.get(method), LabelSelection):
        return _runs(task, method, range(seeds), [], work)
    search = _runs(task, method, range(search_seeds), coverages, work)
    chosen = lfc_jax.Comparison(search).table["settings"][0]
    best = [c for c in coverages if chosen == f"coverage={c:g}"]
    return pd.concat([search, _runs(task, method, range(search_seeds, seeds), best, work)])


def _runs(
    task: tasks.Task, method: str, seeds: range, coverages: Sequence[float], work: Work
) -> pd.DataFrame:
    objective = Consensus() if method == "gold" else objectives.OBJECTIVES[method]
    data = task.gold if method == "gold" else task.crowd
    trainer = replace(task.trainer, objective=objective)
    if isinstance(objective, Consensus):
        trainer = replace(trainer, pretrain_epochs=0)

    def evaluate(_: str, run: Run) -> dict[str, Any]:
        scores = task.scores(run)
        if isinstance(objective, LabelSelection):
            gates = pd.Series(mean_gates(trainer, run, data.train))
            scores["correlation"] = gates.corr(pd.Series(task.quality))
        return scores

    def compute(group: range) -> pd.DataFrame:
        checkpoints = work.folder / f"{method}-{group.start}"
        found = lfc_jax.compare(
            {method: trainer},
            data,
            valid=task.valid,
            evaluate=evaluate,
            seeds=group,
            grids={method: {"coverage": coverages} if coverages else {}},
            checkpoints=checkpoints if task.is_slow else None,
        )
        shutil.rmtree(checkpoints, ignore_errors=True)
        return found.runs.round(5)

    groups = [seeds[at : at + _SEEDS_AT_ONCE] for at in range(0, len(seeds), _SEEDS_AT_ONCE)]
    pieces = (work.piece(f"{method}-{group.start}", partial(compute, group)) for group in groups)
    return pd.concat([pd.DataFrame(), *pieces])
