"""Real crowds with inputs and gold labels: the label-selection paper's three, and Music."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.annotations import Annotations
from lfc_jax.data.names import look_up
from lfc_jax.datasets.location import find_folder
from lfc_jax.datasets.matrices import load_array, load_numbers, sparse_answers
from lfc_jax.errors import InputError, check_choice, first_few
from lfc_jax.io.content.features import read_features
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, read_gold_table
from lfc_jax.io.sources.files import PathLike
from lfc_jax.io.tags.conll import read_conll

_ARCHIVES = "http://www.fprodrigues.com/publications/deep-crowds/"
_PARTS = ("train", "valid", "test")


class Split(NamedTuple):
    """Items and their gold labels."""

    inputs: Any
    """An array with a row for each item, or a list of tokens for each."""
    truth: np.ndarray
    """Codes of classes, ratings, or codes of tags ``[sentences, tokens]`` padded with 0."""


class CrowdDataset(NamedTuple):
    """Item i of ``annotations`` is row i of ``train``."""

    annotations: Annotations
    train: Split
    valid: Split | None
    test: Split
    classes: tuple[str, ...]


def load_labelme(features: str = "vgg512", data_dir: PathLike | None = None) -> CrowdDataset:
    """Scenes in 8 classes (Russell et al. 2008; Rodrigues et al. 2017).

    ``"vgg512"`` and ``"dino384"`` are pooled features in ``labelme/``. ``"vgg16"`` is the paper's
    4 × 4 × 512, from the authors' archive, whose classes are named by number.
    """
    check_choice("features", features, ("vgg512", "dino384", "vgg16"))
    if features == "vgg16":
        return _labelme_archive(data_dir)
    files = {part: f"{features}_{part}.npy" for part in _PARTS}
    remedy = f"docs/data.md says how to make it; or {_unpack('LabelMe')} and choose vgg16"
    return _from_tables("labelme", files, remedy, data_dir)


def load_music(data_dir: PathLike | None = None) -> CrowdDataset:
    """Songs in 10 genres, with 124 features (Rodrigues et al. 2013). There is no validation set."""
    files = {part: f"features_{part}.csv" for part in ("train", "test")}
    remedy = "get the Music data from http://www.fprodrigues.com, and lay it out as in docs/data.md"
    return _from_tables("music", files, remedy, data_dir)


def load_movie_reviews(data_dir: PathLike | None = None) -> CrowdDataset:
    """Reviews and their ratings (Pang and Lee 2005; Rodrigues et al. 2017).

    The files are on 0-1, and the result is on the paper's 0-10. There is no validation set.
    """
    files = {part: (f"texts_{part}.txt", f"ratings_{part}.txt") for part in ("train", "test")}
    needed = ["answers.txt", *files["train"], *files["test"]]
    folder = find_folder(
        ["movie_reviews", "MovieReviews"], needed, _unpack("MovieReviews"), data_dir
    )
    train, test = (
        _split(
            list(read_features(folder / x).values),
            10 * load_numbers(folder / y, 1)[:, 0],
            folder / y,
        )
        for x, y in files.values()
    )
    path = folder / "answers.txt"
    item, worker, rating = sparse_answers(load_numbers(path), len(train.truth), path)
    annotations = Annotations.create(item, worker, 10 * rating, n_items=len(train.truth))
    return CrowdDataset(annotations, train, None, test, ())


def load_ner(data_dir: PathLike | None = None) -> CrowdDataset:
    """CoNLL-2003 names (Tjong Kim Sang and De Meulder 2003; Rodrigues et al. 2014).

    An annotation is one worker's tags for a sentence. There is no validation set.
    """
    files = ["answers.txt", "ground_truth.txt", "testset.txt"]
    folder = find_folder(["ner_mturk", "ner-mturk"], files, _unpack("ner-mturk"), data_dir)
    answers, *golds = (read_conll(folder / file) for file in files)
    golds[0].check_same_tokens(answers.inputs())
    crowd = answers.crowd()
    splits = []
    for file in golds:
        gold, sentences = file.crowd(slice(-1, None)), file.inputs().values
        codes = _codes(crowd.classes, gold.classes, file.name)
        truth = ragged.padded(gold.label, max(map(len, sentences)))
        splits.append(_split(sentences, codes[truth], file.name))
    label = ragged.padded(crowd.label, int(answers.lengths.max()))
    annotations = Annotations.create(
        np.asarray(crowd.items)[crowd.item], crowd.worker, label, n_items=len(answers.lengths)
    )
    return CrowdDataset(annotations, splits[0], None, splits[1], tuple(crowd.classes))


def _unpack(archive: str) -> str:
    return f"download the {archive} archive from {_ARCHIVES} and unpack it in the data folder"


def _from_tables(
    name: str, features: dict[str, str], remedy: str, data_dir: PathLike | None
) -> CrowdDataset:
    golds = {part: f"gold_{part}.csv" for part in features}
    needed = ["annotations.csv", *features.values(), *golds.values()]
    folder = find_folder([name], needed, remedy, data_dir)
    crowd = read_crowd(folder / "annotations.csv", keep_case=True)
    inputs = {part: read_features(folder / file) for part, file in features.items()}
    splits = {}
    for part, given in inputs.items():
        table = read_gold_table(folder / golds[part])
        gold = read_gold(table)[0]
        rows = given.rows_of(gold.index, table.name)
        truth = _codes(crowd.classes, gold, table.name)[np.argsort(rows)]
        splits[part] = _split(np.asarray(given.values), truth, table.name)
    annotations = Annotations.create(
        inputs["train"].rows_of(crowd.items, crowd.name)[crowd.item],
        crowd.worker,
        crowd.label,
        n_items=len(splits["train"].truth),
    )
    classes = tuple(map(str, crowd.classes))
    return CrowdDataset(annotations, splits["train"], splits.get("valid"), splits["test"], classes)


def _labelme_archive(data_dir: PathLike | None) -> CrowdDataset:
    files = [(f"data_{part}_vgg16.npy", f"labels_{part}.npy") for part in _PARTS]
    needed = ["answers.npy", *(file for pair in files for file in pair)]
    folder = find_folder(["LabelMe/prepared"], needed, _unpack("LabelMe"), data_dir)
    train, valid, test = (
        _split(load_array(folder / x, np.float32), load_array(folder / y, np.int32), folder / y)
        for x, y in files
    )
    path = folder / "answers.npy"
    item, worker, label = sparse_answers(load_array(path, np.int32), len(train.truth), path)
    k = int(max(label.max(), *(split.truth.max() for split in (train, valid, test)))) + 1
    annotations = Annotations.create(item, worker, label, n_items=len(train.truth), n_classes=k)
    return CrowdDataset(annotations, train, valid, test, tuple(map(str, range(k))))


def _split(inputs: Sequence[Any] | np.ndarray, truth: np.ndarray, source: Path | str) -> Split:
    if len(inputs) != len(truth):
        raise InputError(f"{source}: has {len(truth):,} labels for {len(inputs):,} items")
    return Split(inputs, truth)


def _codes(classes: Any, labels: Any, source: str) -> np.ndarray:
    codes = look_up(classes, labels)
    if (codes < 0).any():
        unknown = first_few(labels[codes < 0].unique())
        raise InputError(f"{source}: no worker used its labels {unknown}")
    return codes.astype(np.int32)
