"""Raykar's method for single labels, and JL-C for candidate sets."""

from typing import Any

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import AnnotatorModel, CandidateSet, ConfusionMatrix
from lfc_jax.em.table import Devices
from lfc_jax.joint.host import HostClassifier
from lfc_jax.joint.network import Network
from lfc_jax.training.inputs import count_rows


def raykar(
    key: PRNGKeyArray,
    annotations: Annotations,
    classifier: em.ClassPrior | HostClassifier,
    *,
    smoothing: ArrayLike = 0.1,
    gold: Gold | None = None,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """Dawid-Skene with a classifier as the class prior. The options are `lfc_jax.em.fit`'s.

    With two classes, ``params[:, 1, 1]`` is each worker's sensitivity and ``params[:, 0, 0]`` the
    specificity. The fit's ``prior`` is the classifier's prediction for each item.

    References:
        Raykar et al., "Learning from crowds", JMLR, 2010.
    """
    return fit_jointly(
        key,
        annotations,
        ConfusionMatrix(smoothing),
        classifier,
        gold=gold,
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=align,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )


def jlc(
    key: PRNGKeyArray,
    annotations: Annotations,
    classifier: em.ClassPrior | HostClassifier,
    *,
    smoothing: ArrayLike = 0.1,
    gold: Gold | None = None,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """SL-C with a classifier as the class prior. The options are `lfc_jax.em.fit`'s.

    The published method has ``smoothing=0, start="sample", criterion="expected", align=False`` and
    several restarts, and its classifier has ``held_out=False, floor=0``.

    References:
        Beñaran-Muñoz, Hernández-González and Pérez, "Machine learning from crowds using candidate
        set-based labelling", Algorithm 2.
    """
    return fit_jointly(
        key,
        annotations,
        CandidateSet(smoothing),
        classifier,
        gold=gold,
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=align,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )


def fit_jointly(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    classifier: Any,
    **options: Any,
) -> em.Fit:
    """`lfc_jax.em.fit`, compiled or on the host as the classifier needs."""
    features = getattr(classifier, "features", range(annotations.n_items))
    rows = count_rows(features) if isinstance(classifier, Network) else len(features)
    if rows != annotations.n_items:
        raise ValueError(f"there are features for {rows} items, and {annotations.n_items} items")
    run: Any = em.fit_on_host if isinstance(classifier, HostClassifier) else em.fit
    return run(key, annotations, model, classifier, **options)
