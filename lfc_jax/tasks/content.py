"""Estimate with the items' content, if it predicts the crowd's answers at all."""

from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from lfc_jax.auto.content import Opinion, signal
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate
from lfc_jax.options import FitOptions
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.task import TakesContent

E = TypeVar("E", bound=Estimate)


class Informed(NamedTuple, Generic[E]):
    """Estimates without the content and with it. They are the same unless it ``helps``."""

    plain: E
    found: E
    opinion: Opinion
    helps: bool


def estimate_with_content(
    task: TakesContent[E],
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    learner: Learner,
    options: FitOptions,
) -> Informed[E]:
    """``learner`` has a row for each of the crowd's items, or for each of their words."""
    crowd = replace(crowd, content=None)
    plain = task.estimate(crowd, method, earlier, options)
    helps = signal(learner, task.to_learn(plain)) >= DEFAULTS.least_content_signal
    # Shares with no counts say nothing of how far the content may overrule them.
    if helps and crowd.share is None:
        found, opinion = task.with_content(crowd, plain, earlier, learner, options)
    else:
        found, opinion = plain, task.opinion(crowd, plain, learner)
    # The model of the workers is surer than the estimate, which allows for shared mistakes.
    if factor := task.head(crowd).sharpness(opinion.held_out, task.to_learn(found)):
        k = opinion.held_out.shape[1]
        predictor = opinion.predictor.then(factor * np.eye(k), np.zeros(k))
        opinion = opinion._replace(held_out=factor * opinion.held_out, predictor=predictor)
    return Informed(plain, found, opinion, helps)
