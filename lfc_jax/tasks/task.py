"""What every task does, and the further things that a task may be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from lfc_jax.auto.content import Opinion
from lfc_jax.data.crowd import Content, Crowd
from lfc_jax.data.estimate import Estimate
from lfc_jax.data.files_read import FilesRead
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.columns import NoColumnError
from lfc_jax.io.content.column import read_content, with_content_aside
from lfc_jax.io.content.features import FeatureSource, Inputs, read_features
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GOLD, GoldSource, read_gold_table
from lfc_jax.io.labels.kinds import SETS
from lfc_jax.io.output import check_output, write_results
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.files import PathLike
from lfc_jax.io.table import Table
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Manifest
from lfc_jax.options import FitOptions
from lfc_jax.registry import AUTO, METHODS, RIDGE, VOTE, Method, is_auto
from lfc_jax.ridge import Learner
from lfc_jax.storage.saved_fit import SavedFit
from lfc_jax.tasks import history
from lfc_jax.tasks.marking import Marking, Scoring
from lfc_jax.tasks.result import Aggregation, Tables
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.view import View

E = TypeVar("E", bound=Estimate)
T = TypeVar("T", bound="Task")


class Task(ABC, Generic[E]):
    """A kind of label, its methods, and the steps from a file to tables.

    Whatever else it can do, it says by deriving from the classes below.
    """

    name: ClassVar[str]
    kind: ClassVar[LabelKind]
    default_method: ClassVar[str]
    view_type: ClassVar[type[View]]
    action: ClassVar[str]
    """What one of the classes below adds, as a refusal words it."""
    instead: ClassVar[Mapping[type, str]] = {}
    """For what this task cannot do, what the user can do instead."""

    @property
    def methods(self) -> Mapping[str, Method]:
        """This task's rows of the registry."""
        return {name: method for name, method in METHODS.items() if self.name in method.tasks}

    def aggregation_method(self, name: str) -> Method:
        """The method of ``lfc aggregate --method``."""
        suited = [name for name, method in self.methods.items() if method.aggregator]
        check_choice(f"for {self.name}, method", name, [AUTO, *suited])
        return self.methods[self.default_method if is_auto(name) else name]

    def anonymous_method(self, name: str, crowd: Crowd) -> Method:
        """`aggregation_method` for votes with no worker, which can only be counted."""
        method = self.aggregation_method(VOTE.name if is_auto(name) else name)
        if not aggregator_of(method).counts_votes:
            crowd.check_has_workers(f"--method {name}", "use --method vote")
        return method

    def require(self, ability: type[T]) -> T:
        """This task as one that has the ability, or a refusal."""
        if not isinstance(self, ability):
            raise self.refusal(ability.action, ability)
        return self

    def refusal(self, action: str, lacking: type) -> InputError:
        instead = f": {self.instead[lacking]}" if lacking in self.instead else ""
        return InputError(f"{self.chosen_by} cannot {action}{instead}")

    @property
    def chosen_by(self) -> str:
        """The option with which the user chose this task."""
        return f"--task {self.name}"

    @abstractmethod
    def read(self, source: Source, gold: GoldSource | None, reading: Reading) -> Crowd:
        """The annotations, with the export's own gold labels and then those of ``gold``."""

    @abstractmethod
    def estimate(
        self, crowd: Crowd, method: Method, earlier: SavedFit | None, options: FitOptions
    ) -> E:
        """Run one of this task's aggregators."""

    @abstractmethod
    def tabulate(self, crowd: Crowd, found: E, earlier: SavedFit | None) -> Tables:
        """What `estimate` found, under the crowd's own names."""

    def view(self, result: Aggregation) -> View:
        """The result as the report reads it."""
        return self.view_type(result, aggregator_of(self.method_of(result.inference)))

    def method_of(self, found: Estimate) -> Method:
        """The method that made an estimate."""
        return found.own_method or self.methods[found.method]

    def output(self, result: Aggregation) -> pd.DataFrame:
        """The table that ``lfc aggregate`` writes."""
        return Aggregation.to_frame(result)

    def check_output(self, path: PathLike | None, read: FilesRead) -> None:
        """Refuse a path that `write` cannot or should not write to."""
        check_output(path, read)

    def write(self, result: Aggregation, path: PathLike) -> None:
        """Write the `output` in the format of the extension."""
        write_results(self.output(result), path)


