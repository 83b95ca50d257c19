"""The flags that say how a table is read, declared once for all the commands."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated, Any

from typer import Context, Option

_option = partial(Option, rich_help_panel="Reading the table")
_pairs = partial(Option, rich_help_panel="Reading pairwise votes")
_boxes = partial(Option, rich_help_panel="Reading boxes")

Column = Annotated[str | None, _option(metavar="NAME", help="Its header, if not a usual one.")]


def _flags(
    repeats: Annotated[
        str,
        _option(
            metavar="last|keep|join|last-file",
            help="When a worker answers an item twice: count the last answer, keep all, or "
            "join them as one answer's ticks. "
            "last-file lets a later file's answer replace an earlier file's.",
            show_default="last; for pairs, keep",
        ),
    ] = "last",
    item_col: Annotated[
        str | None,
        _option(metavar="NAME", help="Its header, if not a usual one; a,b if several name it."),
    ] = None,
    worker_col: Column = None,
    label_col: Column = None,
    worker_cols: Annotated[
        str | None,
        _option(metavar="NAMES", help="A wide table's columns, one for each worker: a,b or 'r*'."),
    ] = None,
    class_cols: Annotated[
        str | None, _option(metavar="NAMES", help="Columns of 0 and 1, one for each class.")
    ] = None,
    item_cols: Annotated[
        str | None,
        _option(metavar="NAMES", help="With a row for each worker, the items' columns: 's*'."),
    ] = None,
    votes_col: Annotated[
        str | None, _option(metavar="NAME", help="A column that lists all of a row's votes.")
    ] = None,
    count_cols: Annotated[
        str | None, _option(metavar="NAMES", help="Columns that count each class's votes.")
    ] = None,
    share_cols: Annotated[
        str | None, _option(metavar="NAMES", help="Columns with each class's share of the votes.")
    ] = None,
    anonymous: Annotated[
        bool, _option("--anonymous", help="Each row is a vote, and nobody knows whose.")
    ] = False,
    question: Annotated[
        str | None,
        _option(
            metavar="NAME",
            help="An export's question. For several, or a table's columns: all, a list, or Q*.",
        ),
    ] = None,
    sheet: Annotated[
        str | None, _option(metavar="NAMES", help="A workbook's sheet, or several: 'coder*'.")
    ] = None,
    no_header: Annotated[
        bool, _option("--no-header", help="The first row is data, and the columns have numbers.")
    ] = False,
    encoding: Annotated[
        str | None, _option(metavar="NAME", help="Such as cp1251, if the detected one is wrong.")
    ] = None,
    file_is_worker: Annotated[
        bool, _option("--file-is-worker", help="Each file or sheet holds one worker's answers.")
    ] = False,
    classes: Annotated[
        str | None,
        _option(metavar="NAMES", help="All the classes, as cat,dog,fox. Any other is refused."),
    ] = None,
    missing: Annotated[
        str | None, _option(metavar="MARKERS", help="Labels that mean no answer, such as NA,-1.")
    ] = None,
    keep_case: Annotated[
        bool, _option("--keep-case", help="Keep Cat and cat apart as two classes.")
    ] = False,
    tick_sep: Annotated[
        str | None,
        _option(metavar="MARK", help="What parts the ticks in a cell, or none.", show_default="|"),
    ] = None,
    spans: Annotated[
        str | None,
        _option(
            metavar="outer|inner|TYPES",
            help="Which of overlapping spans to read, or only spans of these types.",
            show_default="outer",
        ),
    ] = None,
    left_col: Annotated[str | None, _pairs(metavar="NAME", help="The first item.")] = None,
    right_col: Annotated[str | None, _pairs(metavar="NAME", help="The second item.")] = None,
    winner_col: Annotated[str | None, _pairs(metavar="NAME", help="The winner's id.")] = None,
    loser_col: Annotated[str | None, _pairs(metavar="NAME", help="The loser's id.")] = None,
    rank_col: Annotated[
        str | None,
        _pairs(
            metavar="NAMES",
            help="Each item's rank from 1, a whole ranking, or a column for each place.",
        ),
    ] = None,
    prompt_col: Annotated[
        str | None,
        _pairs(
            metavar="NAME", help="What the items were compared on, if not a usual header; or none."
        ),
    ] = None,
    left_wins: Annotated[
        str | None, _pairs(metavar="LABELS", help="Labels that mean that the first item won.")
    ] = None,
    right_wins: Annotated[str | None, _pairs(metavar="LABELS", help="And the second.")] = None,
    ties: Annotated[str | None, _pairs(metavar="LABELS", help="And that neither did.")] = None,
    box_cols: Annotated[
        str | None, _boxes(metavar="NAMES", help="Four columns that place a box, or one of boxes.")
    ] = None,
    box_format: Annotated[
        str | None,
        _boxes(metavar="xyxy|xywh|cxcywh|yxyx", help="What a box's four numbers are, if unclear."),
    ] = None,
) -> None:
    """Its signature has a parameter for each key of `lfc_jax.io.reading.Reading`."""


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags in the place of a command's ``**reading``."""

    @wraps(command)
    def run(context: Context, **options: Any) -> None:
        # Only a --repeats that was typed says that many repeats are meant.
        source = context.get_parameter_source("repeats")
        if source is None or source.name == "DEFAULT":
            del options["repeats"]
        command(**options)

    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    shared = inspect.signature(_flags).parameters.values()
    own.insert(0, inspect.Parameter("context", own[0].kind, annotation=Context))
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
    return run
