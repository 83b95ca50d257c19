"""How far published encoders' features are from their makers': ``python -m experiments.encoders``.

It needs ``make bench-install`` and sentence-transformers. Texts are compared with
sentence-transformers, and words and images with transformers, all in float32.
"""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax.datasets import data_folder

TOLERANCE = 1e-4
MODELS = (
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "ibm-granite/granite-embedding-small-english-r2",
    "nomic-ai/modernbert-embed-base",
    "answerdotai/ModernBERT-base",
    "google/siglip-base-patch16-224",
)
PREFIXES = {"nomic-ai/modernbert-embed-base": "classification: "}
AWKWARD = ["Café CRÈME in 北京 🙂", " it's  a\ttab\nand a line ", "x", "", "नमस्ते दुनिया।"]


def text_gaps(encoder: lfc_jax.Encoder, texts: list[str]) -> dict[str, float]:
    """Of the texts, of the same through the backbone for fine-tuning, and of words."""
    peer = SentenceTransformer(encoder.name, model_kwargs={"dtype": torch.float32})
    short = texts[:8] + AWKWARD
    # About 1,200 pieces, where the model reads that many.
    long = " ".join(texts[: min(peer.max_seq_length // 40, 50)])
    theirs = peer.encode([*short, long], prompt=encoder.prefix, batch_size=1)
    gaps = {"pooled": np.abs(encoder.pooled([*short, long]) - theirs).max()}

    output = {"kernel": np.zeros((encoder.width, 1)), "bias": np.zeros(1)}
    variables = {"params": encoder.pretrained["params"] | {"output": output}}
    tuned = jax.jit(encoder.backbone(1).apply)(variables, encoder.prepare(short))[1]
    if np.allclose(np.linalg.norm(theirs, axis=1), 1):
        tuned /= np.linalg.norm(tuned, axis=1, keepdims=True)
    gaps["backbone"] = np.abs(tuned - theirs[:-1]).max()

    words, before = texts[0].split(), encoder.prefix.split()
    spaced = before + [f" {word}" for word in words]
    cut = peer.tokenizer(spaced, is_split_into_words=True, return_tensors="pt")
    layer = peer[0].model.config.num_hidden_layers
    states = peer[0].model(**cut).last_hidden_state[0].numpy()
    means = [states[np.array(cut.word_ids()) == len(before) + i].mean(0) for i in range(len(words))]
    return gaps | {"words": np.abs(encoder.words([words], layer=layer) - means).max()}


def image_gaps(encoder: lfc_jax.Encoder, paths: list[Path]) -> dict[str, float]:
    """From the files on, so the preprocessing is compared too."""
    peer = transformers.AutoModel.from_pretrained(encoder.name, dtype=torch.float32)
    kind = getattr(transformers, type(peer).__name__.replace("Model", "ImageProcessorPil"))
    pixels = kind.from_pretrained(encoder.name)([*map(Image.open, paths)], return_tensors="pt")
    theirs = peer.get_image_features(**pixels).pooler_output.numpy()
    return {"pooled": np.abs(encoder.pooled(paths) - theirs).max()}


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=MODELS)
    parser.add_argument("--data-dir")
    parser.add_argument("--out", type=Path, default=RESULTS / "encoder_gaps.csv")
    args = parser.parse_args()
    os.environ["LFC_JAX_CACHE_GB"] = "0"
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    texts = pd.read_csv(data_folder("sentiment", args.data_dir) / "texts.csv")["text"].tolist()
    paths = sorted((data_folder("labelme", args.data_dir) / "images_train").glob("*.jpg"))[:8]
    rows = {}
    for name in args.models:
        encoder = lfc_jax.load_encoder(name, prefix=PREFIXES.get(name), progress=False)
        is_text = encoder.kind == "texts"
        rows[name] = text_gaps(encoder, texts) if is_text else image_gaps(encoder, paths)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    peers = {name: version(name) for name in ("transformers", "sentence-transformers", "torch")}
    save(table.map("{:.1e}".format, na_action="ignore"), args.out, peers)
    if (table > TOLERANCE).any(axis=None):
        raise SystemExit(f"some features differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