class TakesTrusted(Task[E]):
    """Its `estimate` lets a crowd's trusted workers define the truth."""

    action = "take --trusted"


class TakesCorrections(Task[E]):
    """A checked label can be put in the place of an estimated one."""

    action = "take --corrections"

    @abstractmethod
    def with_gold(self, crowd: Crowd, source: GoldSource, reading: Reading, what: str) -> Crowd:
        """The crowd with these further checked labels, which its notes call ``what``."""

    @abstractmethod
    def fixed(self, crowd: Crowd, found: E) -> E:
        """The estimate with the crowd's checked labels certain, and nothing else changed."""


class SavesFits(Task[E]):
    """Its `estimate` can start from what an earlier batch showed about the workers."""

    action = "start from a prior, or save a fit for one"

    @abstractmethod
    def learned(self, crowd: Crowd, found: E) -> history.Rows:
        """This batch as weighted answers to items of known truth."""

    @abstractmethod
    def can_start_from(self, earlier: SavedFit) -> bool:
        """Whether a saved fit is of this task."""


class PoolsQuestions(Task[E]):
    action = "read several questions in one run"

    @abstractmethod
    def pooled_workers(self, results: Sequence[Aggregation]) -> pd.DataFrame:
        """The workers' table of several questions together."""


class Audits(Task[E]):
    action = "be audited"
    marking: ClassVar[type[Marking]]


class HasTargets(Audits[E]):
    action = "say how many answers an item needs"
    marking: ClassVar[type[Scoring]]

    @abstractmethod
    def targets(self, crowd: Crowd, found: E) -> np.ndarray:
        """What `estimate` found, as a label for each item that can be scored and trained on."""


class Scored(Task[E]):
    """`lfc_jax.compare` has default measures for it, since each item gets one label."""

    label_type: ClassVar[type]
    """``object`` for a class, and ``float`` for a number."""


class ShowsContent(Task[E]):
    """The items' own texts or images are no evidence, but the report can show them."""

    def with_shown(
        self, crowd: Crowd, source: Source, features: FeatureSource, reading: Reading
    ) -> Crowd:
        inputs = read_content(source, features, reading, crowd)
        if inputs.raw is None:
            raise InputError(f"{inputs.name}: holds numbers, and only texts or images are shown")
        raw = [inputs.raw[row] for row in inputs.rows_of(crowd.items, crowd.name)]
        note = f"The {inputs.kind} in {inputs.name} can be shown, and change no label."
        content = Content(inputs.name, inputs.kind, raw, None, False)
        return replace(crowd, content=content, notes=[*crowd.notes, note])


