"""Run an aggregation method on a crowd, at one of a few shapes so that compilations are reused."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from lfc_jax import aggregation, em
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.errors import InputError, count
from lfc_jax.io.crowd import Crowd

# Each method's function and its default number of restarts.
EM_METHODS = {"ds": (aggregation.dawid_skene, 1), "slc": (aggregation.slc, 10)}
METHODS = ("auto", "vote", *EM_METHODS)

# EM holds a few arrays of each of its two sizes; this keeps them within about 16 GB.
_MOST_NUMBERS = 2**30


@dataclass(frozen=True)
class Inference:
    """The method that ran, its probabilities, and its fit if it was EM. All on the host."""

    method: str
    probabilities: np.ndarray
    fit: em.Fit | None


def infer(
    crowd: Crowd, method: str, *, seed: int = 0, restarts: int | None = None, **options: Any
) -> Inference:
    """Aggregate a crowd. ``options`` are those of the EM methods."""
    if method == "auto":
        method = "slc" if crowd.has_sets else "ds"
    if method == "ds" and crowd.has_sets:
        raise InputError(
            f"{crowd.name}: some labels are candidate sets, and ds needs single labels; "
            "use --method slc or vote"
        )
    n_items, n_workers = len(crowd.items), len(crowd.workers)
    annotations, gold = _padded(crowd)
    if method == "vote":
        shares = np.asarray(aggregation.vote_shares(annotations, gold))
        return Inference(method, shares[:n_items], None)
    run, default_restarts = EM_METHODS[method]
    restarts = restarts or default_restarts
    _check_size(crowd, restarts)
    key = jax.random.key(seed)
    fit = jax.device_get(run(key, annotations, gold=gold, restarts=restarts, **options))
    fit = fit._replace(posterior=fit.posterior[:n_items], params=fit.params[:n_workers])
    return Inference(method, fit.posterior, fit)


def padded_size(n: int, least: int) -> int:
    """The next power of two; past 2**14, where time matters more, the next eighth of one.

    >>> padded_size(3, 8), padded_size(900, 8), padded_size(200_000, 8)
    (8, 1024, 212992)
    """
    power = max(1 << (n - 1).bit_length(), least)
    step = power if power <= 2**14 else power // 16
    return -(-n // step) * step


def _padded(crowd: Crowd) -> tuple[Annotations, Gold | None]:
    n_items = padded_size(len(crowd.items), 64)
    annotations = crowd.annotations().pad(
        padded_size(len(crowd.item), 256),
        n_items=n_items,
        n_workers=padded_size(len(crowd.workers), 8),
    )
    extra = n_items - len(crowd.items)
    return annotations, jax.tree.map(lambda x: np.pad(x, (0, extra)), crowd.gold)


def _check_size(crowd: Crowd, restarts: int) -> None:
    k = len(crowd.classes)
    table = padded_size(len(crowd.workers), 8) * k * k * (2 if crowd.has_sets else 1)
    if restarts * (table + len(crowd.items) * k) > _MOST_NUMBERS:
        raise InputError(
            f"{crowd.name}: {count(len(crowd.items), 'item')}, "
            f"{count(len(crowd.workers), 'worker')}, {count(k, 'class')} and "
            f"{count(restarts, 'restart')} are too many for EM to hold; "
            "use fewer --restarts, or --method vote"
        )
