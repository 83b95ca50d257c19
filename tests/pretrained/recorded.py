"""What transformers gives for tiny models, recorded so that the tests need no torch.

With the ``bench`` extra installed, ``python -m tests.pretrained.recorded`` records it again.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from tests.pretrained import tiny

FILE = Path(__file__).with_suffix(".json")
MODELS = {
    "mpnet": tiny.mpnet,
    "modernbert": tiny.modernbert,
    "clip": partial(tiny.tower, family="clip"),
    "siglip": partial(tiny.tower, family="siglip"),
}
_WORDS = np.random.default_rng(0).choice(tiny.WORDS, 250).tolist()
# The long one fills all of MPNet's buckets, and has over 1,024 of ModernBERT's pieces.
TEXTS = ["The film is GOOD.", "", " (two  spaces) ", " ".join(_WORDS)]
SENTENCE = ["Ann", "left", "Rome", "!"]
PREFIX, AFTER_PREFIX = "q:", "(sad"
"""ModernBERT's tiny vocabulary merges the end of the one with the start of the other."""


def pictures():
    """A wide one and a tall one, which are scaled and lose an odd number of pixels if cropped."""
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(0, 256, (*x, 3), np.uint8)) for x in ((20, 29), (40, 23))]


def _of_texts(folder):
    import transformers

    model = transformers.AutoModel.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def mean(text):
        return model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy()

    cut = tokenizer([f" {x}" for x in SENTENCE], is_split_into_words=True, return_tensors="pt")
    found = {"pooled": [mean(text) for text in TEXTS], "prefixed": mean(PREFIX + AFTER_PREFIX)}
    for layer, states in enumerate(model(**cut, output_hidden_states=True).hidden_states[1:], 1):
        own = (np.array(cut.word_ids()) == i for i in range(len(SENTENCE)))
        found[f"words {layer}"] = [states[0].numpy()[pieces].mean(0) for pieces in own]
    return found


def _of_images(folder):
    import transformers

    model = transformers.AutoModel.from_pretrained(folder)
    name = type(model).__name__.replace("Model", "ImageProcessorPil")
    pixels = getattr(transformers, name).from_pretrained(folder)(pictures(), return_tensors="pt")
    return {
        "pooled": model.get_image_features(**pixels).pooler_output.numpy(),
        "unprojected": model.vision_model(**pixels).pooler_output.numpy(),
    }


if __name__ == "__main__":
    import torch
    import transformers

    lines = [f'"transformers": "{transformers.__version__}"']
    with tempfile.TemporaryDirectory() as home, torch.inference_mode():
        for family, write in MODELS.items():
            run = _of_images if family in ("clip", "siglip") else _of_texts
            for name, x in run(write(Path(home, family))).items():
                lines.append(f'"{family} {name}": {json.dumps(np.float64(x).round(6).tolist())}')
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
