"""Run one named method on a crowd's classes or sets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from lfc_jax import aggregation, em
from lfc_jax.api.arrays import Arrays, padded_size
from lfc_jax.errors import InputError, count
from lfc_jax.io.crowd import Crowd

# EM holds a few arrays of each of its two sizes; this keeps them within about 16 GB.
MOST_NUMBERS = 2**30


class EmMethod(NamedTuple):
    """``width`` is the latent states for each class, and 0 where parameters are tied."""

    run: Callable[..., em.Fit]
    title: str
    restarts: int = 1
    reads_sets: bool = True
    width: int = 1


EM_METHODS = {
    "ds": EmMethod(aggregation.dawid_skene, "Dawid-Skene", reads_sets=False),
    "slc": EmMethod(aggregation.slc, "SL-C", restarts=10),
    "one-coin": EmMethod(aggregation.one_coin, "One-coin EM", width=0),
    "shrunk": EmMethod(aggregation.shrunk, "Shrunk EM"),
    "ebcc": EmMethod(aggregation.ebcc, "EBCC", restarts=10, reads_sets=False, width=10),
}


@dataclass(frozen=True)
class Inference:
    """The method that ran, its probabilities, and its fits, the main one first. All on the host."""

    method: str
    probabilities: np.ndarray
    fits: dict[str, em.Fit] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def run_method(crowd: Crowd, arrays: Arrays, method: str, **options: Any) -> Inference:
    """``options`` are those of `fit`."""
    if method == "vote":
        shares = np.asarray(aggregation.vote_shares(*arrays))[: len(crowd.items)]
        return Inference(
            method, shares, notes=["Voting: confidence is the label's share of the votes."]
        )
    found = fit(crowd, arrays, method, **options)
    return Inference(method, np.asarray(found.posterior), {method: found}, describe(method, found))


def fit(
    crowd: Crowd,
    arrays: Arrays,
    method: str,
    *,
    seed: int = 0,
    restarts: int | None = None,
    **options: Any,
) -> em.Fit:
    """One of `EM_METHODS`, without the padding. ``options`` are those of `lfc_jax.em.fit`."""
    chosen = EM_METHODS[method]
    if crowd.has_sets and not chosen.reads_sets:
        raise InputError(
            f"{crowd.name}: some labels are candidate sets, and {method} needs single labels; "
            "use --method auto, slc or vote"
        )
    restarts = restarts or chosen.restarts
    check_size(crowd, method, restarts)
    if method == "ebcc":
        options = {k: v for k, v in options.items() if k in ("max_iter", "tol", "average")}
    else:
        options["devices"] = "all"
    key = jax.random.key(seed)
    found = chosen.run(key, arrays.annotations, gold=arrays.gold, restarts=restarts, **options)
    found = jax.device_get(found)
    return found._replace(
        posterior=found.posterior[: len(crowd.items)], params=found.params[: len(crowd.workers)]
    )


def describe(method: str, found: em.Fit) -> list[str]:
    """How a fit ended, in words."""
    runs, best = found.restarts, int(found.best)
    score = "lower bound" if method == "ebcc" else "log-likelihood"
    lines = [
        f"{ending(EM_METHODS[method].title, runs.converged[best], runs.iterations[best])}, "
        f"with {score} {float(runs.log_likelihood[best]):,.1f}."
    ]
    if (n := len(runs.converged)) > 1:
        lines.append(f"Kept restart {best} of 0 to {n - 1}; {runs.converged.sum()} converged.")
    return lines


def ending(title: str, converged: Any, iterations: Any) -> str:
    """The start of a sentence on how an iteration stopped."""
    how = "converged after" if converged else "stopped, not converged, after"
    return f"{title} {how} {count(int(iterations), 'iteration')}"


def worker_parameters(crowd: Crowd, method: str) -> int:
    """The numbers that one restart holds for the workers."""
    cells = len(crowd.classes) ** 2 * EM_METHODS[method].width * (2 if crowd.has_sets else 1)
    return padded_size(len(crowd.workers), 8) * max(cells, 3)


def check_size(crowd: Crowd, method: str, restarts: int) -> None:
    """Refuse a job that would not fit in memory."""
    k = len(crowd.classes)
    # Only EBCC holds every restart's posterior at once.
    held = restarts * EM_METHODS[method].width if method == "ebcc" else 1
    if restarts * worker_parameters(crowd, method) + held * len(crowd.items) * k > MOST_NUMBERS:
        raise InputError(
            f"{crowd.name}: {count(len(crowd.items), 'item')}, "
            f"{count(len(crowd.workers), 'worker')}, {count(k, 'class')} and "
            f"{count(restarts, 'restart')} are too many for {method} to hold; "
            "use fewer --restarts, or --method auto or one-coin"
        )
