"""Scores of predictions against true labels. Pure, so they run under ``jit`` and ``vmap``.

A ``mask`` is true for the entries that count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from lfc_jax._numerics.probability import ratio
from lfc_jax.objectives.losses import weighted_mean

__all__ = [
    "PrecisionRecall",
    "accuracy",
    "calibration_error",
    "macro_auc",
    "macro_precision_recall",
    "mae",
    "r2",
    "risk_coverage_curve",
    "rmse",
    "span_scores",
]

Mask = ArrayLike | None
Score = Float[Array, ""]


class PrecisionRecall(NamedTuple):
    """Each is 0 where it would be 0/0."""

    precision: Score
    recall: Score
    f1: Score


def accuracy(predicted: ArrayLike, truth: ArrayLike, mask: Mask = None) -> Score:
    """The share of equal labels."""
    _refuse_outer_product(predicted, truth)
    return weighted_mean(jnp.equal(predicted, truth), mask)


def calibration_error(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> Score:
    """The mean gap between confidence and accuracy, over equally wide bins of confidence.

    >>> float(calibration_error(jnp.array([1.0, 1.0, 0.5, 0.5]), jnp.array([1, 0, 1, 0])))
    0.25
    """
    confidence, right = jnp.ravel(confidence), jnp.ravel(right)
    place = jnp.minimum((confidence * bins).astype(int), bins - 1)
    return jnp.abs(jnp.bincount(place, right - confidence, length=bins)).sum() / confidence.size


def macro_auc(
    scores: Float[ArrayLike, "items classes"], truth: ArrayLike, mask: Mask = None
) -> Score:
    """One-vs-rest area under the ROC curve, averaged over the classes that occur. Ties count half.

    It is NaN if fewer than two classes occur.
    """
    scores, counted = jnp.asarray(scores), _counted(truth, mask)

    def one_class(score: Array, label: Array) -> tuple[Array, Array]:
        positive, negative = counted & (truth == label), counted & (truth != label)
        rivals = jnp.sort(jnp.where(negative, score, jnp.inf))
        beaten = jnp.searchsorted(rivals, score, "left") + jnp.searchsorted(rivals, score, "right")
        area = ratio(weighted_mean(beaten / 2, positive), negative.sum())
        return area, positive.any() & negative.any()

    areas, defined = jax.vmap(one_class, (1, 0))(scores, jnp.arange(scores.shape[1]))
    return jnp.where(defined.any(), weighted_mean(areas, defined), jnp.nan)


def macro_precision_recall(
    predicted: ArrayLike, truth: ArrayLike, n_classes: int, mask: Mask = None
) -> PrecisionRecall:
    """Each class's scores, averaged over the classes that are predicted or true."""
    counted = _counted(truth, mask).ravel().astype(float)
    predicted, truth = jnp.ravel(predicted), jnp.ravel(truth)
    said, true = (jnp.bincount(x, counted, length=n_classes) for x in (predicted, truth))
    right = jnp.bincount(truth, counted * (predicted == truth), length=n_classes)
    return PrecisionRecall(*(weighted_mean(x, said + true > 0) for x in _scores(right, said, true)))


def mae(predicted: ArrayLike, truth: ArrayLike, mask: Mask = None) -> Score:
    """The mean absolute error."""
    return weighted_mean(jnp.abs(_error(predicted, truth)), mask)


def rmse(predicted: ArrayLike, truth: ArrayLike, mask: Mask = None) -> Score:
    """The root of the mean squared error."""
    return jnp.sqrt(weighted_mean(_error(predicted, truth) ** 2, mask))


def r2(predicted: ArrayLike, truth: ArrayLike, mask: Mask = None) -> Score:
    """1 less the squared error over the variance of the truth; NaN if the truth is constant."""
    variance = weighted_mean((truth - weighted_mean(truth, mask)) ** 2, mask)
    return jnp.where(variance > 0, 1 - rmse(predicted, truth, mask) ** 2 / variance, jnp.nan)


def span_scores(
    predicted: ArrayLike, truth: ArrayLike, tags: Sequence[str], mask: Mask = None
) -> PrecisionRecall:
    """Precision, recall and F1 of whole spans, by conlleval's rules.

    The arrays are ``[..., tokens]`` and index ``tags``, which are ``O`` or ``B-``, ``I-``, ``E-``
    or ``S-`` and a type; BILOU's ``L-`` and ``U-`` stand for the last two. A span also begins at an
    ``I-`` that follows ``O`` or another type. It is right if its type and both its ends are.

    >>> scores = span_scores(jnp.array([1, 0, 0, 2]), jnp.array([1, 2, 0, 1]), ["O", "B-X", "I-X"])
    >>> float(scores.f1)
    0.5
    """
    return _scores(*(x.sum() for x in span_counts(predicted, truth, tags, mask)))


