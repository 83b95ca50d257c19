"""The training methods by name: an objective, the tasks that it suits, and what it trains on."""

from dataclasses import dataclass

from lfc_jax import objectives
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.training_files import TASKS
from lfc_jax.objectives import Consensus, CrowdLayer, LabelSelection, Objective, Transformed
from lfc_jax.objectives.crowd_layer import CLASS_KINDS, NUMBER_KINDS

_CLASSES, _NUMBERS = ("classification", "sequence"), ("regression",)


@dataclass(frozen=True)
class Method:
    """With an ``aggregator``, the network trains on that method's posteriors.

    ``selector_rate`` is for the methods that no paper fixes it for. At the network's rate, the
    workers' parameters would hardly leave their start.
    """

    objective: Objective
    tasks: tuple[str, ...] = TASKS
    aggregator: str | None = None
    reads_sets: bool = False
    selector_rate: float | None = None


_SELECTORS: dict[str, tuple[objectives.Selector, tuple[str, ...]]] = {
    "simple": (objectives.SimpleSelector(), TASKS),
    "class": (objectives.ClassSelector(), _CLASSES),
    "target": (objectives.TargetSelector(), _NUMBERS),
    "feature": (objectives.FeatureSelector(), TASKS),
}
_LAYERS = dict.fromkeys(CLASS_KINDS, _CLASSES) | dict.fromkeys(NUMBER_KINDS, _NUMBERS)

METHODS = {
    "vote": Method(Consensus(), reads_sets=True),
    "ds": Method(Consensus(), _CLASSES, "ds"),
    "slc": Method(Consensus(), _CLASSES, "slc", reads_sets=True),
    "blend": Method(Consensus(), _CLASSES, "blend", reads_sets=True),
    "gaussian": Method(Consensus(), _NUMBERS, "gaussian"),
    "hmm": Method(Consensus(), ("sequence",), "hmm"),
    "raykar": Method(Consensus(), ("classification",), "raykar"),
    "jlc": Method(Consensus(), ("classification",), "jlc", reads_sets=True),
    "likelihood": Method(objectives.Likelihood(), _CLASSES, reads_sets=True, selector_rate=0.03),
    **{
        f"select-{name}": Method(LabelSelection(selector), tasks, reads_sets=True)
        for name, (selector, tasks) in _SELECTORS.items()
    },
    **{f"crowd-layer-{kind}": Method(CrowdLayer(kind), tasks) for kind, tasks in _LAYERS.items()},
    **{
        f"select-{name}+{kind}": Method(
            LabelSelection(Transformed(selector, CrowdLayer(kind))),
            _LAYERS[kind],
            reads_sets=True,
            selector_rate=None if name == "feature" else 0.01,
        )
        for name, (selector, tasks) in _SELECTORS.items()
        for kind in ("mw", "b", "s+b")
        if set(_LAYERS[kind]) <= set(tasks)
    },
}

# What auto tries. With nothing to validate on, it takes the first.
_AUTO = {
    "classification": ("select-feature", "likelihood", "blend"),
    "sets": ("likelihood", "select-feature", "blend"),
    "regression": ("gaussian", "crowd-layer-b", "select-simple+s+b"),
    "sequence": ("hmm", "crowd-layer-mw"),
}


def candidates(name: str, task: str, crowd: Crowd) -> tuple[str, ...]:
    """The methods to try. One that does not suit the task or the labels is refused."""
    check_choice("method", name, ["auto", *METHODS])
    if name == "auto":
        return _AUTO["sets" if crowd.has_sets else task]
    suited = [
        other
        for other, method in METHODS.items()
        if task in method.tasks and (method.reads_sets or not crowd.has_sets)
    ]
    if name not in suited:
        what = f"the candidate sets in {crowd.name}" if crowd.has_sets else f"--task {task}"
        raise InputError(f"method {name} does not suit {what}; use one of {', '.join(suited)}")
    return (name,)


def selects(name: str) -> bool:
    """Whether the method has gates, and so a coverage."""
    return isinstance(METHODS[name].objective, LabelSelection)
