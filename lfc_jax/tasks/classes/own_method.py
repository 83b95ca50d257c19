"""Run a user's own aggregator, and check what it returns."""

import inspect

import jax
import numpy as np

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, first_few
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator

# Probabilities in float32, or even in half of that, add up to 1 within this.
_ROUNDING = 0.01


def run_own(aggregator: Aggregator, crowd: Crowd, options: FitOptions) -> tuple[np.ndarray, object]:
    """The posterior, with the gold items fixed, and what the function returned.

    The annotations have no padding, which a function that ignores their weights would count.
    """
    function, title, given = aggregator.fit, aggregator.title, dict(options.get("own", {}))
    signature = inspect.signature(function)
    if "gold" in signature.parameters:
        given["gold"] = jax.device_put(crowd.gold)
    key, annotations = jax.random.key(options.get("seed", 0)), crowd.annotations()
    try:
        signature.bind(key, annotations, **given)
    except TypeError as error:
        raise InputError(
            f"{title} is called with (key, annotations) and its options: {error}"
        ) from error
    fit = function(key, annotations, **given)

    found, shape = getattr(fit, "posterior", fit), (len(crowd.items), len(crowd.classes))
    if getattr(found, "shape", None) != shape:
        what = f"shape {found.shape}" if hasattr(found, "shape") else type(found).__name__
        raise InputError(
            f"{title} must return a posterior of shape {shape}, which is items by classes, or a "
            f"fit with such a .posterior; it returned {what}"
        )
    posterior = np.array(found, float)
    if crowd.gold is not None:
        posterior[crowd.known] = np.eye(shape[1])[np.asarray(crowd.gold.label)[crowd.known]]
    # With trusted workers it is fitted to part of the answers, and may divide 0 by 0 elsewhere.
    posterior[(np.bincount(crowd.item, minlength=shape[0]) == 0) & ~crowd.known] = 1 / shape[1]
    total = posterior.sum(1)
    if (bad := ~(np.abs(total - 1) < _ROUNDING) | (posterior < 0).any(1)).any():
        row = int(bad.argmax())
        raise InputError(
            f"{title} must return probabilities that add up to 1 for each item; item "
            f"{first_few([crowd.items[row]])} has {first_few(posterior[row].round(4).tolist())}"
        )
    return posterior / total[:, None], fit
