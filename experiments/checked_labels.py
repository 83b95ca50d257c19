"""What checked labels do to the other items: ``python -m experiments.checked_labels``."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import lfc_jax
from experiments.defaults.aggregation import gold_of
from experiments.designs.crowds import ITEMS, answers, drawn, table
from experiments.records import RESULTS, save
from lfc_jax import datasets

SHARES = 0.02, 0.1, 0.5, 1.0
Row = dict[str, str | float]


def real(folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    frame, gold = pd.read_csv(folder / "annotations.csv", dtype=str), gold_of(folder)
    return frame, gold[gold.index.isin(frame["item"])]


def simulated(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Three answers an item by 70% workers."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=ITEMS)
    return table(drawn(rng, 30, 3), answers(rng, truth[:, None], np.full(3, 0.7))), pd.Series(truth)


def mistakes(name: str, frame: pd.DataFrame, truth: pd.Series) -> Iterator[Row]:
    """Give a share of the mistakes by each flag, and see how the other items move."""
    before = lfc_jax.aggregate(frame).items.loc[truth.index]
    wrong = truth[before["label"] != truth].sample(frac=1, random_state=0)
    for share in SHARES:
        given = wrong.iloc[: max(round(share * len(wrong)), 1)]
        rest = truth.drop(given.index)
        for flag in ("gold", "corrections"):
            after = lfc_jax.aggregate(frame, **{flag: given}).items.loc[rest.index]
            plain = before.loc[rest.index]
            yield {
                "data": name,
                "flag": flag,
                "accuracy_lost": (plain["label"] == rest).mean() - (after["label"] == rest).mean(),
                "confidence_moved": abs((after["confidence"] - plain["confidence"]).mean()),
            }


def shared_bias(frame: pd.DataFrame, truth: pd.Series, seed: int) -> Iterator[Row]:
    """Thin each class in turn to a tenth of the items, and check 150 of those at random."""
    for rare in sorted(truth.unique()):
        common = truth[truth != rare]
        kept = pd.concat([common, truth[truth == rare].sample(len(common) // 9, random_state=seed)])
        thinned, gold = frame[frame["item"].isin(kept.index)], kept.sample(150, random_state=seed)
        share = (kept == rare).mean()
        row: Row = {"class": rare, "share": share, "share_of_gold": (gold == rare).mean()}
        for name, given in ("without_gold", None), ("with_gold", gold):
            row[name] = lfc_jax.aggregate(thinned, gold=given).probabilities[rare].mean()
        yield row | {"error": abs(float(row["with_gold"]) - share)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    folders = sorted(datasets.data_folder("truth_inference", args.data_dir).iterdir())
    framing = real(datasets.data_folder("panels", args.data_dir) / "framing")
    framing = framing[0], framing[1][framing[1].isin(framing[0]["label"])]
    jobs = {folder.name: real(folder) for folder in folders} | {"framing": framing}
    jobs |= {f"simulated {seed}": simulated(seed) for seed in range(3)}
    runs = pd.DataFrame(row for name, job in jobs.items() for row in mistakes(name, *job))
    save(runs.groupby(["data", "flag"], sort=False).max(), RESULTS / "mistakes_given.csv", args)
    runs = pd.DataFrame(row for seed in range(args.seeds) for row in shared_bias(*framing, seed))
    by_class = runs.groupby("class")
    summary = by_class.mean().assign(worst_error=by_class["error"].max())
    save(summary, RESULTS / "shared_bias.csv", args)


if __name__ == "__main__":
    main()
