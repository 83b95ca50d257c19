"""The nine data sets of the candidate-set paper."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.datasets.location import data_folder
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.sources.files import PathLike

_FILES = {
    "dermatology": ("uci", "dermatology.arff"),
    "glass": ("uci", "glass.arff"),
    "segment": ("uci", "segment.arff"),
    "svmguide4": ("uci", "svmguide4.ds", "svmguide4.t.ds"),
    "vehicle": ("uci", "vehicle.arff"),
    "vowel": ("uci", "vowel.arff"),
    "birdsong": ("partial_label", "BirdSong.mat"),
    "lost": ("partial_label", "lost.mat"),
    "msrcv2": ("partial_label", "MSRCv2.mat"),
}
STUDY_SETS = tuple(_FILES)

_SOURCES = {
    ".arff": "the UCI repository's data set in ARFF form",
    ".ds": "one of the svmguide4 pair from the LIBSVM data sets",
    ".mat": "the partial-label data set (see Liu and Dietterich 2012) as a MATLAB file",
}


class Dataset(NamedTuple):
    """Features, with NaN where one is missing, and the code of each item's true class."""

    features: np.ndarray
    truth: np.ndarray
    classes: tuple[str, ...]
    partial: np.ndarray | None = None
    """``[items, classes]``: a partially labelled set's own candidate labels."""


def load_study_set(name: str, data_dir: PathLike | None = None) -> Dataset:
    """Read one of `STUDY_SETS`. Classes that are never true are dropped, as in the paper."""
    check_choice("the data set", name, STUDY_SETS)
    folder, *names = _FILES[name]
    paths = [data_folder(folder, data_dir) / file for file in names]
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: is missing; put {_SOURCES[path.suffix]} there")
    partial = None
    try:
        if paths[0].suffix == ".mat":
            features, labels, partial = _read_matlab(paths[0])
        else:
            features, labels = _read_libsvm(paths) if len(paths) > 1 else _read_arff(paths[0])
    # These parsers raise many kinds of error on a damaged file, and share no base class for them.
    except Exception as error:
        raise InputError(f"{paths[0]}: not {_SOURCES[paths[0].suffix]}: {error!r}") from error
    classes, truth = np.unique(labels, return_inverse=True)
    partial = None if partial is None else partial[:, classes]
    return Dataset(features.astype(np.float32), truth, tuple(map(str, classes)), partial)


def _read_arff(path: Path) -> tuple[np.ndarray, np.ndarray]:
    from scipy.io import arff

    frame = pd.DataFrame(arff.loadarff(path)[0])
    frame = frame.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)
    # Vowel's first three columns name the split and the speaker, and are not acoustic.
    features = frame.iloc[:, 3 * (path.stem == "vowel") : -1].replace("?", np.nan)
    return features.to_numpy(float), frame.iloc[:, -1].to_numpy(str)


def _read_libsvm(paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_svmlight_files

    parts = load_svmlight_files(paths)
    return np.vstack([x.toarray() for x in parts[::2]]), np.concatenate(parts[1::2]).astype(int)


def _read_matlab(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from scipy import io, sparse

    stored = io.loadmat(path)
    target, partial = (
        sparse.csr_array(stored[k]).toarray().T for k in ("target", "partial_target")
    )
    return stored["data"], target.argmax(1), partial > 0
