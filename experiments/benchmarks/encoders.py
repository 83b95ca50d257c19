"""The encoders beside transformers: ``python -m experiments.benchmarks.encoders``.

Each side goes from raw texts or image files to features, in float32, with our cache off. After a
first call each, they take turns, and the best time counts. transformers gets its texts sorted by
length and the better of two batch sizes.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image

import lfc_jax
from experiments.records import RESULTS, save
from experiments.timing import machine
from lfc_jax.datasets import data_folder

TOLERANCE = 1e-4
# How many items are timed on a CPU.
TIMED = {
    "sentence-transformers/all-MiniLM-L6-v2": 256,
    "intfloat/e5-small-v2": 128,
    "google-bert/bert-base-cased": 48,
    "facebook/dinov2-small": 8,
    "google/vit-base-patch16-224": 4,
}
OTHER_FAMILIES = (
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
)
# What the models' cards prescribe: the prefix, and whether the mean is scaled to length 1.
CARDS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("", True),
    "intfloat/e5-small-v2": ("query: ", True),
}
BATCHES = {"texts": (8, 32), "images": (2, 8)}
AWKWARD = ["Café CRÈME in 北京 🙂", "it's  a\ttab\nand a line", "x"]
DEVICE = "cpu" if jax.default_backend() == "cpu" else "cuda"


class Peer:
    """The same model in transformers."""

    def __init__(self, name: str, kind: str) -> None:
        self.name, self.kind = name, kind
        self.prefix, self.normalised = CARDS.get(name, ("", False))
        model = transformers.AutoModel.from_pretrained(name, use_safetensors=True)
        self.model = model.float().eval().to(DEVICE)
        if kind == "texts":
            self.prepare = transformers.AutoTokenizer.from_pretrained(name)
        else:
            is_dino = model.config.model_type == "dinov2"
            own = (
                transformers.BitImageProcessorPil if is_dino else transformers.ViTImageProcessorPil
            )
            self.prepare = own.from_pretrained(name)

    @torch.inference_mode()
    def pooled(self, inputs: list[str], batch: int) -> np.ndarray:
        order = np.argsort([len(one) for one in inputs], kind="stable")
        step = self._texts if self.kind == "texts" else self._images
        parts = [
            step([inputs[i] for i in order[at : at + batch]]) for at in range(0, len(order), batch)
        ]
        return torch.cat(parts).cpu().numpy()[np.argsort(order)]

    @torch.inference_mode()
    def words(self, sentences: list[list[str]], layer: int) -> np.ndarray:
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, add_prefix_space=True)
        means, skipped = [], self.prefix.split()
        for words in sentences:
            cut = tokenizer(skipped + words, is_split_into_words=True, return_tensors="pt")
            owner = np.array([-1 if i is None else i - len(skipped) for i in cut.word_ids()])
            found = self.model(**cut.to(DEVICE), output_hidden_states=True)
            states = found.hidden_states[layer][0].cpu().numpy()
            means += [states[owner == i].mean(0) for i in range(len(words))]
        return np.stack(means)

    def _texts(self, texts: list[str]) -> torch.Tensor:
        cut = self.prepare([self.prefix + x for x in texts], padding=True, return_tensors="pt")
        real = cut.to(DEVICE)["attention_mask"][..., None]
        mean = (self.model(**cut).last_hidden_state * real).sum(1) / real.sum(1)
        return torch.nn.functional.normalize(mean) if self.normalised else mean

    def _images(self, paths: list[str]) -> torch.Tensor:
        pixels = self.prepare([Image.open(x).convert("RGB") for x in paths], return_tensors="pt")
        return self.model(**pixels.to(DEVICE)).last_hidden_state[:, 0]


def compare(name: str, inputs: dict[str, list[str]], scale: int, rounds: int) -> dict[str, Any]:
    """The largest differences and, for the models in `TIMED`, the items a second."""
    ours = lfc_jax.load_encoder(name, progress=False)
    peer, is_text = Peer(name, ours.kind), ours.kind == "texts"
    some = inputs[ours.kind][: TIMED[name] * scale if name in TIMED else 12]
    some = some + AWKWARD if is_text else some
    sides: list[Callable[[], np.ndarray]] = [partial(ours.pooled, some)]
    sides += [partial(peer.pooled, some, batch * scale) for batch in BATCHES[ours.kind]]
    row: dict[str, Any] = {"items": len(some), "pooled_gap": np.abs(sides[0]() - sides[1]()).max()}
    if is_text:
        sentences = [text.split() for text in some[-8:]]
        row["words_gap"] = np.abs(ours.words(sentences, layer=4) - peer.words(sentences, 4)).max()
    if name in TIMED:
        seconds = np.min([[_timed(side) for side in sides] for _ in range(rounds)], 0)
        mine, theirs = len(some) / seconds[0], len(some) / seconds[1:].min()
        row |= {"ours_per_s": mine, "transformers_per_s": theirs, "times_as_fast": mine / theirs}
    return row


def _timed(side: Callable[[], np.ndarray]) -> float:
    start = time.perf_counter()
    side()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=[*TIMED, *OTHER_FAMILIES])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the items and the batches")
    parser.add_argument("--data-dir")
    parser.add_argument("--out", type=Path, default=RESULTS / "encoders.csv")
    args = parser.parse_args()
    os.environ["LFC_JAX_CACHE_GB"] = "0"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    images = data_folder("labelme", args.data_dir) / "images_train"
    inputs = {
        "texts": pd.read_csv(data_folder("sentiment", args.data_dir) / "texts.csv")[
            "text"
        ].tolist(),
        "images": sorted(map(str, images.glob("*.jpg"))),
    }
    rows = {name: compare(name, inputs, args.scale, args.rounds) for name in args.models}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    gaps = table.filter(like="_gap")
    table[gaps.columns] = gaps.map("{:.1e}".format, na_action="ignore")
    peer = f"transformers {transformers.__version__}, torch {torch.__version__}"
    save(table.assign(peer=peer, machine=machine()), args.out, args)
    if (gaps > TOLERANCE).any(axis=None):
        raise SystemExit(f"some features differ from transformers' by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
