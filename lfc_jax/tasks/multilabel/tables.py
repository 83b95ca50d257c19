"""An estimate of several labels as tables, and as the report reads it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from lfc_jax.aggregation.multilabel import yes_or_no
from lfc_jax.analysis.departures import departures_of_ticks
from lfc_jax.analysis.gain import class_gain
from lfc_jax.analysis.ticks import tick_counts
from lfc_jax.analysis.workers import assess_workers, winners
from lfc_jax.auto.ticks import unvarying
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding, notes
from lfc_jax.errors import count, first_few
from lfc_jax.tasks import findings
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.classes.tables import ClassView
from lfc_jax.tasks.multilabel.estimate import NONE, answers_of, by_decision, with_none
from lfc_jax.tasks.multilabel.labels import TIE, joined
from lfc_jax.tasks.result import Tables, later, restarts_table

_SELDOM = 1 / 3


@dataclass(frozen=True)
class LabelSizes(Finding):
    mean: float
    empty: int

    def sentence(self) -> str:
        empty = count(self.empty, "item")
        return f"A label has {self.mean:.2f} classes on average, and is empty for {empty}."


@dataclass(frozen=True)
class SeldomTicked(Caution):
    """A model finds the items on which a class is ticked more than usual, however seldom."""

    classes: pd.Index

    def sentence(self) -> str:
        return (
            f"for {count(len(self.classes), 'class')}, under a third of the workers tick the "
            f"items that are labelled with it: {first_few(self.classes)}. It may be only more "
            "likely there, and not true. Check some, or use --method vote."
        )


@dataclass(frozen=True)
class Halves(Finding):
    items: int

    def sentence(self) -> str:
        return f"A class with exactly a half was left out of {count(self.items, 'label')}."


def tabulate_ticks(crowd: Crowd, found: ClassEstimate) -> Tables:
    """As `Task.tabulate`."""
    p, shown = found.probabilities.astype(float), with_none(crowd)
    ticked, sureness = p > 0.5 + TIE, np.maximum(p, 1 - p)
    columns = {
        "label": joined(crowd.classes, ticked),
        "confidence": sureness.min(1) if found.are_shares else sureness.prod(1),
        "annotations": crowd.answers_per_item(),
        "tie": (sureness <= 0.5 + TIE).any(1),
    }
    items = pd.DataFrame(columns, crowd.items)
    matched, matches = findings.beside_the_trusted(shown)
    ties = int(items["tie"].sum())

    @cache
    def assessed() -> tuple[pd.DataFrame, np.ndarray]:
        model = None if found.are_shares else found.judged_by(crowd)
        return _workers(crowd, p, model, found.reviewers)

    def said() -> list[Finding]:
        said = notes(crowd.describe()) + found.findings
        said.append(LabelSizes(float(ticked.sum(1).mean()), int((~ticked.any(1)).sum())))
        said += findings.departed(crowd, departures_of_ticks(crowd.answers, ticked))
        labelled = (ticked & ~crowd.known[:, None])[crowd.item]
        if (weak := (labelled & crowd.label).sum(0) < _SELDOM * labelled.sum(0)).any():
            said.append(SeldomTicked(crowd.classes[weak]))
        said += findings.copies(shown, found.blocs) + matches + [Halves(ties)] * bool(ties)
        return said + notes(crowd.warnings())

    classes = crowd.classes.rename("label")
    return Tables(
        items=items,
        probabilities=later(lambda: pd.DataFrame(p, crowd.items, classes, copy=True)),
        workers=later(lambda: assessed()[0].assign(**matched)),
        class_prior=pd.Series(p.mean(0), classes, name="prior"),
        restarts=restarts_table(found.started_from or found.main),
        crowd=shown,
        findings=later(said),
        record=later(lambda: assessed()[1]),
    )


class MultilabelView(ClassView):
    @property
    def wording(self) -> tuple[str, ...]:
        return "tasks/classes/sets.html", "tasks/multilabel/ticks.html"

    @property
    def ticks_are_all_true(self) -> bool:
        return True

    def class_counts(self) -> pd.DataFrame:
        """To tick nothing is no class."""
        return super().class_counts().iloc[: len(self._crowd.classes)]

    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        p = yes_or_no(self.result.probabilities.to_numpy().ravel())
        return by_decision(self._crowd), winners(p) if self.confidence_is_share else p

    def gains(self) -> pd.DataFrame:
        """An item is sent out whole, and gains what all its classes do."""
        table = self.result.items[["label", "confidence", "annotations"]]
        each, p = by_decision(self._crowd), self.result.probabilities
        votes = each.answers_per_item() if self.aggregator.counts_votes else None
        gain = class_gain(each.answers, yes_or_no(p.to_numpy().ravel()), votes)
        return table.assign(gain=gain.reshape(p.shape).sum(1))

    def label_counts(self) -> pd.Series:
        """By class, and not by combination."""
        ticked = self.result.probabilities > 0.5 + TIE
        counts = pd.concat([ticked.sum(), pd.Series({NONE: (~ticked.any(axis=1)).sum()})])
        return counts[counts > 0].sort_values(ascending=False, kind="stable")

    def mistakes(self) -> pd.DataFrame:
        """Each class's missed ticks, and its false ones."""
        crowd, p = self._crowd, self.result.probabilities.to_numpy()
        truth = _decided(p) if self.confidence_is_share else p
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
        shown, classes = self.result.crowd, self.result.probabilities.columns
        return replace(shown, label=shown.label[:, : len(classes)], classes=classes)


def _decided(shares: np.ndarray) -> np.ndarray:
    return winners(yes_or_no(shares.ravel()))[:, 1].reshape(shares.shape)


def _workers(
    crowd: Crowd, p: np.ndarray, model: np.ndarray | None, reviewers: np.ndarray | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each class of each answer is right or wrong, and so counts towards the accuracy."""
    truth = None if model is None else yes_or_no(model.ravel())
    columns, record = assess_workers(
        by_decision(crowd).answers, yes_or_no(p.ravel()), truth, None, reviewers
    )
    n = len(crowd.workers)
    answers = np.bincount(crowd.worker, minlength=n)
    hits, true, ticks, _ = tick_counts(crowd.answers, _decided(p) if model is None else p).sum(2)
    never_vary, flag = unvarying(answers_of(crowd)), columns.pop("flag")
    columns |= {
        "annotations": answers,
        "precision": hits / np.where(ticks > 0, ticks, np.nan),
        "recall": hits / np.where(true >= 0.5, true, np.nan),
        "mean_set_size": np.bincount(crowd.worker, crowd.label.sum(1), n) / np.maximum(answers, 1),
        "flag": np.where(never_vary != "", never_vary, flag),
    }
    return pd.DataFrame(columns, crowd.workers), record
