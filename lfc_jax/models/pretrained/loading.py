"""Find an encoder by its name or its folder."""

import os
from contextlib import suppress
from pathlib import Path

from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.pretrained.encoder import Encoder

DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"


def load_encoder(
    name: PathLike, *, weights_hash: str | None = None, progress: bool = True
) -> Encoder:
    """Load a text or image encoder from safetensors. Nothing of it is unpickled or run.

    Args:
        name: A folder, or a model on the Hugging Face hub, as ``owner/model`` or
            ``owner/model@revision``. It is downloaded once.
        weights_hash: Refuse an encoder whose `Encoder.weights_hash` is another.
        progress: Show progress on standard error. A download is announced in any case.
    """
    from lfc_jax.models.pretrained.hub import download, earlier_downloads

    name = str(name)
    if name and os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112
        encoder = _from_folder(str(Path(folder).absolute()), Path(folder).absolute(), progress)
    else:
        # A trained model needs no network, and outlives a change to its encoder on the hub.
        for copy in earlier_downloads(name) if weights_hash else []:
            with suppress(InputError):
                if (encoder := _from_folder(name, copy, progress)).weights_hash == weights_hash:
                    return encoder
        encoder = _from_folder(name, download(name, progress), progress)
    if weights_hash not in (None, encoder.weights_hash):
        raise InputError(
            f"{name}: its weights or settings are not those that the model was trained with "
            f"(hash {encoder.weights_hash[:12]}, and not {str(weights_hash)[:12]}); "
            "restore that version of the encoder, or train again"
        )
    return encoder


def _from_folder(name: str, folder: Path, progress: bool) -> Encoder:
    from lfc_jax.backbones.bert import Bert
    from lfc_jax.models.pretrained.folder import ModelFiles
    from lfc_jax.models.pretrained.images import ImageEncoder
    from lfc_jax.models.pretrained.texts import TextEncoder

    files = ModelFiles(name, folder)
    with files.understanding():
        return (TextEncoder if isinstance(files.module(), Bert) else ImageEncoder)(files, progress)
