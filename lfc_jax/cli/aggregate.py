"""``lfc aggregate``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lfc_jax.cli.common import Out, Seed, cache_compilations, say
from lfc_jax.cli.reading import with_reading_flags

_em = partial(Option, rich_help_panel="EM (ds and slc)")


@with_reading_flags
def aggregate(
    annotations: Annotated[
        Path, Argument(help="A CSV file with item, worker and label. A set is written cat|fox.")
    ],
    method: Annotated[
        str,
        Option(
            metavar="auto|vote|ds|slc",
            help="auto is SL-C where there are sets, and Dawid-Skene otherwise.",
        ),
    ] = "auto",
    gold: Annotated[
        Path | None, Option(help="Known labels (item,label), held fixed while fitting.")
    ] = None,
    out: Out = None,
    workers_out: Annotated[Path | None, Option(help="Write the table of workers here.")] = None,
    seed: Seed = 0,
    restarts: Annotated[int | None, _em(help="Runs of EM.", show_default="ds 1, slc 10")] = None,
    max_iter: Annotated[int, _em(help="The most iterations of a run.")] = 100,
    tol: Annotated[float, _em(help="Stop once no parameter moves this much; 0 never.")] = 1e-4,
    smoothing: Annotated[float, _em(help="A count added to each statistic; 0 as published.")] = 0.1,
    start: Annotated[
        str, _em(metavar="votes|sample", help="The first run's start; the others are sampled.")
    ] = "votes",
    criterion: Annotated[
        str, _em(metavar="marginal|expected", help="The log-likelihood that picks the run.")
    ] = "marginal",
    align: Annotated[
        bool | None,
        _em(help="Match the fitted classes to the votes.", show_default="if a start is sampled"),
    ] = None,
    **reading: Any,
) -> None:
    """Estimate each item's true label, with a confidence."""
    from lfc_jax.api.aggregate import aggregate
    from lfc_jax.io.output import check_output, rounded, write_table

    if out:
        check_output(out, [annotations, gold])
    if workers_out:
        check_output(workers_out, [annotations, gold, out])
    cache_compilations()
    result = aggregate(
        annotations,
        method,
        gold=gold,
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        seed=seed,
        smoothing=smoothing,
        start=start,
        criterion=criterion,
        align=align,
        **reading,
    )
    say(result.summary)
    if workers_out:
        write_table(rounded(result.workers.reset_index()), workers_out)
    write_table(rounded(result.to_frame()), out)
