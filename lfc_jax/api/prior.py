"""What a result starts from, and how it adds itself to a saved fit that other runs may share."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.files_read import unrecorded
from lfc_jax.io.destinations import Stamp, is_stream, locked, stamp
from lfc_jax.io.sources.files import PathLike
from lfc_jax.storage.saved_fit import Batch, SavedFit, check_fit_writable, read_fit, write_fit
from lfc_jax.tasks import find_task, history
from lfc_jax.tasks.batches import batch_id, joined, place_of, total, with_batch
from lfc_jax.tasks.result import Aggregation, job_of
from lfc_jax.tasks.task import SavesFits

_OF_A_RESULT = "the earlier result"


@dataclass(frozen=True, eq=False)
class Prior:
    """The earlier batches, and their sum. Without any, ``fit`` is None.

    ``seen`` has each file's stamp from before the run read it, by its full path.
    """

    fit: SavedFit | None = None
    batches: list[Batch] = field(default_factory=list)
    seen: dict[str, Stamp] = field(default_factory=dict)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """From a saved fit."""
        full = os.path.realpath(os.path.expanduser(path))  # noqa: PTH111
        seen = {full: stamp(full)}
        return cls(*read_fit(path), seen)

    def after(self, result: Aggregation) -> Self:
        """With the batch of a result that started from this prior."""
        batches = with_batch(self.batches, self._batch(result))
        return replace(self, fit=total(batches, _OF_A_RESULT), batches=batches)

    def having_seen(self, path: PathLike, before: Stamp) -> Self:
        """With the stamp that a file had when the run began, unless it is the prior's own."""
        return replace(self, seen={os.path.realpath(path): before} | self.seen)

    def for_batch(self, crowd: Crowd) -> tuple[Crowd, SavedFit | None]:
        """The crowd and its history in the same codes. Its own answers are never its history."""
        if (earlier := self.fit) is None:
            return crowd, None
        crowd.check_has_workers("--prior")
        if (at := place_of(self.batches, batch_id(crowd))) is not None:
            note = f"This batch is in {earlier.name} already, so it is left out of the prior"
            if others := len(self.batches[at].ids) - 1:
                note = f"Warning: {note}, as are the {others:,} that were added up with it"
            crowd = replace(crowd, notes=[*crowd.notes, f"{note}. It is never counted twice."])
            if len(self.batches) == 1:
                return crowd, None
            earlier = total(self.batches, earlier.name, without=at)
        return history.match(crowd, earlier)

    def save_with(self, result: Aggregation, path: PathLike) -> None:
        """Write these batches and the result's, and any that reached the file since it was seen."""
        own, batches = self._batch(result), self.batches
        check_fit_writable(path, result.crowd.files)
        is_file = not is_stream(path)
        with locked(path) if is_file else nullcontext():
            now = stamp(path) if is_file else None
            if now is not None and now != self.seen.get(os.path.realpath(path), now):
                with unrecorded():
                    batches = joined(read_fit(path)[1], batches, own, str(path))
            batches = with_batch(batches, own)
            write_fit(total(batches, str(path)), batches, path)

    def _batch(self, result: Aggregation) -> Batch:
        task, job = find_task(result.task).require(SavesFits), job_of(result)
        crowd = job.crowd
        crowd.check_has_workers("a saved fit")
        rows = task.learned(result.crowd, result.inference)
        fit = history.saved_fit(result.crowd, rows, result.record)
        batch = Batch((batch_id(crowd),), fit, crowd.spelling.keep_case)
        before = self.batches[: place_of(self.batches, batch.ids[0])]
        if job.earlier is None or not before:
            return batch
        return replace(batch, follows=before[-1].ids[-1], faded=self._faded(crowd, job.earlier))

    def _faded(self, crowd: Crowd, used: SavedFit) -> pd.Series:
        """The share of each worker's history that the fit kept, where that is not all of it."""
        whole = self.for_batch(crowd)[1]
        assert whole is not None
        before, after = (np.bincount(x.worker, x.weight, len(x.workers)) for x in (whole, used))
        kept = np.divide(after, before, out=np.ones(len(before)), where=before > 0)
        return pd.Series(kept, used.workers)[kept < 1 - 1e-6]
