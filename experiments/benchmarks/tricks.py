"""Time a job with and without each speed trick: ``python -m experiments.benchmarks.tricks``."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd

from experiments.benchmarks.conv import Net
from experiments.records import RESULTS, save
from experiments.timing import machine, time_sides
from lfc_jax import Annotations, aggregation
from lfc_jax.backbones import Tagger, TextCNN
from lfc_jax.objectives import Consensus
from lfc_jax.training import Data, Trainer, examples, train

Job = tuple[Callable[..., Any], tuple[Any, ...]]

KEY, RNG = jax.random.key(0), np.random.default_rng(0)


def em(method: Callable[..., Any], items: int, workers: int, classes: int = 10) -> Job:
    """Twenty iterations on five answers an item."""
    item = np.arange(5 * items) // 5
    right = RNG.random(len(item)) < 0.6
    label = np.where(right, item % classes, RNG.integers(classes, size=len(item)))
    crowd = Annotations.create(item, RNG.integers(workers, size=len(item)), label)
    return partial(method, max_iter=20, tol=0.0), (KEY, crowd)


def epoch(module: Any, items: int, tokens: int, batch_size: int) -> Job:
    """One epoch on random texts."""
    x, lengths = RNG.integers(1, module.words, (items, tokens)), None
    y = RNG.normal(size=items)
    if isinstance(module, Tagger):
        y, lengths = x % module.outputs, np.full(items, tokens)
    data = Data(examples(x, y, lengths=lengths, batch_size=batch_size))
    return partial(train, Trainer(module, Consensus(), epochs=1)), (KEY, data)


def convolutional() -> Job:
    """One epoch of a user's network on random images."""
    data = Data(examples(RNG.normal(size=(256, 28, 28, 1)), np.arange(256) % 10, batch_size=64))
    return partial(train, Trainer(Net(), Consensus(), epochs=1)), (KEY, data)


def _library_convolution(x: Any, kernel: Any) -> Any:
    layout = ("NWC", "WIO", "NWC")
    return jax.lax.conv_general_dilated(x, kernel, (1,), "VALID", dimension_numbers=layout)


def reviews() -> Job:
    """One epoch on texts like MovieReviews': a few common words, and mostly padding."""
    x = np.minimum(RNG.zipf(1.15, (256, 1000)), 19_999) * (np.arange(1000) < 320)
    data = Data(examples(x, RNG.normal(size=256), batch_size=128))
    return partial(train, Trainer(TextCNN(20_000), Consensus(), epochs=1)), (KEY, data)


large = partial(em, aggregation.dawid_skene, 200_000, 2000)
subtypes = partial(em, partial(aggregation.ebcc, restarts=4), 2000, 200, 4)

# Each trick's job, and the plain code that would take its place.
TRICKS: dict[str, tuple[Callable[[], Job], dict[str, Any]]] = {
    "blocks and slots": (large, {"em.table.is_small": lambda *_: True}),
    "dense matrices": (
        partial(em, aggregation.dawid_skene, 2000, 5),
        {"_kernels.dense.MOST_CELLS": 0},
    ),
    "dense matrices, with restarts": (
        partial(em, partial(aggregation.dawid_skene, restarts=8), 2000, 5),
        {"_kernels.dense.MOST_CELLS": 0},
    ),
    "narrow products transposed": (
        partial(em, aggregation.dawid_skene, 2000, 5, 4),
        {"_kernels.dense.compiles_for_cpu": bool},
    ),
    "products in parts": (
        subtypes,
        {"_kernels.sparse.fold": lambda step, entries, total, *_: step(entries, total)},
    ),
    "rows padded to whole lanes": (
        large,
        {"_kernels.sparse.whole_lanes": int, "_kernels.blocks.whole_lanes": int},
    ),
    "unrolled sums over classes": (large, {"_kernels.elementwise._MOST_UNROLLED_CLASSES": 0}),
    "digamma by its series": (
        subtypes,
        {"_kernels.elementwise.digamma_from_one": jax.scipy.special.digamma},
    ),
    "convolution as matrix products": (
        partial(epoch, Tagger(5000), 64, 16, 32),
        {"_kernels.convolution.convolve": _library_convolution},
    ),
    "convolutions in the fast layout": (
        convolutional,
        {"training.step.with_fast_convolutions": lambda function, *x: function(*x)},
    ),
    "Toom-Cook": (
        partial(epoch, Tagger(5000), 1280, 16, 64),
        {"_kernels.convolution._WIDTH": 0},
    ),
    "real tokens only": (reviews, {"backbones.layers.takes_shortcuts": bool}),
}


def compiled(job: Job, plain: dict[str, Any]) -> Callable[[], Any]:
    """The job, traced while the plain code is in place."""
    function, arguments = job
    arguments = jax.device_put(arguments)
    jax.clear_caches()
    with ExitStack() as stack:
        for name, value in plain.items():
            stack.enter_context(patch(f"lfc_jax.{name}", value))
        return partial(jax.jit(function).lower(*arguments).compile(), *arguments)


def main() -> None:
    rows = {}
    for name, (make, plain) in TRICKS.items():
        job = make()
        sides = {"with_s": compiled(job, {}), "without_s": compiled(job, plain)}
        rows[name] = time_sides(sides, repeats=7)[0]["warm_s"]
    table = pd.DataFrame(rows).T.rename_axis(index="trick", columns=None)
    gain = table["without_s"] / table["with_s"]
    save(table.assign(gain=gain, machine=machine()), RESULTS / "speed_tricks.csv")


if __name__ == "__main__":
    main()
