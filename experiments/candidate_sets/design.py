"""The study's grid, its methods and its presets."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

from lfc_jax.datasets import STUDY_SETS


class Config(NamedTuple):
    m: int
    beta: float
    prop: float


LEVELS = {"m": (3, 5, 7, 9), "beta": (1.0, 3.0, 5.0, 7.0), "prop": (0.1, 0.3, 0.5, 0.7)}
CENTRE = Config(5, 3.0, 0.5)
GRID = tuple(Config(*values) for values in itertools.product(*LEVELS.values()))
# Figures 1 to 3 each vary one setting about the centre.
SLICES = tuple(c for c in GRID if sum(a != b for a, b in zip(c, CENTRE, strict=True)) <= 1)

OWN = Config(1, 0.0, 0.0)
"""No simulation: a partial-label set's own candidate sets are the answers of one worker."""

PUBLISHED: dict[str, Any] = {
    "smoothing": 0.0,
    "start": "sample",
    "criterion": "expected",
    "align": False,
}


class Method(NamedTuple):
    """``answers`` is "single", "sets", "truth", or "draws": a set's draws as single labels."""

    answers: str
    kind: str
    published: bool = True


METHODS = {
    "SL-C": Method("sets", "sequential"),
    "JL-C": Method("sets", "joint"),
    "DS": Method("single", "sequential"),
    "RAY": Method("single", "joint"),
    "candidate voting": Method("sets", "vote"),
    "DS on draws": Method("draws", "sequential"),
    "SL-C, defaults": Method("sets", "sequential", published=False),
    "JL-C, defaults": Method("sets", "joint", published=False),
    "true labels": Method("truth", "vote"),
}


def methods_at(config: Config, classifier: str) -> dict[str, Method]:
    """The paper's four run everywhere. The others run where they are cheap, or near the centre."""
    if config == OWN:
        return {name: m for name, m in METHODS.items() if m.answers in ("sets", "truth")}
    names = ["SL-C", "JL-C", "DS", "RAY", *(["candidate voting"] if classifier == "5NN" else [])]
    if config in (SLICES if classifier == "5NN" else [CENTRE]):
        names = [name for name, method in METHODS.items() if method.answers != "truth"]
    return {name: METHODS[name] for name in names}


@dataclass(frozen=True)
class Preset:
    """A forest is refitted in every iteration of every restart, so it has limits of its own."""

    datasets: tuple[str, ...]
    grids: dict[str, tuple[Config, ...]]
    repeats: dict[str, int]
    restarts: int
    max_iter: int
    tol: float
    trees: int
    forest_restarts: int
    forest_max_iter: int
    folds: int = 5


PRESETS = {
    "quick": Preset(
        ("iris",),
        {"5NN": SLICES[:4], "forest": (CENTRE,)},
        {"5NN": 1, "forest": 1},
        1,
        5,
        1e-3,
        3,
        1,
        1,
        folds=2,
    ),
    "cpu": Preset(
        STUDY_SETS, {"5NN": GRID, "forest": SLICES}, {"5NN": 10, "forest": 2}, 3, 50, 1e-3, 20, 1, 4
    ),
    "paper": Preset(
        STUDY_SETS,
        {"5NN": GRID, "forest": GRID},
        {"5NN": 10, "forest": 10},
        10,
        100,
        1e-4,
        100,
        10,
        100,
    ),
}
