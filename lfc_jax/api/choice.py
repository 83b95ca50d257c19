"""What a training job validates on, and which of its methods it keeps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lfc_jax.api import posteriors
from lfc_jax.api.job import Job, Search
from lfc_jax.api.methods import selects
from lfc_jax.errors import DivergedError, count
from lfc_jax.io.crowd import Crowd
from lfc_jax.training import Examples

# Fewer held-out items than this would choose the epoch by chance.
_LEAST_HELD_OUT = 10


class Validation(NamedTuple):
    """The annotations that are left to learn from, what to score against, and that in words."""

    learn: Crowd
    valid: Examples | None = None
    against: str = ""


def held_out(job: Job, crowd: Crowd, share: float, aggregate: bool) -> Validation:
    """Hold out some items. Their raw annotations would favour a method that copies the mistakes."""
    n = round(share * len(crowd.items))
    if n < _LEAST_HELD_OUT:
        return Validation(crowd)
    out = np.random.default_rng(job.seed).permutation(len(crowd.items)) < n
    scored, what = crowd, "the crowd's annotations"
    if aggregate:
        truth = posteriors.aggregated(crowd, "auto", job.sentences, job.seed)
        # Classes keep their probabilities, as partial credit. Spans need whole tags.
        truth = truth if job.sentences is None else truth.argmax(-1).astype(np.int32)
        scored, what = posteriors.as_one_worker(crowd, truth), "the aggregated labels"
    against = f"{what} of {count(n, 'held-out item')}"
    return Validation(crowd.only(~out), job.examples(scored.only(out)), against)


def try_methods(
    job: Job, methods: Sequence[str], validation: Validation, coverage: float | None
) -> tuple[dict[str, Search], list[str]]:
    """Each method's best run, and a note for any that diverged. It is an error if all do."""
    learn, valid, _ = validation
    searches, notes = {}, []
    for name in methods:
        grid = job.network.coverages if selects(name) and valid is not None else (0.5,)
        try:
            searches[name] = job.search(
                name, learn, valid, grid if coverage is None else (coverage,)
            )
        except DivergedError:
            if name == methods[-1] and not searches:
                raise
            notes.append(f"Warning: {name} diverged.")
    return searches, notes
