"""EM with a constant class prior: Dawid-Skene, SL-C, and their tied and shrunk forms."""

from typing import Any

from jaxtyping import ArrayLike, PRNGKeyArray

from lfc_jax import em
from lfc_jax.annotations import Annotations
from lfc_jax.annotators import CandidateSet, ConfusionMatrix, OneCoin, TwoCoin
from lfc_jax.annotators.shrunk import ShrunkCandidateSet, ShrunkConfusionMatrix


def dawid_skene(
    key: PRNGKeyArray, annotations: Annotations, *, smoothing: ArrayLike = 0.1, **options: Any
) -> em.Fit:
    """Dawid and Skene (1979). ``options`` are those of `lfc_jax.em.fit`.

    The published method has ``smoothing=0``.

    >>> import jax
    >>> crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2], [0, 0, 1, 1, 1, 1])
    >>> dawid_skene(jax.random.key(0), crowd).labels.tolist()
    [0, 1]
    """
    return em.fit(key, annotations, ConfusionMatrix(smoothing), **options)


def slc(
    key: PRNGKeyArray,
    annotations: Annotations,
    *,
    smoothing: ArrayLike = 0.1,
    restarts: int = 10,
    **options: Any,
) -> em.Fit:
    """SL-C (Beñaran-Muñoz et al., Algorithm 1). ``options`` are those of `lfc_jax.em.fit`.

    The published method has ``smoothing=0, start="sample", criterion="expected", align=False``.
    """
    return em.fit(key, annotations, CandidateSet(smoothing), restarts=restarts, **options)


def one_coin(
    key: PRNGKeyArray, annotations: Annotations, *, smoothing: ArrayLike = 0.1, **options: Any
) -> em.Fit:
    """Dawid-Skene with one accuracy for each worker; for sets, a hit and a false-tick rate."""
    model = TwoCoin(smoothing) if annotations.has_sets else OneCoin(smoothing)
    return em.fit(key, annotations, model, **options)


def shrunk(
    key: PRNGKeyArray, annotations: Annotations, *, smoothing: ArrayLike = 0.1, **options: Any
) -> em.Fit:
    """Dawid-Skene, or SL-C for sets, with each worker shrunk towards a simpler model."""
    model = (ShrunkCandidateSet if annotations.has_sets else ShrunkConfusionMatrix)(smoothing)
    return em.fit(key, annotations, model, **options)
