"""Whether gold sentences look like a random sample, by the default's tests for classes."""

import numpy as np

from lfc_jax._numerics import ragged
from lfc_jax.auto.gold import Sample, kind_of_sample, mostly_mistakes
from lfc_jax.auto.settings import DEFAULTS
from lfc_jax.data.crowd import Crowd
from lfc_jax.tasks.classes.estimate import ClassEstimate


def kind_of_gold(crowd: Crowd, chosen: np.ndarray, blind: ClassEstimate) -> Sample:
    """``blind`` was not told the gold of the ``chosen`` sentences. A sentence is judged whole."""
    assert crowd.gold is not None and blind.labels is not None
    answers = np.bincount(crowd.item, minlength=len(chosen))
    among = (answers > 0) & (chosen | ~crowd.known)
    if not (chosen := chosen & among).any():
        return Sample.RANDOM
    lengths = ragged.lengths_of(crowd.sentences)
    labels = ragged.split(blind.labels, lengths)
    right = _equal(labels[chosen], np.asarray(crowd.gold.label)[chosen])
    agreeing = np.bincount(crowd.item, _equal(labels[crowd.item], crowd.label), len(chosen))
    support = agreeing[among] / answers[among]
    # Long sentences may have no support, as nobody gets one wholly right.
    if not right.any() or mostly_mistakes(right, support.mean(), DEFAULTS):
        return Sample.MISTAKES
    marked = blind.labels != np.bincount(blind.labels).argmax()
    sizes = np.add.reduceat(marked, ragged.starts(lengths), dtype=int)
    return kind_of_sample(support, sizes[among], chosen[among], DEFAULTS)


def _equal(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which sentences have the same tags throughout."""
    same = ragged.joined(ours) == ragged.joined(theirs)
    return np.logical_and.reduceat(same, ragged.starts(ragged.lengths_of(ours)))
