"""Whole processes with their defaults, from a file to a file. Ours begins with an empty cache."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from experiments.benchmarks.cases import Setting, Side


def ours(setting: Setting, *options: str) -> Side:
    source, out = _files(setting)
    return _side(setting, ["-m", "lfc_jax", "aggregate", source, *options, "--out", out], out)


def ds(setting: Setting) -> Side:
    return ours(setting, "--method", "ds")


def crowdkit(setting: Setting) -> Side:
    if not find_spec("crowdkit"):
        raise ImportError("crowd-kit is not installed")
    source, out = _files(setting)
    return _side(setting, [Path(__file__).with_name("crowdkit_script.py"), source, out], out)


def _files(setting: Setting) -> tuple[Path, Path]:
    if setting.crowd.is_file():
        return setting.crowd, setting.crowd.with_stem("labels")
    root = setting.data_dir or os.environ.get("LFC_JAX_DATA", "")
    if not (dog := Path(root, "truth_inference/dog/annotations.csv")).is_file():
        raise ValueError(f"{dog} is missing")
    return dog, setting.crowd / "labels.csv"


def _side(setting: Setting, arguments: list, out: Path) -> Side:
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=out.parent)}

    def run() -> object:
        subprocess.run([sys.executable, *arguments], check=True, env=environment, stdout=sys.stderr)
        return partial(_accuracy, out, setting.crowd) if setting.crowd.is_file() else None

    return run


def _accuracy(out: Path, crowd: Path) -> float:
    import pandas as pd

    from experiments.benchmarks.crowds import accuracy

    if out.suffix == ".csv":
        return accuracy(pd.read_csv(out, index_col=0)["label"].sort_index(), crowd)
    return accuracy(pd.read_parquet(out, columns=["label"])["label"], crowd)
