"""Do estimates keep their word on real crowds? ``python -m experiments.estimates``.

Each job is cut to its gold items, whose mean is then the truth. Every draw is a fresh random sample
of them. The interval to beat is the normal one from the checked items alone. ``worth`` is the
square of its width over ours, and ``worth_finite`` lets it too use that the items are finite.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import lfc_jax
from experiments.audit import read_gold
from experiments.records import RESULTS, save
from lfc_jax.datasets import data_folder

SIZES, LEAST_GOLD, Z = (50, 200), 500, 1.6448536
RATINGS = ("emotion", "summeval_coherence", "summeval_consistency")


def job(folder: Path) -> tuple[lfc_jax.AggregateResult, pd.Series, pd.DataFrame]:
    """The result, the gold labels and the annotations."""
    frame, gold = pd.read_csv(folder / "annotations.csv", dtype=str), read_gold(folder)
    frame, gold = frame[frame["item"].isin(gold.index)], gold[gold.index.isin(frame["item"])]
    if folder.name in RATINGS:
        return lfc_jax.aggregate(frame, task="regression"), gold.astype(float), frame
    return lfc_jax.aggregate(frame), gold, frame


def overall(result: lfc_jax.AggregateResult, gold: pd.Series, size: int, draws: int) -> pd.Series:
    """Averaged over the classes, but for ``widest``, which is the worst class's ratio of widths."""
    values = gold.to_frame("mean") if gold.dtype == float else pd.get_dummies(gold).astype(float)
    truth, rng, found = values.mean(), np.random.default_rng(size), []
    for _ in range(draws):
        drawn = rng.choice(len(gold), size, replace=False)
        table = result.estimate(gold.iloc[drawn]).reindex(truth.index)
        covered = (table["lower"] <= truth) & (truth <= table["upper"])
        alone = 2 * Z * values.iloc[drawn].std() / size**0.5
        found.append([covered, table["upper"] - table["lower"], alone])
    covered, width, alone = np.nanmean(np.array(found, float), 0)
    worth = (alone.mean() / width.mean()) ** 2
    figures = {"covered": covered.mean(), "widest": (width / alone).max(), "worth": worth}
    return pd.Series(figures | {"worth_finite": worth * (1 - size / len(gold))})


def by_system(folder: Path, draws: int) -> pd.Series:
    """200 checks in all. For ``more``, the job is 100 documents drawn with replacement."""
    result, gold, frame = job(folder)
    about = frame.groupby("item")[["system", "document"]].first()
    truth, rng, found = gold.groupby(about["system"]).mean(), np.random.default_rng(0), []

    def scores(result: lfc_jax.AggregateResult, gold: pd.Series, **options: object) -> list[float]:
        checked = gold.sample(200, random_state=rng)
        means, gaps = result.estimate(checked, **options), result.differences(checked, **options)
        left, right = (truth[gaps.index.get_level_values(x)].to_numpy() for x in (0, 1))
        return [
            truth.between(means["lower"], means["upper"]).mean(),
            ((gaps["lower"] <= left - right) & (left - right <= gaps["upper"])).mean(),
            (means["upper"] - means["lower"]).mean(),
        ]

    documents = about["document"].unique()
    for _ in range(draws):
        drawn = pd.DataFrame({"document": rng.choice(documents, len(documents))}).reset_index()
        new = drawn.merge(about.reset_index(), on="document")
        labels = pd.DataFrame({"item": new.index, "worker": "crowd"})
        labels["label"] = result.labels[new["item"]].to_numpy()
        again = lfc_jax.aggregate(labels, "vote", task="regression")
        more = {"by": new["system"], "cluster": new["index"], "scope": "more"}
        new_gold = gold[new["item"]].set_axis(new.index)
        found.append(scores(result, gold, by=about["system"]) + scores(again, new_gold, **more))
    names = [f"{scope} {x}" for scope in ("these", "more") for x in ("means", "gaps", "width")]
    return pd.Series(np.mean(found, 0), names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--draws", type=int, default=500)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    panels = sorted(data_folder("panels", args.data_dir).glob("*/"))
    folders = sorted(data_folder("truth_inference", args.data_dir).glob("*/"))
    others = "imagenet15n", "llmjudge", "emotion"
    folders += [data_folder(name, args.data_dir) for name in others] + panels
    rows = {}
    for folder in folders:
        if len(read_gold(folder)) >= LEAST_GOLD:
            result, gold, _ = job(folder)
            rows[folder.name] = pd.concat({n: overall(result, gold, n, args.draws) for n in SIZES})
    table = pd.DataFrame(rows).T.rename_axis("set")
    table.columns = pd.Index([f"{name} {size}" for size, name in table.columns])
    table.loc["mean"] = table.mean()
    save(table, RESULTS / "estimates.csv", args)
    systems = {x.name: by_system(x, args.draws // 2) for x in panels if x.name in RATINGS}
    save(pd.DataFrame(systems).T.rename_axis("set"), RESULTS / "estimates_by_system.csv", args)
