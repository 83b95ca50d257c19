"""Whole processes with their defaults, from a file to a file. Ours begins with an empty cache."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from experiments.benchmarks.cases import Setting, Side
from experiments.benchmarks.crowds import accuracy, real_data, share_right


def ours(setting: Setting) -> Side:
    source, out = _files(setting)
    return _side(setting, ["-m", "lfc_jax", "aggregate", source, "--out", out], out)


def tags(setting: Setting) -> Side:
    """On the case's file, or else on the real NER crowd."""
    source, out = setting.crowd, setting.crowd.parent / "tags.csv"
    if not source.is_file():
        source, out = real_data("ner_mturk", setting.data_dir) / "answers.txt", source / "tags.csv"
    command = ["-m", "lfc_jax", "aggregate", source, "--task", "sequence", "--out", out]
    return _side(setting._replace(crowd=out.parent), command, out)


def train(setting: Setting) -> Side:
    """The default search on LabelMe, scored on its test images."""
    data, out = real_data("labelme", setting.data_dir), Path(tempfile.mkdtemp(dir=setting.crowd))
    inputs = data / "annotations.csv", "--features", data / "dino384_train.npy"
    run = _side(setting, ["-m", "lfc_jax", "train", *inputs, "--out", out / "model"], out / "model")

    def score() -> float:
        from lfc_jax import Model

        labels = Model.load(out / "model").predict(data / "dino384_test.npy").set_index("item")
        gold = pd.read_csv(data / "gold_test.csv", index_col="item")
        return share_right(labels["label"], gold["label"])

    return lambda: run() or score


def crowdkit(setting: Setting) -> Side:
    if not find_spec("crowdkit"):
        raise ImportError("crowd-kit is not installed")
    source, out = _files(setting)
    return _side(setting, [Path(__file__).with_name("crowdkit_script.py"), source, out], out)


def _files(setting: Setting) -> tuple[Path, Path]:
    if setting.crowd.is_file():
        is_parquet = setting.crowd.suffix == ".parquet"
        return setting.crowd, setting.crowd.with_name(
            "labels.parquet" if is_parquet else "labels.csv"
        )
    dog = real_data("truth_inference/dog", setting.data_dir) / "annotations.csv"
    return dog, setting.crowd / "labels.csv"


def _side(setting: Setting, arguments: list, out: Path) -> Side:
    """It runs away from the checkout, so that ``PYTHONPATH`` chooses the code."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=out.parent)}

    def run() -> object:
        command = [sys.executable, *arguments]
        subprocess.run(command, check=True, env=environment, stdout=sys.stderr, cwd=out.parent)
        return partial(_accuracy, out, setting.crowd) if setting.crowd.is_file() else None

    return run


def _accuracy(out: Path, crowd: Path) -> float:
    if out.suffix == ".csv":
        return accuracy(pd.read_csv(out, index_col=0)["label"].sort_index(), crowd)
    return accuracy(pd.read_parquet(out, columns=["label"])["label"], crowd)
