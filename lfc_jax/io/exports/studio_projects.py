"""Label Studio numbers tasks, annotations and users from 1 in each installation."""

import pandas as pd

from lfc_jax.data.codes import trimmed
from lfc_jax.errors import first_few
from lfc_jax.io.exports.export import INPUTS, Doubt
from lfc_jax.io.table import Table


def same_user_twice(table: Table, where: list[pd.Series], made: pd.Series) -> Doubt | None:
    """Whether one file seems to join the projects of different people who have one id.

    Rows alike in ``where``, which starts with the task and the user, would be one annotation in
    one project, but were ``made`` at different times.
    """
    if table.origins is not None:
        return None  # Separate files are compared when they are joined.
    keys = [trimmed(column).to_numpy() for column in where]
    differs = trimmed(made).groupby(keys).transform("nunique").to_numpy() > 1
    if not differs.any():
        return None
    task, user = (first_few(key[differs], 1).removesuffix(", ...") for key in keys[:2])
    return Doubt(
        f"user {user} answered task {task} in two exports that were joined; if those are different "
        "people's projects, give them as separate files with --file-is-worker; --repeats keep "
        "counts both answers, and --repeats last-file the later one",
        ("repeats", "worker_col"),
    )


def note_copied_tasks(table: Table, item: pd.Series) -> None:
    """Each project has its own ids, even for the same tasks."""
    for name in [name for name in INPUTS if name in table.frame][:1]:
        if trimmed(item).is_unique and 1 < trimmed(table.column(name)).nunique() <= len(item) / 2:
            table.remarks.append(
                f"Warning: no task has two annotations, but many have the same {name!r}; "
                f"--item-col {name} makes those one item."
            )
