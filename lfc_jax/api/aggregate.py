"""``lfc_jax.aggregate``: from a table of annotations to labels, confidences and workers."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from lfc_jax.api.inference import METHODS, Inference, infer
from lfc_jax.api.options import real, whole
from lfc_jax.em.loop import CRITERIA, STARTS, Restarts
from lfc_jax.errors import check_choice, count
from lfc_jax.io.crowd import Crowd, read_crowd
from lfc_jax.io.gold import GoldSource, read_gold_table, with_gold
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.tables import Source

# Probabilities this close differ only by rounding.
_TIE = 1e-5
_TITLES = {"vote": "Voting", "ds": "Dawid-Skene", "slc": "SL-C"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AggregateResult:
    """What `aggregate` found, under the table's own ids and class names.

    Attributes:
        method: The method that ran; never ``"auto"``.
        items: By item: ``label``, ``confidence``, ``annotations`` and ``tie``.
        probabilities: Item × class.
        workers: By worker: ``annotations``, ``accuracy`` and ``mean_set_size``.
        class_prior: The estimated share of each class.
        restarts: By restart: ``converged``, ``iterations``, ``log_likelihood``,
            ``expected_log_likelihood`` and ``chosen``. Empty for voting.
        summary: What was read, what was left out and how the fit ended, in words.
    """

    task: str
    method: str
    items: pd.DataFrame
    probabilities: pd.DataFrame
    workers: pd.DataFrame
    class_prior: pd.Series
    restarts: pd.DataFrame
    convergence: pd.DataFrame
    summary: str
    _crowd: Crowd

    @property
    def labels(self) -> pd.Series:
        """The most probable class of each item. A tie goes to the class that sorts first."""
        return self.items["label"]

    @property
    def confidence(self) -> pd.Series:
        """The probability of each item's label."""
        return self.items["confidence"]

    def to_frame(self) -> pd.DataFrame:
        """The table that ``lfc aggregate`` writes."""
        return pd.concat([self.items, self.probabilities.add_prefix("p_")], axis=1).reset_index()

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.items!r}"


def aggregate(
    annotations: Source,
    method: str = "auto",
    *,
    gold: GoldSource | None = None,
    restarts: int | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    seed: int = 0,
    smoothing: float = 0.1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    **reading: Unpack[Reading],
) -> AggregateResult:
    """Estimate each item's true class from a crowd's labels or candidate sets.

    Args:
        annotations: A CSV file or a data frame, with columns ``item``, ``worker`` and ``label``.
            A candidate set is ``"cat|fox"`` or a list, and means "one of these".
        method: ``"vote"``, ``"ds"`` (Dawid-Skene), ``"slc"``, or ``"auto"``, which is SL-C where
            there are sets and Dawid-Skene otherwise.
        gold: Known labels, held fixed in every iteration: a file or frame with ``item`` and
            ``label``, or a Series or dict by item.
        restarts: Runs of EM; by default 1 for ``ds`` and 10 for ``slc``.
        max_iter: The most iterations of a run.
        tol: A run stops once no worker's parameter moves by this much; 0 runs ``max_iter``.
        seed: Draws the sampled starts.
        smoothing: A count added to each worker's statistics; 0 is the published method.
        start: ``"votes"`` starts the first run from the vote shares, and samples the others.
            ``"sample"`` samples them all.
        criterion: Keep the run with the best ``"marginal"`` or ``"expected"`` log-likelihood.
        align: Match the fitted classes to the votes; by default whenever a start is sampled.
        **reading: How the table is read, such as ``item_col``, ``worker_col``, ``label_col`` and
            ``repeats``. See docs/input.md.

    Raises:
        InputError: The input cannot be used; the message says where and why.

    >>> frame = pd.DataFrame(
    ...     {"item": list("ttt"), "worker": list("abc"), "label": ["cat", "cat|fox", "dog|cat"]}
    ... )
    >>> aggregate(frame, "vote").labels.to_dict()
    {'t': 'cat'}
    """
    check_choice("method", method, METHODS)
    check_choice("start", start, STARTS)
    check_choice("criterion", criterion, CRITERIA)
    options: dict[str, Any] = {
        "restarts": None if restarts is None else whole("restarts", restarts, 1),
        "max_iter": whole("max_iter", max_iter, 0),
        "seed": whole("seed", seed, 0),
        "tol": real("tol", tol),
        "smoothing": real("smoothing", smoothing),
    }
    check_reading("aggregate", reading)
    crowd = read_crowd(annotations, **reading)
    if gold is not None:
        crowd = with_gold(
            crowd, read_gold_table(gold, reading.get("item_col"), reading.get("label_col"))
        )
    found = infer(crowd, method, start=start, criterion=criterion, align=align, **options)

    classes = crowd.classes.rename("label")
    items = _items(crowd, found.probabilities)
    prior = found.probabilities.mean(0, float) if found.fit is None else found.fit.prior
    return AggregateResult(
        task="classification",
        _crowd=crowd,
        convergence=pd.DataFrame(columns=["model", "iteration", "change"]),
        method=found.method,
        items=items,
        probabilities=pd.DataFrame(found.probabilities.astype(float), crowd.items, classes),
        workers=_workers(crowd, found.probabilities),
        class_prior=pd.Series(np.asarray(prior, float), classes, name="prior"),
        restarts=_restarts(found),
        summary="\n".join(crowd.describe() + _outcome(crowd, found, int(items["tie"].sum()))),
    )


