"""``--task multilabel``: any number of an item's classes are true, and a tick says that one is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.analysis.departures import departures_of_ticks
from lfc_jax.analysis.gain import class_gain
from lfc_jax.analysis.matching import match_trusted
from lfc_jax.analysis.ticks import tick_counts
from lfc_jax.analysis.workers import accuracy_columns, assess_workers, winners
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.ticks import UNKNOWN, open_true_ticks, read_true_ticks, with_true_ticks
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.limits import MAX_DECISIONS, check_limit
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import findings, pooling
from lfc_jax.tasks.base import Task, View
from lfc_jax.tasks.class_content import opinion_alone
from lfc_jax.tasks.class_estimates import ClassEstimate
from lfc_jax.tasks.classes import ClassView
from lfc_jax.tasks.multilabel_estimates import (
    NONE,
    by_decision,
    estimate_ticks,
    of_decisions,
    ticks_with_content,
    unvarying,
    with_none,
)
from lfc_jax.tasks.multilabel_labels import TIE, MultilabelHead, MultilabelMarking, joined
from lfc_jax.tasks.result import Aggregation, convergence_table, known_workers, restarts_table


class Multilabel(Task):
    name = "multilabel"
    marking = MultilabelMarking
    default_aggregator = "guarded"
    saves_fits = False

    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        crowd = read_crowd(source, TICKS, **reading)
        size, remedy = crowd.label.size, "split it by class"
        check_limit(crowd.name, size, MAX_DECISIONS, "annotations × classes", remedy)
        if gold is None:
            return crowd
        return with_true_ticks(crowd, open_true_ticks(crowd, gold, reading, "gold"))

    def read_labels(
        self, crowd: Crowd, source: Any, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        table = open_true_ticks(crowd, source, reading, "gold")
        truth, notes = read_true_ticks(crowd, table, blank_is_none=True)
        if (unknown := (np.stack(truth.tolist()) == UNKNOWN).any(0)).any():
            raise InputError(
                f"{table.name}: validation needs every class of every item, and some of "
                f"{first_few(crowd.classes[unknown])} are not given"
            )
        return crowd, truth.rename(table.name), notes

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> ClassEstimate:
        return estimate_ticks(crowd, method, **options)

    def with_content(
        self,
        crowd: Crowd,
        plain: ClassEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: dict[str, Any],
    ) -> tuple[ClassEstimate, Opinion]:
        found, opinion = ticks_with_content(crowd, plain, learner, options)
        return found, _log_odds(opinion)

    def opinion(self, crowd: Crowd, plain: ClassEstimate, learner: Learner) -> Opinion:
        return _log_odds(opinion_alone(learner, of_decisions(plain.probabilities)))

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Aggregation:
        p, shown = found.probabilities.astype(float), with_none(crowd)
        ticked, sureness = p > 0.5 + TIE, np.maximum(p, 1 - p)
        columns = {
            "label": joined(crowd.classes, ticked),
            "confidence": sureness.min(1) if found.shares else sureness.prod(1),
            "annotations": crowd.answers_per_item(),
            "tie": (sureness <= 0.5 + TIE).any(1),
        }
        items, main = pd.DataFrame(columns, crowd.items), next(iter(found.fits.values()), None)
        truth = p if main is None or crowd.trusted is not None else main.posterior[: len(p)]
        workers, record = _workers(crowd, p, None if found.shares else truth)
        lines = crowd.describe() + found.notes
        lines.append(
            f"A label has {ticked.sum(1).mean():.2f} classes on average, and is empty for "
            f"{count(int((~ticked.any(1)).sum()), 'item')}."
        )
        lines += findings.departed(crowd, departures_of_ticks(crowd.answers, ticked))
        lines += findings.seldom_ticked(crowd, ticked) + findings.copies(shown, found.blocs)
        if crowd.trusted is not None:
            workers = workers.assign(**match_trusted(shown.answers, crowd.trusted))
            lines += findings.matches(crowd, workers["matches"].to_numpy())
        if ties := int(items["tie"].sum()):
            lines.append(f"A class with exactly a half was left out of {count(ties, 'label')}.")
        classes = crowd.classes.rename("label")
        return Aggregation(
            task=self.name,
            method=found.method.name,
            items=items,
            probabilities=pd.DataFrame(p, crowd.items, classes, copy=False),
            workers=known_workers(crowd, workers),
            class_prior=pd.Series(p.mean(0), classes, name="prior"),
            restarts=restarts_table(main),
            convergence=convergence_table({name: fit.changes for name, fit in found.fits.items()}),
            summary="\n".join(lines + crowd.warnings()),
            _crowd=shown,
            _truth=truth,
            _record=record,
            _shares=found.shares,
        )

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, accuracy_columns)

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return of_decisions(found.probabilities)

    def view(self, result: Aggregation) -> View:
        return MultilabelView(result)

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        return "likelihood", "select-feature"

    def head(self, crowd: Crowd) -> Head:
        return MultilabelHead(crowd.classes)

    def load_head(self, stored: dict[str, Any]) -> Head:
        return MultilabelHead(pd.Index(stored["classes"]))


class MultilabelView(ClassView):
    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        p = of_decisions(self.result.probabilities.to_numpy().ravel())
        return by_decision(self._crowd), winners(p) if self.result._shares else p

    def gains(self) -> pd.DataFrame:
        """An item is sent out whole, and gains what all its classes do."""
        table = self.result.items[["label", "confidence", "annotations"]]
        each, p = by_decision(self._crowd), self.result.probabilities
        votes = each.answers_per_item() if self.aggregator.counts_votes else None
        gain = class_gain(each.answers, of_decisions(p.to_numpy().ravel()), votes)
        return table.assign(gain=gain.reshape(p.shape).sum(1))

    def label_counts(self) -> pd.Series:
        """By class, and not by combination."""
        ticked = self.result.probabilities > 0.5 + TIE
        counts = pd.concat([ticked.sum(), pd.Series({NONE: (~ticked.any(axis=1)).sum()})])
        return counts[counts > 0].sort_values(ascending=False, kind="stable")

    def mistakes(self) -> pd.DataFrame:
        """Each class's missed ticks, and its false ones."""
        crowd, p = self._crowd, self.result.probabilities.to_numpy()
        truth = _decided(p) if self.result._shares else p
        hits, true, ticks, seen = tick_counts(crowd.answers, truth).sum(1)
        names = [f"{word}{name}" for word in ("", "not ") for name in crowd.classes]
        wrong, among = np.append(true - hits, ticks - hits), np.append(true, seen - true)
        columns = {
            "true": names,
            "given": np.repeat(["no tick", "tick"], len(hits)),
            "answers": wrong,
        }
        return pd.DataFrame(columns).assign(share=wrong / np.maximum(among, 1e-9))

    @cached_property
    def _crowd(self) -> Crowd:
        shown, classes = self.result._crowd, self.result.probabilities.columns
        return replace(shown, label=shown.label[:, : len(classes)], classes=classes)


