"""The training methods by name: an objective, the tasks that it suits, and what it trains on."""

from dataclasses import dataclass

from lfc_jax import objectives
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.training_files import TASKS
from lfc_jax.objectives import Consensus, CrowdLayer, LabelSelection, Objective
from lfc_jax.objectives.crowd_layer import CLASS_KINDS, NUMBER_KINDS

_CLASSES, _NUMBERS = ("classification", "sequence"), ("regression",)


@dataclass(frozen=True)
class Method:
    """With an ``aggregator``, the network trains on that method's posteriors."""

    objective: Objective
    tasks: tuple[str, ...] = TASKS
    aggregator: str | None = None
    reads_sets: bool = False


METHODS = {
    "vote": Method(Consensus(), reads_sets=True),
    "ds": Method(Consensus(), _CLASSES, "ds"),
    "slc": Method(Consensus(), _CLASSES, "slc", reads_sets=True),
    "raykar": Method(Consensus(), ("classification",), "raykar"),
    "jlc": Method(Consensus(), ("classification",), "jlc", reads_sets=True),
    "select-simple": Method(LabelSelection(objectives.SimpleSelector())),
    "select-class": Method(LabelSelection(objectives.ClassSelector()), _CLASSES),
    "select-target": Method(LabelSelection(objectives.TargetSelector()), _NUMBERS),
    "select-feature": Method(LabelSelection(objectives.FeatureSelector())),
    **{f"crowd-layer-{kind}": Method(CrowdLayer(kind), _CLASSES) for kind in CLASS_KINDS},
    **{f"crowd-layer-{kind}": Method(CrowdLayer(kind), _NUMBERS) for kind in NUMBER_KINDS},
}

# The best method of the paper's table for each task.
_AUTO = {
    "classification": "select-feature",
    "regression": "crowd-layer-b",
    "sequence": "crowd-layer-mw",
}


def choose_method(name: str, task: str, crowd: Crowd) -> str:
    """Settle ``auto``, and refuse a method that does not suit the task or the labels."""
    check_choice("method", name, ["auto", *METHODS])
    if name == "auto":
        return "slc" if crowd.has_sets else _AUTO[task]
    suited = [
        other
        for other, method in METHODS.items()
        if task in method.tasks and (method.reads_sets or not crowd.has_sets)
    ]
    if name not in suited:
        what = f"the candidate sets in {crowd.name}" if crowd.has_sets else f"--task {task}"
        raise InputError(f"method {name} does not suit {what}; use one of {', '.join(suited)}")
    return name
