"""What a training job tells its user: the scores in words, and its tables."""

from collections.abc import Mapping, Sequence

import jax
import numpy as np
import pandas as pd

from lfc_jax._kernels.compiling import quick_options
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count
from lfc_jax.models.head import Head
from lfc_jax.search.job import Search
from lfc_jax.search.runs import curve
from lfc_jax.tasks.result import known_workers
from lfc_jax.training import worker_stats


def settings(found: Search) -> str:
    """The kept run's epoch, and its coverage if it has one."""
    epoch = f"epoch {found.run.epoch} of {found.run.epochs_run}"
    return f"coverage {found.coverage:g}, {epoch}" if found.method.selects else epoch


def comparison(
    searches: Sequence[Search], against: str, head: Head, others: Mapping[str, float]
) -> list[str]:
    """Each method's validation score. ``others`` has those of the methods with no network."""
    chose = ", which also chose the settings" if searches else ""
    rows = [(name, score, "") for name, score in others.items()]
    rows += [(one.method.name, float(one.run.score), f"  ({settings(one)})") for one in searches]
    width = max(len(name) for name, _, _ in rows)
    lines = [f"{head.measure} against {against}{chose}:"]
    lines += [f"  {name:{width}}  {head.score(score):#.3g}{how}" for name, score, how in rows]
    if diverged := sum(bool(row["diverged"]) for found in searches for row in found.rows):
        lines.append(f"Warning: {count(diverged, 'other run')} diverged.")
    return lines


def runs_table(
    searches: Sequence[Search], head: Head, others: Mapping[str, float], seed: int
) -> pd.DataFrame:
    """Every run, with its score in the user's units. ``others`` is as for `comparison`."""
    unused = dict.fromkeys(["coverage", "penalty", "learning_rate", "selector_rate"], np.nan)
    ended = {"epoch": 0, "epochs_run": 0, "diverged": False, "chosen": True}
    tables = []
    for name, score in others.items():
        scored = {"measure": head.measure, "score": float(head.score(score))}
        tables.append(pd.DataFrame([{"method": name, "seed": seed} | unused | scored | ended]))
    for found in searches:
        table = pd.DataFrame(found.rows)
        table["score"] = head.score(table["score"])
        table.insert(list(table).index("score"), "measure", head.measure)
        tables.append(
            table if found.method.selects else table.assign(coverage=np.nan, penalty=np.nan)
        )
    return pd.concat(tables, ignore_index=True)


def curves_table(searches: Sequence[Search], head: Head) -> pd.DataFrame:
    """The learning curve of each method's best run, likewise."""
    if not searches:
        return pd.DataFrame(columns=["method", "epoch", "loss", "score"])
    curves = {found.method.name: pd.DataFrame(curve(found.run)) for found in searches}
    table = pd.concat(curves, names=["method"]).reset_index("method").reset_index(drop=True)
    return table.assign(score=head.score(table["score"]))


def workers_table(crowd: Crowd, finals: Sequence[Search]) -> pd.DataFrame:
    """Each worker's number of annotations, and whatever the objectives say of them."""
    columns = {"annotations": np.bincount(crowd.worker)}
    options = quick_options(is_slight=True)
    stats = jax.jit(worker_stats, static_argnums=0, compiler_options=dict(options))
    for final in finals:
        for name, values in stats(final.trainer, final.run, final.examples).items():
            columns.setdefault(name, np.asarray(values, float))
    return known_workers(crowd, pd.DataFrame(columns, crowd.workers))
