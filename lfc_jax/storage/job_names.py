"""The name of a training job's settings and data, by which its checkpoints are found."""

from dataclasses import replace

import jax
import numpy as np
import optax

from lfc_jax.storage.fingerprints import describe, fingerprint
from lfc_jax.training import Data, Trainer
from lfc_jax.training.optimizers import takes_hyper


def job_name(trainer: Trainer, data: Data) -> str:
    """A name for all that a sweep's members share. Stored checkpoints have it: keep it as it is."""
    # `lfc train` had no tolerance in format 1. The program's hash tells such runs apart.
    trainer, updates = replace(trainer, tolerance=0.0), _first_updates(trainer)
    if not callable(trainer.optimizer):
        trainer, updates = replace(trainer, optimizer=optax.adam), [*updates, "own rate"]
    first = data.train.buckets[0]
    start = jax.eval_shape(lambda b: trainer.backbone.init(jax.random.key(0), b.head(1)), first)
    shapes = [x.shape for x in jax.tree.leaves(start)]
    sizes, arrays = [], []
    for part in (data.train, data.valid):
        for bucket in part.buckets if part else ():
            a = bucket.annotations
            sizes.append((part is data.train, bucket.batch_size, a.n_workers, a.n_classes))
            arrays += [bucket.inputs, bucket.mask, a.item, a.worker, a.label, a.weight, bucket.gold]
    settings = trainer, updates, shapes, sizes, jax.dtypes.canonicalize_dtype(float).name
    return fingerprint(describe(settings), (arrays, data.pretrained))


def _first_updates(trainer: Trainer) -> list[str]:
    """An optimiser's settings hide in closures, so it is known by its first few updates."""
    if takes_hyper(trainer.optimizer):
        return []
    optimizer, params, updates = trainer.optimizer_at(1.0), np.array([1.0, -2.0], np.float32), []
    try:
        state = optimizer.init(params)
        for gradient in np.array([[1e3, 1e-6], [-1.0, 3.0], [0.5, 0.5]], np.float32):
            update, state = optimizer.update(gradient, state, params)
            updates += [f"{x:.4g}" for x in update]
    except (TypeError, ValueError, KeyError, AttributeError, IndexError):
        return []  # It has masks or labels that fit only the module's own parameters.
    return updates
