"""The sides of the training benchmarks: feature-based selection on the real annotations."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

import lfc_jax
from experiments.benchmarks.cases import Setting, Side
from experiments.label_selection.tasks import held_out
from lfc_jax import datasets
from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.objectives import LabelSelection
from lfc_jax.text import Vocabulary
from lfc_jax.training import Data, Examples, Trainer, examples, train

SEEDS = 16


def labelme(setting: Setting) -> Side:
    """Validates after each epoch, and gives the mean of the best accuracies."""
    crowd, x, gold = _images(setting)
    data = Data(crowd, examples(x, gold, batch_size=len(gold)))
    trainer = Trainer(MLP(8), LabelSelection())
    return lambda: lfc_jax.sweep(trainer, data, SEEDS, progress=False)["score"].mean()


def torch_labelme(setting: Setting) -> Side:
    peer, (crowd, x, gold) = _peer(setting), _images(setting)
    valid = peer.torch.tensor(x), peer.torch.tensor(gold)
    loop = partial(peer.train, groups=_groups(peer, crowd), n_workers=59, epochs=50, batch_size=64)
    return lambda: np.mean([loop(peer.MLP(512, 8), valid=valid) for _ in range(SEEDS)])


def tagger(setting: Setting) -> Side:
    words, sentences = _sentences(setting)
    return partial(_epoch, Tagger(words), sentences)


def torch_tagger(setting: Setting) -> Side:
    peer, (words, sentences) = _peer(setting), _sentences(setting)
    groups = _groups(peer, sentences)
    return lambda: peer.train(peer.Tagger(words, 9), groups, 47, epochs=1, batch_size=64)


def text_cnn(setting: Setting) -> Side:
    words, reviews = _reviews(setting)
    return partial(_epoch, TextCNN(words), reviews)


def torch_text_cnn(setting: Setting) -> Side:
    peer, (words, reviews) = _peer(setting), _reviews(setting)
    groups = _groups(peer, reviews)
    return lambda: peer.train(peer.TextCNN(words), groups, 135, epochs=1, batch_size=128)


def _images(setting: Setting) -> tuple[Examples, np.ndarray, np.ndarray]:
    data = datasets.load_labelme("vgg512", setting.data_dir)
    mean, spread = data.train.inputs.mean(0), data.train.inputs.std(0)
    x, valid = ((split.inputs - mean) / spread for split in (data.train, data.valid))
    return examples(x, data.annotations), valid, data.valid.truth


def _sentences(setting: Setting) -> tuple[int, Examples]:
    data = datasets.load_ner(setting.data_dir)
    vocabulary = Vocabulary.fit(data.train.inputs, min_count=1)
    x, lengths = vocabulary.encode(data.train.inputs)
    return len(vocabulary), examples(x, held_out(data)[1], lengths=lengths)


def _reviews(setting: Setting) -> tuple[int, Examples]:
    data = datasets.load_movie_reviews(setting.data_dir)
    vocabulary, a = Vocabulary.fit(data.train.inputs, min_count=1), data.annotations
    a = replace(a, label=(a.label - a.label.mean()) / a.label.std())
    x = vocabulary.encode(data.train.inputs, 1000)[0]
    return len(vocabulary), examples(x, a, batch_size=128)


def _epoch(module: Any, items: Examples) -> float:
    trainer = Trainer(module, LabelSelection(), epochs=1)
    return float(train(trainer, jax.random.key(0), Data(items)).losses[0])


def _peer(setting: Setting) -> Any:
    from experiments.benchmarks import torch_peer

    torch_peer.torch.manual_seed(0)
    if setting.platform == "gpu":
        torch_peer.torch.set_default_device("cuda")
    return torch_peer


def _groups(peer: Any, items: Examples) -> list[Any]:
    return [peer.group(b.inputs, b.annotations, b.mask) for b in items.buckets]
