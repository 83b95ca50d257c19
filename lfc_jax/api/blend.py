"""``auto`` for classes and sets: an average of the votes and of models that err in different ways.

Each model is overconfident alone, since real workers' mistakes are not independent. Where they are
wrong they tend to disagree with each other and with the votes, and the average shows that doubt.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lfc_jax.annotations import Gold
from lfc_jax.api import inference
from lfc_jax.api.arrays import Arrays
from lfc_jax.api.calibration import LEAST_GOLD, calibrate, mix
from lfc_jax.api.inference import EM_METHODS, Inference
from lfc_jax.errors import count
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.saved_fit import SavedFit

# A model has half its weight at this many items for each class. With a third of that it has next to
# none: it would take the peculiarities of those few items for the workers' habits.
_HALF_TRUST = 10
_MOST_PARAMETERS = 2**26
# The numbers that one EBCC iteration may move: for several restarts, and for one.
_EBCC_WORK, _EBCC_MOST_WORK, _EBCC_RESTARTS = 10**7, 3 * 10**7, 4


def blend(crowd: Crowd, arrays: Arrays, earlier: SavedFit | None, **options: Any) -> Inference:
    """``options`` go to each model, except that EBCC has its own number of restarts."""
    weights, notes = plan(crowd, earlier)

    def members(arrays: Arrays) -> list[Inference]:
        own = {"ebcc": {"restarts": _ebcc_restarts(crowd), "average": True}}
        return [
            inference.run_method(crowd, arrays, name, **options | own.get(name, {}))
            for name in weights
        ]

    weight, sharpness = np.array(list(weights.values())), 1.0
    known = np.flatnonzero(crowd.gold.known) if crowd.gold else np.array([], int)
    if crowd.gold and arrays.gold and LEAST_GOLD <= len(known) < len(crowd.items):
        hidden = np.array(arrays.gold.known)
        hidden[known] = False
        blind = members(arrays._replace(gold=Gold(arrays.gold.label, hidden)))
        tried = np.stack([member.probabilities[known] for member in blind])
        del blind
        weight, sharpness = calibrate(tried, np.asarray(crowd.gold.label)[known], weight)
        notes.append(
            f"The weights, and a sharpness of {sharpness:.2f}, suit how each method does on "
            f"{count(len(known), 'gold item')} when it is not shown them."
        )
    found = members(arrays)
    fits = {name: fit for member in found for name, fit in member.fits.items()}
    titles = ["the votes" if name == "vote" else EM_METHODS[name].title for name in weights]
    parts = ", ".join(f"{title} {w:.0%}" for title, w in zip(titles, weight, strict=True))
    lines = [f"Averaged the votes and models of the workers' mistakes: {parts}.", *notes]
    for name, fit in fits.items():
        ended = fit.restarts.converged[fit.best], fit.restarts.iterations[fit.best]
        lines.append(f"{inference.ending(EM_METHODS[name].title, *ended)}.")
    return Inference("blend", mix([m.probabilities for m in found], weight, sharpness), fits, lines)


def plan(crowd: Crowd, earlier: SavedFit | None) -> tuple[dict[str, float], list[str]]:
    """The methods and their weights, from the crowd's sizes alone, and why any is left out."""
    items = len(crowd.items) + (earlier.items if earlier else 0)
    evidence, notes = items / len(crowd.classes), []
    if inference.worker_parameters(crowd, "shrunk") > _MOST_PARAMETERS:
        models = ["one-coin"]
        notes.append("There are too many workers and classes for a matrix for each worker.")
    elif crowd.has_sets:
        models = ["shrunk"]
    elif evidence < _HALF_TRUST:
        models = ["one-coin"]
    else:
        models = ["shrunk"]
        if not _ebcc_restarts(crowd):
            notes.append("EBCC would be too slow at this size.")
        elif earlier is None:
            models.append("ebcc")
    if models == ["one-coin"]:
        evidence = items / 2  # It tells only right from wrong.
    trust = 1 / (1 + (_HALF_TRUST / evidence) ** 4)
    if trust < 0.5:
        notes.append(
            "So few items show little about the workers. Confidence is mostly the label's share "
            "of the votes, and no calibrated chance."
        )
    # All count equally, except shares of sets, which are far flatter than any posterior.
    each = trust / (len(models) + (not crowd.has_sets))
    return dict.fromkeys(models, each) | {"vote": 1 - each * len(models)}, notes


def without(crowd: Crowd, ignored: np.ndarray) -> Crowd:
    """The crowd less these workers' annotations. All items and workers stay named."""
    rows = ~ignored[crowd.worker]
    return replace(crowd, item=crowd.item[rows], worker=crowd.worker[rows], label=crowd.label[rows])


def _ebcc_restarts(crowd: Crowd) -> int:
    work = len(crowd.item) * len(crowd.classes) * EM_METHODS["ebcc"].width
    work += inference.worker_parameters(crowd, "ebcc")
    return 0 if work > _EBCC_MOST_WORK else min(max(_EBCC_WORK // work, 1), _EBCC_RESTARTS)
