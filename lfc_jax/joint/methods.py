"""Raykar's method for single labels, and JL-C for candidate sets."""

from typing import Any

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations
from lfc_jax.annotators import AnnotatorModel, CandidateSet, ConfusionMatrix
from lfc_jax.joint.host import HostClassifier


def raykar(
    key: PRNGKeyArray,
    annotations: Annotations,
    classifier: em.ClassPrior | HostClassifier,
    *,
    smoothing: ArrayLike = 0.1,
    **options: Any,
) -> em.Fit:
    """Raykar et al. (2010). ``options`` are those of `lfc_jax.em.fit`.

    With two classes, ``params[:, 1, 1]`` is each worker's sensitivity and ``params[:, 0, 0]`` the
    specificity. The fit's ``prior`` is the classifier's prediction for each item.
    """
    return _fit(key, annotations, ConfusionMatrix(smoothing), classifier, **options)


def jlc(
    key: PRNGKeyArray,
    annotations: Annotations,
    classifier: em.ClassPrior | HostClassifier,
    *,
    smoothing: ArrayLike = 0.1,
    **options: Any,
) -> em.Fit:
    """JL-C (Beñaran-Muñoz et al., Algorithm 2). ``options`` are those of `lfc_jax.em.fit`.

    The published method has ``smoothing=0, start="sample", criterion="expected", align=False`` and
    several restarts, and its classifier has ``held_out=False, floor=0``.
    """
    return _fit(key, annotations, CandidateSet(smoothing), classifier, **options)


def _fit(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    classifier: Any,
    **options: Any,
) -> em.Fit:
    rows = len(getattr(classifier, "features", range(annotations.n_items)))
    if rows != annotations.n_items:
        raise ValueError(f"there are features for {rows} items, and {annotations.n_items} items")
    run: Any = em.fit_on_host if isinstance(classifier, HostClassifier) else em.fit
    return run(key, annotations, model, classifier, **options)
