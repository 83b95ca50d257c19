"""How ``auto`` does on one simulated job. ``gain`` is above 0 where it beats the vote."""

import numpy as np
import pandas as pd

import lfc_jax
from experiments.designs.crowds import Job


def run(job: Job, method: str = "auto", task: str = "classification") -> lfc_jax.AggregateResult:
    """The vote reads only the answers, and one of them for each worker."""
    if method == "vote":
        return lfc_jax.aggregate(job.frame, method, task=task)
    prior = None if job.earlier is None else lfc_jax.aggregate(job.earlier, task=task)
    given = {"features": job.features, "prior": prior, "repeats": job.repeats}
    return lfc_jax.aggregate(job.frame, method, task=task, **given)


def class_scores(job: Job) -> dict[str, float]:
    """Accuracies, and what the workers' table says of the honest workers."""
    results = {method: run(job, method) for method in ("vote", "auto")}
    scores = {method: accuracy(job, result) for method, result in results.items()}
    workers = results["auto"].workers
    honest = workers[~workers.index.astype(str).str.startswith("bad")]
    return scores | {
        "gain": scores["auto"] - scores["vote"],
        "honest_flagged": (honest["flag"] != "").mean(),
        "honest_rated": honest["accuracy"].mean(),
        "lowest_rated": honest["accuracy"].min(),
    }


def tick_scores(job: Job) -> dict[str, float]:
    """The share of items with every class right."""
    scores = {}
    for method in ("vote", "auto"):
        p = run(job, method, "multilabel").probabilities.sort_index().to_numpy()
        scores[method] = ((p > 0.5) == job.truth).all(1).mean()
    return scores | {"gain": scores["auto"] - scores["vote"]}


def rating_scores(job: Job) -> dict[str, float]:
    """RMSEs, and how often the 90% interval holds the truth. The gain is a share of the mean's."""
    results = {method: run(job, method, "regression") for method in ("vote", "auto")}
    scores = {method: rmse(job, result) for method, result in results.items()}
    truth = _truth(job)
    items = results["auto"].items.loc[truth.index]
    covered = truth.between(items["lower"], items["upper"]).mean()
    return scores | {"gain": 1 - scores["auto"] / scores["vote"], "coverage": covered}


def accuracy(job: Job, result: lfc_jax.AggregateResult) -> float:
    """On the items that count. Tied classes share the credit."""
    truth = _truth(job)
    p = result.probabilities.loc[truth.index].to_numpy()
    leaders = p >= p.max(1, keepdims=True) - 1e-5
    right = result.probabilities.columns.to_numpy() == truth.to_numpy()[:, None]
    return float(((leaders & right).sum(1) / leaders.sum(1)).mean())


def rmse(job: Job, result: lfc_jax.AggregateResult) -> float:
    """On the items that count."""
    truth = _truth(job)
    return float(np.sqrt(((result.labels[truth.index] - truth) ** 2).mean()))


def _truth(job: Job) -> pd.Series:
    truth = pd.Series(job.truth)
    return truth if job.scored is None else truth[job.scored]
