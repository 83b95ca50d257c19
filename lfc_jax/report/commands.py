"""Whole commands that run a job again with something added, for a page that names no folders."""

import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path, PurePath

from lfc_jax.io.reading import listed
from lfc_jax.tasks.result import Aggregation

_STAND_INS = {"prior": "prior.json", "encoder": "encoder"}
_MOST_NAMED = 5
_OF_ESTIMATE = {"audit", "task", "method", "gold", "corrections", "seed"}
_OF_DRAW = "size", "out", "favour"
_WRITERS = {
    "out": "result.write",
    "report": "result.report",
    "suggest_out": "result.suggest().to_csv",
    "workers_out": "result.workers.to_csv",
}


class Commands:
    """They are to be run in the folder that holds the job's files, and replace none of those."""

    def __init__(self, result: Aggregation) -> None:
        self._call = call = result.call
        self._reading = call.reading if result.questions else result.job.reading
        self._inputs = dict(call.inputs)
        # Gold for several questions has a layout that one question alone does not take.
        if not result.questions and dict(self._reading) != dict(call.reading):
            self._inputs |= {x: [None] for x in ("gold", "corrections") if x in call.inputs}

    def aggregate(self, **added: object) -> str:
        """``lfc aggregate`` as it was run, with these options too. None takes one away."""
        options = self._options | {"out": self.new("lfc-labels.csv")} | added
        return _script(options) if self._needs_python else self._command("aggregate", options)

    def estimate(self) -> str | None:
        """``lfc estimate`` for an audited job, if it takes all the options that the fit had."""
        options = {x: value for x, value in self._options.items() if x != "max_error"}
        takes_all = options.keys() - self._reading.keys() <= _OF_ESTIMATE
        return self._command("estimate", options) if takes_all and not self._needs_python else None

    def report(self, **added: object) -> str:
        """`aggregate`, which also writes a new report."""
        return self.aggregate(**added, report=self.new("lfc-report.html"))

    def new(self, name: str) -> str:
        """The name, with a number if the job reads a file that has it."""
        return _unlike(name, {one for names in self._names.values() for one in names})

    def name_of(self, option: str) -> str | None:
        """The file that the job was given for this option, if any."""
        return self._names.get(option, [None])[0]

    @property
    def where(self) -> str:
        """Where to run the commands, and what to save there first."""
        files, unsaved = [], []
        for option, names in self._names.items():
            if option == "annotations" and self._needs_python:
                continue
            for path, name in zip(self._inputs[option], names, strict=True):
                files.append(name)
                if path is None:
                    unsaved.append(f"the {option} as {name}")
        shown = ", ".join(files[:_MOST_NAMED]) + ", …" * (len(files) > _MOST_NAMED)
        first = f" First save {' and '.join(unsaved)}." if unsaved else ""
        place = f"Run the commands in a folder that holds {shown}.{first}" if files else ""
        python = "The commands are Python, since the job took your own objects. "
        return (python * self._needs_python + place).strip()

    @property
    def _needs_python(self) -> bool:
        return not all(map(_is_written, self._call.options.values()))

    def _command(self, name: str, options: Mapping[str, object]) -> str:
        return shlex.join(["lfc", name, *self._names["annotations"], *_flags(options)])

    @cached_property
    def _options(self) -> dict[str, object]:
        files = {x: names[0] for x, names in self._names.items() if x != "annotations"}
        reading = {x: value for x, value in self._reading.items() if value is not False}
        options = {**self._call.options, **reading, **files}
        # In the text of --trusted, only a pattern can match a comma.
        if not isinstance(trusted := options.get("trusted", ""), str):
            options["trusted"] = ",".join(str(x).replace(",", "*") for x in listed(trusted))
        return options

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """Each input's name, with a folder only where that tells it from another input."""
        paths = {path for each in self._inputs.values() for path in each if path is not None}
        alike: dict[str, list[Path]] = {}
        for path in paths:
            alike.setdefault(path.name, []).append(path)
        short = {path: _shortest(path, alike[path.name]) for path in paths}
        taken, names = set(short.values()), dict[str, list[str]]()
        for option, each in self._inputs.items():
            for one in each:
                stand_in = _STAND_INS.get(option, f"{option}.csv")
                taken.add(name := _unlike(stand_in, taken) if one is None else short[one])
                names.setdefault(option, []).append(f"./{name}" if name.startswith("-") else name)
        return names


def _script(options: Mapping[str, object]) -> str:
    """What a command with these options does, for a job that the command cannot describe."""
    given = {name: value for name, value in options.items() if value is not None}
    draw = [f"{x}={given.pop(f'audit_{x}')!r}" for x in _OF_DRAW if f"audit_{x}" in given]
    curve = ", answers_needed=result.answers_needed()" * bool(given.pop("answers_needed_out", ""))
    lines = [
        f"{call}({given.pop(name)!r}{curve if name == 'report' else ''})"
        for name, call in _WRITERS.items()
        if name in given
    ]
    lines += [f"result.draw_audit({', '.join(draw)})"] * bool(draw)
    arguments = (f"{name}={repr(x) if _is_written(x) else name}" for name, x in given.items())
    return "\n".join([f"result = lfc_jax.aggregate(annotations, {', '.join(arguments)})", *lines])


def _is_written(value: object) -> bool:
    """Whether a command line can hold the value."""
    if isinstance(value, Mapping):
        return all(isinstance(one, str | Real) for one in value.values())
    return not callable(value)


def _shortest(path: Path, others: list[Path]) -> str:
    """The fewest last steps of a path that none of the others ends with.

    >>> _shortest(Path("/ann/may/a.csv"), [Path("/ann/june/a.csv")])
    'may/a.csv'
    """
    steps = 1
    while any(x != path and x.parts[-steps:] == path.parts[-steps:] for x in others):
        steps += 1
    return PurePath(*path.parts[1:][-steps:]).as_posix()


def _unlike(name: str, taken: set[str]) -> str:
    path, number = PurePath(name), 1
    while name in taken:
        name = f"{path.stem}-{(number := number + 1)}{path.suffix}"
    return name


def _flags(options: Mapping[str, object]) -> Iterator[str]:
    """
    >>> list(_flags({"keep_case": True, "align": False, "missing": -1, "classes": ["a,b", "c"]}))
    ['--keep-case', '--no-align', '--missing=-1', '--classes', 'a,b|c']
    """
    for option, value in options.items():
        flag = option.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, Mapping):
            for name, one in value.items():
                yield from ["--option", f"{name}={one}"]
        elif value is not None:
            text = value if isinstance(value, str) else _joined([*map(str, listed(value))])
            yield from [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]


def _joined(names: list[str]) -> str:
    """As `listed` reads them. A bar says that the commas belong to the names."""
    if not any("," in name for name in names):
        return ",".join(names)
    return "|".join(names) + "|" * (len(names) == 1)
