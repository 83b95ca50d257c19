"""What goes into a training job once its files are read, and what comes out."""

from dataclasses import dataclass, field

import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.io.content.features import Inputs
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Words
from lfc_jax.models.predictors import Part
from lfc_jax.models.representations import Representation
from lfc_jax.search.budget import Budget
from lfc_jax.search.job import Search
from lfc_jax.tasks.task import Labelled, Trains


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all the methods of a job share. The labels are in the head's units."""

    task: Trains
    head: Head
    crowd: Crowd
    inputs: Inputs
    labelled: Labelled | None
    holdout: float
    seed: int
    budget: Budget


@dataclass
class Trained:
    """The parts of a model, and all that is reported of them."""

    parts: list[Part]
    inputs: Representation | Words
    members: list[str]
    runs: pd.DataFrame
    searches: list[Search] = field(default_factory=list)
    finals: list[Search] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
