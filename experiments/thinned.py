"""``auto`` on real crowds with fewer answers: ``python -m experiments.thinned``.

Each item of the 12 sets keeps 2, 3 or 5 of its answers, at random. Ties share the credit.
"""

import argparse

import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

ANSWERS, MOST_ITEMS = (2, 3, 5), 10_000


def gain(data: datasets.PublicSet, answers: int, seeds: int) -> float:
    """Over voting. A large set keeps its gold items and some of the others."""
    rows = data.annotations.drop_duplicates(["item", "worker"], keep="last")
    rows = rows[rows["item"].isin(data.gold.index.union(rows["item"].unique()[:MOST_ITEMS]))]

    def thinned(seed: int) -> pd.DataFrame:
        return rows.sample(frac=1, random_state=seed).groupby("item").head(answers)

    found = lfc_jax.compare(["vote", "auto"], thinned, test=data.gold, seeds=seeds, progress=False)
    return float(found.table["difference"].iloc[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    sets = [datasets.load(name) for name in datasets.TRUTH_INFERENCE]
    gains = {k: {data.name: gain(data, k, args.seeds) for data in sets} for k in ANSWERS}
    table = pd.DataFrame(gains).add_suffix(" answers").rename_axis("set")
    table.loc["mean"] = table.mean()
    save(table, RESULTS / "thinned.csv", args)
