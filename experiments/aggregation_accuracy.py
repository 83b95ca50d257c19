"""Accuracy on real and simulated crowds: ``python -m experiments.aggregation_accuracy``."""

import argparse
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import lfc_jax
from experiments.candidate_sets.design import PUBLISHED
from experiments.records import RESULTS, save
from experiments.ties import credit
from lfc_jax.aggregation import slc, vote_shares
from lfc_jax.datasets import data_folder
from lfc_jax.simulate import simulate_crowd


def real(folder: Path, method: str) -> pd.DataFrame:
    """Each set's accuracy on its gold items. Tied classes share the credit."""
    rows = {}
    for path in sorted(folder.glob("*/annotations.csv")):
        gold = pd.read_csv(path.with_name("gold.csv"), dtype=str).set_index("item")["label"]
        results = {
            "vote": lfc_jax.aggregate(path, "vote"),
            "default": lfc_jax.aggregate(path, method),
            "published": lfc_jax.aggregate(path, method, restarts=10, **PUBLISHED),
        }
        rows[f"{method}: {path.parent.name}"] = {
            name: np.nanmean(credit(result.probabilities, gold)) for name, result in results.items()
        }
    table = pd.DataFrame(rows).T
    table.loc[f"{method}: mean"] = table.mean()
    return table


def simulated(trials: int) -> pd.DataFrame:
    """990 items, 11 classes, m = 5, β = 3 and prop = .5, as one batch of trials."""
    truth = jax.numpy.arange(990) % 11

    def trial(key: jax.Array) -> dict[str, jax.Array]:
        crowd_key, key = jax.random.split(key)
        sets = simulate_crowd(crowd_key, truth, n_classes=11, n_workers=5, prop=0.5).annotations
        return {
            "vote": vote_shares(sets),
            "default": slc(key, sets).posterior,
            "published": slc(key, sets, **PUBLISHED).posterior,
        }

    found = jax.jit(jax.vmap(trial))(jax.random.split(jax.random.key(0), trials))
    gold = pd.Series(np.asarray(truth))
    scores = {
        name: np.mean([credit(pd.DataFrame(p), gold) for p in posteriors])
        for name, posteriors in jax.device_get(found).items()
    }
    return pd.DataFrame(scores, ["slc: simulated"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    args = parser.parse_args()
    tables = [
        real(data_folder("truth_inference", args.data_dir), "ds"),
        real(data_folder("candidate_sets", args.data_dir), "slc"),
        simulated(trials=50),
    ]
    save(pd.concat(tables).rename_axis("data"), RESULTS / "aggregation_accuracy.csv")
