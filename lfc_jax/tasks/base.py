"""What the workflows and the report need of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.columns import NoColumnError
from lfc_jax.io.content.column import read_content, with_content_aside
from lfc_jax.io.content.features import Inputs, read_features
from lfc_jax.io.gold.classes import read_gold_table
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.reading import Reading
from lfc_jax.io.table import Table
from lfc_jax.models.head import Head
from lfc_jax.options import whole
from lfc_jax.registry import AUTO, METHODS, RIDGE, VOTE, Aggregator, Method, is_auto
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks.aggregators import aggregator_of
from lfc_jax.tasks.marking import Marking
from lfc_jax.tasks.result import Aggregation


class Feature(StrEnum):
    """What a task may lack, as a refusal words it."""

    TRAINING = "train a network"
    AUDIT = "be audited"
    TRUSTED = "take --trusted"
    ANSWERS_NEEDED = "say how many answers an item needs"
    LABELS = "give labels"
    CONTENT = "take --features"
    QUESTIONS = "read several questions in one run"


class Labelled(NamedTuple):
    """Inputs, and the gold label of each: a class's code, a number or the codes of tags."""

    inputs: Inputs
    label: np.ndarray


class TrainingFiles(NamedTuple):
    """Row i of ``inputs`` is the crowd's item i."""

    crowd: Crowd
    inputs: Inputs
    valid: Labelled | None


@dataclass(frozen=True)
class View(ABC):
    """A result as the report and the suggestions read it."""

    result: Aggregation

    unit: ClassVar[str] = "item"
    """What has a label."""
    numeric: ClassVar[bool] = False
    """Labels have intervals, and workers a bias and a scale, in place of probabilities."""
    has_context: ClassVar[bool] = False
    """What has a label is a part of an item, and `context` shows the rest."""
    is_ranking: ClassVar[bool] = False
    """Items have scores and ranks, and no labels. The report is then a leaderboard."""

    @property
    def aggregator(self) -> Aggregator:
        """The method that ran."""
        return METHODS[self.result.method].aggregator  # type: ignore[return-value]

    @abstractmethod
    def as_classes(self) -> tuple[Crowd, np.ndarray]:
        """The answers as classes, and each item's probability of each, to count confusions."""

    @abstractmethod
    def doubt(self) -> pd.Series:
        """For each row of the items' table, a number that is higher where it is less certain."""

    @abstractmethod
    def worker_risk(self) -> pd.Series:
        """For each worker, a number that is higher for the less reliable."""

    @abstractmethod
    def gains(self) -> pd.DataFrame:
        """What can be sent out again, with its ``annotations`` and the ``gain`` from one more."""

    def suggest(self, n: int | None = None) -> pd.DataFrame:
        """The ``n`` rows of `gains`, or all, best first."""
        self.result._crowd.check_has_counts("choosing what to send out again")
        n, table = None if n is None else whole("n", n, 0), self.gains()
        # Gains that differ only by rounding are tied, and the item with fewer answers goes first.
        rank = (table["gain"] / (table["gain"].max() or 1)).round(7)
        return table.iloc[np.lexsort((table["annotations"], -rank))[:n]]

    def label_counts(self) -> pd.Series:
        """How many items have each label, the commonest first."""
        return self.result.labels.value_counts()

    def mistakes(self) -> pd.DataFrame | None:
        """``true``, ``given``, ``answers`` and ``share``, if `as_classes` does not name them."""
        return None

    def context(self, key: Any) -> dict[str, Any]:
        """What the report shows of the row with this index: at least its ``name``."""
        return {"name": key}


