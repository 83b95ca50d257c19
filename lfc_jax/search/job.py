"""One training job as arrays, and the runs that are made on it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.api.sweep import sweep
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import DivergedError
from lfc_jax.io.labels.kinds import TICKS
from lfc_jax.models.head import Head
from lfc_jax.models.networks import Network
from lfc_jax.objectives import Consensus
from lfc_jax.registry import Method
from lfc_jax.search import targets
from lfc_jax.tasks import Task
from lfc_jax.training import Data, Examples, Run, Trainer, examples
from lfc_jax.training.run import Callback


class Search(NamedTuple):
    """The table of a method's runs, and the best of them."""

    method: Method
    table: pd.DataFrame
    run: Run
    coverage: float
    trainer: Trainer
    examples: Examples


@dataclass(frozen=True, kw_only=True)
class Job:
    """``x`` is the encoded inputs. ``options`` are passed on to `sweep`."""

    task: Task
    head: Head
    network: Network
    x: np.ndarray
    lengths: np.ndarray | None
    keep: str
    seed: int
    callback: Callback | None
    options: dict[str, Any]

    def examples(self, crowd: Crowd) -> Examples:
        """The job's inputs with these annotations and gold labels."""
        size = self.network.batch_size
        gold = crowd.gold and crowd.gold._replace(label=crowd.padded(crowd.gold.label))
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
        title = self.options["progress"] and f"Training {method.name}"
        options: dict[str, Any] = self.options | {"progress": title}
        if options["selector_rate"] is None:
            options["selector_rate"] = method.selector_rate
        if (callback := self.callback) is not None:
            options["callback"] = lambda row: callback(
                {"method": method.name} | row | {"score": float(self.head.score(row["score"]))}
            )
        table = sweep(
            trainer,
            data,
            [self.seed],
            coverage=coverages,
            evaluate=lambda run: {"run": run},
            **options,
        )
        if table["diverged"].all():
            raise DivergedError(
                f"training with {method.name} diverged in epoch {table['epochs_run'].max()}, so "
                "there is no model; try a lower --learning-rate, and look for extreme features or "
                "labels"
            )
        best = int(np.where(table["diverged"], -np.inf, table["score"].fillna(0)).argmax())
        run: Any = table.pop("run")[best]
        table.insert(0, "method", method.name)
        table["chosen"] = table.index == best
        return Search(method, table, run, float(table["coverage"][best]), trainer, data.train)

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
            keep=self.keep,
            monitor=self.head.monitor,
            tolerance=self.head.tolerance,
        )

    def _targets(self, method: Method, crowd: Crowd) -> np.ndarray:
        if method.joint is None:
            return targets.aggregated(self.task, crowd, method, self.seed)
        rate = self.options["learning_rate"]
        return targets.learned_jointly(crowd, method, self.network, self.x, rate, self.seed)
