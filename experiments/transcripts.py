"""Free text beside real gold: ``python -m experiments.transcripts``.

No method sees any gold. The word error rate is the mean over items, in per cent, in lower case and
without punctuation but apostrophes. The default's constants were chosen on simulated crowds and on
the CrowdSpeech clips whose id is a multiple of 3, so ``held_out`` scores the other clips alone.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

SETS = ("crowdspeech/dev-clean", "crowdspeech/dev-other", "translations")
LEAST_ANSWERS = 20


def words(text: str) -> list[str]:
    """The references of the translations have a space before an apostrophe."""
    return re.findall(r"\w+(?:'\w+)*", text.lower().replace("’", "'").replace(" '", "'"))


def error_rates(texts: pd.Series, truth: pd.Series) -> np.ndarray:
    pairs = zip(map(words, texts), map(words, truth), strict=True)
    return np.array([Levenshtein.distance(said, true) / len(true) for said, true in pairs])


def scores(folder: Path, answers: int | None) -> dict[str, float]:
    """With ``answers``, each item keeps so many, drawn at random."""
    frame = pd.read_csv(folder / "annotations.csv", keep_default_na=False)
    frame = frame.drop_duplicates(["item", "worker"], keep="last")
    if answers:
        frame = frame.sample(frac=1, random_state=0).groupby("item").head(answers)
    gold = pd.read_csv(folder / "gold.csv").set_index("item")["label"]
    results = {m: lfc_jax.aggregate(frame, m, task="text") for m in ("vote", "words", "auto")}
    result = results["auto"]
    errors = {m: error_rates(x.labels, gold[x.labels.index]) for m, x in results.items()}
    error, doubt = pd.Series(errors["auto"], result.labels.index), 1 - result.confidence

    own = pd.Series(error_rates(frame["label"], frame["item"].map(gold)), frame["worker"])
    by_worker = (1 - own.clip(upper=1)).groupby(level=0)
    real = by_worker.mean()[by_worker.size() >= LEAST_ANSWERS]
    workers = result.workers.loc[real.index]
    tenth = len(error) // 10
    return {
        "one_answer": 100 * own.mean(),
        **{method: 100 * rates.mean() for method, rates in errors.items()},
        "held_out": 100 * error[error.index % 3 != 0].mean(),
        "expected": 100 * doubt.mean(),
        "confidence_spearman": doubt.corr(error, "spearman"),
        "surest_tenth": 100 * error[doubt.nsmallest(tenth).index].mean(),
        "least_sure_tenth": 100 * error[doubt.nlargest(tenth).index].mean(),
        "workers": len(real),
        "worker_spearman": workers["accuracy"].corr(real, "spearman"),
        "worker_coverage": real.between(
            workers["accuracy_lower"], workers["accuracy_upper"]
        ).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    data_dir = parser.parse_args().data_dir
    rows = {
        (name, answers or "all"): scores(datasets.data_folder(name, data_dir), answers)
        for name in SETS
        for answers in (None, 3)
    }
    table = pd.DataFrame(rows).T.rename_axis(["data", "answers"])
    save(table, RESULTS / "transcripts.csv")


if __name__ == "__main__":
    main()
