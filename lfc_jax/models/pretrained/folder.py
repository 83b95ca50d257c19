"""The files of a published model: JSON, text and safetensors, and no others."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from lfc_jax.backbones.configs import Network, from_config
from lfc_jax.backbones.layerwise import Params
from lfc_jax.backbones.tensors import from_tensors
from lfc_jax.errors import InputError

CONFIG, WEIGHTS, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
CARD = "README.md"


@dataclass(frozen=True)
class ModelFiles:
    """A folder, and the name by which the user knows it."""

    name: str
    folder: Path
    used: set[Path] = field(default_factory=set)
    """The files that have been asked for and found."""

    @contextmanager
    def understanding(self) -> Iterator[None]:
        """Whatever is wrong with the files becomes one line."""
        try:
            yield
        except InputError:
            raise
        except (ValueError, OSError, SafetensorError) as error:
            raise InputError(f"{self.name}: cannot be used as an encoder: {error}") from error
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            cause = f"lack {error}" if isinstance(error, KeyError) else f"are malformed ({error})"
            raise InputError(
                f"{self.name}: cannot be used as an encoder: its settings {cause}"
            ) from error

    def has(self, file: str) -> bool:
        if found := (self.folder / file).is_file():
            self.used.add(self.folder / file)
        return found

    def json(self, file: str, default: Any = None) -> Any:
        """A file that may be absent if it has a default."""
        if not self.has(file):
            if default is None:
                raise ValueError(f"it has no {file}")
            return default
        try:
            return json.loads((self.folder / file).read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"its {file} is not JSON ({error})") from error

    def module(self) -> Network:
        """The network, without weights."""
        return from_config(self.json(CONFIG))

    def weight_files(self, present: Collection[str]) -> list[str]:
        """Which of the ``present`` files hold the weights."""
        if WEIGHTS in present:
            return [WEIGHTS]
        if INDEX not in present:
            pickled = any(file.endswith((".bin", ".pt", ".pth", ".ckpt")) for file in present)
            why = ", only pickled weights, which are never opened; convert them" if pickled else ""
            raise ValueError(f"it has no {WEIGHTS}{why}")
        shards = sorted(set(self.json(INDEX)["weight_map"].values()))
        for shard in shards:
            if shard not in present or not shard.endswith(".safetensors"):
                raise ValueError(f"its {INDEX} names {shard}, which is not among its safetensors")
        return shards

    @cached_property
    def weights_digests(self) -> list[str]:
        """The SHA-256 of each file of weights, once its header is found to be sound."""
        digests = []
        for path in self._weights():
            with safe_open(path, "numpy"), path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digests

    def params(self, module: Network) -> Params:
        """The module's parameters."""
        with self.understanding(), ExitStack() as stack:
            opened = [stack.enter_context(safe_open(path, "numpy")) for path in self._weights()]
            home = {name: file for file in opened for name in file.keys()}  # noqa: SIM118
            return from_tensors(module, home, lambda name: home[name].get_tensor(name))

    def _weights(self) -> list[Path]:
        present = [path.name for path in self.folder.iterdir() if path.is_file()]
        return [self.folder / file for file in self.weight_files(present) if self.has(file)]
