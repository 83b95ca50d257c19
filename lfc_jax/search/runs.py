"""Train some runs of one trainer, with checkpoints and progress. `sweep` and `train` share it."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

import jax

from lfc_jax.errors import first_few, warn
from lfc_jax.io.progress import progress_bar
from lfc_jax.io.sources.files import PathLike
from lfc_jax.search.resuming import take_over
from lfc_jax.storage.checkpoints import Checkpoints
from lfc_jax.storage.fingerprints import describe, fingerprint
from lfc_jax.storage.job_names import job_name
from lfc_jax.training import Data, Run, Trainer, chunk, program
from lfc_jax.training import sweep as engine
from lfc_jax.training.chunk import Member
from lfc_jax.training.run import curve_row

CurveRow = dict[str, float]
OUTCOME = ("score", "epoch", "epochs_run", "diverged")


def name_of(member: Member) -> str:
    """The name of a seed with its hyperparameters, as checkpoints have it."""
    return fingerprint(describe(member), ())


class Runs:
    """Some runs of one trainer, traced and planned. Members that are equal count once."""

    def __init__(
        self,
        trainer: Trainer,
        data: Data,
        members: Sequence[Member],
        *,
        checkpoints: PathLike | None = None,
        checkpoint_seconds: float = 30.0,
        memory: int | None = None,
    ) -> None:
        distinct, hyper = {name_of(member): member for member in members}, members[0][1]
        running, traced, store = trainer, None, None
        if checkpoints is not None:
            running, traced, computes = program.trace_afresh(trainer, data, hyper)
            job = job_name(trainer, data)
            store = Checkpoints(Path(checkpoints), job, computes, distinct, checkpoint_seconds)
        if hyper.extra and (
            unread := program.unread(traced or program.trace(trainer, data, hyper), hyper)
        ):
            warn(f"nothing reads {first_few(unread)} from hyper.extra, so the grid repeats runs")
        self._trainer, self._data, self._members, self._store = running, data, distinct, store
        self._plan = engine.plan(running, data, hyper, len(distinct), memory)

    def compile(self) -> None:
        """Do now what `train` would begin with."""
        member = next(iter(self._members.values()))
        chunk.compile_ahead(self._trainer, self._data, member, self._plan.size)

    def train(
        self,
        *,
        title: str | None,
        tolerance_is_fixed: bool = False,
        after_epoch: Callable[[Member, CurveRow], object] | None = None,
    ) -> Generator[tuple[Member, Run], None, None]:
        """Each member with its run, in order. Progress shows under ``title``, if there is one.

        Calls of ``after_epoch`` come from other threads, one at a time. `take_over` describes
        ``tolerance_is_fixed``.
        """
        job, one_at_a_time = (self._trainer, self._data, self._members), threading.Lock()
        if self._store is not None:
            take_over(self._store, *job, self._plan.size, tolerance_is_fixed=tolerance_is_fixed)

        def tell(name: str, row: CurveRow) -> None:
            assert after_epoch is not None
            with one_at_a_time:
                after_epoch(self._members[name], row)

        with progress_bar(title or "", bool(title) and jax.process_index() == 0) as report:
            told = tell if after_epoch else None
            with closing(engine.run_members(*job, self._plan, self._store, report, told)) as runs:
                yield from zip(self._members.values(), runs, strict=True)


def curve(run: Run) -> list[CurveRow]:
    """A row for each epoch that was run."""
    return [curve_row(run, epoch + 1) for epoch in range(run.epochs_run)]


def outcome(run: Run) -> dict[str, float]:
    """How a run ended, as plain numbers."""
    return {name: getattr(run, name).item() for name in OUTCOME}
