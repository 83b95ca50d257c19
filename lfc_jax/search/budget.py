"""How long a training job's steps will take here, and which of them there is time for."""

import math
import sys
import time
from dataclasses import dataclass, field
from functools import cache

import jax
import numpy as np

from lfc_jax.models.representations import Matrix
from lfc_jax.registry import Method
from lfc_jax.ridge import operations
from lfc_jax.search.job import Job

# In operations of the host, so that they follow its speed: a compilation, a step's overhead, and
# aggregating one answer in one class.
_COMPILATION, _STEP, _ANSWER = 1e11, 2e7, 5e4
_SPARSE_ENTRY = 5e4
_ACCELERATOR_SPEED = 30


@dataclass
class Budget:
    """The clock starts when this is made. Estimates are corrected by the steps that have run."""

    seconds: float | None
    progress: bool
    started: float = field(default_factory=time.monotonic)
    _expected: float = 0.0
    _taken: float = 0.0

    def left(self) -> float:
        """Seconds; infinite without a budget."""
        return (self.seconds or math.inf) - (time.monotonic() - self.started)

    def allows(self, estimate: float) -> bool:
        """Whether a step with this estimate would end in time."""
        return estimate * (self._taken / self._expected if self._expected else 1) < self.left()

    def ran(self, estimate: float, since: float) -> None:
        """Record that a step with this estimate began at that reading of `time.monotonic`."""
        self._expected += estimate
        self._taken += time.monotonic() - since

    def announce(self, steps: dict[str, float]) -> None:
        """Say how long these steps will take."""
        if self.progress:
            each = ", ".join(f"{name} {_rounded(seconds)}" for name, seconds in steps.items())
            cut = sum(steps.values()) > self.left()
            budget = " What does not fit the time budget is left out." if cut else ""
            print(f"Expect about {_rounded(sum(steps.values()))}: {each}.{budget}", file=sys.stderr)


def ridge_seconds(x: Matrix, answers: int, outputs: int) -> float:
    """For the features ``x``, with the aggregation that goes with it."""
    work = operations(*x.shape) if isinstance(x, np.ndarray) else x.nnz * outputs * _SPARSE_ENTRY
    return (work + 2 * _COMPILATION + answers * outputs * _ANSWER) / _speed()


def network_seconds(job: Job, method: Method, runs: int, fits: int) -> float:
    """For so many ``runs`` in all, of ``fits`` programs, if none stops early."""
    network, n = job.network, len(job.x)
    example = network.encoder.example()
    params = jax.eval_shape(network.module.init, jax.random.key(0), example)["params"]
    kernels = [x for path, x in jax.tree.leaves_with_path(params) if "kernel" in str(path)]
    positions = n if example.dtype.kind == "f" else np.count_nonzero(job.x)
    work = 6 * positions * sum(x.size for x in kernels)
    if jax.default_backend() != "cpu":
        work /= _ACCELERATOR_SPEED
    if hasattr(method.objective, "prepare"):
        work *= 8  # It has a row for each answer, and a network of its own.
    work += math.ceil(n / network.batch_size) * _STEP
    return (
        fits * _COMPILATION + runs * (network.epochs + network.pretrain_epochs) * work
    ) / _speed()


@cache
def _speed() -> float:
    """Operations in a second: half of what the host's best product of matrices makes."""
    x, times = np.ones((512, 512), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(x, x + 1)
        times.append(time.perf_counter() - start)
    return len(x) ** 3 / min(times)


def _rounded(seconds: float) -> str:
    """To one or two digits.

    >>> [_rounded(x) for x in (0.2, 43, 400, 20_000)]
    ['1 s', '45 s', '7 min', '6 h']
    """
    if seconds < 90:
        return f"{math.ceil(seconds) if seconds < 10 else 5 * round(seconds / 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
