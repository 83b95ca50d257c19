"""A scikit-learn estimator that learns from a crowd, jointly or after aggregating."""

from dataclasses import replace
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from lfc_jax import em, joint
from lfc_jax.annotations import Annotations
from lfc_jax.api.estimator_input import Answered, item_ids, read_answers
from lfc_jax.data.names import look_up
from lfc_jax.errors import DivergedError, InputError, check_choice
from lfc_jax.joint.methods import fit_jointly
from lfc_jax.models.inputs import is_constant
from lfc_jax.options import em_options
from lfc_jax.registry import AUTO, Method, default_joint, is_auto
from lfc_jax.tasks.classes import Classes
from lfc_jax.tasks.padding import Arrays
from lfc_jax.tasks.running import Stopped, aggregator_of, run_row


class CrowdClassifier(ClassifierMixin, BaseEstimator):
    """A classifier fitted to a crowd's labels or candidate sets.

    Args:
        method: ``"jlc"`` or ``"raykar"`` put the classifier inside EM. Any method of
            `lfc_jax.aggregate` for classes, such as ``"slc"`` or ``"ds"``, aggregates first.
            ``"auto"`` is ``"jlc"`` for sets and ``"raykar"`` for single labels.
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
        worker_params_: ``[worker, true, given]``, or as the method has them; None if it has none.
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

        ``y`` is a long table or its path, whose items are the index of X, which a Pipeline keeps
        after ``set_output(transform="pandas")``; an `Annotations`; or an array with a
        row for each row of X, which ``KFold`` can split:
        ``[items, workers]`` with None or NaN for no answer, or booleans
        ``[items, workers, classes]`` with no tick for no answer.
        """
        methods = {k: m for k, m in Classes().methods.items() if m.aggregator or m.joint}
        check_choice("method", self.method, [AUTO, *methods])
        x = validate_data(self, X, dtype=np.float32, allow_nd=True)
        answered = read_answers(y, item_ids(X, y, len(x)))
        a, self.classes_, self.workers_, _ = answered
        method = default_joint(a.has_sets) if is_auto(self.method) else methods[self.method]
        if a.has_sets and not method.reads_sets:
            raise InputError(
                f"{method.name} needs single labels; for candidate sets use jlc or slc"
            )
        labelled = np.bincount(a.item, a.weight, len(x)) > 0
        self._constant = is_constant(x[labelled].min(0), x[labelled].max(0))
        self._first_row = x[labelled.argmax()].copy()
        self._learner = self._build(x, labelled)
        fit = self._infer(method, answered)
        main = (
            fit if hasattr(fit, "changes") else next(iter(getattr(fit, "fits", {}).values()), None)
        )
        self.posterior_ = _finite(getattr(fit, "posterior", fit))
        self.worker_params_ = main.params if isinstance(main, em.Fit) else None
        ended = Stopped("", True, 0) if main is None else Stopped.of("", main)
        self.converged_, self.n_iter_ = ended.converged, ended.iterations
        key = jax.random.key(self.random_state or 0)
        self._state = self._call("init", key, self.posterior_ * labelled[:, None])
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the answers in ``y`` that the predictions agree with.

        ``y`` has any form that `fit` takes, so for a vector of true labels this is the accuracy. A
        set of n ticks that holds the prediction counts 1/n. ``sample_weight`` is by row of X.
        """
        predicted = self.predict(X)
        a, classes, *_ = read_answers(y, item_ids(X, y, len(predicted)))
        a = jax.device_get(a)
        # An `Annotations`, or an array of ticks, knows the classes only by their place.
        by_place = isinstance(y, Annotations) or np.ndim(y) == 3
        names = pd.Index(self.classes_ if by_place else classes).infer_objects()
        if {names.dtype.kind, pd.Index(predicted).infer_objects().dtype.kind} <= set("biuf"):
            names, predicted = names + 0, predicted + 0  # True is 1, as in scikit-learn's metrics.
        said = look_up(names, predicted)[a.item]
        if a.has_sets:
            ticked = (a.label & (said[:, None] == np.arange(a.n_classes))).any(1)
            right = ticked / np.maximum(a.label.sum(1), 1)
        else:
            right = a.label == said
        weight = a.weight if sample_weight is None else a.weight * np.asarray(sample_weight)[a.item]
        return float(np.average(right, weights=weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        """``[items, classes]``, in the order of ``classes_``."""
        check_is_fitted(self, "_state")
        x = validate_data(self, X, dtype=np.float32, allow_nd=True, reset=False)
        # Nothing was learned of a feature that never varied, so its later values must not count.
        x = np.where(self._constant, self._first_row, x)
        probabilities = np.asarray(_finite(self._call("predict", self._state, x)), float)
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _infer(self, method: Method, answered: Answered) -> Any:
        slow = method.joint and isinstance(self._learner, joint.HostClassifier | joint.Network)
        options = em_options(
            restarts=self.restarts,
            max_iter=(10 if slow else 100) if self.max_iter is None else self.max_iter,
            tol=self.tol,
            seed=self.random_state or 0,
            smoothing=self.smoothing,
            start=self.start,
            criterion=self.criterion,
            align=self.align,
        )
        a, gold = answered.annotations, answered.gold
        if method.joint is None:
            row = replace(aggregator_of(method), shards=False)
            return run_row(row, Arrays(a, gold), {**options, "devices": None})
        given: dict[str, Any] = {**options, "restarts": options["restarts"] or 1}
        key, model = jax.random.key(given.pop("seed")), method.joint(given.pop("smoothing"))
        return jax.device_get(fit_jointly(key, a, model, self._learner, gold=gold, **given))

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


def _finite(probabilities: Any) -> Any:
    if not np.isfinite(probabilities).all():
        raise DivergedError("the classifier diverged; standardise X, or lower its learning rate")
    return probabilities
