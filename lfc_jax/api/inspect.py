"""``lfc_jax.inspect``: the columns of a source and the ways to read it, with nothing fitted."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Unpack

import pandas as pd

from lfc_jax.api.inspection import Inspection, PossibleReading, describe_columns, first_answers
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.files_read import recording
from lfc_jax.errors import InputError
from lfc_jax.io.content.column import with_fields
from lfc_jax.io.detect.checks import INSPECT
from lfc_jax.io.detect.detector import Detector
from lfc_jax.io.detect.guesses import long_guesses
from lfc_jax.io.formats.heads import head_of
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.questions import may_be_several, question_names
from lfc_jax.io.reading import AmbiguityError, Hint, Reading, check_reading, flag, listed, roles_of
from lfc_jax.io.sources.files import STANDARD_INPUT, Held, hold, is_file
from lfc_jax.io.sources.parts import Parts, Source
from lfc_jax.io.table import Table
from lfc_jax.tasks import TASKS, find_task

_DEFAULT_TASK = "classification"
_OF_CLASSES = _DEFAULT_TASK, "multilabel"
_GUESSED = "These roles are a guess from the cells, so check the first answers."
_MOST_READINGS = 6
_MOST_TRIES = 24


class Found(NamedTuple):
    task: str
    options: Reading
    crowd: Crowd


@recording()
def inspect(
    annotations: Source, *, task: str | None = None, **reading: Unpack[Reading]
) -> Inspection:
    """Show a source's columns, the readings that are possible, and what the best one parses.

    Nothing is fitted, and of a large file only the first rows are read. A source that no reading
    suits is no error: the result's ``problem`` says what is wrong.

    Args:
        annotations: As for `aggregate`.
        task: The task to read for. By default, any that suits.
        **reading: Options that every reading starts from. See docs/input.md.

    Raises:
        InputError: The source cannot be opened.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"item": list("ttuu"), "label": ["cat", "cat", "dog", "cat"]})
    >>> inspect(frame).readings[0].options
    {'anonymous': True}
    """
    check_reading("inspect", reading)
    first = find_task(task or _DEFAULT_TASK).name
    search = _Search(annotations)
    problem = search.follow(first, reading)
    table = search.opened(search.found[0].options if search.found else reading)
    has_enough_rows = bool(table and len(table.frame) >= Detector.enough_rows)
    for agreement, hint in long_guesses(table, reading, Detector())[:4] if table else []:
        if not search.found or (agreement > Detector.least_kappa and has_enough_rows):
            search.follow(first, hint.added_to(reading), _GUESSED)
    if task is None:
        for other in search.other_tasks(reading):
            search.follow(*other)
    found = sorted(search.found, key=lambda one: _are_measurements(one.crowd))[:_MOST_READINGS]
    if found and (table is None or found[0].options.get("no_header")):
        table = search.opened(found[0].options)
    if not found and search.elsewhere:
        problem += f"\n  {search.elsewhere[0]}"
    return Inspection(
        name=search.source.name,
        is_sample=search.source.is_sample,
        columns=describe_columns(with_fields(table).frame if table else pd.DataFrame()),
        readings=[_as_reading(annotations, one) for one in found],
        answers=first_answers(found[0].crowd) if found else pd.DataFrame(),
        problem=problem.replace(f" {INSPECT}.", ""),
    )


class _Search:
    """Reads a sample as ``lfc aggregate`` would, and follows the hints of each refusal."""

    def __init__(self, annotations: Source) -> None:
        try:
            self.source = head_of(annotations)
        except InputError:
            if not is_file(annotations):
                raise
            hold(annotations)  # A folder with no table in it may still hold some task's files.
            self.source = Parts(str(annotations), [])
        # A task's reader may take more of a folder's files than its tables.
        on_disk = not any(isinstance(part.content, Held) for part in self.source.parts)
        self.sample = annotations if on_disk and not self.source.is_sample else self.source
        self.found: list[Found] = []
        self.elsewhere: list[str] = []  # Why the tasks that hints named did not read it either.
        self.tried: list[tuple[str, Reading]] = []

    def follow(self, task: str, options: Reading, note: str = "") -> str:
        """Add the readings to which these options lead. Return why they are none themselves."""
        is_full = len(self.found) >= _MOST_READINGS or len(self.tried) >= _MOST_TRIES
        if is_full or task not in TASKS or (task, options) in self.tried:
            return ""
        self.tried.append((task, options))
        try:
            crowd = self._read(task, options)
        except InputError as error:
            for hint in error.hints if isinstance(error, AmbiguityError) else ():
                other = str(hint.options.get("task", task))
                if (problem := self.follow(other, hint.added_to(options))) and other != task:
                    self.elsewhere.append(f"With --task {other}: {problem}")
            return str(error)
        if all(_facts(task, crowd) != _facts(x.task, x.crowd) for x in self.found):
            self.found.append(Found(task, options, replace(crowd, notes=[*crowd.notes, note])))
        return ""

    def other_tasks(self, given: Reading) -> Iterator[tuple[str, Reading]]:
        """With no reading yet, the tasks of other files. Else those that suit its labels."""
        if not self.found:
            names = [] if self.elsewhere else TASKS
            yield from ((name, given) for name in names if name not in _OF_CLASSES)
            return
        _, options, crowd = self.found[0]
        if crowd.has_sets:
            yield "multilabel", options
        elif len(crowd.classes) > 2 and looks_numeric(crowd.classes.to_series()).all():
            yield "regression", options

    def opened(self, options: Reading) -> Table | None:
        """The table before any role is assigned, if the source is one."""
        for own in (options, Reading(), Reading(no_header=True)):
            with suppress(InputError):
                return open_table(self.source, roles_of(options), "annotations", reading=own)
        return None

    def _read(self, name: str, options: Reading) -> Crowd:
        """Of several questions, the first stands for all."""
        task = find_task(name)
        if may_be_several(options.get("question")):
            questions = question_names(self.source, options, task.kind)
            if not questions.names:
                raise InputError(f"{self.source.name}: no question can be aggregated")
            first = Hint({questions.option: questions.names[0]})
            options = first.added_to(options | {"question": None})
        return task.read(self.sample, None, options)


def _facts(task: str, crowd: Crowd) -> tuple[str, int, str]:
    return task, len(crowd.item), crowd.how_read


def _are_measurements(crowd: Crowd) -> bool:
    """Whether numbers were read as classes, though they have fractions or are very many."""
    numbers = pd.to_numeric(crowd.classes.to_series().astype(str), errors="coerce")
    return bool(numbers.notna().all() and (len(numbers) > 20 or (numbers % 1 > 0).any()))


def _as_reading(source: Source, found: Found) -> PossibleReading:
    sources = source if isinstance(source, list | tuple) else [source]
    files = [str(x) if is_file(x) else "FILE" for x in sources]
    files = ["-" if name == STANDARD_INPUT else name for name in files]
    options: Reading = {}
    flags = Hint({}) if found.task == _DEFAULT_TASK else flag("task", found.task)
    for option, value in found.options.items():
        if value is not None and value is not False:
            options[option] = value  # type: ignore[literal-required]
            if isinstance(value, str | bool):
                flags += Hint({option: value})
            else:
                flags += flag(option, *listed(value))
    command = f"lfc aggregate {shlex.join(files)} {flags}".strip()
    summary = "\n".join(found.crowd.describe()).replace(f" {INSPECT}.", "").strip()
    return PossibleReading(command, found.task, options, summary)
