"""Encoders of images."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from PIL import Image

from lfc_jax.backbones.configs import Config, check_settings
from lfc_jax.backbones.layerwise import image_features
from lfc_jax.backbones.vit import ClipTower, SiglipTower, VisionTransformer
from lfc_jax.io.formats.pictures import check_image, read_image
from lfc_jax.models.pretrained.encoder import Encoder, Found, stacked
from lfc_jax.models.pretrained.folder import ModelFiles

_CPU_BATCH, _ACCELERATOR_BATCH = 4, 64
_DECODERS = 4
# A thin strip would be huge once its short side is scaled up, so only its middle is.
_LONGEST_SIDE = 10_000


class Framing(NamedTuple):
    """Scale the shorter side to ``shortest`` or else the whole to ``size``; keep the ``crop``."""

    shortest: int | None
    size: tuple[int, int]
    crop: tuple[int, int]
    resample: int

    def pixels(self, path: str) -> np.ndarray:
        image = read_image(path)
        width, height = self.size
        if self.shortest is not None:
            width, height = (int(self.shortest * side / min(image.size)) for side in image.size)
        left, top = (width - self.crop[0]) // 2, (height - self.crop[1]) // 2
        box = left, top, left + self.crop[0], top + self.crop[1]
        if max(width, height) > _LONGEST_SIDE:
            scaled = np.array(box) * np.tile(image.size, 2) / np.tile([width, height], 2)
            return np.asarray(image.resize(self.crop, self.resample, tuple(scaled)))
        return np.asarray(image.resize((width, height), self.resample).crop(box))


class ImageEncoder(Encoder):
    """Prepares images as the model's ``preprocessor_config.json`` says."""

    kind = "images"

    def __init__(self, files: ModelFiles, module: VisionTransformer, progress: bool) -> None:
        config = files.json("preprocessor_config.json", {})
        if isinstance(module, ClipTower | SiglipTower):
            # From transformers 5 on, a processor of images and texts saves both in this file.
            config = files.json("processor_config.json", {}).get("image_processor") or config
        if not config:
            raise ValueError("it has no preprocessor_config.json")
        crops = module.scaled or isinstance(module, ClipTower)
        self._framing = _framing(config, crops, bicubic=crops or isinstance(module, SiglipTower))
        if isinstance(module, ClipTower | SiglipTower):
            _check_tower(files, module, config, self._framing)
        unit = 1 / config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
        mean, deviation = (
            tuple(round(unit * x, 6) for x in np.broadcast_to(values, 3).tolist())
            for values in (
                (config["image_mean"], config["image_std"])
                if config.get("do_normalize", True)
                else (0, 1)
            )
        )
        module = module.clone(mean=mean, deviation=deviation)
        super().__init__(files, module, [*self._framing, mean, deviation], progress)

    def _pooled(self, content: list[str]) -> np.ndarray:
        def compute(new: list[int], report: Callable[[float], None]) -> Found:
            done = 0
            for features in self._features([content[i] for i in new]):
                yield list(enumerate(features, done))
                report((done := done + len(features)) / len(new))

        return stacked(self._cached("pooled", map(_digest, content), compute), self.width)

    def _prepare(self, content: list[str]) -> np.ndarray:
        for path in content:
            check_image(path)
        with ThreadPoolExecutor(_DECODERS) as pool:
            return np.stack(list(pool.map(self._framing.pixels, content)))

    def _features(self, paths: list[str]) -> Iterator[np.ndarray]:
        """The next batch is decoded while the network works on this one."""
        size = _CPU_BATCH if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH
        with ThreadPoolExecutor(_DECODERS) as pool:
            coming = pool.map(self._framing.pixels, paths[:size])
            for at in range(size, len(paths) + size, size):
                images = list(coming)
                coming = pool.map(self._framing.pixels, paths[at : at + size])
                filled = np.stack(images + images[:1] * (size - len(images)))
                yield np.asarray(image_features(self._module, self._params, filled))[: len(images)]


def _digest(path: str) -> bytes:
    """All headers are checked in this pass, so a bad file is named before any long wait."""
    check_image(path)
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").digest()


def _check_tower(
    files: ModelFiles, module: VisionTransformer, config: Config, framing: Framing
) -> None:
    """Refuse the steps before and after CLIP or SigLIP that would be left out."""
    check_settings(config, do_resize=True, do_pad=False, use_square_size=False)
    if isinstance(size := config.get("size"), dict) and size.get("longest_edge"):
        raise ValueError("its size has a longest_edge, which is not implemented")
    if {side // module.patch for side in framing.crop} != {module.grid}:
        raise ValueError(
            f"its images are prepared as {framing.crop[0]} × {framing.crop[1]} pixels, which is "
            "not the image_size of its config.json"
        )
    for step in files.json("modules.json", []):
        if (kind := step["type"].rpartition(".")[2]) not in ("Transformer", "CLIPModel"):
            raise ValueError(f"its modules.json has a {kind} step, which is not implemented")
    if files.json("config_sentence_transformers.json", {}).get("truncate_dim"):
        raise ValueError("it has a truncate_dim, which is implemented only for texts")


def _framing(config: dict[str, Any], crops: bool, bicubic: bool) -> Framing:
    """The last two are the architecture's defaults. One that ``crops`` keeps the proportions."""
    size = config.get("size", 224)
    if isinstance(size, int) and crops:
        size = {"shortest_edge": size}
    shortest = size.get("shortest_edge") if isinstance(size, dict) else None
    whole = _sides(size if shortest is None else shortest)
    crop = _sides(config["crop_size"]) if config.get("do_center_crop", crops) else whole
    resample = Image.Resampling(config.get("resample", 3 if bicubic else 2))
    return Framing(shortest, whole, crop, int(resample))


def _sides(size: Any) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (int(size["width"]), int(size["height"]))
