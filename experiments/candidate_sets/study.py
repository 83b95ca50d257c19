"""The candidate-set paper's study: ``python -m experiments.candidate_sets.study --preset cpu``.

Each fold's rows are a file under ``--work``. On the same code, the same command takes up where it
stopped.
"""

import argparse
import multiprocessing
import os
import time
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.candidate_sets.design import PRESETS, Preset
from experiments.candidate_sets.fold import Fold, predictions
from experiments.partial_runs import folder_for, missing_settings
from experiments.records import RESULTS, Work, stamp
from lfc_jax.datasets import STUDY_SETS, Dataset, load_study_set
from lfc_jax.metrics import macro_auc

_auc = jax.jit(macro_auc)
_SOURCES = [Path(__file__).with_name(f"{name}.py") for name in ("design", "fold", "study")]


class Part(NamedTuple):
    """One repeat of cross-validation."""

    dataset: str
    classifier: str
    repeat: int


def load(name: str, data_dir: str | None) -> Dataset:
    """One of the paper's sets, or the iris data that scikit-learn ships."""
    if name == "iris":
        iris = load_iris()
        return Dataset(iris.data, iris.target, tuple(iris.target_names))
    return load_study_set(name, data_dir)


def make_fold(data: Dataset, train: np.ndarray, test: np.ndarray, size: int) -> Fold:
    """Impute and standardise by the training part, and pad it to ``size``."""
    scaler = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    x = scaler.fit(data.features[train]).transform(data.features).astype(np.float32)
    rows = np.resize(train, size)
    supervision = data.truth if data.partial is None else data.partial
    real = np.arange(size) < len(train)
    return Fold(x[rows], supervision[rows], data.truth[rows], real, x[test], len(data.classes))


def run_part(part: Part, preset: Preset, work: Work, data_dir: str | None) -> pd.DataFrame:
    """Run the folds that are not there yet. Each fold has a crowd of its own."""
    data, started = load(part.dataset, data_dir), time.monotonic()
    splitter = StratifiedKFold(preset.folds, shuffle=True, random_state=part.repeat)
    # One MSRCv2 class has three items. The AUC averages over the classes that a fold has.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        splits = list(splitter.split(data.features, data.truth))
    size = max(len(train) for train, _ in splits)

    def run_fold(number: int) -> pd.DataFrame:
        (train, test), rows = splits[number], []
        key = jax.random.key(zlib.crc32(f"{part.dataset} {part.repeat} {number}".encode()) // 2)
        for fit in predictions(key, make_fold(data, train, test, size), part.classifier, preset):
            scores = {
                "auc": float(_auc(fit.predicted, data.truth[test])),
                "accuracy": _accuracy(fit.predicted, data.truth[test]),
                "recovered": _accuracy(fit.posterior[: len(train)], data.truth[train]),
            }
            rows += [
                {**part._asdict(), "fold": number, **config._asdict(), "method": method, **scores}
                for config, method in fit.rows
            ]
        return pd.DataFrame(rows)

    name = "-".join(map(str, part))
    folds = [work.piece(f"{name}-{n}", partial(run_fold, n)) for n in range(preset.folds)]
    print(f"{name}: {time.monotonic() - started:.0f} s", flush=True)
    return pd.concat(folds)


def _accuracy(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Tied classes share the credit."""
    leaders = probabilities >= probabilities.max(1, keepdims=True) - 1e-6
    return float((leaders[np.arange(len(truth)), truth] / leaders.sum(1)).mean())


def _start_worker(started: Any) -> None:
    """Keep each process to a core of its own, where the system allows, so that none waits."""
    with started.get_lock():
        if hasattr(os, "sched_setaffinity"):
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {cores[started.value % len(cores)]})
        started.value += 1


def run(preset: Preset, work: Work, data_dir: str | None = None, jobs: int = 1) -> pd.DataFrame:
    """A row for each data set, classifier, fold, configuration and method."""
    sizes = {name: load(name, data_dir).features.size for name in preset.datasets}
    parts = [
        Part(name, classifier, repeat)
        for classifier in preset.grids
        for repeat in range(preset.repeats[classifier])
        for name in sorted(sizes, key=sizes.get, reverse=True)
    ]
    one = partial(run_part, preset=preset, work=work, data_dir=data_dir)
    if jobs == 1:
        written = list(map(one, parts))
    else:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, context, _start_worker, (context.Value("i"),)) as pool:
            written = list(pool.map(one, parts))
    return pd.concat(written, ignore_index=True)


def main(arguments: list[str] | None = None) -> None:
    from experiments.candidate_sets.report import report

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=PRESETS, default="quick")
    parser.add_argument(
        "--datasets", nargs="+", choices=(*STUDY_SETS, "iris"), help="default: all of the preset's"
    )
    parser.add_argument("--data-dir")
    parser.add_argument("--work", type=Path, default=Path("build/candidate_sets"))
    parser.add_argument(
        "--out", type=Path, help="default: experiments/results/candidate_sets_PRESET"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes; 1 on a GPU")
    args = parser.parse_args(arguments)
    preset, out = PRESETS[args.preset], args.out or RESULTS / f"candidate_sets_{args.preset}"
    sizes = {classifier: len(grid) for classifier, grid in preset.grids.items()}
    work = Work(args.work, {"preset": args.preset, **vars(preset), "grids": sizes}, *_SOURCES)
    # A fold does not depend on the other data sets, so a slice and the whole study share work.
    preset = replace(preset, datasets=tuple(dict.fromkeys(args.datasets or preset.datasets)))
    settings = work.record["settings"] | {"datasets": preset.datasets}
    out = folder_for(out, missing_settings(out / "provenance.json", settings))
    report(run(preset, work, args.data_dir, args.jobs), out)
    stamp(work.record | {"settings": settings}, out / "provenance")


if __name__ == "__main__":
    main()
