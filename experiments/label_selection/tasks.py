"""The paper's three tasks: data, splits, network, schedule and scores."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from experiments.label_selection import embeddings, simulated
from experiments.label_selection.options import PRESETS, Budget
from lfc_jax import Annotations, datasets, metrics, read_glove
from lfc_jax.backbones import MLP, Tagger, TextCNN, pretrained_embedding
from lfc_jax.objectives import Consensus
from lfc_jax.text import Vocabulary
from lfc_jax.training import Data, Run, SpanF1, Trainer, examples, negative_loss, predict

_HELD_OUT = 0.2
REVIEW_TOKENS = 1000


@dataclass(frozen=True)
class Task:
    """``quality`` is each worker's true accuracy or RMSE on the training items."""

    name: str
    inputs: str
    budget: Budget
    trainer: Trainer
    crowd: Data
    gold: Data
    scores: Callable[[Run], dict[str, Any]]
    quality: np.ndarray
    valid: tuple[np.ndarray, np.ndarray] | None = None
    """What chooses the coverage, if no epoch is validated."""
    is_slow: bool = True
    """A run is worth a checkpoint."""


def labelme(args: Namespace, features: str) -> Task:
    """Table 2. The features are standardised."""
    quick, budget = args.preset == "quick", PRESETS[args.preset]["images"]
    data = simulated.images() if quick else datasets.load_labelme(features, args.data_dir)
    a, k, truth = data.annotations, len(data.classes), data.test.truth
    mean, spread = data.train.inputs.mean(0), data.train.inputs.std(0) + 1e-6
    x, x_valid, x_test = ((s.inputs - mean) / spread for s in (data.train, data.valid, data.test))
    valid = x_valid, data.valid.truth
    each_epoch = examples(*valid, batch_size=512) if args.keep == "best" else None
    trainer = Trainer(MLP(k), Consensus(), epochs=min(50, budget.most_epochs), keep=args.keep)

    @jax.jit
    def scores(run: Run) -> dict[str, Any]:
        logits = trainer.module.apply(run.variables, x_test)[0]
        macro = metrics.macro_precision_recall(logits.argmax(1), truth, k)
        return {
            "accuracy": metrics.accuracy(logits.argmax(1), truth),
            "auc": metrics.macro_auc(jax.nn.softmax(logits), truth),
            "precision": macro.precision,
            "recall": macro.recall,
        }

    crowd, gold = (Data(examples(x, labels), each_epoch) for labels in (a, data.train.truth))
    quality = _by_worker(a, a.label == data.train.truth[a.item])
    inputs = "the paper's features" if features == "vgg16" else f"stand-in features {features}"
    name, inputs = ("labelme", "simulated data") if quick else (f"labelme-{features}", inputs)
    return Task(name, inputs, budget, trainer, crowd, gold, scores, quality, valid, is_slow=False)


def movie_reviews(args: Namespace) -> Task:
    """Table 3. Ratings are standardised by the gold ones, and a fifth of the reviews validate."""
    quick, budget = args.preset == "quick", PRESETS[args.preset]["texts"]
    data = simulated.reviews() if quick else datasets.load_movie_reviews(args.data_dir)
    vocabulary, path, inputs = word_vectors(args, "movie_reviews", data)
    length = 50 if quick else REVIEW_TOKENS
    # The few longer reviews keep their ends, where the verdict is.
    ends = [[text[-length:] for text in split.inputs] for split in (data.train, data.test)]
    vectors = read_glove(path, vocabulary)[0]
    x, x_test = (vocabulary.encode(texts, length)[0] for texts in ends)
    held, a = held_out(data)
    mean, spread = data.train.truth[~held].mean(), data.train.truth[~held].std()
    y = (data.train.truth - mean) / spread
    quality = _by_worker(a, (a.label - data.train.truth[a.item]) ** 2) ** 0.5
    trainer = Trainer(
        TextCNN(len(vocabulary), embedding=vectors.shape[1]),
        Consensus(),
        epochs=budget.most_epochs,
        patience=20 if budget.stops_early else None,
        keep=args.keep,
    )

    def scores(run: Run) -> dict[str, Any]:
        found = predict(trainer.module, run.variables, x_test)[:, 0] * spread + mean
        return {
            m.__name__: m(found, data.test.truth) for m in (metrics.mae, metrics.rmse, metrics.r2)
        }

    shared = (
        examples(x[held], y[held], batch_size=128),
        pretrained_embedding(vectors, trainable=False),
    )
    crowd = Data(examples(x, replace(a, label=(a.label - mean) / spread), batch_size=128), *shared)
    gold = Data(examples(x[~held], y[~held], batch_size=128), *shared)
    return Task("movie_reviews", inputs, budget, trainer, crowd, gold, scores, quality)


