"""The workers' table beside real gold: ``python -m experiments.workers``.

``auto`` sees no gold. A worker counts who has 30 answers or more to gold items, and a set counts if
it has five such workers. For ratings, the figure is the error and not the accuracy.
"""

import argparse

import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

LEAST_ANSWERS, LEAST_WORKERS = 30, 5


def scores(frame: pd.DataFrame, gold: pd.Series, task: str, column: str) -> dict[str, float]:
    """How the table's ``column`` and its interval compare with the value that gold gives."""
    workers = lfc_jax.aggregate(frame, task=task).workers
    frame = frame.drop_duplicates(["item", "worker"], keep="last")
    frame = frame[frame["item"].isin(gold.index)]
    label, truth = frame["label"], frame["item"].map(gold)
    by_worker = (label == truth if column == "accuracy" else (label - truth) ** 2).groupby(
        frame["worker"]
    )
    real = by_worker.mean()[by_worker.size() >= LEAST_ANSWERS] ** (
        1 if column == "accuracy" else 0.5
    )
    if len(real) < LEAST_WORKERS:
        return {}
    ours, lower, upper = (workers[column + end][real.index] for end in ("", "_lower", "_upper"))
    return {
        "workers": len(real),
        "spearman": ours.corr(real, "spearman"),
        "mean_error": (ours - real).abs().mean(),
        "coverage": real.between(lower, upper).mean(),
        "width": (upper - lower).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    data_dir = parser.parse_args().data_dir

    def of_folder(folder: object, *how: str) -> dict[str, float]:
        gold = pd.read_csv(f"{folder}/gold.csv").set_index("item")["label"]
        return scores(pd.read_csv(f"{folder}/annotations.csv"), gold, *how)

    folders = sorted(datasets.data_folder("truth_inference", data_dir).iterdir())
    rows = {folder.name: of_folder(folder, "classification", "accuracy") for folder in folders}
    table = pd.DataFrame(rows).T.dropna()
    table.loc["mean"] = table.mean()
    reviews = datasets.load_movie_reviews(data_dir)
    a = jax.device_get(reviews.annotations)
    frame = pd.DataFrame({"item": a.item, "worker": a.worker, "label": np.asarray(a.label, float)})
    table.loc["movie_reviews"] = scores(
        frame, pd.Series(reviews.train.truth), "regression", "error"
    )
    table.loc["emotion"] = of_folder(
        datasets.data_folder("emotion", data_dir), "regression", "error"
    )
    save(table.rename_axis("data"), RESULTS / "workers.csv")


if __name__ == "__main__":
    main()
