"""Run an aggregator on a crowd's arrays, on the host or the device, and say how it ended."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar, cast

import numpy as np
from jaxtyping import Array

from lfc_jax import auto, em
from lfc_jax._kernels.sharding import is_worth_sharding, shard
from lfc_jax._numerics import by_size, on_device, xp
from lfc_jax.annotations import Annotations, padded_size
from lfc_jax.answers import Answers
from lfc_jax.auto.check import PairRows
from lfc_jax.auto.family import Family, Job, weighted
from lfc_jax.auto.stages import plan_job
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding
from lfc_jax.em.table import Options
from lfc_jax.errors import InputError, count
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator, Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.padding import Arrays

F = TypeVar("F")

# EM holds a few arrays of each of its two sizes; this keeps them within about 16 GB.
MOST_NUMBERS = 2**30


class SingleRun(Protocol):
    """A fit that records one run, where an `lfc_jax.em.Fit` records several restarts."""

    @property
    def converged(self) -> Array: ...

    @property
    def iterations(self) -> Array: ...

    @property
    def changes(self) -> Array: ...


def bound(function: Callable[..., F], options: FitOptions) -> Callable[..., F]:
    """The function with a key and with those of the options that it names, unless they are None."""
    names = inspect.signature(function).parameters
    given = {"devices": "all", **options, **options.get("own", {})}
    taken = {name: x for name, x in given.items() if name in names and x is not None}

    def call(**arrays: object) -> F:
        key = {"key": xp.key(options.get("seed", 0))} if "key" in names else {}
        return function(**key, **(taken | arrays))

    return call


def run(function: Callable[..., F], work: int, options: FitOptions, **arrays: object) -> F:
    """The fit, in NumPy. ``work`` is that of one restart: see `lfc_jax.aggregation.work`."""
    return by_size(restarts_of(function, options) * work, bound(function, options), **arrays)


def run_row(aggregator: Aggregator, arrays: Arrays, options: FitOptions) -> object:
    """`run` for a row of the registry. The devices share out the annotations of a large job."""
    annotations, gold = arrays
    if aggregator.work is None:
        return on_device(bound(aggregator.fit, options), annotations=annotations, gold=gold)
    work = aggregator.work(annotations)
    if aggregator.shards and is_worth_sharding(annotations, work):
        annotations = shard(annotations)
    return run(aggregator.fit, work, options, annotations=annotations, gold=gold)


def plan_default(
    family: Family, crowd: Crowd, answers: Answers, arrays: Arrays, earlier: SavedFit | None
) -> auto.Plan:
    """`lfc_jax.auto.plan`, for a crowd's answers and for the arrays that were made from them."""
    job = Job(
        answers, slice(len(answers.item)), arrays.annotations, earlier.items if earlier else 0
    )
    plan = plan_job(family, job, arrays.gold, anchors=crowd.anchors)
    return plan if crowd.calibrates else replace(plan, calibrate_on=None)


def run_default(
    annotations: Annotations, plan: auto.Plan, work: int, options: FitOptions
) -> auto.Fit:
    """`lfc_jax.auto.fit`, in NumPy."""
    if plan.family.shards and plan.model_weight is None and is_worth_sharding(annotations, work):
        # Sharding changes the annotations' order, so whatever goes by row is looked up first.
        annotations = weighted(annotations, plan.weight)
        pairs = plan.pairs.of(annotations) if isinstance(plan.pairs, PairRows) else plan.pairs
        annotations, plan = shard(annotations), replace(plan, weight=None, pairs=pairs)
    return run(auto.fit, work, options, annotations=annotations, plan=plan)


def blocs_of(plan: auto.Plan) -> list[np.ndarray]:
    """The workers of each group of copies."""
    return [np.flatnonzero(plan.bloc == number) for number in range(plan.bloc.max() + 1)]


def restarts_of(function: Callable[..., object], options: FitOptions) -> int:
    own = inspect.signature(function).parameters.get("restarts")
    return 1 if own is None else options.get("restarts") or own.default


def stopping(options: FitOptions) -> Options:
    """The options that a refit takes."""
    return Options(max_iter=options.get("max_iter", 100), tol=options.get("tol", 1e-4))


@dataclass(frozen=True)
class Stopped(Finding):
    """How the kept restart of a model ended. ``score`` is a measure's name and its value."""

    title: str
    converged: bool
    iterations: int
    score: tuple[str, float] | None = None

    @classmethod
    def of(cls, title: str, fit: em.Fit | SingleRun) -> "Stopped":
        if isinstance(fit, em.Fit):
            runs = fit.restarts
            return cls(title, bool(runs.converged[fit.best]), int(runs.iterations[fit.best]))
        return cls(title, bool(fit.converged), int(fit.iterations))

    def sentence(self) -> str:
        how = "converged after" if self.converged else "stopped, not converged, after"
        score = "" if self.score is None else ", with {} {:,.1f}".format(*self.score)
        return f"{self.title} {how} {count(self.iterations, 'iteration')}{score}."


@dataclass(frozen=True)
class KeptRestart(Finding):
    best: int
    restarts: int
    converged: int

    def sentence(self) -> str:
        return f"Kept restart {self.best} of 0 to {self.restarts - 1}; {self.converged} converged."


def how_it_ended(aggregator: Aggregator, fit: em.Fit | SingleRun) -> list[Finding]:
    """How a fit stopped, with its score and its restarts if it has them."""
    stopped = Stopped.of(aggregator.title, fit)
    if not isinstance(fit, em.Fit):
        return [stopped]
    runs, best = fit.restarts, int(fit.best)
    stopped = replace(stopped, score=(aggregator.score, float(runs.log_likelihood[best])))
    if len(runs.converged) == 1:
        return [stopped]
    return [stopped, KeptRestart(best, len(runs.converged), int(runs.converged.sum()))]


def aggregator_of(method: Method) -> Aggregator:
    """That of a method which is known to have one."""
    assert method.aggregator is not None
    return method.aggregator


def check_job(crowd: Crowd, method: Method, options: FitOptions) -> None:
    """Refuse labels that the method cannot read, and a job that would not fit in memory."""
    if crowd.has_sets and not method.reads_sets:
        raise InputError(
            f"{crowd.name}: some labels are candidate sets, and {method.name} needs single labels; "
            "use --method auto, slc or vote"
        )
    aggregator, k = aggregator_of(method), len(crowd.classes)
    if not aggregator.is_ours:
        return
    restarts = restarts_of(aggregator.fit, options)
    states = cast(int, options.get("own", {}).get("subtypes", aggregator.states))
    cells = max(k**2 * states * (2 if crowd.has_sets else 1), 3)
    # A model with subtypes holds every restart's posterior at once.
    posteriors = restarts * states if states > 1 else 1
    parameters = restarts * padded_size(len(crowd.workers), 8) * cells
    if parameters + posteriors * len(crowd.items) * k > MOST_NUMBERS:
        raise InputError(
            f"{crowd.name}: {count(len(crowd.items), 'item')}, "
            f"{count(len(crowd.workers), 'worker')}, {count(k, 'class')} and "
            f"{count(restarts, 'restart')} are too many for {method.name} to hold; "
            "use fewer --restarts, or --method auto or one-coin"
        )
