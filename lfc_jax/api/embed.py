"""From texts or images to a table of features."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.files_read import files_so_far, recording
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few, warn
from lfc_jax.io.content.features import Inputs, read_features
from lfc_jax.io.destinations import check_writable, writing
from lfc_jax.io.output import check_output, write_table
from lfc_jax.io.sources.files import PathLike, hold, is_file
from lfc_jax.io.tags.conll import read_conll
from lfc_jax.models.pretrained import DEFAULT_IMAGE_ENCODER, Encoder, loaded, with_prefix
from lfc_jax.models.pretrained.encoder import titled


@recording()
def embed(
    inputs: Any,
    encoder: PathLike | Encoder | None = None,
    *,
    prefix: str | None = None,
    out: PathLike | None = None,
    words: bool = False,
    layer: int | None = None,
    item_col: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """A pretrained encoder's features, as a table that ``features=`` takes.

    Args:
        inputs: Texts or image paths, as a table, a ``.txt`` file or a list; or a folder of images.
        encoder: A name on the Hugging Face hub, a folder, or an `Encoder`. Images default to
            ``facebook/dinov2-small``.
        prefix: Put before each text, in place of the encoder's own; see `load_encoder`.
        out: Also write the table here, or only its features if this is an ``.npy`` file.
        words: Give a row for each word. ``inputs`` is then a CoNLL file, or a list of sentences
            that are each a list of words.
        layer: The layer that the words' features come from; see `Encoder.words`.
        item_col: The items' column, if its name is not a usual one.
        progress: Show progress on standard error.

    Returns:
        ``item``, for words also ``position`` and ``token``, and then ``feature_0`` and so on.
        ``attrs["summary"]`` says what was read and left out.
    """
    if layer is not None and not words:
        raise InputError("--layer needs --words; a whole text's features are the last layer's")
    is_array = out is not None and Path(out).suffix.lower() == ".npy"

    def check_out() -> None:
        if out is not None:
            (check_writable if is_array else check_output)(out, files_so_far())

    check_out()
    inputs = hold(inputs) if is_file(inputs) else inputs  # A wrong path starts no download.
    source = with_prefix(encoder, prefix)
    encoder = None if source is None else loaded(source, progress)
    kind = encoder.kind if encoder else None
    read = _sentences(inputs) if words else read_features(inputs, item_col, wanted=kind)
    check_out()
    order = _array_order(read, out) if is_array and not words else slice(None)
    encoder = encoder or loaded(_default_encoder(read), progress)
    if words:
        features, names = encoder.words(read.values, layer=layer), _word_names(read)
    else:
        features, names = encoder.pooled(read), pd.DataFrame({"item": read.items})
    table = pd.concat([names, pd.DataFrame(features, copy=False).add_prefix("feature_")], axis=1)
    rows = count(len(table), "word" if words else read.kind.removesuffix("s"))
    title = titled(encoder.name, encoder.prefix)
    lines = [f"Encoded {rows} as {features.shape[1]} features, with {title}.", *read.notes]
    table.attrs["summary"] = "\n".join(lines)
    for note in read.notes:
        if note.startswith("Warning: "):
            warn(note.removeprefix("Warning: "))
    check_out()  # The encoder's own files are known only now.
    if out is not None and is_array:
        with writing(out) as file:
            np.save(file, features[order])
    elif out is not None:
        write_table(table, out)
    return table


def _default_encoder(inputs: Inputs) -> str:
    if inputs.kind == "images":
        return DEFAULT_IMAGE_ENCODER
    if inputs.is_text:
        raise InputError(
            f"{inputs.name}: holds texts; name their --encoder, such as intfloat/e5-small-v2"
        )
    raise InputError(f"{inputs.name}: holds numbers, and no texts or image paths to encode")


def _sentences(source: Any) -> Inputs:
    if is_file(source):
        return read_conll(source).inputs()
    if not isinstance(source, list | tuple) or not source:
        raise InputError("words are read from a CoNLL file, or from a list of lists of words")
    return Inputs("the sentences", pd.RangeIndex(len(source), name="item"), list(source))


def _word_names(sentences: Inputs) -> pd.DataFrame:
    words = zip(sentences.items, sentences.values, strict=True)
    rows = [(item, at, word) for item, sentence in words for at, word in enumerate(sentence)]
    return pd.DataFrame(rows, columns=["item", "position", "token"])


def _array_order(inputs: Inputs, out: PathLike | None) -> np.ndarray:
    """Row i of an array is read as item i, so other names would be lost or mistaken."""
    order = look_up(inputs.items, pd.RangeIndex(len(inputs.items)))
    if (order < 0).any():
        raise InputError(
            f"{out}: row i of an array is item i, but the items of {inputs.name} are not 0 to "
            f"{len(order) - 1:,}: {first_few(inputs.items, 3)}; write .parquet or .csv"
        )
    return order
