"""Every method at every configuration on one fold. Nothing here is given a test label."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from experiments.candidate_sets.design import (
    CENTRE,
    LEVELS,
    METHODS,
    PUBLISHED,
    SLICES,
    Config,
    Method,
    Preset,
)
from lfc_jax import Annotations
from lfc_jax.aggregation import dawid_skene, slc, vote_shares
from lfc_jax.joint import HostClassifier, NearestNeighbours, jlc, raykar
from lfc_jax.simulate import simulate_crowd


class Fold(NamedTuple):
    """The training part is padded to one size for all folds, so that they share compilations."""

    x: np.ndarray
    supervision: np.ndarray
    """The true classes or partial labels that the simulated workers look at."""
    real: np.ndarray
    test_x: np.ndarray
    n_classes: int


def predictions(
    key: jax.Array, fold: Fold, classifier: str, preset: Preset
) -> list[tuple[Config, str, np.ndarray, np.ndarray]]:
    """For each configuration and method: the training posterior, and the test probabilities."""
    crowd_key, fit_key = jax.random.split(key)
    learners = {
        published: _classifier(fold, classifier, preset, published) for published in (True, False)
    }
    rows, fitted, posteriors = [], {}, []
    for config in preset.grids[classifier]:
        # One crowd for each (m, β), whatever the prop, so single labels need fitting only once.
        key = jax.random.fold_in(crowd_key, 100 * config.m + int(config.beta))
        crowd = cache(partial(_crowd, key, fold.supervision, fold.real, config, fold.n_classes))
        for name, method in METHODS.items():
            if not method.published and config not in (SLICES if classifier == "5NN" else [CENTRE]):
                continue
            which = name, config[:2] if method.answers == "single" else config
            if which not in fitted:
                fitted[which] = len(posteriors)
                learner = learners[method.published]
                posterior = _posterior(fit_key, crowd(method.answers), method, learner, preset)
                posteriors.append(np.asarray(posterior) * fold.real[:, None])
            rows.append((config, name, fitted[which]))
    final = learners[True]
    if classifier == "5NN":
        predicted = np.asarray(_predict_each(final, np.stack(posteriors), fold.test_x))
    else:
        predicted = [final.predict(final.init(fit_key, q), fold.test_x) for q in posteriors]
    return [(config, name, posteriors[i], predicted[i]) for config, name, i in rows]


_predict_each = jax.jit(jax.vmap(NearestNeighbours.predict, (None, 0, None)))


def _classifier(fold: Fold, name: str, preset: Preset, published: bool) -> Any:
    form = {"held_out": False, "floor": 0.0} if published else {}
    if name == "5NN":
        return NearestNeighbours.create(fold.x, mask=fold.real, **form)
    return HostClassifier(RandomForestClassifier(preset.trees), fold.x, **form)


@partial(jax.jit, static_argnames=("n_classes", "answers"))
def _crowd(
    key: jax.Array,
    supervision: jax.Array,
    real: jax.Array,
    config: Config,
    n_classes: int,
    answers: str,
) -> Annotations:
    """The first m of the most workers, so that one compilation serves the whole grid."""
    a = simulate_crowd(
        key,
        supervision,
        n_classes=n_classes,
        n_workers=max(LEVELS["m"]),
        beta=config.beta,
        prop=None if answers == "single" else config.prop,
        separate_draws=answers == "draws",
    ).annotations
    a = replace(a, weight=a.weight * (a.worker < config.m) * real[a.item])
    # Padding at the end is skipped, and padding in between is not.
    (live,) = jnp.nonzero(a.weight, size=a.weight.size, fill_value=a.weight.size)
    return jax.tree.map(lambda x: x.at[live].get(mode="fill", fill_value=0), a)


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
