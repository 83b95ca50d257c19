"""Results, with the code and the settings that made them."""

import hashlib
import json
import subprocess
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import lfc_jax
from experiments.partial_runs import path_for

HERE = Path(__file__).parent
RESULTS = HERE / "results"

# These say where and how quickly a script runs, and not what it finds.
_NO_SETTINGS = ("data_dir", "work", "out", "scratch", "jobs")

Settings = Mapping[str, Any] | Namespace | None


def record_of(settings: Settings = None, *sources: Path | str) -> dict[str, Any]:
    """The package's provenance with these sources, or with all the scripts, and the settings."""
    given = vars(settings) if isinstance(settings, Namespace) else settings or {}
    kept = {name: value for name, value in given.items() if name not in _NO_SETTINGS}
    return lfc_jax.provenance(*(sources or [HERE])) | {"settings": kept}


class Work:
    """A folder of finished pieces. Other code or other settings get another folder."""

    def __init__(self, root: Path, settings: Settings, *sources: Path | str) -> None:
        self.record = record_of(settings, *sources)
        self.folder = root / hashlib.sha256(_json(self.record).encode()).hexdigest()[:16]

    def piece(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table of this name, which is computed unless it is there."""
        path = self.folder / f"{name}.csv"
        if not path.exists():
            write(compute(), path)
        return pd.read_csv(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        yield (draft := Path(folder, path.name))
        draft.replace(path)


def write(content: pd.DataFrame | str, path: Path) -> None:
    """Write text, or a table's columns as CSV."""
    text = content if isinstance(content, str) else content.to_csv(index=False, lineterminator="\n")
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def stamp(record: Mapping[str, Any], path: Path) -> None:
    """Write the record beside a result, as JSON. In a checkout it also names the commit."""
    write(_json({**_commit(), **record}), path.with_suffix(".json"))


def show(table: pd.DataFrame, path: Path) -> None:
    """Print a table and write it, with its index."""
    print(table.round(4).to_string(), end="\n\n")
    write(table.round(4).reset_index(), path)


def save(table: pd.DataFrame, path: Path, settings: Settings = None) -> None:
    """`show` and `stamp` a table that was computed just now, beside any fuller record of it."""
    record = record_of(settings)
    path = path_for(path, record["settings"], table[[]].reset_index())
    show(table, path)
    stamp(record, path)


def _commit() -> dict[str, str]:
    if not (HERE.parent / ".git").exists():
        return {}
    git = ["git", "-C", str(HERE.parent)]
    name = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True).strip()
    changed = subprocess.check_output([*git, "status", "--porcelain", "*.py"])
    return {"commit": name + ", changed" * bool(changed)}


def _json(record: Mapping[str, Any]) -> str:
    return json.dumps(record, indent=1, default=str, ensure_ascii=False) + "\n"
