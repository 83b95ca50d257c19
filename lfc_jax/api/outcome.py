"""What a training job tells its user: the scores in words, and the tables of runs and workers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.api.encoders import Scaler
from lfc_jax.api.job import Search
from lfc_jax.errors import count
from lfc_jax.io.crowd import Crowd
from lfc_jax.objectives import LabelSelection
from lfc_jax.training import SpanF1, mean_gates


def settings(found: Search) -> str:
    """The kept run's epoch, and its coverage if it has one."""
    epoch = f"epoch {found.run.epoch} of {found.run.epochs_run}"
    return f"coverage {found.coverage:g}, {epoch}" if _selects(found) else epoch


def comparison(searches: Mapping[str, Search], against: str, ratings: Scaler | None) -> list[str]:
    """Each method's validation score."""
    first = next(iter(searches.values()))
    lines = [f"{_measure(first, ratings)} against {against}, which also chose the settings:"]
    width = max(map(len, searches))
    for name, found in searches.items():
        lines.append(
            f"  {name:{width}}  {_score(found.run.score, ratings):#.3g}  ({settings(found)})"
        )
    if diverged := sum(int(found.table["diverged"].sum()) for found in searches.values()):
        lines.append(f"Warning: {count(diverged, 'other run')} diverged.")
    return lines


def runs_table(searches: Mapping[str, Search], ratings: Scaler | None) -> pd.DataFrame:
    """Every run, with its score in the user's units."""
    tables = []
    for found in searches.values():
        table = found.table.assign(score=_score(found.table["score"], ratings))
        table.insert(list(table).index("score"), "measure", _measure(found, ratings))
        tables.append(table if _selects(found) else table.assign(coverage=np.nan, penalty=np.nan))
    return pd.concat(tables, ignore_index=True)


def workers_table(crowd: Crowd, final: Search) -> pd.DataFrame:
    """Each worker's number of annotations and, after label selection, mean gate."""
    table = pd.DataFrame({"annotations": np.bincount(crowd.worker)}, crowd.workers)
    if _selects(final):
        table["mean_gate"] = np.asarray(mean_gates(final.trainer, final.run, final.examples), float)
    return table


def _selects(found: Search) -> bool:
    return isinstance(found.trainer.objective, LabelSelection)


def _measure(found: Search, ratings: Scaler | None) -> str:
    if ratings is not None:
        return "RMSE"
    return "Span F1" if isinstance(found.trainer.monitor, SpanF1) else "Accuracy"


def _score(score: Any, ratings: Scaler | None) -> Any:
    return score if ratings is None else np.sqrt(-score) * float(ratings.scale)
