"""Let a worker's history give way where the new answers show that the worker has changed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lfc_jax.analysis.workers import checkable
from lfc_jax.auto.drift import Rows, changed
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding
from lfc_jax.errors import count, first_few
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.task import SavesFits


@dataclass(frozen=True)
class Changed(Caution):
    workers: pd.Index

    def sentence(self) -> str:
        verb = "answers" if len(self.workers) == 1 else "answer"
        return (
            f"{count(len(self.workers), 'worker')} no longer {verb} as in the prior: "
            f"{first_few(self.workers, 10)}. That history gave way to the new answers."
        )


def without_stale(
    task: SavesFits, crowd: Crowd, method: Method, earlier: SavedFit, options: FitOptions
) -> tuple[SavedFit, list[Finding]]:
    """``earlier``, which is in the crowd's codes, with less weight on the workers who changed.

    A long history would hide a change, so the batch is first fitted with only a little of it.
    """
    checked = checkable(crowd.answers)
    if not checked.any():
        return earlier, []
    length = np.bincount(earlier.worker, earlier.weight, len(earlier.workers)).clip(1)
    trial = _scaled(earlier, np.minimum(DEFAULTS.trial_history / length, 1))
    now = task.learned(crowd.answers_where(checked), task.estimate(crowd, method, trial, options))
    before = Rows(earlier.worker, earlier.true, earlier.label, earlier.weight)
    change = changed(before, now, len(length), DEFAULTS)
    who = earlier.workers[change > 0.5]
    # A history that has faded in full counts as one answer.
    return _scaled(earlier, length**-change), [Changed(who)] * bool(len(who))


def _scaled(fit: SavedFit, factor: np.ndarray) -> SavedFit:
    return replace(fit, weight=fit.weight * factor[fit.worker], record=fit.record * factor)
