"""``--task classification``: each item has one true class, and an answer is a class or a set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lfc_jax import em
from lfc_jax.analysis.gain import class_gain
from lfc_jax.analysis.matching import match_trusted
from lfc_jax.analysis.workers import accuracy_columns, assess_workers, winners
from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, count
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold.classes import read_gold, with_classes, with_gold
from lfc_jax.io.reading import Reading
from lfc_jax.models.head import Head, check_outputs
from lfc_jax.models.matrix_scaling import fit_factor
from lfc_jax.objectives.losses import Loss, cross_entropy
from lfc_jax.registry import Method
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import findings, history, pooling
from lfc_jax.tasks.aggregators import aggregator_of
from lfc_jax.tasks.base import Task, View, gold_table
from lfc_jax.tasks.class_content import classes_with_content, opinion_alone
from lfc_jax.tasks.class_estimates import ClassEstimate, estimate_classes
from lfc_jax.tasks.marking import ClassMarking
from lfc_jax.tasks.result import Aggregation, convergence_table, known_workers, restarts_table

# Probabilities this close differ only by rounding.
_TIE = 1e-5
_BLOCK = 2**18
# Past this many, probabilities stay float32.
_MOST_DOUBLES = 2**25


class Classes(Task):
    name = "classification"
    marking = ClassMarking
    default_aggregator = "guarded"
    label_type: ClassVar[type | None] = object

    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        crowd = read_crowd(source, **reading)
        return crowd if gold is None else with_gold(crowd, gold_table(gold, reading))

    def read_labels(
        self, crowd: Crowd, source: Any, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        table = gold_table(source, reading)
        gold, notes = read_gold(replace(table, spelling=crowd.spelling))
        crowd = with_classes(crowd, gold, table.name)
        return crowd, pd.Series(crowd.find_classes(gold), gold.index, name=table.name), notes

    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> ClassEstimate:
        return estimate_classes(crowd, method, earlier, **options)

    def with_content(
        self,
        crowd: Crowd,
        plain: ClassEstimate,
        earlier: SavedFit | None,
        learner: Learner,
        options: dict[str, Any],
    ) -> tuple[ClassEstimate, Opinion]:
        return classes_with_content(crowd, plain, earlier, learner, options)

    def opinion(self, crowd: Crowd, plain: ClassEstimate, learner: Learner) -> Opinion:
        return opinion_alone(learner, plain.probabilities[:, None])

    def tabulate(self, crowd: Crowd, found: ClassEstimate, earlier: SavedFit | None) -> Aggregation:
        classes, p = crowd.classes.rename("label"), found.probabilities
        items, labels = _items(crowd, p)
        if found.labels is not None:
            labels = found.labels
            items["label"] = crowd.classes[labels].array
            items["confidence"] = p[np.arange(len(p)), labels].astype(float)
        main = next((fit for fit in found.fits.values() if isinstance(fit, em.Fit)), None)
        truth = np.asarray(p if main is None or crowd.trusted is not None else main.posterior)[
            : len(p)
        ]
        columns, record = assess_workers(
            crowd.answers, p, None if found.shares else truth, history.record_of(crowd, earlier)
        )
        workers = pd.DataFrame(columns, crowd.workers)
        aggregator, own = aggregator_of(found.method), found.fits.get(found.method.name)
        for table, names in (
            (items, aggregator.item_columns),
            (workers, aggregator.worker_columns),
        ):
            for name in names:
                table[name] = getattr(own, name)[: len(table)].astype(float)
        lines = crowd.describe() + findings.several_true(crowd) + found.notes
        lines += findings.against_the_vote(crowd, labels) + findings.copies(crowd, found.blocs)
        if crowd.trusted is not None:
            # The tokens of a sentence were drawn together.
            drawn = pd.factorize(crowd.items.get_level_values(0))[0]
            workers = workers.assign(**match_trusted(crowd.answers, crowd.trusted, drawn))
            lines += findings.matches(crowd, workers["matches"].to_numpy())
        if ties := int(items["tie"].sum()):
            lines.append(f"A tie in {count(ties, 'item')} went to the class that sorts first.")
        if len(classes) == 1:
            lines.append("Warning: there is only one class, so every item gets it.")
        prior = own.prior if isinstance(own, em.Fit) else p.mean(0, float)
        shown = p.astype(float) if p.size <= _MOST_DOUBLES else p
        return Aggregation(
            task=self.name,
            method=found.method.name,
            items=items,
            probabilities=pd.DataFrame(shown, crowd.items, classes, copy=False),
            workers=known_workers(crowd, workers),
            class_prior=pd.Series(np.asarray(prior, float), classes, name="prior"),
            restarts=restarts_table(main),
            convergence=convergence_table({name: fit.changes for name, fit in found.fits.items()}),
            summary="\n".join(lines + crowd.warnings()),
            _crowd=crowd,
            _truth=truth,
            _record=record,
            _shares=found.shares,
            _earlier=earlier,
        )

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        return pooling.pool(results, accuracy_columns)

    def targets(self, crowd: Crowd, found: ClassEstimate) -> np.ndarray:
        return found.probabilities

    def view(self, result: Aggregation) -> View:
        return ClassView(result)

    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        if crowd.has_sets:
            return "likelihood", "select-feature"
        return "select-feature", "likelihood", "annot-mix"

    def head(self, crowd: Crowd) -> Head:
        if len(crowd.classes) == 1:
            raise InputError(
                f"{crowd.name}: every label is {crowd.classes[0]!r}; there is nothing to learn"
            )
        return ClassHead(crowd.classes)

    def load_head(self, stored: dict[str, Any]) -> Head:
        return ClassHead(pd.Index(stored["classes"]))


class ClassView(View):
    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        probabilities = self.result.probabilities.to_numpy()
        # Shares would make each mistake the mirror of its reverse, so the winners stand in.
        return self.result._crowd, winners(probabilities) if self.result._shares else probabilities

    def doubt(self) -> pd.Series:
        return -self.result.items["confidence"]

    def worker_risk(self) -> pd.Series:
        return -self.result.workers["accuracy_upper"]

    def gains(self) -> pd.DataFrame:
        table = self.result.items[["label", "confidence", "annotations"]]
        votes = table["annotations"].to_numpy() if self.aggregator.counts_votes else None
        probabilities = self.result.probabilities.to_numpy()
        return table.assign(gain=class_gain(self.result._crowd.answers, probabilities, votes))


class ClassHead(Head):
    tolerance = 1.0

    @property
    def loss(self) -> Loss:
        return cross_entropy

    @property
    def measure(self) -> str:
        return "Accuracy"

    def sharpness(self, outputs: np.ndarray, targets: np.ndarray) -> float:
        """An estimate allows for mistakes that the content may not share, and its labels for none.

        On real gold the truth lay between those two, so the factor is fitted to their mean.
        """
        return fit_factor(outputs, (targets + winners(targets)) / 2)

    def decode(self, inputs: Inputs, outputs: np.ndarray) -> pd.DataFrame:
        p = self.probabilities(outputs, inputs.items, inputs.name)
        return self.table(inputs.items, p, p.argmax(1))

    def probabilities(self, outputs: np.ndarray, items: pd.Index, source: str) -> np.ndarray:
        """The softmax, in float64."""
        check_outputs(outputs, items, source)
        odds = np.exp(outputs - outputs.max(-1, keepdims=True), dtype=float)
        return odds / odds.sum(-1, keepdims=True)

    def table(self, items: pd.Index, p: np.ndarray, best: np.ndarray, **more: Any) -> pd.DataFrame:
        """``more`` is columns that go before the probabilities."""
        first = {"item": items, "label": self.classes[best], "confidence": p[range(len(p)), best]}
        each = {f"p_{name}": p[:, k] for k, name in enumerate(self.classes)}
        return pd.DataFrame(first | more | each)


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
        "label": crowd.classes[label].array,
        "confidence": top,
        "annotations": crowd.answers_per_item() if crowd.share is None else np.full(n, np.nan),
        "tie": tie,
    }
    return pd.DataFrame(columns, crowd.items, copy=False), label
