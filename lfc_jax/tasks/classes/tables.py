"""An estimate of classes as tables, and as the report reads it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax.agreement.by_class import ByClass, by_class
from lfc_jax.agreement.coefficients import Disagreement
from lfc_jax.agreement.distances import ordinal_distances
from lfc_jax.agreement.intervals import Interval
from lfc_jax.agreement.overlap import Overlap
from lfc_jax.analysis.departures import departures
from lfc_jax.analysis.gain import class_gain
from lfc_jax.analysis.ticks import several_look_true
from lfc_jax.analysis.workers import assess_workers, winners
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding, Note, notes
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.labels.kinds import CLASSES, SETS
from lfc_jax.io.reading import listed
from lfc_jax.registry import METHODS
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import findings, history
from lfc_jax.tasks.classes.estimate import ClassEstimate
from lfc_jax.tasks.result import Tables, later, restarts_table
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.view import ConfusionView, Order

# Probabilities this close differ only by rounding.
_TIE = 1e-5
_BLOCK = 2**18
# Past this many, probabilities stay float32.
_MOST_DOUBLES = 2**25
_MANY_BLANKS = 0.1


@dataclass(frozen=True)
class Ties(Finding):
    items: int

    def sentence(self) -> str:
        return f"A tie in {count(self.items, 'item')} went to the class that sorts first."


def tabulate_classes(crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Tables:
    """As `Task.tabulate`."""
    classes, p = crowd.classes.rename("label"), found.probabilities
    p = p if found.doubted is None else found.doubted
    items, labels = _items(crowd, p)
    if found.labels is not None:
        labels = found.labels
        items["label"] = crowd.classes[labels].array
        items["confidence"] = p[np.arange(len(p)), labels].astype(float)
    aggregator = aggregator_of(found.own_method or METHODS[found.method])
    own, ties = found.fits.get(found.method), int(items["tie"].sum())
    for name in aggregator.item_columns:
        items[name] = getattr(own, name)[: len(items)].astype(float)
    matched, matches = findings.beside_the_trusted(crowd)

    @cache
    def assessed() -> tuple[pd.DataFrame, np.ndarray]:
        model = None if found.are_shares else found.judged_by(crowd)
        before = history.record_of(crowd, earlier)
        columns, record = assess_workers(
            crowd.answers, found.probabilities, model, before, found.reviewers
        )
        for name in aggregator.worker_columns:
            columns[name] = getattr(own, name)[: len(crowd.workers)].astype(float)
        return pd.DataFrame(columns | matched, crowd.workers), record

    def said() -> list[Finding]:
        said = notes(crowd.describe()) + _several_true(crowd) + found.findings
        if crowd.share is None:
            said += findings.departed(crowd, departures(crowd.answers, labels))
        else:
            said.append(Note("Each label is the class with the largest share."))
        said += findings.copies(crowd, found.blocs) + matches + [Ties(ties)] * bool(ties)
        if len(classes) == 1:
            said.append(Note("there is only one class, so every item gets it.", warns=True))
        return said + notes(crowd.warnings())

    def probabilities() -> pd.DataFrame:
        shown = p.astype(float) if p.size <= _MOST_DOUBLES else p
        return pd.DataFrame(shown, crowd.items, classes, copy=False)

    prior = own.prior if isinstance(own, em.Fit) else p.mean(0, float)
    prior = np.pad(prior, (0, len(classes) - len(prior)))
    return Tables(
        items=items,
        probabilities=later(probabilities),
        workers=later(lambda: assessed()[0]),
        class_prior=pd.Series(np.asarray(prior, float), classes, name="prior"),
        restarts=restarts_table(found.started_from or found.main),
        crowd=crowd,
        findings=later(said),
        record=later(lambda: assessed()[1]),
    )


class ClassView(ConfusionView):
    @property
    def wording(self) -> tuple[str, ...]:
        return ("tasks/classes/sets.html",) if self.result.crowd.kind is SETS else ()

    @property
    def confidence_is_share(self) -> bool:
        return cast(ClassEstimate, self.result.inference).are_shares

    @property
    def confidence_counts_labels(self) -> bool:
        return not (self.confidence_is_share and self.result.crowd.kind is SETS)

    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        p, found = self.result.probabilities.to_numpy(), cast(ClassEstimate, self.result.inference)
        if found.doubted is not None:
            p = np.concatenate([found.probabilities, p[len(found.probabilities) :]])
        # Shares would make each mistake the mirror of its reverse, so the winners stand in.
        return self.result.crowd, winners(p) if self.confidence_is_share else p

    def gains(self) -> pd.DataFrame:
        table = self.result.items[["label", "confidence", "annotations"]]
        votes = table["annotations"].to_numpy() if self.aggregator.counts_votes else None
        probabilities = self.result.probabilities.to_numpy()
        return table.assign(gain=class_gain(self.result.crowd.answers, probabilities, votes))

    def class_counts(self) -> pd.DataFrame:
        crowd = self.result.crowd
        if crowd.has_sets:
            answers = crowd.label.sum(0)
        else:
            answers = np.bincount(crowd.label, crowd.share, len(crowd.classes))
        labels = self.label_counts().reindex(crowd.classes, fill_value=0).to_numpy()
        return pd.DataFrame({"labels": labels, "answers": answers}, crowd.classes)

    def chance_scores(self) -> np.ndarray | None:
        crowd, probabilities = self.as_classes()
        prior = probabilities.mean(0, float)
        luck = crowd.label @ prior if crowd.has_sets else prior[crowd.label]
        return np.bincount(crowd.worker, luck) / np.bincount(crowd.worker).clip(1)

    def agreement_by_class(self, answers: Overlap) -> ByClass:
        return by_class(answers)

    def check_order(self, order: Order) -> None:
        if self.result.crowd.kind is not CLASSES:
            super().check_order(order)
        elif order is not None:
            self._places(order)

    def agreement(self, answers: Overlap, order: Order) -> dict[str, Interval]:
        kind = self.result.crowd.kind
        pairs = Disagreement(answers, kind.distances(answers.label))
        if kind is not CLASSES:
            return {"raw": pairs.raw(), "alpha": pairs.alpha()}
        found = {"raw": pairs.raw(), "kappa": pairs.kappa(), "alpha": pairs.alpha()}
        found["ac1"] = pairs.ac1(len(self.result.crowd.classes))
        if (places := self._places(order)) is not None:
            ranks = ordinal_distances(places[answers.label], answers.weight)
            found["ordinal_alpha"] = Disagreement(answers, ranks).alpha()
        return found

    def class_order(self) -> list[Hashable]:
        places = self._places(None) if self.result.crowd.kind is CLASSES else None
        return [] if places is None else self.result.crowd.classes[np.argsort(places)].tolist()

    def _places(self, order: Order) -> np.ndarray | None:
        """A number for each class that puts them in order, if they have one."""
        crowd, classes = self.result.crowd, self.result.crowd.classes
        if order is not None:
            code = crowd.find_classes(pd.Series(listed(order), dtype=object))
            times = np.bincount(code[code >= 0], minlength=len(classes))
            if (times != 1).any():
                raise InputError(
                    f"order must name each class once: {first_few(classes[times != 1])}"
                )
            return np.argsort(code[code >= 0])
        if len(classes) < 3:
            return None  # With two classes, ordinal alpha is alpha.
        if isinstance(classes, pd.CategoricalIndex) and classes.ordered:
            return np.asarray(classes.codes)
        numbers = np.asarray(pd.to_numeric([str(name) for name in classes], errors="coerce"), float)
        if np.isfinite(numbers).all():
            return numbers
        declared = () if crowd.items.nlevels > 1 else crowd.spelling.classes  # Tags are no scale.
        return self._places(declared) if len(declared) >= len(classes) else None


def _items(crowd: Crowd, probabilities: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The items' table, and its labels as codes."""
    n, k = probabilities.shape
    label, top, tie = np.empty(n, np.int32), np.empty(n), np.empty(n, bool)
    for start in range(0, n, step := max(_BLOCK // k, 1)):
        rows = slice(start, start + step)
        by_class = np.ascontiguousarray(probabilities[rows].T)
        top[rows] = best = by_class.max(0)
        leaders = by_class >= best - _TIE
        label[rows], tie[rows] = leaders.argmax(0), leaders.sum(0) > 1
    columns = {
        "label": crowd.classes[label].array.copy(),  # An index's own array is read-only.
        "confidence": top,
        "annotations": crowd.answers_per_item() if crowd.share is None else np.full(n, np.nan),
        "tie": tie,
    }
    return pd.DataFrame(columns, crowd.items, copy=False), label


def _several_true(crowd: Crowd) -> list[Finding]:
    """Where ticks were read as a candidate set, a warning if they look like something else."""
    if crowd.kind is not SETS:
        return []
    blank = crowd.left_out["blank label"]
    if several_look_true(crowd.answers):
        sign = "workers agree on two classes of the same item"
    elif blank > _MANY_BLANKS * len(crowd.item):
        sign = f"there is no tick in {count(blank, 'row')}"
    else:
        return [Note("If an item can have several true classes, use --task multilabel.")]
    text = (
        f"the ticks look like several true labels, as {sign}. Each item was given one "
        "class; for several or none, use --task multilabel."
    )
    return [Note(text, warns=True)]
