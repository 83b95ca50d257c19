"""Open an image as people see it: upright, in RGB, and on white."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lfc_jax.errors import InputError
from lfc_jax.io.limits import MAX_PIXELS, check_limit

# Pillow knows more, but opens some of them by running other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM")


def check_image(path: str) -> None:
    """Refuse a file that is no image or is too large, from its header alone."""
    with warnings.catch_warnings(action="ignore"), _opened(path):
        pass


def read_image(path: str) -> Image.Image:
    """The first frame, if there are several."""
    with _opened(path) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return Image.fromarray(_eight_bits(np.asarray(image))).convert("RGB")
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
        return image.convert("RGB")


def _eight_bits(grey: np.ndarray) -> np.ndarray:
    """Floats run to 1, and integers to the top of the fewest bits that hold them: 8, 10, ... 16.

    Cameras store 12 bits in 16, and tools store 8 in 16 or 32. Larger values are stretched to fit.
    """
    values = np.nan_to_num(grey.astype(np.float32), posinf=0, neginf=0)
    tops = [1] if grey.dtype.kind == "f" else [2**bits - 1 for bits in range(8, 17, 2)]
    least, most = min(values.min(), 0), next((x for x in tops if x >= values.max()), values.max())
    return np.rint((values - least) * (255 / (most - least))).astype(np.uint8)


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_limit(path, image.width * image.height, MAX_PIXELS, "pixels", "scale it down")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: has more than {MAX_PIXELS:,} pixels; scale it down") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path}: is broken, or is no JPEG, PNG, GIF, BMP, TIFF, WebP, AVIF or PPM image"
        ) from error
    except Exception as error:  # A damaged file fails in whatever way its decoder meets the damage.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: this image cannot be read: {cause}") from error
