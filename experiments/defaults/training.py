"""The training rows of `experiments.defaults`. Each goes through `lfc_jax.train`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lfc_jax
from experiments.label_selection.tasks import REVIEW_TOKENS, held_out, word_vectors
from lfc_jax import datasets, metrics

Rows = Iterator[dict[str, Any]]


def features(name: str, args: Namespace) -> Rows:
    """LabelMe validates on its gold validation set. Music uses no gold at all."""
    labelme = name == "labelme"
    data = (
        datasets.load_labelme("dino384", args.data_dir)
        if labelme
        else datasets.load_music(args.data_dir)
    )
    valid = {}
    if data.valid:
        valid = {"valid_features": data.valid.inputs, "valid_labels": pd.Series(data.valid.truth)}
    for method in ("auto", "vote"):
        model = lfc_jax.train(
            _frame(data.annotations), data.train.inputs, method, seed=args.seed, **valid
        )
        right = model.predict(data.test.inputs)["label"] == data.test.truth
        yield _row(name, "test accuracy", method, right.mean(), model, args)


def reviews(args: Namespace) -> Rows:
    """Table 3's split: the gold ratings of a fifth of the reviews validate."""
    data = datasets.load_movie_reviews(args.data_dir)
    held, a = held_out(data)
    texts, test = (
        [" ".join(text[-REVIEW_TOKENS:]) for text in s.inputs] for s in (data.train, data.test)
    )
    truth = pd.Series(data.train.truth, name="label").rename_axis("item")
    gold = truth[~held].reset_index().assign(worker=0)
    options = {"valid_features": texts, "valid_labels": truth[held], "seed": args.seed}
    # Runs that several rows share, such as the one on votes, are made once.
    options["checkpoints"] = args.work / "checkpoints"
    vectors = word_vectors(args, "movie_reviews", data)[1]
    for method in ("auto", "crowd-layer-b", "vote", "gold"):
        crowd, name = (gold, "vote") if method == "gold" else (_frame(a), method)
        model = lfc_jax.train(crowd, texts, name, task="regression", embeddings=vectors, **options)
        r2 = metrics.r2(model.predict(test)["label"].to_numpy(), data.test.truth)
        yield _row("movie_reviews", "test R²", method, r2, model, args)


def ner(args: Namespace) -> Rows:
    """Table 4's split: the gold tags of a fifth of the sentences validate."""
    data = datasets.load_ner(args.data_dir)
    source, held = datasets.data_folder("ner_mturk", args.data_dir), held_out(data)[0]
    folder = args.work / f"ner-{args.seed}"
    crowd = _some(source / "answers.txt", ~held, folder / "answers.txt")
    gold = _some(source / "ground_truth.txt", ~held, folder / "gold.txt")
    valid = _some(source / "ground_truth.txt", held, folder / "valid.txt")
    options = {"valid_labels": valid, "embeddings": word_vectors(args, "ner", data)[1]}
    options["checkpoints"] = args.work / "checkpoints"
    for method in ("auto", "vote", "gold"):
        tags, name = (gold, "vote") if method == "gold" else (crowd, method)
        model = lfc_jax.train(tags, method=name, task="sequence", seed=args.seed, **options)
        f1 = span_f1(model.predict(source / "testset.txt"), data.test, data.classes)
        yield _row("ner", "test span F1", method, f1, model, args)


def span_f1(tokens: pd.DataFrame, split: datasets.Split, tags: tuple[str, ...]) -> float:
    """The score of a table with a row for each token of the split."""
    real = np.arange(split.truth.shape[1]) < np.array([len(s) for s in split.inputs])[:, None]
    found = np.zeros_like(split.truth)
    found[real] = pd.Index(tags).get_indexer(tokens["label"])
    return float(metrics.span_scores(found, split.truth, tags, real).f1)


def _frame(a: lfc_jax.Annotations) -> pd.DataFrame:
    return pd.DataFrame(
        {name: np.asarray(getattr(a, name)) for name in ("item", "worker", "label")}
    )


def _some(source: Path, keep: np.ndarray, target: Path) -> Path:
    sentences = np.array(source.read_text("utf-8").strip().split("\n\n"), object)
    target.parent.mkdir(exist_ok=True)
    target.write_text("\n\n".join(sentences[keep]), "utf-8")
    return target


def _row(
    data: str, measure: str, method: str, value: Any, model: lfc_jax.Model, args: Namespace
) -> dict[str, Any]:
    print(model.summary, flush=True)
    row = {"data": data, "measure": measure, "method": method, "value": float(value)}
    return row | {"case": f"seed {args.seed}", "ran": model.method}
