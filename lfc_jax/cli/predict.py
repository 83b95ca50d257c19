"""``lfc predict``."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Out, say
from lfc_jax.cli.reading import Column


def predict(
    folder: Annotated[Path, Argument(help="A folder that lfc train wrote.")],
    features: Annotated[Path, Argument(help="Inputs of the kind that the model was trained on.")],
    out: Out = None,
    item_col: Column = None,
    encoder: Annotated[
        str | None, Option(help="Where the model's pretrained encoder is, if it has moved.")
    ] = None,
) -> None:
    """Label new items with a trained model."""
    cache_compilations()
    from lfc_jax.api.model import Model
    from lfc_jax.data.files_read import recording
    from lfc_jax.io.output import check_output, write_results

    with recording() as read, warnings.catch_warnings():
        check_output(out, read)
        warnings.filterwarnings("ignore", module="lfc_jax")  # The summary has them too.
        table = Model.load(folder, encoder=encoder).predict(features, item_col=item_col)
    check_output(out, read)
    say(table.attrs["summary"])
    write_results(table, out)
