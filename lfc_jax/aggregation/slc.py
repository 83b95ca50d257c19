"""SL-C: Dawid-Skene's counterpart for candidate sets."""

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import CandidateSet
from lfc_jax.em.table import Devices


def slc(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    smoothing: ArrayLike = 0.1,
    prior: em.ClassPrior | None = None,
    gold: Gold | None = None,
    restarts: int = 10,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> em.Fit:
    """EM for ``params[worker, true, ticked]``, the chance of each tick under each true class.

    ``smoothing`` is a count added to each worker's statistics and to the class frequencies. The
    other arguments are those of `lfc_jax.em.fit`.
    The published method has ``smoothing=0, start="sample", criterion="expected", align=False``.

    References:
        Beñaran-Muñoz, Hernández-González and Pérez, "Machine learning from crowds using candidate
        set-based labelling", Algorithm 1.
    """
    model = CandidateSet(smoothing)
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
