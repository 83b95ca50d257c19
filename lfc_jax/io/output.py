"""Write results whole or not at all."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from lfc_jax.errors import InputError
from lfc_jax.io.text import PathLike

_SEPARATORS = {".tsv": "\t", ".tab": "\t"}
_NOT_TEXT = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz", ".zip", ".npy", ".html")


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, a path that a table cannot or should not be written to."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist")
    if target.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path}: results are written as CSV or TSV, not as {target.suffix}")
    if any(source and Path(source).resolve() == target.resolve() for source in inputs):
        raise InputError(f"{path}: the same run reads or writes this file; choose another name")


def make_folder(path: PathLike) -> None:
    """Create a folder and its parents, or say why that cannot be done."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made a folder: {error.strerror}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device can be written to, but must not be replaced.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def rounded(results: pd.DataFrame) -> pd.DataFrame:
    """Six decimals, which is all that float32 holds of a probability. Ids and labels stay whole."""
    ours = results.columns.difference(["item", "worker", "label"])
    return results.round(dict.fromkeys(ours, 6))


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write a frame's columns as UTF-8 CSV (TSV by extension), or to standard output."""
    if path is None:
        frame.to_csv(sys.stdout.buffer, index=False, lineterminator="\n")
        sys.stdout.buffer.flush()
        return
    separator = _SEPARATORS.get(Path(path).suffix.lower(), ",")
    with replacing(path) as draft:
        frame.to_csv(draft, sep=separator, index=False, lineterminator="\n")
