"""Features that were worked out before. SQLite keeps them whole through crashes and races.

SQLite has no checksums, so each entry begins with its own. Each key begins with the entry's format,
and the entries of another format are never read, and are in time dropped as the oldest.
"""

import hashlib
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from lfc_jax.errors import InputError, warn

SIZE_VARIABLE = "LFC_JAX_CACHE_GB"

_FORMAT = b"2"
_CHECKSUM_BYTES = 8
_DEFAULT_GB = 4
_WAIT_SECONDS = 30
_KEYS_AT_ONCE = 900


class FeatureCache:
    """Float32 vectors by key. When it is full the oldest go. When it fails the work goes on."""

    def __init__(self) -> None:
        self._most_bytes = _size_in_gb() * 1e9
        self._database: sqlite3.Connection | None = None
        self._path = Path("~/.cache")

    def __enter__(self) -> Self:
        if self._most_bytes:
            with self._or_do_without():
                home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lfc-jax")
                self._path = home / "features" / "features-1.sqlite"
                for folder in (home, self._path.parent):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
                self._database.execute("PRAGMA auto_vacuum = FULL")
                self._database.execute(
                    "CREATE TABLE IF NOT EXISTS features (key BLOB UNIQUE, value BLOB)"
                )
        return self

    def __exit__(self, *_: object) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def read(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """Those that are there, and undamaged."""
        found: dict[bytes, np.ndarray] = {}
        if self._database is not None:
            with self._or_do_without():
                for at in range(0, len(keys), _KEYS_AT_ONCE):
                    some = [_FORMAT + key for key in keys[at : at + _KEYS_AT_ONCE]]
                    marks = ",".join("?" * len(some))
                    columns = "CAST(key AS BLOB), CAST(value AS BLOB)"
                    query = f"SELECT {columns} FROM features WHERE key IN ({marks})"
                    for key, entry in self._database.execute(query, some):
                        if key and entry and entry == _entry(key, entry[_CHECKSUM_BYTES:]):
                            vector = np.frombuffer(entry, "<f4", offset=_CHECKSUM_BYTES)
                            found[key.removeprefix(_FORMAT)] = vector
        return found

    def write(self, features: Mapping[bytes, np.ndarray]) -> None:
        """Add all of these or none."""
        if (database := self._database) is None:
            return
        vectors = {_FORMAT + key: value.astype("<f4").tobytes() for key, value in features.items()}
        rows = [(key, _entry(key, vector)) for key, vector in vectors.items()]
        with self._or_do_without(), database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
            used = (
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            oldest = "DELETE FROM features WHERE rowid < (SELECT min(rowid) FROM features) + 32"
            while database.execute(used).fetchone()[0] > self._most_bytes:
                if not database.execute(oldest).rowcount:
                    break

    @contextmanager
    def _or_do_without(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, RuntimeError) as error:
            self.__exit__()
            warn(
                f"features are not cached, as {self._path} cannot be used ({error}); "
                f"remove it, or set {SIZE_VARIABLE}=0"
            )


def _entry(key: bytes, vector: bytes) -> bytes:
    return hashlib.sha256(key + vector).digest()[:_CHECKSUM_BYTES] + vector


def _size_in_gb() -> float:
    given = os.environ.get(SIZE_VARIABLE) or _DEFAULT_GB
    try:
        size = float(given)
    except ValueError:
        size = math.nan
    if not size >= 0:
        raise InputError(f"{SIZE_VARIABLE} must be a number of gigabytes, or 0; got {given!r}")
    return size