class TakesContent(HasTargets[E]):
    """The items' own texts, images or numbers can be evidence."""

    action = "take --features"
    by_word: ClassVar[bool] = False
    """Each word of an item has a label, and so a row of features."""

    def read_beside_content(
        self, source: Source, gold: GoldSource | None, reading: Reading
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

    def read_content(
        self, source: Source, features: FeatureSource | None, reading: Reading, crowd: Crowd
    ) -> Inputs:
        """What ``features`` holds of the items of ``crowd``, and perhaps of others."""
        if features is None:
            raise InputError("--encoder needs the items' texts or images: give --features")
        return read_content(source, features, reading, crowd)

    @abstractmethod
    def to_learn(self, found: E) -> np.ndarray:
        """What `estimate` found, as ``[rows, columns]`` for the content to predict."""

    @abstractmethod
    def with_content(
        self,
        crowd: Crowd,
        plain: E,
        earlier: SavedFit | None,
        learner: Learner,
        options: FitOptions,
    ) -> tuple[E, Opinion]:
        """What `estimate` found, with the content as evidence; and what the content alone says."""

    def opinion(self, crowd: Crowd, plain: E, learner: Learner) -> Opinion:
        """What content says that is not taken as evidence."""
        return self.with_content(crowd, plain, None, learner, {})[1]

    @abstractmethod
    def head(self, crowd: Crowd) -> Head:
        """The end of a predictor for this crowd."""

    def by_content(
        self, crowd: Crowd, inputs: Inputs, outputs: np.ndarray, opinion: Opinion
    ) -> pd.DataFrame:
        """The table of predictions, from outputs like those of ``opinion``."""
        return self.head(crowd).decode(inputs, outputs)

    @abstractmethod
    def at_gold(
        self, crowd: Crowd, gold: pd.Series, rows: np.ndarray, outputs: np.ndarray, opinion: Opinion
    ) -> tuple[np.ndarray, Opinion]:
        """The arguments of `by_content`, with these rows certain of their gold labels."""


class Labelled(NamedTuple):
    """Inputs, and the gold label of each: a class's code, a number or the codes of tags."""

    inputs: Inputs
    label: np.ndarray


class ValidationFiles(NamedTuple):
    features: FeatureSource | None
    labels: GoldSource | None


class TrainingFiles(NamedTuple):
    """Row i of ``inputs`` is the crowd's item i."""

    crowd: Crowd
    inputs: Inputs
    valid: Labelled | None


class Trains(TakesContent[E]):
    """A model can be trained from its annotations."""

    action = "train a network"

    def training_methods(self, name: str, crowd: Crowd) -> list[Method]:
        """The methods that ``lfc train --method`` tries. One that does not suit is refused."""
        check_choice("method", name, [AUTO, *METHODS])
        if crowd.anonymous and is_auto(name):
            return [VOTE]
        if name not in (VOTE.name, RIDGE.name):
            crowd.check_has_workers(f"--method {name}", "use --method vote")
        if is_auto(name):
            return [METHODS[name] for name in self.default_trainers(crowd)]
        sets = crowd.kind is SETS
        suited = [name for name, m in self.methods.items() if m.reads_sets or not sets]
        if name not in suited:
            what = f"the candidate sets in {crowd.name}" if sets else f"--task {self.name}"
            raise InputError(f"method {name} does not suit {what}; use one of {', '.join(suited)}")
        return [METHODS[name]]

    def read_inputs(self, source: FeatureSource, item_col: str | None) -> Inputs:
        """What a network takes."""
        return read_features(source, item_col)

    @abstractmethod
    def read_training(
        self,
        source: Source,
        gold: GoldSource | None,
        reading: Reading,
        features: FeatureSource | None,
        valid: ValidationFiles,
    ) -> TrainingFiles:
        """All that a training job reads."""

    @abstractmethod
    def default_trainers(self, crowd: Crowd) -> tuple[str, ...]:
        """The networks that ``auto`` may try, the likeliest to win first."""

    @abstractmethod
    def load_head(self, stored: Manifest) -> Head:
        """The head in a model's manifest."""


class TrainsOnTables(Trains[E]):
    """The features and the validation labels are tables with a row for each item."""

    def read_training(
        self,
        source: Source,
        gold: GoldSource | None,
        reading: Reading,
        features: FeatureSource | None,
        valid: ValidationFiles,
    ) -> TrainingFiles:
        valid_features, valid_labels = valid
        if features is None:
            raise InputError("training needs the items' features: give --features")
        if (valid_features is None) != (valid_labels is None):
            raise InputError("give both --valid-features and --valid-labels, or neither")
        source = with_content_aside(source, features)
        crowd, reading = self.read_beside_content(source, gold, reading)
        inputs = self.read_content(source, features, reading, crowd).select(crowd.items, crowd.name)
        if valid_labels is None or valid_features is None:
            return TrainingFiles(crowd, inputs, None)
        crowd, label, notes = self.read_labels(crowd, valid_labels, reading)
        held = self.read_inputs(valid_features, reading.get("item_col"))
        held = held.select(label.index, str(label.name))
        held = replace(held, notes=held.notes + notes)
        return TrainingFiles(crowd, inputs, Labelled(held, np.array(label.tolist())))

    @abstractmethod
    def read_labels(
        self, crowd: Crowd, source: GoldSource, reading: Reading
    ) -> tuple[Crowd, pd.Series, list[str]]:
        """The crowd with any new class, the validation labels in its codes, and notes.

        The labels have their file's name.
        """


def gold_table(source: GoldSource, reading: Reading, what: str = GOLD) -> Table:
    """Gold labels, whose columns may have the names that were given for the annotations."""
    return read_gold_table(source, reading.get("item_col"), reading.get("label_col"), what, reading)
