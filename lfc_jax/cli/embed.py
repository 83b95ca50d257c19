"""``lfc embed``."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import say
from lfc_jax.cli.reading import Column

PREFIX_HELP = "Put before each text that the encoder reads, such as 'query: '; '' for none."


def embed(
    inputs: Annotated[
        Path,
        Argument(help="A table or .txt file of texts or image paths, or a folder of images."),
    ],
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A model on the Hugging Face hub, such as intfloat/e5-small-v2, or its folder.",
            show_default="facebook/dinov2-small for images",
        ),
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help=PREFIX_HELP, show_default="the encoder's own")
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="Write .parquet, .csv, .tsv or .npy, and not to standard output."),
    ] = None,
    words: Annotated[
        bool, Option("--words", help="Read a CoNLL file, and write a row for each word.")
    ] = False,
    layer: Annotated[
        int | None,
        Option(help="The layer of the words' features.", show_default="two thirds of the way up"),
    ] = None,
    item_col: Column = None,
) -> None:
    """Turn texts or images into features, with a pretrained encoder."""
    cache_compilations()
    from lfc_jax.api.embed import embed
    from lfc_jax.data.files_read import recording
    from lfc_jax.io.output import check_output, write_table

    with recording() as read, warnings.catch_warnings(record=True) as caught:
        table = embed(
            inputs, encoder, prefix=prefix, out=out, words=words, layer=layer, item_col=item_col
        )
    if out is None:
        check_output(None, read)
    summary = table.attrs["summary"]
    say(summary)
    for warning in caught:
        if str(warning.message) not in summary:
            say(f"Warning: {warning.message}")
    if out is None:
        write_table(table)