def span_counts(
    predicted: ArrayLike, truth: ArrayLike, tags: Sequence[str], mask: Mask = None
) -> tuple[Array, Array, Array]:
    """The right, the predicted and the true spans of each sequence."""
    counted = _counted(truth, mask)
    said, said_start, said_end = _spans(jnp.asarray(predicted), tags, counted)
    true, true_start, true_end = _spans(jnp.asarray(truth), tags, counted)
    place, axis = jnp.arange(true.shape[-1]), true.ndim - 1
    said_from, true_from = (
        jax.lax.cummax(start * place, axis) for start in (said_start, true_start)
    )
    right = said_end & true_end & (said == true) & (said_from == true_from)
    return right.sum(-1), said_end.sum(-1), true_end.sum(-1)


def risk_coverage_curve(losses: ArrayLike, confidence: ArrayLike) -> tuple[Array, Array]:
    """For each n, the share of items and the mean loss when only the n surest are answered.

    >>> covered, risk = risk_coverage_curve(jnp.array([1.0, 0.0]), jnp.array([0.2, 0.9]))
    >>> covered.tolist(), risk.tolist()
    ([0.5, 1.0], [0.0, 0.5])
    """
    ranked = jnp.ravel(losses)[jnp.argsort(jnp.ravel(confidence), descending=True)]
    answered = jnp.arange(1, ranked.size + 1)
    return answered / ranked.size, jnp.cumsum(ranked) / answered


def has_spans(tags: Sequence[str]) -> bool:
    """Whether the tags mark spans, as names do and parts of speech do not."""
    return all(tag == "O" or tag[:2].removesuffix("-") in tuple("BIESLU") for tag in tags)


def span_mark(tag: str) -> str:
    """A tag's first letter, as BIOES writes it."""
    return {"L": "E", "U": "S"}.get(tag[0], tag[0])


def _spans(tag: Array, tags: Sequence[str], counted: Array) -> tuple[Array, Array, Array]:
    """Each token's type, which is 0 outside spans, and whether a span starts or ends there."""
    if not has_spans(tags):
        raise ValueError(f"span tags are O, or one of BIESLU, - and a type; got {list(tags)}")
    types = np.unique([name[2:] for name in tags], return_inverse=True)[1] + 1
    kind = jnp.asarray(np.where([name == "O" for name in tags], 0, types))[tag] * counted
    opens, closes = (
        jnp.array([span_mark(x) in marks for x in tags])[tag] for marks in ("BS", "ES")
    )
    cut = (kind[..., 1:] != kind[..., :-1]) | opens[..., 1:] | closes[..., :-1]
    cut = jnp.pad(cut, [(0, 0)] * (cut.ndim - 1) + [(1, 1)], constant_values=True)
    return kind, cut[..., :-1] & (kind > 0), cut[..., 1:] & (kind > 0)


def _scores(right: Array, said: Array, true: Array) -> PrecisionRecall:
    return PrecisionRecall(ratio(right, said), ratio(right, true), ratio(2 * right, said + true))


def _counted(truth: ArrayLike, mask: Mask) -> Array:
    return jnp.ones(jnp.shape(truth), bool) if mask is None else jnp.asarray(mask, bool)


def _refuse_outer_product(predicted: ArrayLike, truth: ArrayLike) -> None:
    """A column beside a vector would broadcast to every pair of their entries."""
    shapes = jnp.shape(predicted), jnp.shape(truth)
    if np.prod(np.broadcast_shapes(*shapes)) > max(map(np.prod, shapes)):
        raise ValueError(f"shapes differ: {shapes[0]} and {shapes[1]}")


def _error(predicted: ArrayLike, truth: ArrayLike) -> Array:
    if jnp.ndim(predicted) and jnp.shape(predicted) != jnp.shape(truth):
        raise ValueError(f"shapes differ: {jnp.shape(predicted)} and {jnp.shape(truth)}")
    return jnp.subtract(predicted, truth)


def chance_if_random(values: np.ndarray, checked: np.ndarray) -> float:
    """The chance that a random sample's values are as unlike all the values as ``checked``'s are.

    It is the Kolmogorov-Smirnov test, for draws without replacement. Ties make it cautious.
    """
    from scipy import special

    n, everything = len(checked), np.sort(values)
    if n == len(values):
        return 1.0
    sample = np.sort(values[checked])
    gap = max(
        np.abs(
            np.searchsorted(sample, sample, side) / n
            - np.searchsorted(everything, sample, side) / len(values)
        ).max()
        for side in ("left", "right")
    )
    return float(special.kolmogorov(gap * np.sqrt(n / (1 - n / len(values)))))
