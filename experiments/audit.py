"""Do audits keep their word on real crowds? ``python -m experiments.audit``.

Each audit is a fresh random sample of a set's gold items, and is judged against all of them.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax.datasets import data_folder, load_ner

SIZE, MAX_ERROR, LEAST_GOLD = 200, 0.1, 800


def read_gold(folder: Path) -> pd.Series:
    """A set's gold labels, by item."""
    return pd.read_csv(folder / "gold.csv", dtype=str).set_index("item")["label"]


def repeated(result: lfc_jax.AggregateResult, gold: pd.Series, audits: int) -> pd.Series:
    """For tags, ``gold`` is by sentence and position, and the figures are of whole sentences."""
    gold = gold[gold.index.isin(result.items.index)]
    item = gold.index.get_level_values(0)
    right = (result.labels[gold.index] == gold).groupby(level=0).all()
    confidence = result.confidence[gold.index].groupby(level=0).min()
    rng, rows = np.random.default_rng(0), []
    for _ in range(audits):
        drawn = rng.choice(right.index, SIZE, replace=False)
        audit = result.audit(gold[item.isin(drawn)], MAX_ERROR)
        accepted = audit.accepted[gold.index].groupby(level=0).all()
        above = confidence >= (audit.threshold or np.inf)
        rows.append(
            {
                "covered": audit.lower <= right.mean() <= audit.upper,
                "width": audit.upper - audit.lower,
                "promise_kept": (accepted & ~right).sum() <= MAX_ERROR * accepted.sum(),
                # Without the help of taking out the mistakes that the audit found.
                "kept_by_threshold": (above & ~right).sum() <= MAX_ERROR * above.sum(),
                "accepted": accepted.mean(),
                "called_not_random": "not look drawn at random" in audit.summary,
            }
        )
    share = len(right) / result.items.index.get_level_values(0).nunique()
    sizes = pd.Series({"gold": len(right), "gold_share": share, "accuracy": right.mean()})
    return pd.concat([sizes, pd.DataFrame(rows).mean()])


def classes(folder: Path, audits: int) -> pd.DataFrame:
    """The sets with enough gold items, and their mean."""
    table = pd.DataFrame(
        {
            path.parent.name: repeated(lfc_jax.aggregate(path), gold, audits)
            for path in sorted(folder.glob("*/annotations.csv"))
            if len(gold := read_gold(path.parent)) >= LEAST_GOLD
        }
    )
    return table.assign(mean=table.mean(axis=1)).T


def tags(folder: Path, audits: int) -> pd.DataFrame:
    """Names in sentences."""
    result = lfc_jax.aggregate(folder / "answers.txt", task="sequence")
    data, (sentence, place) = load_ner(folder.parent), result.items.index.codes
    gold = pd.Series(np.array(data.classes)[data.train.truth[sentence, place]], result.items.index)
    return repeated(result, gold, audits).to_frame("ner_mturk (sentences)").T


def ratings(folder: Path, audits: int) -> pd.DataFrame:
    """``accuracy`` is the share of the true numbers that lie inside their intervals."""
    result = lfc_jax.aggregate(folder / "annotations.csv", task="regression")
    gold, rng = read_gold(folder).astype(float), np.random.default_rng(0)
    items = result.items.loc[gold.index]
    inside = gold.between(items["lower"], items["upper"]).mean()
    rmse = np.sqrt(((items["label"] - gold) ** 2).mean())
    found = [result.audit(gold.sample(SIZE, random_state=rng)) for _ in range(audits)]
    row = {
        "gold": len(gold),
        "gold_share": len(gold) / len(result.items),
        "accuracy": inside,
        "covered": np.mean([x.lower <= inside <= x.upper for x in found]),
        "width": np.mean([x.upper - x.lower for x in found]),
        "rmse_covered": np.mean([x.rmse_lower <= rmse <= x.rmse_upper for x in found]),
    }
    return pd.DataFrame(row, ["emotion (ratings)"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--audits", type=int, default=500)
    args = parser.parse_args()
    parts = {"truth_inference": classes, "ner_mturk": tags, "emotion": ratings}
    tables = [run(data_folder(name, args.data_dir), args.audits) for name, run in parts.items()]
    save(pd.concat(tables).rename_axis("data"), RESULTS / "audit.csv", args)
