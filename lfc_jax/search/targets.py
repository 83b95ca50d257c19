"""The training targets of the methods that infer the labels first, or along with the network."""

from dataclasses import replace

import jax
import numpy as np

from lfc_jax import joint
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import DivergedError
from lfc_jax.joint.methods import fit_jointly
from lfc_jax.models.inputs import Numbers
from lfc_jax.models.networks import Network
from lfc_jax.registry import Method
from lfc_jax.tasks.task import Trains

# A network that is trained for long repeats the posteriors that it was given, and adds nothing to
# them. The joint loop therefore makes about this many gradient steps, over this many iterations.
_JOINT_STEPS = 320
_JOINT_ITERATIONS = 20


def as_one_worker(crowd: Crowd, targets: np.ndarray) -> Crowd:
    """A crowd of one, who gives each annotated item its row of ``targets``, gold included."""
    items = np.unique(crowd.item)
    return replace(
        crowd, item=items, worker=np.zeros_like(items), label=targets[items], gold=None, share=None
    )


def aggregated(task: Trains, crowd: Crowd, method: Method, seed: int) -> np.ndarray:
    """Each item's posterior or number, or each token's posterior."""
    return task.targets(crowd, task.estimate(crowd, method, None, {"seed": seed}))


def learned_jointly(
    crowd: Crowd, method: Method, network: Network, x: Numbers, rate: float, seed: int
) -> np.ndarray:
    """The posterior of each item, with the network as the class prior."""
    assert method.joint is not None
    steps = -(-len(x) // network.batch_size)
    epochs = max(round(_JOINT_STEPS / _JOINT_ITERATIONS / steps), 1)
    classifier = joint.Network(
        jax.device_put(x),
        network.module,
        first_epochs=epochs,
        epochs=epochs,
        batch_size=network.batch_size,
        learning_rate=rate,
        pretrained=network.pretrained,
    )
    key, annotations = jax.random.key(seed), crowd.annotations()
    fit = fit_jointly(
        key, annotations, method.joint(), classifier, gold=crowd.gold, max_iter=_JOINT_ITERATIONS
    )
    if not np.isfinite(fit.posterior).all():
        raise DivergedError(f"training with {method.name} diverged; try a lower --learning-rate")
    return np.asarray(fit.posterior)
