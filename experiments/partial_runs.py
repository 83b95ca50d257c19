"""Keep a run of part of an experiment from replacing the record of more of it."""

import io
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

FOLDER = "partial"

# This one chooses among a script's result files, and leaves each of them whole.
_NO_SCOPE = ("only",)


def folder_for(
    folder: Path, missing: Sequence[str], *, recorded: str = "the recorded result"
) -> Path:
    """``folder`` if the run misses nothing that is recorded there, and otherwise one inside it."""
    if not missing:
        return folder
    print(
        f"This run lacks part of {recorded} ({'; '.join(missing)}), so it is written to "
        f"{folder / FOLDER}. To replace the record with it, delete the record first.",
        file=sys.stderr,
    )
    return folder / FOLDER


def path_for(path: Path, settings: Mapping[str, object], rows: pd.DataFrame | None = None) -> Path:
    """Where to write a CSV file whose JSON record lies beside it. ``rows`` are its key columns."""
    missing = missing_settings(path.with_suffix(".json"), settings)
    missing += [] if rows is None else missing_rows(path, rows)
    return folder_for(path.parent, missing, recorded=path.name) / path.name


def missing_settings(record: Path, settings: Mapping[str, object]) -> list[str]:
    """The record's counts that are larger than these, and its choices that these do not include."""
    recorded = json.loads(record.read_text("utf-8")).get("settings", {}) if record.exists() else {}
    now = json.loads(json.dumps(settings, default=str))
    return [
        f"{name} was {before}"
        for name, before in recorded.items()
        if name in now and name not in _NO_SCOPE and not _covers(name, now[name], before)
    ]


def missing_rows(path: Path, keys: pd.DataFrame) -> list[str]:
    """Describe the rows of the CSV file whose key columns match no row of ``keys``."""
    if not path.exists():
        return []
    before, now = (
        pd.read_csv(source, dtype=str, keep_default_na=False)
        for source in (path, io.StringIO(keys.to_csv(index=False)))
    )
    if not set(now) <= set(before):
        return []
    rows = [set(table[list(now)].itertuples(index=False, name=None)) for table in (before, now)]
    lost = sorted(rows[0] - rows[1])
    return [f"{len(lost)} of its rows, such as {', '.join(lost[0])}"] if lost else []


def _covers(name: str, now: object, before: object) -> bool:
    if isinstance(before, list) and isinstance(now, list):
        return all(one in now for one in before)
    if type(before) is int and type(now) is int:
        return now >= before
    return now == before or name != "method"
