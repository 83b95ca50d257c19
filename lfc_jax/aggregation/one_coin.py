"""One-coin EM: the parameters are tied across the classes."""

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators import OneCoin, TwoCoin
from lfc_jax.em.table import Devices


def one_coin(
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
    """Dawid-Skene with one accuracy for each worker; for sets, a hit and a false-tick rate.

    ``smoothing`` is a count added to each worker's statistics and to the class frequencies. The
    other arguments are those of `lfc_jax.em.fit`.

    References:
        Zhang, Chen, Zhou and Jordan, "Spectral methods meet EM: a provably optimal algorithm for
        crowdsourcing", JMLR, 2016, for the one-coin model.
    """
    model = TwoCoin(smoothing) if annotations.has_sets else OneCoin(smoothing)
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
