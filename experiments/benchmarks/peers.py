"""The aggregation benchmarks' other sides: crowd-kit, and EM on SciPy's sparse matrices."""

from functools import partial

import numpy as np
import scipy.sparse

from experiments.benchmarks.cases import Setting, Side
from experiments.benchmarks.crowds import ITERATIONS, accuracy, read_arrays, read_frame


def crowdkit(setting: Setting, ordered: bool = False) -> Side:
    from crowdkit.aggregation import DawidSkene

    frame = read_frame(setting.crowd, ordered).rename(columns={"item": "task"})
    model = DawidSkene(n_iter=ITERATIONS, tol=-np.inf)
    return lambda: accuracy(model.fit_predict(frame).sort_index(), setting.crowd)


crowdkit_ordered = partial(crowdkit, ordered=True)


def sparse(setting: Setting) -> Side:
    arrays = read_arrays(setting.crowd)
    return lambda: accuracy(scipy_dawid_skene(*arrays, ITERATIONS), setting.crowd)


def scipy_dawid_skene(
    item: np.ndarray, worker: np.ndarray, label: np.ndarray, iterations: int, smoothing: float = 0.1
) -> np.ndarray:
    """The same smoothed EM as ours, in float32, with its arithmetic in place."""
    n, w, k = item.max() + 1, worker.max() + 1, label.max() + 1
    ones = np.ones(len(item), np.float32)
    answers = scipy.sparse.csr_array((ones, (item, worker * k + label)), shape=(n, w * k))
    posterior = np.bincount(item * k + label, minlength=n * k).reshape(n, k).astype(np.float32)
    posterior /= posterior.sum(1, keepdims=True)
    for _ in range(iterations + 1):
        counts = (answers.T @ posterior).reshape(w, k, k) + np.float32(smoothing)
        prior = posterior.sum(0) + np.float32(smoothing)
        posterior = answers @ np.log(counts / counts.sum(1, keepdims=True)).reshape(w * k, k)
        posterior += np.log(prior / prior.sum())
        posterior -= posterior.max(1, keepdims=True)
        np.exp(posterior, out=posterior)
        posterior /= posterior.sum(1, keepdims=True)
    return posterior.argmax(1)
