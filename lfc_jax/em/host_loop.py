"""The EM loop driven from the host, for a class prior that cannot be traced."""

from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import AnnotatorModel
from lfc_jax.em.loop import with_defaults
from lfc_jax.em.restarts import Fit, advance, begin, choose, prepare
from lfc_jax.em.steps import Problem

_prepare = jax.jit(prepare, static_argnames="pooled")
_begin = jax.jit(begin)
_step = jax.jit(Problem.step)
_advance = jax.jit(advance)
_choose = jax.jit(choose)


def fit_on_host(
    key: PRNGKeyArray, annotations: Annotations, model: AnnotatorModel, prior: Any, **options: Any
) -> Fit:
    """`lfc_jax.em.fit`, step for step, but the prior sees NumPy arrays, one restart at a time."""
    settings = with_defaults(**options)
    problem = _prepare(annotations, model, settings, pooled=False)
    state, counts, keys = _begin(key, problem, np.arange(settings.restarts), settings)
    priors = [prior.init(keys[r], np.asarray(counts)[:, r]) for r in range(settings.restarts)]
    probabilities = np.stack([prior.probabilities(one) for one in priors])
    for _ in range(np.asarray(settings.max_iter).item()):
        running = np.flatnonzero(~np.asarray(state.converged))
        if not running.size:
            break
        params, counts = _step(problem, state.params, probabilities.copy())
        for r in running:
            priors[r] = prior.update(priors[r], np.asarray(counts)[:, r])
            probabilities[r] = prior.probabilities(priors[r])
        state = _advance(state, params, None, settings.tol)
    return _choose(problem, state, probabilities, settings)