def ner(args: Namespace) -> Task:
    """Table 4, on 4,788 sentences. The gold tags of the other 1,197 validate."""
    quick, budget = args.preset == "quick", PRESETS[args.preset]["texts"]
    data = simulated.sentences() if quick else datasets.load_ner(args.data_dir)
    vocabulary, path, inputs = word_vectors(args, "ner", data)
    vectors = read_glove(path, vocabulary)[0]
    (x, lengths), (x_test, _) = (vocabulary.encode(s.inputs) for s in (data.train, data.test))
    held, a = held_out(data)
    y, real = data.train.truth, (x > 0)[a.item]
    quality = _by_worker(a, ((a.label == y[a.item]) & real).sum(1)) / _by_worker(a, real.sum(1))
    # The authors stop on the validation loss, and predict with the epoch that they stop at.
    as_authors = args.keep == "last"
    trainer = Trainer(
        Tagger(len(vocabulary), len(data.classes), vectors.shape[1], filters=16 if quick else 512),
        Consensus(),
        epochs=min(30, budget.most_epochs),
        pretrain_epochs=1 if quick else 5,
        patience=5 if budget.stops_early or as_authors else None,
        keep=args.keep,
        monitor=negative_loss if as_authors else SpanF1(data.classes),
    )

    def scores(run: Run) -> dict[str, Any]:
        found = predict(trainer.module, run.variables, x_test).argmax(-1)
        return metrics.span_scores(found, data.test.truth, data.classes, x_test > 0)._asdict()

    buckets = 1 if quick else 4
    valid = examples(
        x[held], y[held], lengths=lengths[held], batch_size=128, buckets=min(buckets, 2)
    )
    shared = valid, pretrained_embedding(vectors, trainable=True)
    crowd = Data(examples(x, a, lengths=lengths, buckets=buckets), *shared)
    gold = Data(examples(x[~held], y[~held], lengths=lengths[~held], buckets=buckets), *shared)
    return Task("ner", inputs, budget, trainer, crowd, gold, scores, quality)


def held_out(data: datasets.CrowdDataset) -> tuple[np.ndarray, Annotations]:
    """The items that validate, the same for every run, and the annotations of the others."""
    a = jax.device_get(data.annotations)
    held = np.random.default_rng(0).permutation(a.n_items) < round(_HELD_OUT * a.n_items)
    return held, jax.tree.map(lambda x: x[~held[a.item]], a)


def word_vectors(
    args: Namespace, name: str, data: datasets.CrowdDataset
) -> tuple[Vocabulary, Path, str]:
    """The commonest words of all the texts, a file of their vectors, and what those are."""
    vocabulary = Vocabulary.fit([*data.train.inputs, *data.test.inputs], min_count=1)
    if getattr(args, "preset", None) == "quick":
        return vocabulary, simulated.vectors(args.work / f"{name}.txt"), "simulated data"
    if args.glove:
        return vocabulary, args.glove, f"word vectors {args.glove.name}"
    model = embeddings.CASED if name == "ner" else embeddings.UNCASED
    path = embeddings.stand_in(model, vocabulary.words, args.vectors / f"{name}.txt")
    return vocabulary, path, f"stand-in word vectors from {model}"


def _by_worker(a: Annotations, values: Any) -> np.ndarray:
    """Each worker's mean; NaN for one whose items are all held out."""
    totals, counts = (np.bincount(a.worker, v, a.n_workers) for v in (values, None))
    return totals / np.where(counts > 0, counts, np.nan)
