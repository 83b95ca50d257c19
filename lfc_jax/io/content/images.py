"""Find the items' images: in a folder, or where a list of paths says."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from lfc_jax.data.files_read import note_read
from lfc_jax.data.names import encode, look_up
from lfc_jax.errors import InputError, count, first_few

# Some are here only so that they are refused by name, and not read as prose.
_EXTENSION = r"\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|p[pgb]m|hei[cf]|svg|dcm|jp2)"
_NAME = re.compile(_EXTENSION + r"\Z", re.I)
_PATH = re.compile(rf"[^\n]*{_EXTENSION}([?#&]\S*)?|data:image/.*", re.I)
_URL = re.compile(r"[a-z][a-z0-9+]+://|data:", re.I)
_SAMPLE = 200


def is_image_name(name: object) -> bool:
    """Whether a file's extension is that of an image."""
    return bool(_NAME.search(str(name)))


def are_images(texts: Sequence[str], folder: Path | None) -> bool:
    """Whether most texts name images, by their extension or by being files."""
    step = max(len(texts) // _SAMPLE, 1)
    sample = [text.strip() for text in texts[::step] if text.strip()]
    named = sum(bool(_PATH.fullmatch(text) or _find(text, folder)) for text in sample)
    return named > len(sample) / 2


def resolve(paths: Sequence[str], folder: Path | None, place: Callable[[int], str]) -> list[str]:
    """Each path in full. It starts from ``folder`` or, failing that, from the working folder."""
    paths = [path.strip() for path in paths]
    for row, path in enumerate(paths):
        if _URL.match(path):
            raise InputError(
                f"{place(row)}: {path[:80]!r} is the URL of an image, and pictures are never "
                "downloaded; save them, and give their paths or their folder"
            )
    found = [_find(path, folder) for path in paths]
    if absent := [row for row, path in enumerate(found) if not path]:
        path, others = paths[absent[0]], len(absent) - 1
        where = "" if Path(path).is_absolute() else " in the working folder"
        where = f" in {folder.absolute()} or{where}" if where and folder else where
        cause = f"there is no image {path!r}{where}" if path else "the image's path is blank"
        also = f" (and {count(others, 'more image')} cannot be found)" if others else ""
        raise InputError(f"{place(absent[0])}: {cause}{also}")
    note_read(*found)
    return found


def _find(path: str, folder: Path | None) -> str:
    """Windows writes backslashes, and macOS may store an accent apart from its letter."""
    forward = path.replace("\\", "/")
    forward = os.path.expanduser("~") + forward[1:] if forward[:2] == "~/" else forward  # noqa: PTH111
    for spelt in dict.fromkeys([path, normalize("NFC", forward), normalize("NFD", forward)]):
        for start in [folder, Path()] if folder else [Path()]:
            # Unlike Path's, this takes any text, however long, without an error.
            if os.path.isfile(start / spelt):  # noqa: PTH113
                return str((start / spelt).absolute())
    return ""


def list_images(folder: Path) -> tuple[pd.Index, list[str], list[str]] | None:
    """The items, their images and notes; or None for a folder that mostly holds other files.

    An item is an image's path within the folder, without its extension if that leaves no two alike.
    """
    files: list[str] = []
    for where, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        inside = Path(where).relative_to(folder)
        files += [(inside / name).as_posix() for name in names if not name.startswith(".")]
    images = sorted(filter(is_image_name, files))
    others = sorted(set(files) - set(images))
    # A file of labels or a caption may lie beside each image.
    stems = {file.rpartition(".")[0] for file in images}
    if not images or len(images) <= sum(file.rpartition(".")[0] not in stems for file in others):
        return None
    codes, items = encode(pd.Series(_bare(images), dtype=str))
    if len(items) < len(images) or codes.min() < 0:
        codes, items = np.arange(len(images)), pd.Index(images)
    paths = [str(folder.absolute() / images[row]) for row in np.argsort(codes)]
    note_read(*paths)
    passed = f"Passed over {count(len(others), 'file')} in {folder} as no image: "
    return items.rename("item"), paths, [f"{passed}{first_few(others)}."] if others else []


def match_file_names(own: pd.Index, items: pd.Index, paths: list[str] | None) -> np.ndarray:
    """The row of each item that names an image in another way than ``own`` does, or -1.

    Either may have the extension. An item may also leave out the image's subfolder, or have the
    last folders of its ``paths``. A name that fits several rows fits none.
    """
    wanted = [str(item).replace("\\", "/").removeprefix("./") for item in items]
    names, rows = [str(name) for name in own], np.full(len(items), -1)
    if paths is None and not any(map(_NAME.search, [*wanted[:_SAMPLE], *names[:_SAMPLE]])):
        return rows
    ways = [names]
    if paths is not None:
        steps = [Path(path).as_posix().split("/") for path in paths]
        depths = sorted({name.count("/") + 1 for name in wanted})
        ways += [["/".join(path[-depth:]) for path in steps] for depth in depths]
    for spell in (list, _bare):
        for way in ways:
            have = pd.Index(spell(way))
            single = np.flatnonzero(~have.duplicated(keep=False))
            if (rows < 0).any() and len(single):
                found = look_up(have[single], spell(wanted))
                rows = np.where((rows < 0) & (found >= 0), single[found], rows)
    return rows


def _bare(names: Sequence[str]) -> list[str]:
    return [_NAME.sub("", name) for name in names]
