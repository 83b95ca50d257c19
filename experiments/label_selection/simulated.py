"""Small simulated stand-ins for the three data sets, which the quick preset runs on."""

from pathlib import Path

import numpy as np

from lfc_jax import Annotations
from lfc_jax.datasets import CrowdDataset, Split

_ITEMS, _TOKENS = 128, 8
_WORDS = np.array([f"w{i}" for i in range(12)])
_ACCURACY = np.linspace(0.3, 0.95, 6)
_ITEM, _WORKER = np.nonzero(np.random.default_rng(0).random((_ITEMS, len(_ACCURACY))) < 0.6)


def images() -> CrowdDataset:
    """Four classes of points."""
    rng = np.random.default_rng(1)
    truth = rng.integers(4, size=(3, _ITEMS))
    x = (3 * np.eye(16)[truth] + rng.normal(size=(3, _ITEMS, 16))).astype(np.float32)
    return CrowdDataset(_answers(rng, truth[0], 4), *map(Split, x, truth), tuple("abcd"))


def reviews() -> CrowdDataset:
    """A text's rating is the mean of its words' numbers."""
    rng = np.random.default_rng(2)
    words = rng.binomial(len(_WORDS) - 1, rng.random((2, _ITEMS, 1)), (2, _ITEMS, 50))
    train, test = map(Split, _WORDS[words].tolist(), words.mean(-1))
    rating = train.truth[_ITEM] + rng.normal(0, 4 * (1 - _ACCURACY[_WORKER]))
    return CrowdDataset(Annotations.create(_ITEM, _WORKER, rating), train, None, test, ())


def sentences() -> CrowdDataset:
    """A word's tag is its number modulo 3."""
    rng = np.random.default_rng(3)
    words = rng.integers(len(_WORDS), size=(2, _ITEMS, _TOKENS))
    train, test = map(Split, _WORDS[words].tolist(), words % 3)
    return CrowdDataset(_answers(rng, train.truth, 3), train, None, test, ("B-X", "I-X", "O"))


def vectors(path: Path) -> Path:
    """Random vectors for the words above, in GloVe's format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    numbers = np.random.default_rng(4).normal(size=(len(_WORDS), 8)).round(3)
    np.savetxt(path, np.column_stack([_WORDS, numbers]), "%s")
    return path


def _answers(rng: np.random.Generator, truth: np.ndarray, classes: int) -> Annotations:
    truth = truth[_ITEM]
    right = (_ACCURACY[_WORKER] > rng.random(truth.shape).T).T
    label = np.where(right, truth, rng.integers(classes, size=truth.shape))
    return Annotations.create(_ITEM, _WORKER, label, n_items=_ITEMS)
