"""A task for each kind of label. Nothing outside this package asks which one it has."""

from lfc_jax.errors import InputError, check_choice
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.base import Task, View
from lfc_jax.tasks.classes import Classes
from lfc_jax.tasks.multilabel import Multilabel
from lfc_jax.tasks.pairs import Pairs
from lfc_jax.tasks.ratings import Ratings
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.tags import Tags

TASKS: dict[str, Task] = {
    task.name: task for task in (Classes(), Multilabel(), Ratings(), Tags(), Pairs())
}


def find_task(name: str) -> Task:
    """The task of ``--task``."""
    check_choice("task", name, TASKS)
    return TASKS[name]


def check_prior(task: Task, earlier: SavedFit) -> None:
    """Refuse an earlier batch's fit that is of another task."""
    name = Classes.name if len(earlier.classes) else Ratings.name
    if name != task.name:
        raise InputError(f"{earlier.name}: is a fit for --task {name}")


def view_of(result: Aggregation) -> View:
    """A result as the report reads it."""
    result.check_one_question()
    return TASKS[result.task].view(result)
