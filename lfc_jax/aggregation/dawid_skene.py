"""Dawid-Skene: a confusion matrix for each worker."""

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import ConfusionMatrix
from lfc_jax.em.table import Devices


def dawid_skene(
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
    """EM for ``params[worker, true, given]``, the chance of each answer under each true class.

    ``smoothing`` is a count added to each worker's statistics and to the class frequencies. The
    other arguments are those of `lfc_jax.em.fit`. The published method has ``smoothing=0``.

    References:
        Dawid and Skene, "Maximum likelihood estimation of observer error-rates using the EM
        algorithm", Applied Statistics, 1979.

    >>> import jax
    >>> crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2], [0, 0, 1, 1, 1, 1])
    >>> dawid_skene(jax.random.key(0), crowd).labels.tolist()
    [0, 1]
    """
    model = ConfusionMatrix(smoothing)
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
