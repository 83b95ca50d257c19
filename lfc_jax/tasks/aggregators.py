"""Run a row of the registry on a crowd, and say how it ended."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from lfc_jax import em
from lfc_jax._kernels.sharding import shard
from lfc_jax._numerics import by_size, on_device, xp
from lfc_jax.annotations import Annotations, padded_size
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count
from lfc_jax.registry import Aggregator, Method
from lfc_jax.tasks.padding import devices_for

# EM holds a few arrays of each of its two sizes; this keeps them within about 16 GB.
MOST_NUMBERS = 2**30


def call(
    aggregator: Aggregator,
    *,
    through: Callable[..., Any] | None = None,
    shards: bool = True,
    **given: Any,
) -> Any:
    """The fit, in NumPy. Of ``given``, the function gets what it names, unless that is None.

    ``through`` is called in the function's place, with the same arguments. The devices share out
    the annotations of a large table EM, which changes their order, unless ``shards`` is false.
    """
    seed, given = given.pop("seed", 0), {"devices": "all"} | given
    taken = {k: v for k, v in given.items() if k in aggregator.parameters and v is not None}

    def fit(**taken: Any) -> Any:
        key = {"key": xp.key(seed)} if "key" in aggregator.parameters else {}
        return (through or aggregator.fit)(**key, **taken)

    if shards and aggregator.shards and _can_shard(taken["annotations"]):
        taken["annotations"] = shard(taken["annotations"])
    if aggregator.work is None:
        return on_device(fit, **taken)
    data = taken.get("annotations") or taken["comparisons"]
    more = [taken[name] for name in list(inspect.signature(aggregator.work).parameters)[1:]]
    return by_size(_restarts(aggregator, taken) * aggregator.work(data, *more), fit, **taken)


def _can_shard(a: Annotations) -> bool:
    among = devices_for(len(a.item), a.n_classes)
    return among > 1 and a.n_items % among == 0


def _restarts(aggregator: Aggregator, options: Mapping[str, Any]) -> int:
    own = aggregator.parameters.get("restarts")
    return 1 if own is None else options.get("restarts") or own.default


def ended(fit: Any) -> tuple[bool, int]:
    """Whether the restart that was kept converged, and after how many iterations."""
    if isinstance(fit, em.Fit):
        return bool(fit.restarts.converged[fit.best]), int(fit.restarts.iterations[fit.best])
    return bool(fit.converged), int(fit.iterations)


def ending(aggregator: Aggregator, fit: Any) -> str:
    """The start of a sentence on how a fit stopped."""
    converged, iterations = ended(fit)
    how = "converged after" if converged else "stopped, not converged, after"
    return f"{aggregator.title} {how} {count(iterations, 'iteration')}"


def describe(aggregator: Aggregator, fit: Any) -> list[str]:
    """How a fit stopped, with its score and its restarts if it has them."""
    if not isinstance(fit, em.Fit):
        return [f"{ending(aggregator, fit)}."]
    runs, best = fit.restarts, int(fit.best)
    score = f"{aggregator.score} {float(runs.log_likelihood[best]):,.1f}"
    lines = [f"{ending(aggregator, fit)}, with {score}."]
    if (n := len(runs.converged)) > 1:
        lines.append(f"Kept restart {best} of 0 to {n - 1}; {runs.converged.sum()} converged.")
    return lines


def aggregator_of(method: Method) -> Aggregator:
    """That of a method which is known to have one."""
    assert method.aggregator is not None
    return method.aggregator


def check_job(crowd: Crowd, method: Method, options: Mapping[str, Any]) -> None:
    """Refuse labels that the method cannot read, and a job that would not fit in memory."""
    if crowd.has_sets and not method.reads_sets:
        raise InputError(
            f"{crowd.name}: some labels are candidate sets, and {method.name} needs single labels; "
            "use --method auto, slc or vote"
        )
    aggregator, k = aggregator_of(method), len(crowd.classes)
    restarts = _restarts(aggregator, options)
    cells = max(k**2 * aggregator.states * (2 if crowd.has_sets else 1), 3)
    # A model with subtypes holds every restart's posterior at once.
    posteriors = restarts * aggregator.states if aggregator.states > 1 else 1
    parameters = restarts * padded_size(len(crowd.workers), 8) * cells
    if parameters + posteriors * len(crowd.items) * k > MOST_NUMBERS:
        raise InputError(
            f"{crowd.name}: {count(len(crowd.items), 'item')}, "
            f"{count(len(crowd.workers), 'worker')}, {count(k, 'class')} and "
            f"{count(restarts, 'restart')} are too many for {method.name} to hold; "
            "use fewer --restarts, or --method auto or one-coin"
        )
