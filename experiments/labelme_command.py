"""LabelMe test accuracy through ``lfc train``: ``python -m experiments.labelme_command``."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from experiments.common import RESULTS, save
from lfc_jax.cli.app import app
from lfc_jax.datasets import data_folder


def accuracy(folder: Path, method: str, seed: int) -> float:
    """Train with the validation set and the command's defaults, then predict the test set."""
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model"), Path(scratch, "predicted.csv")
        train = ["train", folder / "annotations.csv", "--features", folder / "vgg512_train.npy"]
        train += ["--valid-features", folder / "vgg512_valid.npy"]
        train += ["--valid-labels", folder / "gold_valid.csv"]
        train += ["--method", method, "--seed", seed, "--out", model]
        for command in (train, ["predict", model, folder / "vgg512_test.npy", "--out", out]):
            app(list(map(str, command)), standalone_mode=False)
        said, gold = (
            pd.read_csv(p, index_col="item")["label"] for p in (out, folder / "gold_test.csv")
        )
    return (said[gold.index] == gold).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    labelme = data_folder("labelme", args.data_dir)
    methods = "vote", "ds", "raykar", "crowd-layer-mw", "select-feature"
    scores = pd.DataFrame(
        {m: [accuracy(labelme, m, s) for s in range(args.seeds)] for m in methods}
    )
    save(
        scores.agg(["mean", "std", "count"]).T.rename_axis("method"),
        RESULTS / "labelme_command.csv",
    )
