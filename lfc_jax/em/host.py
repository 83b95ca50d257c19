"""The table EM with its loop on the host, for a class prior that cannot be traced."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.em.loop import Convergence, run
from lfc_jax.em.results import Fit
from lfc_jax.em.steps import Problem
from lfc_jax.em.table import Devices, State, TableEM, change

_prepare = jax.jit(TableEM.prepare, static_argnums=3)
_first_m_step = jax.jit(TableEM.first_m_step)
_step = jax.jit(Problem.step)
_change = jax.jit(change)
_finish = jax.jit(TableEM.finish)


class _HostState(NamedTuple):
    """``table.prior_state`` is an array of Python objects, one for each restart."""

    table: State
    converged: np.ndarray


@dataclass(frozen=True)
class _HostEM:
    """The workers' steps are ``table``'s, compiled. ``prior`` takes one restart at a time."""

    table: TableEM
    prior: Any
    tol: ArrayLike

    def init(
        self, key: PRNGKeyArray, annotations: Annotations, gold: Gold | None, restarts: int
    ) -> _HostState:
        problem = _prepare(self.table, annotations, gold, restarts)
        params, counts, keys = _first_m_step(self.table, key, problem, np.arange(restarts))
        fitted = np.empty(restarts, object)
        for r in range(restarts):
            fitted[r] = self.prior.init(keys[r], np.asarray(counts)[:, r])
        priors: Any = np.stack([self.prior.probabilities(one) for one in fitted])
        return _HostState(State(problem, params, fitted, priors), np.zeros(restarts, bool))

    def step(
        self, state: _HostState, annotations: Annotations, gold: Gold | None
    ) -> tuple[_HostState, Array]:
        before = state.table
        params, counts, _ = _step(before.problem, before.params, before.priors)
        fitted, priors = before.prior_state.copy(), before.priors.copy()
        # A refit is slow, and the loop would discard that of a restart that has converged.
        for r in np.flatnonzero(~state.converged):
            fitted[r] = self.prior.update(fitted[r], np.asarray(counts)[:, r])
            priors[r] = self.prior.probabilities(fitted[r])
        moved = _change(before.params, params)
        after = State(before.problem, params, fitted, priors)
        return _HostState(after, np.asarray(moved) < self.tol), moved

    def finish(
        self, state: _HostState, annotations: Annotations, gold: Gold | None, record: Convergence
    ) -> Fit:
        last = state.table._replace(prior_state=None)
        return _finish(self.table, last, annotations, gold, record)


def fit_on_host(
    key: PRNGKeyArray,
    annotations: Annotations,
    model: AnnotatorModel,
    prior: Any,
    *,
    gold: Gold | None = None,
    restarts: int = 1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-4,
    devices: Devices = None,
) -> Fit:
    """`lfc_jax.em.fit`, step for step, but the prior sees NumPy arrays, one restart at a time."""
    table = TableEM.create(model, None, restarts, start, criterion, align, devices, tol)
    return run(
        _HostEM(table, prior, tol),
        key,
        annotations,
        gold=gold,
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        on_host=True,
    )
