"""One training job as arrays, and the runs that are made on it."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import numpy as np

from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import DivergedError
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.head import Head
from lfc_jax.models.inputs import Numbers, Words
from lfc_jax.models.networks import Network
from lfc_jax.objectives import Consensus
from lfc_jax.objectives.base import NUMBERS
from lfc_jax.registry import Method
from lfc_jax.search import targets
from lfc_jax.search.runs import CurveRow, Runs, outcome
from lfc_jax.tasks.task import Trains
from lfc_jax.training import Data, Examples, Hyper, Run, Trainer, examples
from lfc_jax.training.chunk import Member
from lfc_jax.training.inputs import epoch_work
from lfc_jax.training.run import Callback
from lfc_jax.training.sweep import in_this_context

# Numbers in the inputs, and `epoch_work` times the epochs.
_MOST_HELD, _MOST_BRIEF = 2**24, 2**25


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


class Wanted(NamedTuple):
    """A search that is yet to be made. Without ``epochs``, it has the network's."""

    method: Method
    crowd: Crowd
    valid: Examples | None
    coverages: tuple[float, ...]
    epochs: int | None = None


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

    @property
    def is_brief(self) -> bool:
        """Whether its runs take less time than compiling them does, as on a small table."""
        work = epoch_work(self.x) * self.network.epochs
        return not isinstance(self.network.encoder, Words) and work <= _MOST_BRIEF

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

    @contextmanager
    def searches(
        self, wanted: Sequence[Wanted], ahead: bool = True
    ) -> Iterator[list[Callable[[], Search]]]:
        """A function for each search. With ``ahead``, other threads compile them meanwhile.

        Compiling a small network takes longer than training it, and keeps only one core busy.
        """
        # Each search holds a copy of the inputs, and processes must take their steps in one order.
        ahead &= (
            len(wanted) > 1 and math.prod(self.x.shape) <= _MOST_HELD and jax.process_count() == 1
        )
        if not ahead:
            yield [partial(lambda one: self._prepared(one)(), one) for one in wanted]
            return
        pool = ThreadPoolExecutor()
        try:
            prepare = in_this_context(partial(self._prepared, compiled=True))
            yield [partial(lambda x: x.result()(), pool.submit(prepare, one)) for one in wanted]
        finally:
            pool.shutdown(cancel_futures=True)

    def _prepared(self, wanted: Wanted, compiled: bool = False) -> Callable[[], Search]:
        """It will train at each coverage, and keep the run with the best validation score."""
        method, crowd, valid, coverages, epochs = wanted
        if method.objective is None:
            crowd = targets.as_one_worker(crowd, self._targets(method, crowd))
        trainer = self._trainer(method, self.network.epochs if epochs is None else epochs)
        data = Data(self.examples(crowd), valid, self.network.pretrained)
        members = [(self.seed, self.tuning.hyper(method, coverage)) for coverage in coverages]
        runs = Runs(trainer, data, members, checkpoints=self.checkpoints)
        if compiled:
            runs.compile()
        return partial(self._search, wanted, trainer, data.train, runs)

    def _search(self, wanted: Wanted, trainer: Trainer, examples: Examples, todo: Runs) -> Search:
        method = wanted.method

        def settings(member: Member) -> dict[str, object]:
            numbers = {name: getattr(member[1], name) for name in NUMBERS}
            return {"method": method.name, "seed": self.seed, **numbers}

        def after_epoch(member: Member, row: CurveRow) -> None:
            assert self.callback is not None
            self.callback(settings(member) | row | {"score": float(self.head.score(row["score"]))})

        trained = todo.train(
            title=f"Training {method.name}" if self.progress else None,
            tolerance_is_fixed=True,
            after_epoch=after_epoch if self.callback else None,
        )
        members, runs = zip(*trained, strict=True)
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
        return Search(method, rows, runs[best], wanted.coverages[best], trainer, examples)

    def refits(self, crowd: Crowd, searches: Sequence[Search]) -> list[Search]:
        """Train on all of ``crowd`` with the coverages and the epochs that were found."""
        wanted = [
            Wanted(
                x.method, crowd, None, (x.coverage,), int(x.run.epoch) - x.trainer.pretrain_epochs
            )
            for x in searches
        ]
        with self.searches(wanted) as each:
            return [search() for search in each]

    def _trainer(self, method: Method, epochs: int) -> Trainer:
        objective: Any = method.objective or Consensus()
        if hasattr(objective, "per_answer"):
            objective = replace(objective, per_answer=self.head.loss)
        network = self.network
        return Trainer(
            network.module,
            objective,
            epochs=epochs,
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
