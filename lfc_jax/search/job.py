"""One training job as arrays, and the runs that are made on it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import DivergedError
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Numbers
from lfc_jax.models.networks import Network
from lfc_jax.objectives import Consensus
from lfc_jax.objectives.base import NUMBERS
from lfc_jax.registry import Method
from lfc_jax.search import targets
from lfc_jax.search.runs import CurveRow, outcome, train_members
from lfc_jax.tasks.task import Trains
from lfc_jax.training import Data, Examples, Hyper, Run, Trainer, examples
from lfc_jax.training.chunk import Member
from lfc_jax.training.run import Callback


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The options for networks, as the user gave them. None is an option that was not given."""

    coverage: float | None = None
    penalty: float | None = None
    learning_rate: float | None = None
    selector_rate: float | None = None
    keep: str | None = None
    epochs: int | None = None
    pretrain_epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    embeddings: PathLike | None = None
    train_embeddings: bool | None = None

    @property
    def is_given(self) -> bool:
        """Whether the user gave any, and so asks for a network."""
        return self != Tuning()

    def scheduled(self, network: Network) -> Network:
        """The network with the parts of its schedule that were given."""
        names = "epochs", "pretrain_epochs", "patience", "batch_size"
        return replace(network, **{x: n for x in names if (n := getattr(self, x)) is not None})

    def hyper(self, method: Method, coverage: float) -> Hyper:
        """The given numbers, and otherwise the method's or `Hyper`'s own."""
        given = {x: value for x in NUMBERS if (value := getattr(self, x)) is not None}
        hyper = replace(Hyper(**given), coverage=coverage)
        if self.selector_rate is not None:
            return hyper
        return replace(hyper, selector_rate=method.selector_rate or hyper.learning_rate)


class Search(NamedTuple):
    """A method's runs, and the best of them. ``rows`` has each one's settings and outcome."""

    method: Method
    rows: list[dict[str, object]]
    run: Run
    coverage: float
    trainer: Trainer
    examples: Examples


@dataclass(frozen=True, kw_only=True)
class Job:
    """``x`` is the encoded inputs."""

    task: Trains
    head: Head
    network: Network
    x: Numbers
    lengths: np.ndarray | None
    tuning: Tuning
    seed: int
    callback: Callback | None
    checkpoints: PathLike | None
    progress: bool

    def examples(self, crowd: Crowd) -> Examples:
        """The job's inputs with these annotations and gold labels."""
        size = self.network.batch_size
        gold = crowd.gold and crowd.gold._replace(label=crowd.padded(np.asarray(crowd.gold.label)))
        return examples(
            self.x,
            crowd.annotations(),
            batch_size=size,
            lengths=self.lengths,
            gold=gold,
            multilabel=crowd.kind is TICKS,
        )

    def search(
        self, method: Method, crowd: Crowd, valid: Examples | None, coverages: tuple[float, ...]
    ) -> Search:
        """Train at each coverage, and keep the run with the best validation score."""
        if method.objective is None:
            crowd = targets.as_one_worker(crowd, self._targets(method, crowd))
        trainer = self._trainer(method)
        data = Data(self.examples(crowd), valid, self.network.pretrained)
        members = [(self.seed, self.tuning.hyper(method, coverage)) for coverage in coverages]

        def settings(member: Member) -> dict[str, object]:
            numbers = {name: getattr(member[1], name) for name in NUMBERS}
            return {"method": method.name, "seed": self.seed, **numbers}

        def after_epoch(member: Member, row: CurveRow) -> None:
            assert self.callback is not None
            self.callback(settings(member) | row | {"score": float(self.head.score(row["score"]))})

        trained = train_members(
            trainer,
            data,
            members,
            title=f"Training {method.name}" if self.progress else None,
            checkpoints=self.checkpoints,
            tolerance_is_fixed=True,
            after_epoch=after_epoch if self.callback else None,
        )
        runs = [run for _, run in trained]
        if all(run.diverged for run in runs):
            raise DivergedError(
                f"training with {method.name} diverged in epoch "
                f"{max(run.epochs_run for run in runs)}, so there is no model; try a lower "
                "--learning-rate, and look for extreme features or labels"
            )
        best = int(
            np.argmax(
                [-np.inf if run.diverged else float(np.nan_to_num(run.score)) for run in runs]
            )
        )
        rows = [
            settings(member) | outcome(run) | {"chosen": run is runs[best]}
            for member, run in zip(members, runs, strict=True)
        ]
        return Search(method, rows, runs[best], coverages[best], trainer, data.train)

    def refit(self, crowd: Crowd, found: Search) -> Search:
        """Train on all of ``crowd`` with the coverage and the epochs that were found."""
        epochs = int(found.run.epoch) - found.trainer.pretrain_epochs
        job = replace(self, network=replace(self.network, epochs=epochs))
        return job.search(found.method, crowd, None, (found.coverage,))

    def _trainer(self, method: Method) -> Trainer:
        objective: Any = method.objective or Consensus()
        if hasattr(objective, "per_answer"):
            objective = replace(objective, per_answer=self.head.loss)
        network = self.network
        return Trainer(
            network.module,
            objective,
            epochs=network.epochs,
            pretrain_epochs=0 if isinstance(objective, Consensus) else network.pretrain_epochs,
            patience=network.patience,
            keep=self.tuning.keep or Trainer.keep,
            monitor=self.head.monitor,
            tolerance=self.head.tolerance,
        )

    def _targets(self, method: Method, crowd: Crowd) -> np.ndarray:
        if method.joint is None:
            return targets.aggregated(self.task, crowd, method, self.seed)
        rate = self.tuning.learning_rate or cast(float, Hyper.learning_rate)
        return targets.learned_jointly(crowd, method, self.network, self.x, rate, self.seed)
