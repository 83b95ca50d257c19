"""Every method at every configuration on one fold. Nothing here is given a test label."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from experiments.candidate_sets.design import (
    LEVELS,
    OWN,
    PUBLISHED,
    Config,
    Method,
    Preset,
    methods_at,
)
from lfc_jax import Annotations
from lfc_jax.aggregation import dawid_skene, slc, vote_shares
from lfc_jax.joint import HostClassifier, NearestNeighbours, jlc, raykar
from lfc_jax.simulate import simulate_crowd

_WORKERS = max(LEVELS["m"])


class Fold(NamedTuple):
    """The training part is padded to one size for all folds, so that they share compilations."""

    x: np.ndarray
    supervision: np.ndarray
    """The true classes or partial labels that the simulated workers look at."""
    truth: np.ndarray
    real: np.ndarray
    test_x: np.ndarray
    n_classes: int


class Fitted(NamedTuple):
    """A training posterior, its classifier's test probabilities, and the rows that they are for."""

    rows: list[tuple[Config, str]]
    posterior: np.ndarray
    predicted: np.ndarray


def predictions(key: jax.Array, fold: Fold, classifier: str, preset: Preset) -> list[Fitted]:
    """Every fit of this fold."""
    crowd_key, fit_key = jax.random.split(key)
    learners = {
        published: _classifier(fold, classifier, preset, published) for published in (True, False)
    }
    # One crowd for each (m, β), whatever the prop, so single labels need fitting only once.
    draws = cache(partial(simulated_draws, crowd_key, fold))
    rows: dict[Any, list[tuple[Config, str]]] = {}
    posteriors = []
    for config in preset.grids[classifier] + (OWN,) * (fold.supervision.ndim == 2):
        for name, method in methods_at(config, classifier).items():
            which = name, config[:2] if method.answers == "single" else config
            if which not in rows:
                labels = None if config == OWN else draws(config.m, config.beta)
                crowd = crowd_of(labels, fold, config, method.answers)
                posterior = _posterior(fit_key, crowd, method, learners[method.published], preset)
                posteriors.append(np.asarray(posterior) * fold.real[:, None])
            rows.setdefault(which, []).append((config, name))
    final = learners[True]
    if classifier == "5NN":
        predicted = np.asarray(_predict_each(final, np.stack(posteriors), fold.test_x))
    else:
        predicted = [final.predict(final.init(fit_key, q), fold.test_x) for q in posteriors]
    return list(map(Fitted, rows.values(), posteriors, predicted))


_predict_each = jax.jit(jax.vmap(NearestNeighbours.predict, (None, 0, None)))


def _classifier(fold: Fold, name: str, preset: Preset, published: bool) -> Any:
    form = {"held_out": False, "floor": 0.0} if published else {}
    if name == "5NN":
        return NearestNeighbours.create(fold.x, mask=fold.real, **form)
    # A tree draws as many rows as there are items, however many classes their posteriors span.
    forest = RandomForestClassifier(preset.trees, max_samples=int(fold.real.sum()))
    return HostClassifier(forest, fold.x, **form)


def simulated_draws(key: jax.Array, fold: Fold, m: int, beta: float) -> np.ndarray:
    """``[draws, items, workers]``, for the most workers and the largest prop."""
    crowd = simulate_crowd(
        jax.random.fold_in(key, 100 * m + int(beta)),
        fold.supervision,
        n_classes=fold.n_classes,
        n_workers=_WORKERS,
        beta=beta,
        prop=max(LEVELS["prop"]),
        separate_draws=True,
    )
    return np.asarray(crowd.annotations.label).reshape(-1, len(fold.x), _WORKERS)


def crowd_of(draws: np.ndarray | None, fold: Fold, config: Config, answers: str) -> Annotations:
    """The first m workers' first draws. The rest is padding, so one program serves the grid."""
    n, k = len(fold.x), fold.n_classes
    used = max(math.ceil(round(config.prop * k, 4)), 1)
    weight = fold.real[:, None] & (np.arange(_WORKERS) < config.m)
    if draws is None:
        own = fold.truth if answers == "truth" else fold.supervision
        label = own[:, None].repeat(_WORKERS, 1)
    elif answers == "sets":
        label = np.zeros((n, _WORKERS, k), bool)
        np.put_along_axis(label, draws[:used].transpose(1, 2, 0), True, 2)
    elif answers == "single":
        label = draws[0]
    else:
        label, weight = draws, weight & (np.arange(len(draws)) < used)[:, None, None]
    item, worker = np.indices(weight.shape, np.int32).reshape(weight.ndim, -1)[-2:]
    label = label.reshape(weight.size, *label.shape[weight.ndim :])
    return Annotations(item, worker, label, weight.ravel().astype(np.float32), n, _WORKERS, k)


def _posterior(
    key: jax.Array, a: Annotations, method: Method, classifier: Any, preset: Preset
) -> jax.Array:
    if method.kind == "vote":
        return vote_shares(a)
    options = {"restarts": preset.restarts, "max_iter": preset.max_iter, "tol": preset.tol}
    options |= PUBLISHED if method.published else {}
    if method.kind == "sequential":
        return (slc if a.has_sets else dawid_skene)(key, a, **options).posterior
    if isinstance(classifier, HostClassifier):
        options |= {"restarts": preset.forest_restarts, "max_iter": preset.forest_max_iter}
    return (jlc if a.has_sets else raykar)(key, a, classifier, **options).posterior
