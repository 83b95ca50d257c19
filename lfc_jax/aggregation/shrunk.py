"""Shrunk EM: each worker is pulled towards a simpler model, by empirical Bayes."""

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix
from lfc_jax.em.table import Devices


def shrunk(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    smoothing: ArrayLike = 0.1,
    prior: em.ClassPrior | None = None,
    gold: Gold | None = None,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """Dawid-Skene, or SL-C for sets, with Dirichlet priors whose strength is estimated.

    ``smoothing`` is a count added to the class frequencies. The other arguments are those of
    `lfc_jax.em.fit`.

    References:
        The method is this library's own. docs/aggregation.md describes it, and
        `lfc_jax.annotators.shrunk.shrink` has the estimator.
    """
    model = (ShrunkCandidateSet if annotations.has_sets else ShrunkConfusionMatrix)(smoothing)
    return em.fit(
        key,
        annotations,
        model,
        prior,
        gold=gold,
        restarts=restarts,
        start=start,
        criterion=criterion,
        align=align,
        max_iter=max_iter,
        tol=tol,
        devices=devices,
    )