def _log_odds(opinion: Opinion) -> Opinion:
    """From logits for no and for yes to one for each class."""
    k = opinion.held_out.shape[1] // 2
    matrix = np.kron(np.eye(k), [[-1], [1]])
    predictor = opinion.predictor.then(matrix, np.zeros(k))
    return opinion._replace(held_out=opinion.held_out @ matrix, predictor=predictor)


def _decided(shares: np.ndarray) -> np.ndarray:
    return winners(of_decisions(shares.ravel()))[:, 1].reshape(shares.shape)


def _workers(
    crowd: Crowd, p: np.ndarray, model: np.ndarray | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each class of each answer is right or wrong, and so counts towards the accuracy."""
    truth = None if model is None else of_decisions(model.ravel())
    columns, record = assess_workers(by_decision(crowd).answers, of_decisions(p.ravel()), truth)
    n = len(crowd.workers)
    answers = np.bincount(crowd.worker, minlength=n)
    hits, true, ticks, _ = tick_counts(crowd.answers, _decided(p) if model is None else p).sum(2)
    never_vary, flag = unvarying(crowd), columns.pop("flag")
    columns |= {
        "annotations": answers,
        "precision": hits / np.where(ticks > 0, ticks, np.nan),
        "recall": hits / np.where(true >= 0.5, true, np.nan),
        "mean_set_size": np.bincount(crowd.worker, crowd.label.sum(1), n) / np.maximum(answers, 1),
        "flag": np.where(never_vary != "", never_vary, flag),
    }
    return pd.DataFrame(columns, crowd.workers), record
