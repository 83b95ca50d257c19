"""Try a hint on a sample of the table before it is given, and follow it until the table is read."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError
from lfc_jax.io.columns import called, candidates, is_of_an_export
from lfc_jax.io.detect.checks import INSPECT, Tally
from lfc_jax.io.detect.detector import Candidate, Detector, Doubt, coded, groups, n_groups
from lfc_jax.io.detect.finding import examine
from lfc_jax.io.labels.kinds import Number
from lfc_jax.io.reading import Hint, Reading, listed
from lfc_jax.io.table import Table

# A table must be opened again for these options to count.
OPENING_OPTIONS = {"no_header", "file_is_worker", "sheet"}


class Trials:
    """The trials for one doubt, which share a budget. A table that did not open has no rows."""

    def __init__(self, table: Table, detector: Detector) -> None:
        self.table, self.detector, self.left = table, detector, detector.most_trials

    def sift(self, doubt: Doubt, kind: LabelKind, reading: Reading) -> Doubt:
        """The doubt with only the hints that work. With none, it points to ``lfc inspect``."""
        hints = []
        for hint in doubt.hints:
            if not hint.condition:  # One of the choices that the doubt only lists.
                hints.append(hint)
            elif way := next(self.ways(hint, doubt, kind, reading), None):
                task = {k: x for k, x in way.options.items() if k == "task"}
                hints.append(hint + Hint(task))
        fault = doubt.fault
        is_lost = not any(hint.condition or not doubt.missing_role for hint in hints)
        if doubt.stops and is_lost and (doubt.hints or doubt.missing_role or doubt.is_flaw):
            fault = f"{fault.removesuffix('.')}. {INSPECT}."
        return replace(doubt, fault=fault, hints=tuple(hints))

    def ways(
        self, hint: Hint, doubt: Doubt, kind: LabelKind, reading: Reading, depth: int = 1
    ) -> Iterator[Hint]:
        """A hint for ``doubt`` with each series of further hints that ends in a sound reading.

        The hint also stands alone if it gets as far as another role, which nothing yet names.
        """
        if "task" in hint.options and hint.kind is None:
            yield hint  # That task has its own reader, with its own checks.
            return
        if self.left <= 0 or depth > self.detector.longest_way:
            return
        self.left -= 1
        try:
            found = self._examine(hint.stand_in or hint, hint.kind or kind, reading)
        except InputError as error:
            obstacle: Doubt | None = Doubt.of(error)
        else:
            if any(x.is_flaw for x in found.doubts) or (found.answers and not self.is_sound(found)):
                return
            obstacle = found.obstacle
        if obstacle is None:
            yield hint
            return
        is_open = bool(obstacle.missing_role) and obstacle.missing_role != doubt.missing_role
        is_open |= bool(obstacle.missing_role and hint.options.keys() & OPENING_OPTIONS)
        for further in obstacle.hints:
            # Any reading can be forced through by keeping all its repeats, so that shows nothing.
            is_forced = further.options in ({"repeats": "keep"}, {"repeats": "join"})
            if not is_forced and (both := hint + further) != hint:
                for way in self.ways(both, obstacle, kind, reading, depth + 1):
                    is_open = False
                    yield way
        if is_open:
            yield hint

    def is_sound(self, found: Candidate) -> bool:
        """Whether a reading keeps most rows, has items with several answers, and suits its kind."""
        long = found.answers
        assert long is not None
        if "item" not in long.columns:
            return True
        items, labels = coded(long.columns["item"]), coded(long.columns["label"])
        workers = np.arange(len(items))
        if "worker" in long.columns and found.reading.get("repeats", "last") == "last":
            workers = coded(long.columns["worker"])
            if long.origins and long.origins.workers:
                workers = groups(workers, long.origins.file_of(long.frame.index))
        given = (labels >= 0) | bool(found.kind.question_type)
        named = given & (items >= 0) & (workers >= 0)
        tally = Tally(
            int(given.sum()), n_groups(items[named], workers[named]), n_groups(items[named])
        )
        is_counted = "share" in long.columns or long.is_sample
        if not tally.kept or any(tally.flaws(self.detector, expects_overlap=not is_counted)):
            return False
        if not isinstance(found.kind, Number):
            return True
        if found.reading.get("repeats") == "join":
            return False
        label = found.kind.from_export(long.columns["label"][given])
        return found.kind.could_be_workers([replace(long, columns={"label": label})])[0]

    def _examine(self, hint: Hint, kind: LabelKind, reading: Reading) -> Candidate:
        table, reading = self.table, hint.added_to(reading)
        must_open = hint.options.keys() & OPENING_OPTIONS or not len(table.frame)
        if must_open and table.reopen is not None:
            table = table.reopen(reading)
        return examine(self._sample(table, reading), kind, reading, self.detector)

    def _sample(self, table: Table, reading: Reading) -> Table:
        """All the rows of some items, if a column plainly names those, and else the first rows."""
        frame, most = table.frame, self.detector.trial_rows
        if len(frame) <= most:
            return table
        given = reading.get("item_col")
        parts = [name for part in listed(given) for name in called(frame, part)]
        names = candidates(frame, "item", given) or parts
        item = frame[names[0]] if names and not any(map(is_of_an_export, frame)) else None
        if isinstance(item, pd.Series):
            rows = replace(self.detector, sample_rows=most).whole_items(item)
            if item.iloc[rows].astype(str).nunique() > 1:
                return replace(table, frame=frame.iloc[rows])
        return replace(table, frame=frame.iloc[:most], is_sample=True)
