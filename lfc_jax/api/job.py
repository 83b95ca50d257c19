"""One training job as arrays, and the runs that are made on it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.api import posteriors
from lfc_jax.api.methods import METHODS
from lfc_jax.api.networks import Network
from lfc_jax.api.sweep import sweep
from lfc_jax.errors import DivergedError
from lfc_jax.io.crowd import Crowd
from lfc_jax.objectives import Consensus
from lfc_jax.training import Data, Examples, Run, Trainer, examples
from lfc_jax.training.monitors import Monitor


class Search(NamedTuple):
    """The table of a method's runs, and the best of them."""

    table: pd.DataFrame
    run: Run
    coverage: float
    trainer: Trainer
    examples: Examples


@dataclass(frozen=True)
class Job:
    """``options`` are passed on to `sweep`."""

    network: Network
    x: np.ndarray
    sentences: list[list[str]] | None
    monitor: Monitor
    keep: str
    seed: int
    options: dict[str, Any]

    def examples(self, crowd: Crowd) -> Examples:
        """The job's inputs with these annotations."""
        size = self.network.batch_size
        lengths = None if self.sentences is None else [len(s) for s in self.sentences]
        return examples(self.x, crowd.annotations(), batch_size=size, lengths=lengths)

    def search(
        self, name: str, crowd: Crowd, valid: Examples | None, coverages: tuple[float, ...]
    ) -> Search:
        """Train at each coverage, and keep the run with the best validation score."""
        method, network = METHODS[name], self.network
        if method.aggregator:
            crowd = posteriors.as_one_worker(crowd, self._posterior(method.aggregator, crowd))
        trainer = Trainer(
            network.module,
            method.objective,
            epochs=network.epochs,
            pretrain_epochs=0
            if isinstance(method.objective, Consensus)
            else network.pretrain_epochs,
            patience=network.patience,
            keep=self.keep,
            monitor=self.monitor,
        )
        data = Data(self.examples(crowd), valid, network.pretrained)
        title = self.options["progress"] and f"Training {name}"
        options: dict[str, Any] = self.options | {"progress": title}
        if options["selector_rate"] is None:
            options["selector_rate"] = method.selector_rate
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
                f"training with {name} diverged in epoch {table['epochs_run'].max()}, so there is "
                "no model; try a lower --learning-rate, and look for extreme features or labels"
            )
        best = int(np.where(table["diverged"], -np.inf, table["score"].fillna(0)).argmax())
        run: Any = table.pop("run")[best]
        table.insert(0, "method", name)
        table["chosen"] = table.index == best
        return Search(table, run, float(table["coverage"][best]), trainer, data.train)

    def refit(self, name: str, crowd: Crowd, found: Search) -> Search:
        """Train on all of ``crowd`` with the coverage and the epochs that were found."""
        epochs = int(found.run.epoch) - found.trainer.pretrain_epochs
        job = replace(self, network=replace(self.network, epochs=epochs))
        return job.search(name, crowd, None, (found.coverage,))

    def _posterior(self, aggregator: str, crowd: Crowd) -> np.ndarray:
        if aggregator not in posteriors.JOINT:
            return posteriors.aggregated(crowd, aggregator, self.sentences, self.seed)
        rate = self.options["learning_rate"]
        return posteriors.learned_jointly(crowd, aggregator, self.network, self.x, rate, self.seed)
