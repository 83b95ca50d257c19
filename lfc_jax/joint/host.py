"""Any scikit-learn classifier in the loop, which then runs on the host over the jitted steps."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from lfc_jax.joint.base import FLOOR, with_floor

# An (item, class) pair below this posterior is not worth a training row.
_LEAST_WEIGHT = 0.01
_FOLDS = 5


@dataclass(frozen=True)
class _Trained:
    """``item`` is the item of each training row."""

    estimator: Any
    item: np.ndarray
    counts: np.ndarray
    seed: int


@dataclass(frozen=True)
class HostClassifier:
    """A scikit-learn classifier with ``predict_proba``, trained on soft labels.

    The pair (x, c) is a training row of weight q(c | x). If ``fit`` takes no ``sample_weight``,
    each item instead gets one class, drawn from its posterior.

    Attributes:
        estimator: It is cloned for each fit. A ``random_state`` of None is drawn from the key.
        features: A row for each item.
        held_out: Inside the loop, an item's prediction comes from the trees that did not see it,
            or, for other classifiers, from five-fold cross-fitting. As published, it does not.
        floor: See `with_floor`; 0 as published.
    """

    estimator: Any
    features: Any
    held_out: bool = True
    floor: float = FLOOR

    def __post_init__(self) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(f"{type(self.estimator).__name__} has no predict_proba")

    def init(self, key: PRNGKeyArray, counts: Any) -> _Trained:
        return self._train(counts, int(jax.random.randint(key, (), 0, 2**31 - 1)))

    def update(self, state: _Trained, counts: Any) -> _Trained:
        # The same seed in every M-step, so that the fit settles when the posterior does.
        return self._train(counts, state.seed)

    def probabilities(self, state: _Trained) -> np.ndarray:
        if not self.held_out:
            found = self.predict(state, self.features)
        elif getattr(state.estimator, "bootstrap", False) and _is_forest(state.estimator):
            found = self._out_of_bag(state)
        else:
            found = self._cross_fitted(state)
        return with_floor(found, self.floor).astype(np.float32)

    def predict(self, state: _Trained, features: Any) -> np.ndarray:
        found = np.zeros((len(features), state.counts.shape[1]))
        found[:, state.estimator.classes_] = state.estimator.predict_proba(np.asarray(features))
        return found

    def _train(self, counts: Any, seed: int) -> _Trained:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier
        from sklearn.utils.validation import has_fit_parameter

        counts, estimator = np.asarray(counts, float), clone(self.estimator)
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        if has_fit_parameter(estimator, "sample_weight"):
            item, label = np.nonzero(counts >= _LEAST_WEIGHT * counts.max(1, keepdims=True) + 1e-12)
            weight = counts[item, label]
            weight *= (counts.sum(1) / np.maximum(np.bincount(item, weight, len(counts)), 1e-12))[
                item
            ]
            weighting = {"sample_weight": weight}
        else:
            uniform = np.random.default_rng(seed).random((len(counts), 1))
            item, cumulative = np.flatnonzero(counts.any(1)), counts.cumsum(1)
            label, weighting = (cumulative > uniform * cumulative[:, -1:]).argmax(1)[item], {}
        if len(np.unique(label)) < 2:
            estimator = DummyClassifier()
        estimator.fit(np.asarray(self.features)[item], label, **weighting)
        return _Trained(estimator, item, counts, seed)

    def _out_of_bag(self, state: _Trained) -> np.ndarray:
        """scikit-learn's own out-of-bag score would let a tree see another row of the same item."""
        forest, x = state.estimator, np.asarray(self.features, np.float32)
        votes = np.zeros(state.counts.shape)
        for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            unseen = np.bincount(state.item[rows], minlength=len(x)) == 0
            if unseen.any():
                votes[np.ix_(unseen, forest.classes_)] += tree.predict_proba(x[unseen])
        votes[~votes.any(1)] = state.counts.sum(0)
        return votes / votes.sum(1, keepdims=True)

    def _cross_fitted(self, state: _Trained) -> np.ndarray:
        fold = np.random.default_rng(state.seed).permutation(len(state.counts)) % _FOLDS
        found = np.zeros(state.counts.shape)
        for number in np.unique(fold):
            others = self._train(state.counts * (fold != number)[:, None], state.seed)
            found[fold == number] = self.predict(others, np.asarray(self.features)[fold == number])
        return found


def _is_forest(estimator: Any) -> bool:
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

    return isinstance(estimator, RandomForestClassifier | ExtraTreesClassifier)
