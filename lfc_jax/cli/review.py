"""``lfc review``."""

import inspect
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Seed, Task, as_source, say
from lfc_jax.cli.reading import with_reading_flags
from lfc_jax.data.files_read import files_so_far, note_read, recording

if TYPE_CHECKING:
    from lfc_jax.io.reading import Reading

_fit = partial(Option, rich_help_panel="The crowd's labels, as in lfc aggregate")


@with_reading_flags
@recording()
def review(
    annotations: Annotated[
        list[Path], Argument(help="The crowd's answers, as lfc aggregate reads them.")
    ],
    features: Annotated[
        str | None,
        Option(
            metavar="PATH|COLUMN",
            help="What to show: a table of texts or image paths, a folder of images, or a column "
            "of the annotations.",
        ),
    ] = None,
    audit: Annotated[
        Path | None,
        Option(
            help="The random sample's file. One that exists is followed in its own order.",
            show_default="NAME.audit.csv, after the annotations",
        ),
    ] = None,
    corrections: Annotated[
        Path | None,
        Option(help="The doubtful items' file.", show_default="NAME.corrections.csv"),
    ] = None,
    audit_size: Annotated[
        int | None,
        Option(help="How many items to draw. A shorter sheet grows to this.", show_default="200"),
    ] = None,
    seed: Seed = 0,
    port: Annotated[
        int, Option(min=0, max=65535, help="On 127.0.0.1.", show_default="any free one")
    ] = 0,
    task: Task = "classification",
    method: Annotated[str, _fit(help="auto, or one of the task's own. {aggregators}")] = "auto",
    gold: Annotated[
        Path | None, _fit(help="Known labels (item,label). These items are in neither queue.")
    ] = None,
    prior: Annotated[Path | None, _fit(help="An earlier batch's --save-fit.")] = None,
    trusted: Annotated[
        str | None, _fit(metavar="NAMES", help="Workers who define the truth, between commas.")
    ] = None,
    fit_content: Annotated[
        bool, _fit("--fit-content", help="Take --features as evidence too, and not only show them.")
    ] = False,
    encoder: Annotated[
        str | None, _fit(metavar="NAME", help="The pretrained model for --fit-content.")
    ] = None,
    **reading: "Unpack[Reading]",
) -> None:
    """Check items in your browser: a random audit, and the doubtful labels."""
    cache_compilations()
    from lfc_jax.api.aggregate import aggregate
    from lfc_jax.errors import InputError
    from lfc_jax.io.content.column import names_a_column
    from lfc_jax.options import whole
    from lfc_jax.review.forms import form_of
    from lfc_jax.review.opening import check_files, check_task, open_queues, read_contents
    from lfc_jax.review.progress import Review
    from lfc_jax.review.server import listen, serve

    check_task(task)
    if fit_content and features is None:
        raise InputError("--fit-content needs the items' content: give --features")
    if encoder is not None and not fit_content:
        raise InputError("--encoder needs --fit-content")
    if Path("-") in annotations and not (audit and corrections):
        raise InputError(
            "standard input has no name to give the files: give --audit and --corrections"
        )
    size = None if audit_size is None else whole("--audit-size", audit_size, 1)
    name = _job_name(annotations[0], reading)
    audit = (audit or Path(f"{name}.audit.csv")).expanduser()
    corrections = (corrections or Path(f"{name}.corrections.csv")).expanduser()
    content = None if features is None or names_a_column(features) else Path(features).expanduser()
    note_read(*annotations, *filter(None, (gold, prior, content)))
    check_files(audit, corrections, files_so_far(), annotations)
    source, evidence = (
        as_source(annotations, gold, prior, content),
        features if fit_content else None,
    )
    with listen(port) as listener:
        result = aggregate(
            source,
            method,
            task=task,
            features=evidence,
            encoder=encoder,
            gold=gold,
            prior=prior,
            trusted=trusted,
            seed=seed,
            **reading,
        )
        result.check_one_question()
        form = form_of(result.job.crowd.kind, result)
        contents = None if features is None else read_contents(source, features, result)
        # The files in folders, and those that a table names, are known only now.
        check_files(audit, corrections, files_so_far(), annotations)
        say(result.summary)
        own = {"task": task, "method": method, "gold": gold, "trusted": trusted, "seed": seed}
        usual = inspect.signature(review).parameters
        options = {option: x for option, x in own.items() if x != usual[option].default}
        arguments = [*map(str, annotations), *_flags({**options, **reading})]
        fitting = _flags({"features": evidence, "encoder": encoder, "prior": prior})
        queues = open_queues(result, form, audit, corrections, size, seed)
        opened = Review(form, contents, *queues, arguments, fitting, Path(f"{name}.labels.csv"))
        say("\n".join(opened.summary()))
        serve(opened, listener, say)
    say("\n".join(["", *opened.summary()]))


def _job_name(first: Path, reading: Mapping[str, object]) -> str:
    """Jobs that are reviewed from one folder get files of their own, though their ids may be alike.

    >>> _job_name(Path("pets.csv"), {}), _job_name(Path("dog/votes.csv.gz"), {"question": "Q 1"})
    ('pets', 'dog-votes.csv-Q_1')
    """
    first = first.expanduser().resolve()
    parts = [] if first.parent == Path.cwd() else [first.parent.name]
    parts += [first.stem, *(str(reading.get(x) or "") for x in ("sheet", "question", "label_col"))]
    return re.sub(r"[^\w.-]+", "_", "-".join(filter(None, parts))).lstrip(".-")


def _flags(options: Mapping[str, object]) -> list[str]:
    """The options that were given, as words of a command.

    >>> _flags({"keep_case": True, "missing": "-1", "sheet": None, "seed": 3})
    ['--keep-case', '--missing=-1', '--seed', '3']
    """
    words = []
    for option, value in options.items():
        flag = f"--{option.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words
