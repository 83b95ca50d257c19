"""Time training beside a plain PyTorch loop: ``python -m experiments.benchmarks.training``."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import torch

import lfc_jax
from experiments.benchmarks import torch_peer
from experiments.common import RESULTS, machine, save, time_sides
from lfc_jax import Annotations
from lfc_jax.api.encoders import Scaler
from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.datasets import data_folder
from lfc_jax.io.conll import read_conll
from lfc_jax.io.features import read_features
from lfc_jax.io.training_files import read_training_files
from lfc_jax.objectives import LabelSelection
from lfc_jax.text import Vocabulary
from lfc_jax.training import Data, Examples, Trainer, examples, train

SEEDS = 16
Sides = dict[str, Callable[[], Any]]


def labelme(folder: Path) -> Sides:
    """16 seeds of 50 epochs, validating each. A side gives its mean best accuracy."""
    names = "annotations.csv", "vgg512_train.npy", "vgg512_valid.npy", "gold_valid.csv"
    files = read_training_files("classification", *(folder / name for name in names))
    scale = Scaler.fit(files.inputs.values).apply
    x, gold = scale(files.valid.inputs.values), files.valid.label
    data = Data(
        examples(scale(files.inputs.values), files.crowd.annotations()),
        examples(x, gold, batch_size=len(gold)),
    )
    trainer = Trainer(MLP(8), LabelSelection())
    groups, valid = _groups(data.train), (torch.tensor(x), torch.tensor(gold))
    loop = partial(
        torch_peer.train, groups=groups, n_workers=59, epochs=50, batch_size=64, valid=valid
    )
    return {
        "labelme, ours": lambda: lfc_jax.sweep(trainer, data, SEEDS, progress=False)[
            "score"
        ].mean(),
        "labelme, torch": lambda: np.mean([loop(torch_peer.MLP(512, 8)) for _ in range(SEEDS)]),
    }


def tagger(folder: Path) -> Sides:
    """One epoch on 4,788 sentences, with trainable vectors for all words. Gives the mean loss."""
    tagged = read_conll(folder / "answers.txt")
    crowd, sentences = tagged.crowd(), tagged.inputs().values
    vocabulary = Vocabulary.fit(sentences, min_count=1)
    x, lengths = vocabulary.encode([sentences[i] for i in crowd.items])
    a = crowd.only(np.random.default_rng(0).permutation(len(x)) < 4788).annotations()
    bucketed = examples(x, a, lengths=lengths)
    padded = torch_peer.group(x, a, np.arange(x.shape[1]) < lengths[:, None])
    padded = torch_peer.Group(*(part[np.unique(a.item)] for part in padded))
    model = partial(torch_peer.Tagger, len(vocabulary), 9)
    loop = partial(torch_peer.train, n_workers=a.n_workers, epochs=1, batch_size=64)
    groups = _groups(bucketed)
    return {
        "tagger, ours": partial(_epoch, Tagger(len(vocabulary)), bucketed),
        "tagger, torch padded": lambda: loop(model(), [padded]),
        "tagger, torch bucketed": lambda: loop(model(), groups),
    }


def text_cnn(folder: Path) -> Sides:
    """One epoch on 1,498 reviews of 1,000 tokens, with frozen vectors. Gives the mean loss."""
    texts = read_features(folder / "texts_train.txt").values
    vocabulary = Vocabulary.fit(texts, min_count=1)
    answers = np.loadtxt(folder / "answers.txt")
    item, worker = np.nonzero(answers != -1)
    ratings = Scaler.fit(answers[item, worker]).apply(answers[item, worker])
    a = Annotations.create(item, worker, ratings)
    reviews = examples(vocabulary.encode(texts, 1000)[0], a, batch_size=128)
    loop = partial(
        torch_peer.train, groups=_groups(reviews), n_workers=a.n_workers, epochs=1, batch_size=128
    )
    return {
        "text CNN, ours": partial(_epoch, TextCNN(len(vocabulary)), reviews),
        "text CNN, torch": lambda: loop(torch_peer.TextCNN(len(vocabulary))),
    }


def _epoch(module: Any, items: Examples) -> float:
    trainer = Trainer(module, LabelSelection(), epochs=1)
    return float(train(trainer, jax.random.key(0), Data(items)).losses[0])


def _groups(items: Examples) -> list[torch_peer.Group]:
    return [torch_peer.group(b.inputs, b.annotations, b.mask) for b in items.buckets]


def main() -> None:
    cases = {"labelme": labelme, "ner_mturk": tagger, "movie_reviews": text_cnn}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--only", choices=cases, nargs="+", default=list(cases))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "benchmark_training.csv")
    args = parser.parse_args()
    torch.manual_seed(0)
    tables = []
    for name in args.only:
        table, results = time_sides(cases[name](data_folder(name, args.data_dir)), args.repeats)
        ratio = table["warm_s"] / table["warm_s"].iloc[0]
        tables.append(table.assign(times_ours=ratio, result=list(results.values())))
    table = pd.concat(tables).assign(machine=f"{machine()}, torch {torch.__version__}")
    if args.out.exists():
        others = pd.read_csv(args.out, index_col="side").drop(table.index, errors="ignore")
        table = pd.concat([others, table])
    save(table, args.out)


if __name__ == "__main__":
    main()
