"""The aggregation rows of `experiments.defaults`. Each goes through `lfc_jax.aggregate`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.defaults.training import frame_of, span_f1
from lfc_jax import datasets, metrics
from lfc_jax.simulate import simulate_crowd

Rows = Iterator[dict[str, Any]]

_DRAWS, _TRIALS = 40, 10


def truth_inference(args: Namespace) -> Rows:
    """The methods; then ``auto`` with and without 50 of the gold labels, scored on the rest."""
    for folder in sorted(datasets.data_folder("truth_inference", args.data_dir).iterdir()):
        for method in ("auto", "vote", "ds", "one-coin", "shrunk"):
            result = lfc_jax.aggregate(folder / "annotations.csv", method)
            yield from class_rows("truth_inference", folder.name, method, result, gold_of(folder))
        gold = gold_of(folder).sample(frac=1, random_state=0)
        shown, rest = gold.iloc[:50], gold.iloc[50:]
        for method, given in (("auto", None), ("auto with gold", shown)):
            result = lfc_jax.aggregate(folder / "annotations.csv", gold=given)
            yield from class_rows(
                "truth_inference, less 50 items", folder.name, method, result, rest
            )


def uneven(args: Namespace) -> Rows:
    """Real jobs that mislead a model: about one answer an item, and judges who copy each other."""
    for name, part in ("imagenet15n", ""), ("llmjudge", ""), ("panels", "framing"):
        folder = datasets.data_folder(name, args.data_dir) / part
        for method in ("auto", "vote", "blend"):
            result = lfc_jax.aggregate(folder / "annotations.csv", method)
            yield from class_rows(part or name, "", method, result, gold_of(folder))


def candidate_sets(args: Namespace) -> Rows:
    """Random draws of the real sets' workers, and the candidate-set paper's simulation."""
    for folder in sorted(datasets.data_folder("candidate_sets", args.data_dir).iterdir()):
        frame = pd.read_csv(folder / "annotations.csv", dtype=str)
        workers = frame["worker"].unique()
        for size in (5, 10, None):
            for draw in range(_DRAWS if size else 1):
                drawn = np.random.default_rng(draw).permutation(workers)[:size]
                for method in ("auto", "vote"):
                    result = lfc_jax.aggregate(frame[frame["worker"].isin(drawn)], method)
                    data = f"{folder.name}, {size or 'all'} workers"
                    yield next(class_rows(data, f"draw {draw}", method, result, gold_of(folder)))
    truth = np.arange(990) % 11
    for trial in range(_TRIALS):
        crowd = simulate_crowd(jax.random.key(trial), truth, n_classes=11, n_workers=5, prop=0.5)
        a = jax.device_get(crowd.annotations)
        sets = list(map(np.flatnonzero, a.label))
        frame = pd.DataFrame({"item": a.item, "worker": a.worker, "label": sets})
        for method in ("auto", "vote", "slc"):
            result = lfc_jax.aggregate(frame, method)
            yield from class_rows(
                "simulated sets",
                f"trial {trial}",
                method,
                result,
                pd.Series(truth).astype(str).rename(index=str),
            )


def ratings(args: Namespace) -> Rows:
    """The error, and how often the 90% interval holds the gold rating."""
    reviews, folder = (
        datasets.load_movie_reviews(args.data_dir),
        datasets.data_folder("emotion", args.data_dir),
    )
    frame = frame_of(reviews.annotations)
    for data, crowd, gold in (
        ("movie_reviews", frame, pd.Series(reviews.train.truth)),
        ("emotion", folder / "annotations.csv", gold_of(folder).astype(float)),
    ):
        shown = gold.sample(50, random_state=0)
        for method, given in (("auto", None), ("vote", None), ("auto with gold", shown)):
            items = lfc_jax.aggregate(crowd, method[:4], task="regression", gold=given).items
            truth = gold if given is None else gold.drop(shown.index)
            items = items.loc[truth.index]
            error = metrics.rmse(items["label"].to_numpy(), truth.to_numpy())
            yield row(data, "RMSE", method, error)
            yield row(
                data, "coverage", method, truth.between(items["lower"], items["upper"]).mean()
            )


def tags(args: Namespace) -> Rows:
    """The crowd's tags of the 5,985 training sentences."""
    data, folder = (
        datasets.load_ner(args.data_dir),
        datasets.data_folder("ner_mturk", args.data_dir),
    )
    for method in ("auto", "vote", "ds"):
        items = lfc_jax.aggregate(folder / "answers.txt", method, task="sequence").items
        yield row("ner", "span F1", method, span_f1(items, data.train, data.classes))


def gold_of(folder: Path, name: str = "gold.csv") -> pd.Series:
    """The true labels, as text."""
    return pd.read_csv(folder / name, dtype=str).set_index("item")["label"]


def class_rows(
    data: str, case: str, method: str, result: lfc_jax.AggregateResult, gold: pd.Series
) -> Rows:
    """Tied classes share the credit."""
    p = result.probabilities.rename(index=str, columns=str).reindex(gold.index).dropna()
    top = p.to_numpy().max(1)
    leaders = p.to_numpy() >= top[:, None] - 1e-5
    is_true = p.columns.to_numpy() == gold[p.index].to_numpy()[:, None]
    right = (leaders & is_true).sum(1) / leaders.sum(1)
    yield row(data, "accuracy", method, right.mean(), case)
    yield row(data, "calibration error", method, metrics.calibration_error(top, right), case)
    yield row(data, "Brier score", method, ((p.to_numpy() - is_true) ** 2).sum(1).mean(), case)


def row(data: str, measure: str, method: str, value: Any, case: str = "") -> dict[str, Any]:
    return {"data": data, "measure": measure, "method": method, "value": float(value), "case": case}
