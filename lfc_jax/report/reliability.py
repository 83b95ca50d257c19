"""Inter-rater reliability of a result's annotations: the measures that suit its labels."""

import numpy as np
import pandas as pd

from lfc_jax.agreement.coefficients import alpha_of
from lfc_jax.agreement.intervals import Interval
from lfc_jax.agreement.overlap import Overlap, overlap
from lfc_jax.data.crowd import Crowd
from lfc_jax.tasks import labels_of
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.view import Order

_COLUMNS = {"measure": str, "label": object} | dict.fromkeys([*Interval._fields, "answers"], float)


def agreement(result: Aggregation) -> float:
    """Krippendorff's alpha of the annotations: 1 is perfect, 0 is chance, and NaN is undefined.

    It does not depend on the method. See `lfc_jax.agreement.krippendorff_alpha`.
    """
    return agreement_among(labels_of(result).result.crowd, None)


def agreement_among(crowd: Crowd, workers: np.ndarray | None) -> float:
    """`agreement` of the workers for whom ``workers`` is true, or of all."""
    return alpha_of(compared(crowd, workers), crowd.kind.distances)


def agreement_table(result: Aggregation, *, order: Order = None) -> pd.DataFrame:
    """A row for each measure of agreement that suits the labels, overall and then by class.

    Args:
        result: Of any task. Only its annotations count, and not its method.
        order: The classes from lowest to highest, for ordinal alpha. It is not needed if their
            names are numbers, if the labels were an ordered categorical, or if ``classes``
            declared them in that order.

    Returns:
        ``measure`` is ``raw``, ``kappa``, ``alpha``, ``ac1``, ``ordinal_alpha``, or one of
        `lfc_jax.agreement.intraclass_correlations`. ``label`` is a class, or None for all together.
        ``value`` has a 90% interval from ``lower`` to ``upper``, and rests on ``answers``. What is
        undefined is NaN. There are no rows if no item has two workers. Raw agreement is given for
        ratings on up to 12 points. The intraclass correlations have intervals from the F
        distribution, and the others from the jackknife over items: Wilson's for raw agreement, and
        otherwise Student's on Fisher's z scale.
    """
    view, answers = labels_of(result), compared(crowd := result.crowd)
    view.check_order(order)
    rows: list[tuple[object, ...]] = []
    if n := len(answers.vote_item):
        found = view.agreement(answers, order)
        rows += [(measure, None, *map(float, estimate), n) for measure, estimate in found.items()]
    if n and (each := view.agreement_by_class(answers)) is not None:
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
