"""The training targets of the methods that infer the labels first, or along with the network."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from lfc_jax import joint
from lfc_jax.api import classes, ratings, tagging
from lfc_jax.api.networks import Network
from lfc_jax.errors import DivergedError
from lfc_jax.io.crowd import Crowd

JOINT = {"raykar": joint.raykar, "jlc": joint.jlc}

# A network that is trained for long repeats the posteriors that it was given, and adds nothing to
# them. The joint loop therefore makes about this many gradient steps, over this many iterations.
_JOINT_STEPS = 320
_JOINT_ITERATIONS = 20


def as_one_worker(crowd: Crowd, probabilities: np.ndarray) -> Crowd:
    """A crowd of one, who gives each annotated item its row of ``probabilities``."""
    items = np.unique(crowd.item)
    return replace(crowd, item=items, worker=np.zeros_like(items), label=probabilities[items])


def aggregated(crowd: Crowd, method: str, sentences: Any, seed: int) -> np.ndarray:
    """Each item's posterior or number; or, given the sentences, each token's posterior."""
    if not len(crowd.classes):
        return ratings.estimate(crowd, method).mean
    if sentences is None:
        return classes.infer(crowd, method, seed=seed).probabilities
    real = tagging.real_tokens(crowd, sentences)
    token = np.cumsum(real).reshape(real.shape) - 1
    return tagging.tag(crowd, sentences, method, seed=seed).found.probabilities[token]


def learned_jointly(
    crowd: Crowd, method: str, network: Network, x: np.ndarray, rate: float, seed: int
) -> np.ndarray:
    """The posterior of each item, with the network as the class prior."""
    steps = -(-len(x) // network.batch_size)
    epochs = max(round(_JOINT_STEPS / _JOINT_ITERATIONS / steps), 1)
    classifier = joint.Network(
        jax.device_put(x),
        network.module,
        epochs,
        epochs,
        network.batch_size,
        rate,
        pretrained=network.pretrained,
    )
    fit = JOINT[method](
        jax.random.key(seed), crowd.annotations(), classifier, max_iter=_JOINT_ITERATIONS
    )
    if not np.isfinite(fit.posterior).all():
        raise DivergedError(f"training with {method} diverged; try a lower --learning-rate")
    return np.asarray(fit.posterior)