class Task(ABC):
    """All that differs between kinds of label. The defaults suit a table with one label a cell."""

    name: ClassVar[str]
    default_aggregator: ClassVar[str]
    marking: ClassVar[type[Marking]]
    label_type: ClassVar[type | None] = None
    """``object`` if each item gets one class, and ``float`` if it gets one number."""
    saves_fits: ClassVar[bool] = True
    reads_spans: ClassVar[bool] = False
    """Its questions are those of an export that mark spans of text."""
    by_word: ClassVar[bool] = False
    """Each word of an item has a label, and so a row of features."""
    lacks: ClassVar[Mapping[Feature, str]] = {}
    """What this task cannot do, each with what to do instead."""

    @property
    def methods(self) -> dict[str, Method]:
        """This task's rows of the registry."""
        return {name: method for name, method in METHODS.items() if self.name in method.tasks}

    def aggregation_method(self, name: str) -> Method:
        """The method of ``lfc aggregate --method``."""
        suited = [name for name, method in self.methods.items() if method.aggregator]
        check_choice(f"for {self.name}, method", name, [AUTO, *suited])
        return METHODS[self.default_aggregator if is_auto(name) else name]

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        """`aggregation_method` for votes with no worker, which can only be counted."""
        method = VOTE if is_auto(name) else self.aggregation_method(name)
        if not aggregator_of(method).counts_votes:
            crowd.check_has_workers(f"--method {name}", "use --method vote")
        return method

    def training_methods(self, name: str, crowd: Crowd) -> list[Method]:
        """The methods that ``lfc train --method`` tries. One that does not suit is refused."""
        check_choice("method", name, [AUTO, *METHODS])
        if crowd.anonymous and is_auto(name):
            return [VOTE]
        if name not in (VOTE.name, RIDGE.name):
            crowd.check_has_workers(f"--method {name}", "use --method vote")
        if is_auto(name):
            return [METHODS[name] for name in self.default_trainers(crowd)]
        sets = crowd.has_sets and crowd.kind is not TICKS
        suited = [name for name, m in self.methods.items() if m.reads_sets or not sets]
        if name not in suited:
            what = f"the candidate sets in {crowd.name}" if sets else f"--task {self.name}"
            raise InputError(f"method {name} does not suit {what}; use one of {', '.join(suited)}")
        return [METHODS[name]]

    def refusal(self, feature: Feature) -> InputError:
        """The error for something that this task lacks."""
        return InputError(f"--task {self.name} cannot {feature}: {self.lacks[feature]}")

    def check_has(self, feature: Feature) -> None:
        """Refuse what this task lacks."""
        if feature in self.lacks:
            raise self.refusal(feature)

    def check_saves_fits(self) -> None:
        """Refuse to save a fit for the next batch, or to start from one, if this task cannot."""
        if not self.saves_fits:
            raise InputError(f"--task {self.name} cannot start from a prior, or save a fit for one")

    @abstractmethod
    def read(self, source: Any, gold: Any, reading: Reading) -> Crowd:
        """The annotations, with the export's own gold labels and then those of ``gold``."""

    def read_beside_content(
        self, source: Any, gold: Any, reading: Reading
    ) -> tuple[Crowd, Reading]:
        """`read`, and how. With content to check it, one answer for each item needs no worker."""
        try:
            return self.read(source, gold, reading), reading
        except NoColumnError as error:
            reading = reading | {"anonymous": True}
            with suppress(InputError):
                crowd = self.read(source, gold, reading) if error.role == "worker" else None
                if crowd is not None and len(crowd.item) == len(crowd.items):
                    return crowd, reading
            raise

    def read_inputs(self, source: Any, item_col: str | None) -> Inputs:
        """What a network takes."""
        return read_features(source, item_col)

    def read_training(
        self, source: Any, gold: Any, reading: Reading, features: Any, valid: tuple[Any, Any]
    ) -> TrainingFiles:
        """All that a training job reads. ``valid`` is the validation features and labels."""
        valid_features, valid_labels = valid
        if features is None:
            raise InputError("training needs the items' features: give --features")
        if (valid_features is None) != (valid_labels is None):
            raise InputError("give both --valid-features and --valid-labels, or neither")
        source = with_content_aside(source, features)
        crowd, reading = self.read_beside_content(source, gold, reading)
        inputs = self.read_content(source, features, reading, crowd).select(crowd.items, crowd.name)
        if valid_labels is None:
            return TrainingFiles(crowd, inputs, None)
        crowd, label, notes = self.read_labels(crowd, valid_labels, reading)
        held = self.read_inputs(valid_features, reading.get("item_col"))
        held = held.select(label.index, str(label.name))
        held = replace(held, notes=held.notes + notes)
        return TrainingFiles(crowd, inputs, Labelled(held, np.array(label.tolist())))

    def read_labels(
        self, crowd: Crowd, source: Any, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        """For `read_training`: the crowd with any new class, other items' gold, and notes.

        The gold is in the crowd's codes, and has its file's name.
        """
        raise NotImplementedError

    @abstractmethod
    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, **options: Any
    ) -> Any:
        """Run an aggregator. ``options`` are some of `lfc_jax.options.em_options`."""

    @abstractmethod
    def tabulate(self, crowd: Crowd, found: Any, earlier: SavedFit | None) -> Aggregation:
        """What `estimate` found, under the crowd's own names."""

    def read_content(self, source: Any, features: Any, reading: Reading, crowd: Crowd) -> Inputs:
        """What ``features`` holds of the items of ``crowd``, and perhaps of others."""
        if features is None:
            raise InputError("--encoder needs the items' texts or images: give --features")
        return read_content(source, features, reading, crowd)

    def to_learn(self, found: Any) -> np.ndarray:
        """What `estimate` found, as ``[rows, columns]`` for the content to predict."""
        return found.probabilities

    def with_content(
        self,
        crowd: Crowd,
        plain: Any,
        earlier: SavedFit | None,
        learner: Learner,
        options: dict[str, Any],
    ) -> tuple[Any, Opinion]:
        """What `estimate` found, with the content as evidence; and what the content alone says."""
        raise self.refusal(Feature.CONTENT)

    def opinion(self, crowd: Crowd, plain: Any, learner: Learner) -> Opinion:
        """That of content which is not taken as evidence."""
        return self.with_content(crowd, plain, None, learner, {})[1]

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        """The table of predictions, from outputs like those of ``opinion``."""
        return self.load_head({"classes": crowd.classes}).decode(inputs, outputs)

    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        """The workers' table of several questions together."""
        raise self.refusal(Feature.QUESTIONS)

    @abstractmethod
    def targets(self, crowd: Crowd, found: Any) -> np.ndarray:
        """What `estimate` found, as a label for each item that a network can be trained on."""

    @abstractmethod
    def view(self, result: Aggregation) -> View:
        """The result as the report reads it."""

    @abstractmethod
    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        """The networks that ``auto`` may try, the likeliest to win first."""

    @abstractmethod
    def head(self, crowd: Crowd) -> Head:
        """The end of a network for this crowd."""

    @abstractmethod
    def load_head(self, stored: dict[str, Any]) -> Head:
        """The head in a model's manifest."""


def gold_table(source: Any, reading: Reading) -> Table:
    """Gold labels, whose columns may have the names that were given for the annotations."""
    return read_gold_table(
        source, reading.get("item_col"), reading.get("label_col"), "gold", reading
    )
