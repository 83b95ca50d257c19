"""A task for each kind of label. Nothing outside this package asks which one it has."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from lfc_jax.errors import InputError, check_choice
from lfc_jax.tasks.by_distance import OwnDistance
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.task import Task
from lfc_jax.tasks.view import LabelView, View

TASKS = {
    "classification": "lfc_jax.tasks.classes:Classes",
    "multilabel": "lfc_jax.tasks.multilabel:Multilabel",
    "regression": "lfc_jax.tasks.ratings:Ratings",
    "sequence": "lfc_jax.tasks.tags:Tags",
    "pairwise": "lfc_jax.tasks.pairs:Pairs",
    "text": "lfc_jax.tasks.text:Text",
    "boxes": "lfc_jax.tasks.boxes:Detection",
}
"""Where each one is. A job imports only its own."""

_ONLY_FOR = {"box_cols": "boxes", "box_format": "boxes"}


# Each task has its own type of estimate, which only it reads.
def find_task(name: str) -> Task[Any]:
    """The task of ``--task``, or that of a result which was made with ``distance=``."""
    if name == OwnDistance.name:
        return OwnDistance()
    check_choice("task", name, TASKS)
    return resolve_name(TASKS[name])()


def check_options(task: str, reading: Mapping[str, object]) -> None:
    """Refuse a reading option that is for another task."""
    for option, owner in _ONLY_FOR.items():
        if reading.get(option) and task != owner:
            raise InputError(f"--{option.replace('_', '-')} is for --task {owner}")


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
