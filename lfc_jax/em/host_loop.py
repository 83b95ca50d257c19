"""The EM loop driven from the host, for a class prior that cannot be traced."""

from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.em import loop
from lfc_jax.em.steps import Problem

_begin = jax.jit(loop.begin, static_argnames=("restarts", "start"))
_expect = jax.jit(Problem.expect)
_counts = jax.jit(Problem.counts)
_advance = jax.jit(loop.advance)
_choose = jax.jit(loop.choose, static_argnames=("criterion", "align"))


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
    max_iter: int = 100,
    tol: float = 1e-4,
) -> loop.Fit:
    """`lfc_jax.em.fit`, step for step, but the prior sees NumPy arrays, one restart at a time."""
    problem, state, counts, keys = _begin(key, annotations, model, gold, restarts, start)
    priors = [prior.init(keys[r], np.asarray(counts)[:, r]) for r in range(restarts)]
    probabilities = np.stack([prior.probabilities(one) for one in priors])
    for _ in range(max_iter):
        running = np.flatnonzero(~np.asarray(state.converged))
        if not running.size:
            break
        posteriors = _expect(problem, state.params, probabilities.copy()).posterior
        counts = np.asarray(_counts(problem, posteriors))
        for r in running:
            priors[r] = prior.update(priors[r], counts[:, r])
            probabilities[r] = prior.probabilities(priors[r])
        state = _advance(problem, state, posteriors, None, tol)
    return _choose(
        problem, state, probabilities, gold, criterion, loop.aligns(align, restarts, start)
    )
