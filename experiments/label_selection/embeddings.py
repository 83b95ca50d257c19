"""Stand-ins for GloVe, from the input embedding table of a BERT model. Needs `.[experiments]`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors

from experiments.records import replacing

UNCASED, CASED = "distilbert/distilbert-base-uncased", "google-bert/bert-base-cased"

_WIDTH = 300
_SPREAD = 0.3  # about that of GloVe's numbers


def stand_in(model: str, words: Sequence[str], path: Path) -> Path:
    """A file in GloVe's format, made once: each word's mean piece, on the principal axes."""
    if path.exists():
        return path
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    with safetensors.safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as file:
        names = file.keys()
        table = file.get_tensor(next(n for n in names if n.endswith("word_embeddings.weight")))
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    # The peers hold it below 1.0, from which on it must be compiled.
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    encoded = tokenizer.encode_batch(list(words), add_special_tokens=False)
    pieces = {word: found.ids for word, found in zip(words, encoded, strict=True) if found.ids}
    vectors = np.stack([table[ids].mean(0) for ids in pieces.values()])
    vectors -= vectors.mean(0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, : -_WIDTH - 1 : -1]
    vectors *= _SPREAD / vectors.std()
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as out:
        for word, vector in zip(pieces, vectors.tolist(), strict=True):
            print(word, *(f"{x:.2f}" for x in vector), file=out)
    return path
