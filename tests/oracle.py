"""The candidate-set paper's equations as plain float64 loops. Shares no code with the package."""

import numpy as np

from lfc_jax import Annotations


def random_crowd(seed, sets, n_items=30, n_workers=4, n_classes=3, size=150):
    """A sparse, weighted crowd with repeats, better than chance. Every item has an answer."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_items)
    item = np.concatenate([np.arange(n_items), rng.integers(n_items, size=size - n_items)])
    label = np.where(rng.random(size) < 0.6, truth[item], rng.integers(n_classes, size=size))
    if sets:
        extra = rng.random((size, n_classes)) < 0.7 / n_classes
        label = np.eye(n_classes, dtype=bool)[label] | extra
    worker, weight = rng.integers(n_workers, size=size), rng.choice([0.5, 1, 2], size)
    return Annotations.create(item, worker, label, weight, n_workers=n_workers, n_classes=n_classes)


def entries(a):
    return zip(*(np.asarray(x) for x in (a.item, a.worker, a.label, a.weight)), strict=True)


def chance(row, label):
    """Pr(answer | true class), from the worker's row for that class (Eq. 3)."""
    row = np.asarray(row, np.float64)
    return np.where(label, row, 1 - row).prod() if np.ndim(label) else row[label]


def untied(params, k):
    """``[worker, true, given]``, from an accuracy or from a hit rate and a false-tick rate."""
    params = np.asarray(params, np.float64)
    if params.ndim == 3:
        return params
    right, wrong = (params, (1 - params) / (k - 1)) if params.ndim == 1 else params.T
    return np.where(np.eye(k, dtype=bool), right[:, None, None], wrong[:, None, None])


def vote_shares(a):
    votes = np.zeros((a.n_items, a.n_classes))
    for item, _, label, weight in entries(a):
        votes[item] += weight * (label / label.sum() if label.ndim else np.eye(a.n_classes)[label])
    return votes / votes.sum(1, keepdims=True)


def e_step(a, params, prior):
    """The posterior (Eq. 7), the marginal log-likelihood (Eq. 4) and Eq. 12."""
    params, evidence = np.asarray(params), np.zeros((a.n_items, a.n_classes))
    for item, worker, label, weight in entries(a):
        for c in range(a.n_classes):
            evidence[item, c] += weight * np.log(chance(params[worker, c], label))
    joint = np.exp(evidence) * np.asarray(prior, np.float64)
    posterior = joint / joint.sum(1, keepdims=True)
    return posterior, np.log(joint.sum(1)).sum(), (posterior * evidence).sum()


def m_step(a, posterior, smoothing):
    """Eq. 6 with the posterior in place of the indicator, and the class frequencies."""
    k = a.n_classes
    given, seen = np.zeros((a.n_workers, k, k)), np.zeros((a.n_workers, k, 1))
    for item, worker, label, weight in entries(a):
        given[worker] += weight * np.outer(
            posterior[item], label if label.ndim else np.eye(k)[label]
        )
        seen[worker, :, 0] += weight * posterior[item]
    outcomes = 2 if a.has_sets else k
    prior = (posterior.sum(0) + smoothing) / (a.n_items + k * smoothing)
    return (given + smoothing) / (seen + outcomes * smoothing), prior


def em(a, smoothing, max_iter, tol=0.0, gold=None):
    """Algorithm 1 from the vote shares. Gives the posterior, parameters and iterations."""
    posterior, params, _, iterations = em_in_full(a, smoothing, max_iter, tol, gold)
    return posterior, params, iterations


def em_in_full(a, smoothing, max_iter, tol=0.0, gold=None, start=None):
    """With the class frequencies too. Smoothing, a tolerance and a large crowd give momentum."""
    momentum = smoothing * tol > 0 and a.weight.sum() >= max(1000, 2.5 * a.n_items)

    def clamp(posterior):
        for item, label in (gold or {}).items():
            posterior[item] = np.eye(a.n_classes)[label]
        return posterior

    point = ahead = m_step(a, clamp(vote_shares(a) if start is None else start), smoothing)
    iterations, change, steps = 0, np.inf, 0
    while iterations < max_iter and change >= tol:
        moved = m_step(a, clamp(e_step(a, *ahead)[0]), smoothing)
        change, iterations = np.abs(moved[0] - ahead[0]).max(), iterations + 1
        old, seen, new = (np.sqrt(np.append(*x)) for x in (point, ahead, moved))
        steps *= (new - seen) @ (new - old) > 0 and momentum
        far = np.maximum(new + steps / (steps + 3) * (new - old), 0) ** 2
        far = far.clip(new**2 / 4, (3 + new**2) / 4)
        ahead = far[: -a.n_classes].reshape(moved[0].shape), far[-a.n_classes :]
        point, steps = moved, steps + 1
    return clamp(e_step(a, *point)[0]), *point, iterations
