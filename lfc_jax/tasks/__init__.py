"""A task for each kind of label. Nothing outside this package asks which one it has."""

from typing import Any

from lfc_jax.errors import check_choice
from lfc_jax.tasks.boxes import Detection
from lfc_jax.tasks.by_distance import OwnDistance
from lfc_jax.tasks.classes import Classes
from lfc_jax.tasks.multilabel import Multilabel
from lfc_jax.tasks.pairs import Pairs
from lfc_jax.tasks.ratings import Ratings
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.tags import Tags
from lfc_jax.tasks.task import Task
from lfc_jax.tasks.text import Text
from lfc_jax.tasks.view import LabelView, View

# Each task has its own type of estimate, which only it reads.
TASKS: dict[str, Task[Any]] = {
    task.name: task
    for task in (Classes(), Multilabel(), Ratings(), Tags(), Pairs(), Text(), Detection())
}


def find_task(name: str) -> Task[Any]:
    """The task of ``--task``, or that of a result which was made with ``distance=``."""
    if name == OwnDistance.name:
        return OwnDistance()
    check_choice("task", name, TASKS)
    return TASKS[name]


def view_of(result: Aggregation) -> View:
    """A result as the report reads it."""
    result.check_one_question()
    return find_task(result.task).view(result)


def labels_of(result: Aggregation) -> LabelView:
    """`view_of`, for what makes sense only if the items have labels."""
    task = find_task(result.task)
    if not isinstance(view := task.view(result), LabelView):
        raise task.refusal("give labels", LabelView)
    result.check_one_question()
    return view
