"""Find the layouts that a table may have, and the doubts about each.

This is the only place that guesses. `finding` looks for a layout, `checks` doubts what that reads,
and `trials` tries each hint. `detect` changes nothing in the table, and raises no `InputError`:

>>> from lfc_jax.io.labels.kinds import CLASSES
>>> table = Table("pets", pd.DataFrame({"item": ["a", "a"], "label": ["cat", "dog"]}))
>>> guess, hinted = detect(table, CLASSES, {})
>>> print(guess.layout, guess.doubts[0].missing_role, *guess.doubts[0].hints)
None worker --anonymous
>>> hinted.layout
Long(steps=(), item='item', worker=None, label='label')
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from lfc_jax.data.kind import LabelKind
from lfc_jax.io.detect.detector import Candidate, Detector, Doubt
from lfc_jax.io.detect.finding import examine, find_gold
from lfc_jax.io.detect.trials import OPENING_OPTIONS, Trials
from lfc_jax.io.formats.tables import open_annotations, open_start
from lfc_jax.io.reading import AmbiguityError, Reading
from lfc_jax.io.sources.parts import Source, gather
from lfc_jax.io.table import Table

__all__ = ["detect", "find_gold", "read_detected", "read_source"]


def detect(
    table: Table, kind: LabelKind, reading: Reading, detector: Detector | None = None
) -> Iterator[Candidate]:
    """Yield the candidate for the options as they are, then those that its doubts' hints lead to.

    There is always a first, and its doubts have only hints that worked on a sample. Each further
    candidate is searched for only when it is asked for.
    """
    detector = detector or Detector()
    first = examine(table, kind, reading, detector)
    doubts = [first.obstacle] if first.obstacle else first.doubts
    tried = tuple(Trials(table, detector).sift(doubt, kind, reading) for doubt in doubts)
    yield replace(first, doubts=tried)
    for hint in (hint for doubt in tried for hint in doubt.hints):
        if not hint.options.keys() & {*OPENING_OPTIONS, "task"}:
            other = examine(table, kind, hint.added_to(reading), detector)
            if other.layout is not None:
                yield other


def read_detected(table: Table, kind: LabelKind, reading: Reading) -> Table:
    """Read the table with the first candidate, unless a doubt stops that."""
    return next(detect(table, kind, reading)).read()


def read_source(source: Source, kind: LabelKind, reading: Reading) -> Table:
    """Open annotations and read them. The hints for a file that does not open are tried too."""
    source = gather(source, "annotations")
    try:
        table = open_annotations(source, reading)
    except AmbiguityError as error:
        unopened = Table(source.name, pd.DataFrame(), reopen=partial(open_start, source))
        raise Trials(unopened, Detector()).sift(Doubt.of(error), kind, reading).error() from None
    return read_detected(table, kind, reading)
