"""A scikit-learn estimator that learns from a crowd, jointly or after aggregating."""

import os
from dataclasses import replace
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from lfc_jax import joint
from lfc_jax.annotations import Annotations
from lfc_jax.api.inference import EM_METHODS
from lfc_jax.api.options import em_options
from lfc_jax.api.posteriors import JOINT
from lfc_jax.errors import DivergedError, InputError, check_choice
from lfc_jax.io.columns import candidates
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.features import Inputs


class CrowdClassifier(ClassifierMixin, BaseEstimator):
    """A classifier fitted to a crowd's labels or candidate sets.

    Args:
        method: ``"jlc"`` or ``"raykar"`` put the classifier inside EM. ``"slc"`` or ``"ds"``
            aggregate first. ``"auto"`` is ``"jlc"`` for sets and ``"raykar"`` for single labels.
        classifier: ``"logistic"``, ``"knn"``, ``"forest"``, a Flax module, or a scikit-learn
            classifier with ``predict_proba``.
        classifier_options: For its class in `lfc_jax.joint`, such as ``{"k": 9}`` or
            ``{"held_out": False, "floor": 0}``.
        restarts: By default 10 for ``"slc"``, and 1 otherwise.
        max_iter: By default 10 for a joint fit with a scikit-learn classifier or a Flax module,
            whose refits are slow and never settle exactly, and 100 otherwise.
        tol: As for `lfc_jax.aggregate`. Likewise the next four.
        smoothing: A count added to each worker's statistics.
        start: ``"votes"`` or ``"sample"``.
        criterion: ``"marginal"`` or ``"expected"``.
        align: Match the fitted classes to the votes.
        random_state: A whole number; None is 0.

    Attributes:
        classes_: The classes, in the order of the probabilities.
        workers_: The workers, in the order of ``worker_params_``.
        posterior_: ``[items, classes]``, for the rows of X.
        worker_params_: ``[worker, true, given]``.
        n_iter_: The iterations of the restart that was kept.
        converged_: Whether it converged.
    """

    def __init__(
        self,
        method: str = "auto",
        classifier: Any = "logistic",
        *,
        classifier_options: dict[str, Any] | None = None,
        restarts: int | None = None,
        max_iter: int | None = None,
        tol: float = 1e-4,
        smoothing: float = 0.1,
        start: str = "votes",
        criterion: str = "marginal",
        align: bool | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.classifier = classifier
        self.classifier_options = classifier_options
        self.restarts = restarts
        self.max_iter = max_iter
        self.tol = tol
        self.smoothing = smoothing
        self.start = start
        self.criterion = criterion
        self.align = align
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from features ``X`` and a crowd's answers ``y``.

        ``y`` is a long table or its path, whose items are the index of X or its row numbers; an
        `Annotations`; or an array with a row for each row of X, which ``KFold`` can split:
        ``[items, workers]`` with None or NaN for no answer, or booleans
        ``[items, workers, classes]`` with no tick for no answer.
        """
        check_choice("method", self.method, ["auto", *JOINT, "ds", "slc"])
        index = X.index if isinstance(X, pd.DataFrame) else None
        x = validate_data(self, X, dtype=np.float32, allow_nd=True)
        a, self.classes_, self.workers_ = _read(
            y, pd.RangeIndex(len(x)) if index is None else index
        )
        method = ("jlc" if a.has_sets else "raykar") if self.method == "auto" else self.method
        if a.has_sets and method in ("ds", "raykar"):
            raise InputError(f"{method} needs single labels; for candidate sets use jlc or slc")
        labelled = np.bincount(a.item, a.weight, len(x)) > 0
        self._learner = self._build(x, labelled)
        slow = method in JOINT and isinstance(self._learner, joint.HostClassifier | joint.Network)
        max_iter = (10 if slow else 100) if self.max_iter is None else self.max_iter
        seed = self.random_state or 0
        options = em_options(
            self.restarts,
            max_iter,
            self.tol,
            seed,
            self.smoothing,
            self.start,
            self.criterion,
            self.align,
        )
        if self.restarts is None:
            del options["restarts"]
        key = jax.random.key(options.pop("seed"))
        if method in JOINT:
            fit = jax.device_get(JOINT[method](key, a, self._learner, **options))
        else:
            fit = jax.device_get(EM_METHODS[method].run(key, a, **options))
        self.posterior_, self.worker_params_ = _finite(fit.posterior), fit.params
        self.n_iter_ = int(fit.restarts.iterations[fit.best])
        self.converged_ = bool(fit.restarts.converged[fit.best])
        self._state = self._call("init", key, self.posterior_ * labelled[:, None])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """``[items, classes]``, in the order of ``classes_``."""
        check_is_fitted(self, "_state")
        x = validate_data(self, X, dtype=np.float32, allow_nd=True, reset=False)
        probabilities = np.asarray(_finite(self._call("predict", self._state, x)), float)
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _build(self, x: np.ndarray, labelled: np.ndarray) -> Any:
        kind, options = self.classifier, self.classifier_options or {}
        if isinstance(kind, str):
            check_choice("classifier", kind, ("logistic", "knn", "forest"))
            if x.ndim != 2:
                raise InputError(f"{kind} needs X as [items, features]; got {x.shape}")
            if kind == "logistic":
                return joint.LogisticRegression(jax.device_put(x), **options)
            if kind == "knn":
                return joint.NearestNeighbours.create(x, mask=labelled, **options)
            kind = RandomForestClassifier(n_jobs=-1)
        if hasattr(kind, "fit"):
            return joint.HostClassifier(kind, x, **options)
        return joint.Network(jax.device_put(x), kind, **options)

    def _call(self, name: str, *arguments: Any) -> Any:
        method = getattr(type(self._learner), name)
        on_host = isinstance(self._learner, joint.HostClassifier)
        return (method if on_host else jax.jit(method))(self._learner, *arguments)


def _read(y: Any, rows: pd.Index) -> tuple[Annotations, np.ndarray, np.ndarray]:
    """The annotations with the rows of X as their items, and the names of classes and workers."""
    if isinstance(y, Annotations):
        if y.n_items > len(rows):
            raise InputError(f"y has {y.n_items} items, and X has only {len(rows)} rows")
        return replace(y, n_items=len(rows)), np.arange(y.n_classes), np.arange(y.n_workers)
    if isinstance(y, str | os.PathLike) or (
        isinstance(y, pd.DataFrame) and candidates(y, "worker")
    ):
        crowd = read_crowd(y)
        if rows.has_duplicates:
            raise InputError("the index of X names an item twice")
        item = Inputs("X", rows, None).rows_of(crowd.items, crowd.name)[crowd.item]
    else:
        wide = np.asarray(y, None if isinstance(y, np.ndarray) else object)
        if wide.ndim not in (1, 2, 3) or len(wide) != len(rows):
            raise InputError(
                f"y needs a row for each of the {len(rows)} rows of X; got {wide.shape}"
            )
        if wide.ndim == 3:
            item, worker = np.nonzero(wide.any(2))
            a = Annotations.create(item, worker, wide[item, worker] > 0, n_workers=wide.shape[1])
            return _read(a, rows)
        wide = wide.reshape(len(rows), -1)
        item, worker = np.nonzero(pd.notna(wide))
        names = y.columns[worker] if isinstance(y, pd.DataFrame) else worker
        crowd = read_crowd(
            pd.DataFrame({"item": item, "worker": names, "label": wide[item, worker]}),
            keep_case=True,
        )
        item = crowd.items.to_numpy()[crowd.item]
    a = replace(crowd, item=item, items=rows).annotations()
    return a, crowd.classes.to_numpy(), crowd.workers.to_numpy()


def _finite(probabilities: Any) -> Any:
    if not np.isfinite(probabilities).all():
        raise DivergedError("the classifier diverged; standardise X, or lower its learning rate")
    return probabilities
