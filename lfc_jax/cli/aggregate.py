"""``lfc aggregate``."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Out, Seed, Task, as_source, find_own_modules, say
from lfc_jax.cli.embed import PREFIX_HELP
from lfc_jax.cli.reading import with_reading_flags
from lfc_jax.data.files_read import files_so_far, note_read, recording
from lfc_jax.errors import InputError, count
from lfc_jax.io.destinations import check_distinct, check_writable, stamp

if TYPE_CHECKING:
    from lfc_jax.io.reading import Reading

_em = partial(Option, rich_help_panel="EM")
_content = partial(Option, rich_help_panel="The items' content")
_more = partial(Option, rich_help_panel="More outputs")
_audit = partial(Option, rich_help_panel="Audit")

_AUDIT_SIZE = 200


@with_reading_flags
@recording()
def aggregate(
    annotations: Annotated[
        list[Path],
        Argument(
            help="A table with item, worker and label, or a labelling tool's export: one file or "
            "several, a folder, or - for standard input."
        ),
    ],
    method: Annotated[
        str,
        Option(
            help="auto, your own as package.module:function, or one of the task's. {aggregators}"
        ),
    ] = "auto",
    task: Task = "classification",
    gold: Annotated[
        Path | None, Option(help="Known labels (item,label). A random sample calibrates auto.")
    ] = None,
    corrections: Annotated[
        Path | None, Option(help="Labels that you fixed (item,label). No other item changes.")
    ] = None,
    prior: Annotated[
        Path | None, Option(help="An earlier batch's --save-fit: what is known of the workers.")
    ] = None,
    trusted: Annotated[
        str | None,
        Option(metavar="NAMES", help="Workers who define the truth, between commas; * matches."),
    ] = None,
    margin: Annotated[
        float | None,
        Option(help="The gap within which a worker matches the trusted.", show_default="0.05"),
    ] = None,
    out: Out = None,
    seed: Seed = 0,
    features: Annotated[
        str | None,
        _content(
            metavar="PATH|COLUMN",
            help="Evidence beside the answers: a table or array of numbers, texts or image paths; "
            "a folder of images; or the annotations' own columns, as text, a,b or 'f*'.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        _content(
            metavar="NAME",
            help="A model on the Hugging Face hub, such as intfloat/e5-small-v2, or its folder.",
            show_default="n-grams for texts; facebook/dinov2-small for images",
        ),
    ] = None,
    prefix: Annotated[
        str | None, _content(metavar="TEXT", help=PREFIX_HELP, show_default="the encoder's own")
    ] = None,
    show_content: Annotated[
        bool,
        _content("--show-content", help="Put doubtful items' texts or thumbnails in the report."),
    ] = False,
    report: Annotated[Path | None, _more(help="A self-contained HTML page.")] = None,
    workers_out: Annotated[Path | None, _more(help="The table of workers.")] = None,
    suggest_out: Annotated[
        Path | None, _more(help="The items, by their gain from one more label.")
    ] = None,
    target: Annotated[
        float | None,
        _more(
            help="The accuracy or RMSE that would do. --suggest-out then has only the next round."
        ),
    ] = None,
    budget: Annotated[
        int | None, _more(help="How many more answers you can pay for; likewise.")
    ] = None,
    answers_needed_out: Annotated[
        Path | None, _more(help="The labels' quality with 1, 2, ... answers an item, by refits.")
    ] = None,
    verdicts_out: Annotated[
        Path | None, _more(help="For pairs: each prompt's winner, over both orders.")
    ] = None,
    save_fit: Annotated[
        Path | None, _more(help="A JSON file for the next batch's --prior.")
    ] = None,
    audit_out: Annotated[
        Path | None, _audit(help="Random items for you to check, with an empty label to fill in.")
    ] = None,
    audit_size: Annotated[
        int | None, _audit(help="How many --audit-out draws.", show_default=str(_AUDIT_SIZE))
    ] = None,
    audit_favour: Annotated[
        str | None,
        _audit(metavar="CLASS", help="Draw half of them from the items likeliest to have it."),
    ] = None,
    audit: Annotated[
        Path | None, _audit(help="That file, filled in. It measures the fit, and stays out of it.")
    ] = None,
    max_error: Annotated[
        float | None,
        _audit(help="Mark as accepted items of which at most this share, such as 0.1, are wrong."),
    ] = None,
    restarts: Annotated[
        int | None, _em(help="Runs of EM.", show_default="1; slc and ebcc 10")
    ] = None,
    max_iter: Annotated[
        int | None, _em(help="The most iterations of a run.", show_default="100")
    ] = None,
    tol: Annotated[
        float | None,
        _em(help="Stop once a step moves less than this; 0 never.", show_default="0.0001"),
    ] = None,
    smoothing: Annotated[
        float | None,
        _em(help="A count added to each statistic; 0 as published.", show_default="0.1"),
    ] = None,
    start: Annotated[
        str | None,
        _em(
            metavar="votes|sample",
            help="The first run's start; the others are sampled.",
            show_default="votes",
        ),
    ] = None,
    criterion: Annotated[
        str | None,
        _em(
            metavar="marginal|expected",
            help="The log-likelihood that picks the run.",
            show_default="marginal",
        ),
    ] = None,
    options: Annotated[
        list[str] | None,
        _em("--option", metavar="NAME=VALUE", help="One of the method's own, such as subtypes=3."),
    ] = None,
    align: Annotated[
        bool | None,
        _em(help="Match the fitted classes to the votes.", show_default="if a start is sampled"),
    ] = None,
    **reading: "Unpack[Reading]",
) -> None:
    """Estimate each item's true label, with a confidence."""
    before = stamp(save_fit) if save_fit else None  # Ahead of the imports, which take seconds.
    cache_compilations()
    from lfc_jax.api.aggregate import aggregate
    from lfc_jax.api.next_round import not_to_ask, on_not_to_ask
    from lfc_jax.io.content.column import names_a_column
    from lfc_jax.io.gold.audit import check_unfilled
    from lfc_jax.io.output import check_output, write_results
    from lfc_jax.options import whole
    from lfc_jax.storage.saved_fit import check_fit_writable
    from lfc_jax.tasks import find_task
    from lfc_jax.tasks.task import Audits, HasTargets, SavesFits

    tables = [path for path in (workers_out, suggest_out, answers_needed_out, audit_out) if path]
    tables += [verdicts_out] if verdicts_out else []

    def check_outputs() -> None:
        find_task(task).check_output(out, files_so_far())
        for path in tables:
            check_output(path, files_so_far())
        if report:
            check_writable(report, files_so_far())
        if save_fit:
            check_fit_writable(save_fit, files_so_far())

    content = None if features is None or names_a_column(features) else Path(features).expanduser()
    others = gold, corrections, audit, prior, content
    note_read(*annotations, *filter(None, others))
    check_distinct(filter(None, (save_fit, report, out, *tables)))
    check_outputs()
    if show_content and not report:
        raise InputError("--show-content needs --report")
    if show_content and features is None and encoder is None:
        raise InputError("--show-content needs the items' content: give --features")
    if save_fit:
        find_task(task).require(SavesFits)
    if answers_needed_out:
        find_task(task).require(HasTargets)
    if audit_out:
        find_task(task).require(Audits)
        check_unfilled(audit_out)
    elif audit_size is not None or audit_favour is not None:
        raise InputError(f"--audit-{'favour' if audit_size is None else 'size'} needs --audit-out")
    size = whole("--audit-size", _AUDIT_SIZE if audit_size is None else audit_size, 1)
    find_own_modules(method)
    result = aggregate(
        as_source(annotations, *others),
        method,
        task=task,
        features=features,
        encoder=encoder,
        prefix=prefix,
        gold=gold,
        corrections=corrections,
        prior=prior,
        trusted=trusted,
        margin=margin,
        audit=audit,
        max_error=max_error,
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        seed=seed,
        smoothing=smoothing,
        start=start,
        criterion=criterion,
        align=align,
        options=dict(map(_named_value, options or [])),
        **reading,
    )
    check_outputs()  # The files in folders, and those that a table names, are known only now.
    # What this file cannot give is refused before anything is written.
    for flag, path in (("--save-fit", save_fit), ("--workers-out", workers_out)):
        if path and result.workers.empty:
            raise InputError(f"{flag} needs workers, and these votes have none")
    if save_fit or audit_out or answers_needed_out:
        result.check_one_question()
    suggestions, advice = None, []
    if target is not None or budget is not None:
        planned = result.next_round(target, budget)
        suggestions, advice = planned.items if suggest_out else None, [planned.summary]
    elif suggest_out:
        suggestions, advice = result.suggest(), on_not_to_ask(not_to_ask(result))
    curve = result.answers_needed() if answers_needed_out else None
    verdicts = result.verdicts() if verdicts_out else None
    say("\n".join([result.summary, *advice]))
    if audit_out:
        sheet = result.draw_audit(size, seed=seed, out=audit_out, favour=audit_favour)
        drawn = sheet["item"].nunique()
        say(
            f"Drew {count(drawn, 'item')} into {audit_out}. Fill in their "
            f"{find_task(task).require(Audits).marking.fill_in} from the top, without looking at "
            "the results, and then give the file to --audit."
        )
    if out:
        result.write(out)
    if workers_out:
        write_results(result.workers.reset_index(), workers_out)
    if suggestions is not None:
        write_results(suggestions.reset_index(), suggest_out)
    if verdicts is not None:
        write_results(verdicts, verdicts_out)
    if curve is not None:
        say(curve.attrs["summary"])
        write_results(curve, answers_needed_out)
    if report:
        result.report(report, answers_needed=curve, show_content=show_content)
    cut_short = None
    try:
        if not out:
            write_results(result.to_frame())
    except BrokenPipeError as error:
        cut_short = error  # A reader such as `head` has had enough, and the run has not failed.
    # This comes last, so that a run that fails leaves the fit as it was.
    if save_fit:
        result.prior.having_seen(save_fit, before).save_with(result, save_fit)
    if cut_short:
        raise cut_short


def _named_value(text: str) -> tuple[str, object]:
    """The value is a number, true or false, or else text."""
    name, sign, value = text.partition("=")
    if not sign:
        raise InputError(f"--option must be NAME=VALUE; got {text!r}")
    words = {"true": True, "false": False}
    for parse in int, float:
        with suppress(ValueError):
            return name, parse(value)
    return name, words.get(value.lower(), value)
