"""Find an encoder by its name or its folder."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.pretrained.encoder import Encoder

DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"


class Prefixed(NamedTuple):
    """An encoder that may not be loaded yet, and the prefix that it is to have."""

    encoder: PathLike | Encoder
    prefix: str


def with_prefix(
    encoder: PathLike | Encoder | Prefixed | None, prefix: str | None
) -> PathLike | Encoder | Prefixed | None:
    """The arguments ``encoder`` and ``prefix`` as one, for `loaded`."""
    if prefix is None:
        return encoder
    if encoder is None:
        raise InputError("--prefix needs an --encoder of texts")
    return Prefixed(encoder.encoder if isinstance(encoder, Prefixed) else encoder, prefix)


def loaded(source: PathLike | Encoder | Prefixed, progress: bool) -> Encoder:
    """The encoder, which is read from its files unless it is already as it should be."""
    encoder, prefix = source if isinstance(source, Prefixed) else (source, None)
    if not isinstance(encoder, Encoder):
        return load_encoder(encoder, prefix=prefix, progress=progress)
    if prefix in (None, encoder.prefix):
        return encoder
    return _from_folder(encoder.name, encoder.folder, prefix, None, progress)


def load_encoder(
    name: PathLike,
    *,
    prefix: str | None = None,
    weights_hash: str | None = None,
    progress: bool = True,
) -> Encoder:
    """Load a text or image encoder from safetensors. Nothing of it is unpickled or run.

    Args:
        name: A folder, or a model on the Hugging Face hub, as ``owner/model`` or
            ``owner/model@revision``. It is downloaded once.
        prefix: Put before each text exactly as it is, such as ``"query: "``. By default it is the
            model's own, and ``""`` means none.
        weights_hash: Refuse an encoder whose `Encoder.weights_hash` is another.
        progress: Show progress on standard error. A download is announced in any case.
    """
    from lfc_jax.models.pretrained.hub import download, earlier_downloads

    name = str(name)
    read = partial(_from_folder, prefix=prefix, weights_hash=weights_hash, progress=progress)
    if name and os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112
        return read(str(Path(folder).absolute()), Path(folder).absolute())
    # A trained model needs no network, and outlives a change to its encoder on the hub.
    for copy in earlier_downloads(name) if weights_hash else []:
        with suppress(InputError):
            return read(name, copy)
    return read(name, download(name, progress))


def _from_folder(
    name: str, folder: Path, prefix: str | None, weights_hash: str | None, progress: bool
) -> Encoder:
    from lfc_jax.backbones.bert import Bert
    from lfc_jax.models.pretrained.folder import ModelFiles
    from lfc_jax.models.pretrained.images import ImageEncoder
    from lfc_jax.models.pretrained.sentence_settings import read_settings
    from lfc_jax.models.pretrained.texts import TextEncoder

    if not isinstance(prefix, str | None):
        raise InputError(f"the prefix must be a text; got {prefix!r}")
    files = ModelFiles(name, folder)
    encoder: Encoder
    with files.understanding():
        module = files.module()
        if isinstance(module, Bert):
            settings = read_settings(files, module, prefix)
            encoder = TextEncoder(files, module, settings, progress)
            if weights_hash not in (None, encoder.weights_hash):
                allowed = (one for one in settings.earlier() if prefix in (None, one.prefix))
                earlier = (TextEncoder(files, module, one, progress) for one in allowed)
                encoder = next((x for x in earlier if x.weights_hash == weights_hash), encoder)
        elif prefix:
            raise InputError(f"{name}: is an encoder of images, and takes no --prefix")
        else:
            encoder = ImageEncoder(files, module, progress)
    if weights_hash not in (None, encoder.weights_hash):
        raise InputError(
            f"{name}: its weights or settings are not those that the model was trained with "
            f"(hash {encoder.weights_hash[:12]}, and not {str(weights_hash)[:12]}); "
            "restore that version of the encoder, or train again"
        )
    return encoder
