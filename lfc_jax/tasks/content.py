"""Estimate with the items' content, if it foretells the crowd's answers at all."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lfc_jax.auto.content import LEAST_SIGNAL, Opinion, signal
from lfc_jax.data.crowd import Crowd
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.base import Task


class Informed(NamedTuple):
    """Estimates without the content and with it. They are the same unless it ``helps``."""

    plain: Any
    found: Any
    opinion: Opinion
    helps: bool


def estimate_with_content(
    task: Task,
    crowd: Crowd,
    method: Method,
    earlier: SavedFit | None,
    learner: Learner,
    options: dict[str, Any],
) -> Informed:
    """``learner`` has a row for each of the crowd's items, or for each of their words."""
    crowd = replace(crowd, content=None)
    plain = task.estimate(crowd, method, earlier, **options)
    helps = signal(learner, task.to_learn(plain)) >= LEAST_SIGNAL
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
