"""`lfc_jax.compat`'s skilled votes, metrics, noisy Bradley-Terry and ROVER beside crowd-kit's.

Run ``python -m experiments.compat_more`` after ``make bench-install``. Ties depend on pandas, so
its major version names the result.
"""

import argparse
import re
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
import pandas as pd
from crowdkit import aggregation
from crowdkit.metrics import data, workers
from rapidfuzz.distance import Levenshtein
from sklearn.base import BaseEstimator

from experiments import pairwise
from experiments.records import RESULTS, save
from lfc_jax import compat
from lfc_jax.datasets import data_folder

Row = tuple[str, str, str, float]

VOTES = ("Wawa", "ZeroBasedSkill", "GoldMajorityVote")
METRICS = (
    data.consistency,
    data.uncertainty,
    data.alpha_krippendorff,
    workers.accuracy_on_aggregates,
)
_MOST_ROWS = 10_000


def classes(data_dir: str | None) -> Iterator[Row]:
    """On the smaller real sets. Every task's gold label is its first answer."""
    for path in sorted(data_folder("truth_inference", data_dir).glob("*/annotations.csv")):
        frame, source = pd.read_csv(path).rename(columns={"item": "task"}), path.parent.name
        if len(frame) > _MOST_ROWS:
            continue
        for name in VOTES:
            gold = [frame.groupby("task")["label"].first()] * name.startswith("Gold")
            ours, theirs = (getattr(side, name)() for side in (compat, aggregation))
            same = ours.fit_predict(frame, *gold) == theirs.fit_predict(frame, *gold)
            yield name, source, "same label", same.mean()
            yield (
                name,
                source,
                "largest gap in a skill",
                (ours.skills_ - theirs.skills_).abs().max(),
            )
        for metric in METRICS:
            gap = getattr(compat, metric.__name__)(frame) - metric(frame)
            yield metric.__name__, source, "gap", abs(gap)


def pairs() -> Iterator[Row]:
    """On a simulated crowd, whose first ten workers guess or favour a side."""
    frame, truth = pairwise.simulate(0)
    frame["label"] = frame["left"].where(frame["label"] == "left", frame["right"])
    fits = compat.NoisyBradleyTerry().fit(frame), aggregation.NoisyBradleyTerry().fit(frame)
    where = "NoisyBradleyTerry", "simulated"
    yield *where, "pairs in the same order", pairwise.in_order(*(fit.scores_ for fit in fits))
    for side, fit in zip(("ours", "crowd-kit"), fits, strict=True):
        yield *where, f"pairs in the true order, {side}", pairwise.in_order(fit.scores_, truth)
        yield *where, f"poor among 10 least skilled, {side}", sum(fit.skills_.argsort()[:10] < 10)


def texts(data_dir: str | None) -> Iterator[Row]:
    """On CrowdSpeech, in lower case and without punctuation."""

    def words(text: str) -> list[str]:
        return re.findall(r"[\w']+", text.lower())

    folder = data_folder("crowdspeech", data_dir) / "dev-clean"
    frame = pd.read_csv(folder / "annotations.csv").dropna()
    frame = frame.rename(columns={"item": "task", "label": "text"})
    gold = pd.read_csv(folder / "gold.csv", index_col="item")["label"].map(words)
    found = [side.ROVER(words, " ".join).fit_predict(frame) for side in (compat, aggregation)]

    def error_rate(said: pd.Series, truth: pd.Series) -> float:
        rates = [Levenshtein.distance(words(said[i]), x) / len(x) for i, x in truth.items() if x]
        return float(np.mean(rates))

    where = "ROVER", "dev-clean"
    yield *where, "same text", (found[0] == found[1]).mean()
    yield *where, "words that differ", error_rate(found[0], found[1].map(words))
    for side, said in zip(("ours", "crowd-kit"), found, strict=True):
        yield *where, f"word error rate, {side}", error_rate(said, gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    folder = parser.parse_args().data_dir
    # Without this, recent versions of scikit-learn stop these classes from predicting.
    for name in VOTES:
        getattr(aggregation, name).__sklearn_tags__ = BaseEstimator.__sklearn_tags__
    rows = [*classes(folder), *pairs(), *texts(folder)]
    table = pd.DataFrame(rows, columns=["name", "data", "measure", "value"])
    table["value"] = table["value"].map("{:.4g}".format)
    path = RESULTS / f"compat_more_pandas_{pd.__version__.split('.')[0]}.csv"
    save(table.set_index(["name", "data"]), path, {"crowd-kit": version("crowd-kit")})


if __name__ == "__main__":
    main()