def _items(crowd: Crowd, probabilities: np.ndarray) -> pd.DataFrame:
    by_class = np.ascontiguousarray(probabilities.T)
    top = by_class.max(0)
    leaders = by_class >= top - _TIE
    columns = {
        "label": crowd.classes[leaders.argmax(0)].array,
        "confidence": top.astype(float),
        "annotations": np.bincount(crowd.item),
        "tie": leaders.sum(0) > 1,
    }
    return pd.DataFrame(columns, crowd.items)


def _workers(crowd: Crowd, probabilities: np.ndarray) -> pd.DataFrame:
    """Accuracy is the expected share of answers that hold the true class.

    It counts one more hit and one more miss, so that a worker with one answer is not perfect.
    """
    answers = np.bincount(crowd.worker)
    if crowd.has_sets:
        hits = np.einsum("nk,nk->n", probabilities[crowd.item], crowd.label)
        ticks = np.bincount(crowd.worker, crowd.label.sum(1))
    else:
        hits, ticks = probabilities[crowd.item, crowd.label], answers
    columns = {
        "annotations": answers,
        "accuracy": (np.bincount(crowd.worker, hits) + 1) / (answers + 2),
        "mean_set_size": ticks / answers,
    }
    return pd.DataFrame(columns, crowd.workers)


def _restarts(found: Inference) -> pd.DataFrame:
    if found.fit is None:
        frame = pd.DataFrame(columns=[*Restarts._fields, "chosen"])
    else:
        frame = pd.DataFrame(found.fit.restarts._asdict())
        frame["chosen"] = frame.index == found.fit.best
    return frame.rename_axis("restart")


def _outcome(crowd: Crowd, found: Inference, ties: int) -> list[str]:
    title = _TITLES[found.method]
    if found.fit is None:
        lines = [f"{title}: confidence is the label's share of the votes."]
    else:
        runs, best = found.fit.restarts, int(found.fit.best)
        ending = "converged after" if runs.converged[best] else "stopped, not converged, after"
        lines = [
            f"{title} {ending} {count(int(runs.iterations[best]), 'iteration')}, "
            f"with log-likelihood {float(runs.log_likelihood[best]):,.1f}."
        ]
        if (n := len(runs.converged)) > 1:
            lines.append(f"Kept restart {best} of 0 to {n - 1}; {runs.converged.sum()} converged.")
    if ties:
        lines.append(f"A tie in {count(ties, 'item')} went to the class that sorts first.")
    if len(crowd.classes) == 1:
        lines.append("Warning: there is only one class, so every item gets it.")
    if len(crowd.workers) == 1:
        lines.append("Warning: there is only one worker, so nothing checks the answers.")
    return lines
