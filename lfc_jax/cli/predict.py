"""``lfc predict``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from lfc_jax.cli.common import Out, cache_compilations, say
from lfc_jax.cli.reading import Column


def predict(
    folder: Annotated[Path, Argument(help="A folder that lfc train wrote.")],
    features: Annotated[Path, Argument(help="Inputs of the kind that the model was trained on.")],
    out: Out = None,
    item_col: Column = None,
) -> None:
    """Label new items with a trained model."""
    from lfc_jax.api.model import Model
    from lfc_jax.errors import count
    from lfc_jax.io.conll import read_inputs
    from lfc_jax.io.output import check_output, rounded, write_table

    if out:
        check_output(out, [features])
    cache_compilations()
    model = Model.load(folder)
    inputs = read_inputs(features, model.task, item_col)
    table = model._predict(inputs)
    say("\n".join([f"Labelled {count(len(inputs.items), 'item')}.", *inputs.notes]))
    write_table(rounded(table), out)
