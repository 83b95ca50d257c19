"""Our own one-coin EM, GLAD and MACE, behind crowd-kit's interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from lfc_jax import aggregation
from lfc_jax._numerics import by_size, xp
from lfc_jax.aggregation import work
from lfc_jax.compat.rows import Rows
from lfc_jax.errors import InputError, check_choice


class _Wrapper(ABC):
    labels_: pd.Series
    probas_: pd.DataFrame

    @abstractmethod
    def fit(self, data: pd.DataFrame) -> Self:
        """Fit the model to ``task``, ``worker`` and ``label``."""

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and give each task's most probable label."""
        return self.fit(data).labels_

    def fit_predict_proba(self, data: pd.DataFrame) -> pd.DataFrame:
        """`fit`, and give each label's probability for each task."""
        return self.fit(data).probas_

    def _run(self, rows: Rows, method: Callable[[Any], Any], restarts: int = 1) -> Any:
        """The fit, or None for a frame with no rows. It sets the labels and probabilities."""
        a = rows.annotations()
        fit = by_size(restarts * work.of_sums(a), method, a) if len(a.item) else None
        posterior = np.zeros((0, 0)) if fit is None else fit.posterior.astype(float)
        self.labels_, self.probas_ = rows.results(posterior)
        return fit


@dataclass(eq=False)
class OneCoinDawidSkene(_Wrapper):
    """`lfc_jax.aggregation.one_coin`. It stops once no skill moves by ``tol``.

    After `fit` it has ``labels_``, ``probas_``, ``priors_``, ``skills_`` and ``errors_``, whose
    rows are (worker, given label) and whose columns are the true class. As in crowd-kit,
    ``initial_error_strategy`` does nothing.
    """

    n_iter: int = 100
    tol: float = 1e-5
    initial_error_strategy: str | None = None

    def fit(self, data: pd.DataFrame) -> Self:
        rows = Rows(data, sort_tasks=False, sort_labels=None)
        stop: dict[str, Any] = {"max_iter": self.n_iter, "tol": self.tol}
        fit = self._run(rows, lambda a: aggregation.one_coin(xp.key(0), a, **stop))
        self.priors_ = pd.Series(fit.prior if fit else [], rows.labels, float, "prior")
        self.skills_ = pd.Series(fit.params if fit else [], rows.workers, float, "skill")
        k = len(rows.labels)
        worker, given = np.divmod(pd.unique(rows.worker * k + rows.label), max(k, 1))
        skill = self.skills_.to_numpy()[worker, None]
        errors = np.where(given[:, None] == np.arange(k), skill, (1 - skill) / max(k - 1, 1))
        index = pd.MultiIndex.from_arrays([rows.workers[worker], rows.labels[given]])
        self.errors_ = pd.DataFrame(errors, index, rows.labels.rename(None))
        return self


@dataclass(eq=False)
class GLAD(_Wrapper):
    """`lfc_jax.aggregation.glad`. It stops once no α or log β moves by ``tol``.

    Its priors are the published ones, so the three arguments for others must be None. It has no
    inner optimiser, so ``m_step_max_iter`` and ``m_step_tol`` do nothing, and it is always silent.
    After `fit` it has ``labels_``, ``probas_``, ``priors_``, which are uniform, ``alphas_``, and
    ``betas_``, which are log β.
    """

    n_iter: int = 100
    tol: float = 1e-5
    silent: bool = True
    labels_priors: None = None
    alphas_priors_mean: None = None
    betas_priors_mean: None = None
    m_step_max_iter: int = 25
    m_step_tol: float = 1e-2

    def fit(self, data: pd.DataFrame) -> Self:
        for name in ("labels_priors", "alphas_priors_mean", "betas_priors_mean"):
            if getattr(self, name) is not None:
                raise InputError(f"this GLAD has the published priors, and takes no {name}")
        rows = Rows(data, sort_tasks=True, sort_labels=True)
        fit = self._run(rows, lambda a: aggregation.glad(a, max_iter=self.n_iter, tol=self.tol))
        self.priors_ = pd.Series(1 / max(len(rows.labels), 1), rows.labels, float)
        self.alphas_ = pd.Series(fit.ability if fit else [], rows.workers, float, "alpha")
        self.betas_ = pd.Series(-np.log(fit.difficulty) if fit else [], rows.tasks, float, "beta")
        return self


@dataclass(eq=False)
class MACE(_Wrapper):
    """`lfc_jax.aggregation.mace`, where ``method`` is ``"vb"`` or ``"em"``.

    ``smoothing`` does nothing, as in crowd-kit; nor do ``default_noise`` and ``verbose``. After
    `fit` it has ``labels_``, ``probas_``, and two arrays with a row for each worker in order of
    first appearance: ``spamming_``, the chances of spamming and of knowing, and ``thetas_``, what
    spam is drawn from.
    """

    n_restarts: int = 10
    n_iter: int = 50
    method: str = "vb"
    smoothing: float = 0.1
    default_noise: float = 0.5
    alpha: float = 0.5
    beta: float = 0.5
    random_state: int = 0
    verbose: int = 0

    def fit(self, data: pd.DataFrame) -> Self:
        check_choice("method", self.method, ("vb", "em"))

        def method(a: Any) -> aggregation.MaceFit:
            return aggregation.mace(
                xp.key(self.random_state),
                a,
                restarts=self.n_restarts,
                alpha=self.alpha,
                beta=self.beta,
                variational=self.method == "vb",
                max_iter=self.n_iter,
            )

        rows = Rows(data, sort_tasks=False, sort_labels=False)
        fit = self._run(rows, method, self.n_restarts)
        knows = np.asarray(fit.competence if fit else [], float)
        self.spamming_ = np.stack([1 - knows, knows], 1)
        self.thetas_ = fit.strategy.astype(float) if fit else np.zeros((0, 0))
        return self
