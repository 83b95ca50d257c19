"""Inter-rater reliability of a result's annotations: the measures that suit its labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.agreement.by_class import by_class
from lfc_jax.agreement.coefficients import Disagreement, alpha_of
from lfc_jax.agreement.distances import Nominal, ordinal_distances, usual_distances
from lfc_jax.agreement.intervals import Estimate
from lfc_jax.agreement.overlap import Overlap, overlap
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.reading import listed
from lfc_jax.tasks import find_task, view_of
from lfc_jax.tasks.base import Feature
from lfc_jax.tasks.result import Aggregation

# On a finer scale than this, two equal ratings are an accident.
_MOST_POINTS = 12
_COLUMNS = {"measure": str, "label": object} | dict.fromkeys([*Estimate._fields, "answers"], float)


def agreement(result: Aggregation) -> float:
    """Krippendorff's alpha of the annotations: 1 is perfect, 0 is chance, and NaN is undefined.

    It does not depend on the method. See `lfc_jax.agreement.krippendorff_alpha`.
    """
    find_task(result.task).check_has(Feature.LABELS)
    result.check_one_question()
    return alpha_of(compared(result._crowd))


def agreement_among(crowd: Crowd, workers: np.ndarray) -> float:
    """`agreement` of the workers for whom ``workers`` is true."""
    return alpha_of(compared(crowd, workers))


def agreement_table(
    result: Aggregation, *, order: str | Iterable[Any] | None = None
) -> pd.DataFrame:
    """A row for each measure of agreement that suits the labels, overall and then by class.

    Args:
        result: Of any task. Only its annotations count, and not its method.
        order: The classes from lowest to highest, for ordinal alpha. It is not needed if their
            names are numbers, or if the labels were an ordered categorical.

    Returns:
        ``measure`` is ``raw``, ``kappa``, ``alpha`` or ``ordinal_alpha``. ``label`` is a class, or
        None for all together. ``value`` has a 90% interval from ``lower`` to ``upper``, by the
        jackknife over items, and rests on ``answers``. What is undefined is NaN. There are no rows
        if no item has two workers.
    """
    find_task(result.task).check_has(Feature.LABELS)
    crowd, numeric = result._crowd, view_of(result).numeric
    if order is not None and (numeric or crowd.has_sets):
        raise InputError("order is for single classes; ratings have their own, and sets have none")
    places, answers = _places(crowd, order), compared(crowd)
    rows: list[tuple[Any, ...]] = []
    if n := len(answers.vote_item):
        found = _of_numbers(answers) if numeric else _of_classes(answers, places)
        rows += [(measure, None, *map(float, estimate), n) for measure, estimate in found.items()]
    if n and not numeric:
        each = by_class(answers)
        for k, name in enumerate(crowd.classes[each.classes]):
            for measure, estimate in (("raw", each.raw), ("alpha", each.alpha)):
                rows.append((measure, name, *(x[k] for x in estimate), each.votes[k]))
    return pd.DataFrame(rows, columns=[*_COLUMNS], dtype=object).astype(_COLUMNS)


def compared(crowd: Crowd, workers: np.ndarray | None = None) -> Overlap:
    """The answers of all workers, or of some, that another of them can be compared with."""
    weight = np.ones(len(crowd.item), bool) if workers is None else workers[crowd.worker]
    weight &= crowd.share is None  # Agreement rests on the number of votes.
    # The tokens of a sentence are not independent, so they are left out together.
    sentence = np.asarray(crowd.items.codes[0]) if isinstance(crowd.items, pd.MultiIndex) else None
    return overlap(crowd.item, crowd.worker, crowd.label, weight, sentence)


def _of_numbers(answers: Overlap) -> dict[str, Estimate]:
    points, code = np.unique(answers.label, return_inverse=True)
    found = {}
    if len(points) <= _MOST_POINTS:
        found["raw"] = Disagreement(answers, Nominal(code)).raw()
    found["alpha"] = Disagreement(answers, usual_distances(answers.label)).alpha()
    found["ordinal_alpha"] = Disagreement(answers, ordinal_distances(code, answers.weight)).alpha()
    return found


def _of_classes(answers: Overlap, places: np.ndarray | None) -> dict[str, Estimate]:
    pairs = Disagreement(answers, usual_distances(answers.label))
    if answers.label.dtype == bool:
        return {"raw": pairs.raw(), "alpha": pairs.alpha()}
    found = {"raw": pairs.raw(), "kappa": pairs.kappa(), "alpha": pairs.alpha()}
    if places is not None:
        ranks = ordinal_distances(places[answers.label], answers.weight)
        found["ordinal_alpha"] = Disagreement(answers, ranks).alpha()
    return found


def _places(crowd: Crowd, order: str | Iterable[Any] | None) -> np.ndarray | None:
    """A number for each class that puts them in order, if they have one."""
    classes = crowd.classes
    if order is not None:
        code = crowd.find_classes(pd.Series(listed(order), dtype=object))
        times = np.bincount(code[code >= 0], minlength=len(classes))
        if (times != 1).any():
            raise InputError(f"order must name each class once: {first_few(classes[times != 1])}")
        return np.argsort(code[code >= 0])
    if len(classes) < 3:
        return None  # With two classes, ordinal alpha is alpha.
    if isinstance(classes, pd.CategoricalIndex) and classes.ordered:
        return np.asarray(classes.codes)
    numbers = np.asarray(pd.to_numeric([str(name) for name in classes], errors="coerce"), float)
    return numbers if np.isfinite(numbers).all() else None
