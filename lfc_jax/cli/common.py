"""Options and set-up that several subcommands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

Seed = Annotated[int, Option(help="The seed of all random draws.")]
Task = Annotated[str, Option(help="One of {tasks}.")]
Out = Annotated[
    Path | None, Option(help="Write .csv, .tsv, .jsonl, .parquet or .xlsx, not standard output.")
]


def as_source(annotations: list[Path], *others: Path | None) -> Any:
    """The annotations, which can then be read again. ``others`` are the command's other inputs."""
    from lfc_jax.errors import InputError
    from lfc_jax.io.sources.files import hold

    if [*annotations, *others].count(Path("-")) > 1:
        raise InputError("- is given twice, and standard input can be only one of the files")
    files = [hold(path) for path in annotations]
    return files if files[1:] else files[0]


def find_own_modules(method: str) -> None:
    """Let ``--method module:function`` find a module in the current folder, as a script would."""
    if ":" in method and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


class ListingCommand(TyperCommand):
    """Fills the tasks and the methods into the help when it is shown, since that loads JAX."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        options: list[Any] = [x for x in self.params if "{" in (getattr(x, "help", None) or "")]
        for option in options:
            option.help = option.help.format_map(_listings())
        super().format_help(ctx, formatter)


def _listings() -> dict[str, str]:
    from lfc_jax.tasks import TASKS, find_task
    from lfc_jax.tasks.task import Trains

    def by_task(only_aggregators: bool) -> str:
        return " ".join(
            f"For {task.name}: "
            + ", ".join(k for k, m in task.methods.items() if m.aggregator or not only_aggregators)
            + "."
            for task in map(find_task, TASKS)
            if only_aggregators or isinstance(task, Trains)
        )

    return {"tasks": ", ".join(TASKS), "aggregators": by_task(True), "methods": by_task(False)}


def say(message: str) -> None:
    """Tell the user something, away from the results."""
    print(message, file=sys.stderr)
