"""What text and image encoders have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lfc_jax.data.files_read import note_read
from lfc_jax.errors import InputError
from lfc_jax.io.content.features import Inputs, read_features
from lfc_jax.models.pretrained.cache import FeatureCache

if TYPE_CHECKING:
    import flax.linen as nn

    from lfc_jax.models.pretrained.folder import ModelFiles

Found = Iterable[list[tuple[int, np.ndarray]]]
"""Batches of features, each with the number of its content."""


class Encoder(ABC):
    """A pretrained network with its tokeniser or its image preprocessing; see `load_encoder`.

    Attributes:
        name: The name on the hub, or the folder.
        kind: ``"texts"`` or ``"images"``.
        folder: Where its files are.
        width: The number of features of a text or an image.
        prefix: What is put before each text.
        weights_hash: Of the weights, and of the vocabulary, the prefix and the other settings that
            decide the features.
    """

    kind: str
    prefix: str = ""

    def __init__(
        self, files: "ModelFiles", module: Any, settings: list[object], progress: bool
    ) -> None:
        self.name, self.folder, self.width = files.name, files.folder, int(module.features)
        self._files, self._module, self._progress = files, module, progress
        # Model folders record this hash, so what goes into it must never change.
        described = json.dumps([files.weights_digests, module.arithmetic, settings])
        self.weights_hash = hashlib.sha256(described.encode()).hexdigest()

    def __repr__(self) -> str:
        return f"<Encoder {titled(self.name, self.prefix)}: {self.width} features of {self.kind}>"

    def pooled(self, inputs: Any) -> np.ndarray:
        """Features ``[items, width]`` of anything that `embed` takes, in its order."""
        return self._pooled(self._content(inputs))

    def words(self, sentences: Sequence[Sequence[str]], *, layer: int | None = None) -> np.ndarray:
        """Features ``[words, width]`` of all the sentences' words: the mean of a word's pieces.

        They come from ``layer``, counted from 1, or else from the one two thirds of the way up.
        """
        raise self._wrong_kind("the sentences", "words")

    def backbone(self, outputs: int) -> "nn.Module":
        """For a `Trainer`: the network, named ``encoder``, under a new layer, named ``output``."""
        from lfc_jax.backbones.headed import Headed

        return Headed(self._module, outputs)

    @property
    def pretrained(self) -> dict[str, Any]:
        """The weights of `backbone`'s encoder, as ``Data.pretrained``."""
        return {"params": {"encoder": self._params}}

    def prepare(self, inputs: Any) -> np.ndarray:
        """What `backbone` takes to label whole items: padded ids, or pixels."""
        return self._prepare(self._content(inputs))

    def prepare_words(self, sentences: Sequence[Sequence[str]]) -> Any:
        """What `backbone` takes to tag each word: a pytree whose second axis is the words."""
        raise self._wrong_kind("the sentences", "words")

    @abstractmethod
    def _pooled(self, content: list[str]) -> np.ndarray: ...

    @abstractmethod
    def _prepare(self, content: list[str]) -> np.ndarray: ...

    @cached_property
    def _params(self) -> dict[str, Any]:
        """Read only once some features are not in the cache."""
        return self._files.params(self._module)

    def _content(self, source: Any) -> list[str]:
        inputs = source if isinstance(source, Inputs) else read_features(source, wanted=self.kind)
        if inputs.kind != self.kind:
            raise self._wrong_kind(inputs.name, inputs.kind)
        return [" ".join(words) for words in inputs.values] if inputs.raw is None else inputs.raw

    def _wrong_kind(self, name: str, held: str) -> InputError:
        return InputError(f"{name}: holds {held}, and {self.name} is an encoder of {self.kind}")

    def _cached(
        self,
        purpose: str,
        contents: Iterable[bytes],
        compute: Callable[[list[int], Callable[[float], None]], Found],
    ) -> list[np.ndarray]:
        """Each content's flat features. ``compute`` gets the numbers of those that are new."""
        from lfc_jax.io.progress import progress_bar

        note_read(self._files.folder, *self._files.used)
        salt = f"1 {self.weights_hash} {purpose}\n".encode()
        keys = [hashlib.sha256(salt + content).digest() for content in contents]
        with FeatureCache() as cache:
            known = cache.read(keys)
            if new := list({key: i for i, key in enumerate(keys) if key not in known}.values()):
                with progress_bar(f"Encoding {self.kind}", self._progress) as report:
                    for batch in compute(new, report):
                        found = {keys[new[i]]: features.ravel() for i, features in batch}
                        if not all(np.isfinite(x).all() for x in found.values()):
                            raise InputError(f"{self.name}: its weights give NaN or infinity")
                        cache.write(found)
                        known |= found
        return [known[key] for key in keys]


def stacked(features: list[np.ndarray], width: int) -> np.ndarray:
    """Flat features as one matrix."""
    return np.concatenate([np.empty(0, np.float32), *features]).reshape(-1, width)


def titled(name: str, prefix: str | None) -> str:
    """An encoder's name for a sentence. A prefix changes every feature, so it is always shown."""
    return f"{name} after the prefix {prefix!r}" if prefix else name
