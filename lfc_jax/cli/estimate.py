"""``lfc estimate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Out, Seed, Task, as_source, say
from lfc_jax.cli.reading import with_reading_flags
from lfc_jax.data.files_read import files_so_far, note_read, recording

if TYPE_CHECKING:
    from lfc_jax.io.reading import Reading


@with_reading_flags
@recording()
def estimate(
    annotations: Annotated[list[Path], Argument(help="As for lfc aggregate.")],
    checked: Annotated[
        Path | None,
        Option(
            "--audit",
            "--checked",
            help="The true labels of random items (item,label), from lfc review or --audit-out.",
        ),
    ] = None,
    trusted: Annotated[
        str | None,
        Option(metavar="NAMES", help="Workers whose answers to random items serve as the checks."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Estimate for each of this column's values.")
    ] = None,
    differences: Annotated[
        bool, Option("--differences", help="Give the gap between each two groups of --by.")
    ] = False,
    cluster: Annotated[
        str | None, Option(metavar="COLUMN", help="The document that several items share.")
    ] = None,
    scope: Annotated[
        str, Option(metavar="these|more", help="Intervals for these items, or for more like them.")
    ] = "these",
    width: Annotated[
        float | None, Option(help="Say how many more checks an interval of this width needs.")
    ] = None,
    task: Task = "classification",
    method: Annotated[str, Option(help="As for lfc aggregate.")] = "auto",
    gold: Annotated[Path | None, Option(help="Known labels (item,label), for the fit.")] = None,
    corrections: Annotated[Path | None, Option(help="Labels that you fixed (item,label).")] = None,
    out: Out = None,
    seed: Seed = 0,
    **reading: "Unpack[Reading]",
) -> None:
    """Estimate each class's share, or the mean rating, with an interval, from a few checks."""
    cache_compilations()
    from lfc_jax.api import estimates
    from lfc_jax.api.aggregate import aggregate
    from lfc_jax.errors import InputError
    from lfc_jax.io.groups import with_columns_aside
    from lfc_jax.io.output import check_output, write_results

    others = checked, gold, corrections
    note_read(*annotations, *filter(None, others))
    check_output(out, files_so_far())
    if differences and by is None:
        raise InputError("--differences needs --by")
    result = aggregate(
        with_columns_aside(as_source(annotations, *others), by, cluster),
        method,
        task=task,
        gold=gold,
        corrections=corrections,
        trusted=trusted,
        seed=seed,
        **reading,
    )
    asked = estimates.Asked(checked, by, cluster, scope, width, differences)
    table = estimates.estimate(result, asked)
    check_output(out, files_so_far())
    say(f"{result.summary}\n{table.attrs['summary']}")
    write_results(table.reset_index(), out)
