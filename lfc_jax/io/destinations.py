"""Write a file whole or not at all, and never over what the same run has read."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError
from lfc_jax.io.sources.files import PathLike

STANDARD_OUTPUT = "standard output"

Stamp = tuple[int, int, int] | None
"""It differs whenever a file has been written again, and is None if there is no file."""

_MOST_LINKS = 40
_TAKEN = "the same run reads or writes this file; choose another name"


def check_writable(path: PathLike | None, read: FilesRead) -> None:
    """Refuse a path that cannot be written to, or is among ``read``. None is standard output."""
    name, target = path or STANDARD_OUTPUT, Path("/dev/stdout" if path is None else path)
    with _explained(name):
        if target.is_dir():
            raise InputError(f"{name}: is a folder; give a file name")
        if path is not None and not target.parent.is_dir():
            raise InputError(f"{name}: the folder {target.parent} does not exist")
        if target.is_file() and target.stat().st_size and read.includes(target):
            raise InputError(f"{name}: {_TAKEN}")


def check_distinct(paths: Iterable[PathLike]) -> None:
    """Refuse outputs of which one would replace another."""
    seen = set()
    for path in paths:
        if (full := os.path.realpath(path)) in seen and not is_stream(path):
            raise InputError(f"{path}: {_TAKEN}")
        seen.add(full)


def make_folder(path: PathLike) -> None:
    """Create a folder and its parents, or say why that cannot be done."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made a folder: {error.strerror}") from error


@contextmanager
def writing(path: PathLike | None) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of ``path`` only if the block succeeds.

    None is standard output. A stream is written to as it is, so that the shell's ``>>`` appends.
    """
    with _explained(path or STANDARD_OUTPUT):
        if path is None:
            if sys.stdout is None:
                raise OSError("it is closed")
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif (descriptor := _descriptor(Path(path))) is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            with open(descriptor, "wb", closefd=False) as file:
                yield file
        elif is_stream(path):
            with Path(path).open("wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait until no other thread or process holds this file's lock, which is a hidden file."""
    from filelock import FileLock

    target = Path(os.path.realpath(path))
    with ExitStack() as stack:
        with _explained(path):
            # It stays empty, and anyone who may replace the file must be able to open it.
            stack.enter_context(FileLock(target.with_name(f".{target.name}.lock"), mode=0o666))
        yield


def stamp(path: PathLike) -> Stamp:
    """The file's `Stamp` at this moment."""
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def is_stream(path: PathLike) -> bool:
    """Whether this is a pipe, a device or a file that the shell opened, and is never replaced."""
    target = Path(path)
    with _explained(path):
        return _descriptor(target) is not None or (target.exists() and not target.is_file())


def _descriptor(path: Path) -> int | None:
    """The open file of this process that the path leads to, as ``/dev/stdout`` leads to 1."""
    place, descriptors = path, os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        if place.name.isdecimal() and os.path.realpath(place.parent) == descriptors:
            return int(place.name)
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    for descriptor in (1, 2):
        with suppress(OSError):
            if path.is_file() and os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(name: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` soon has, and that is no fault.
    except OSError as error:
        raise InputError(f"{name}: cannot be written: {error.strerror or error}") from error
