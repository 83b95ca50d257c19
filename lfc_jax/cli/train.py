"""``lfc train``."""

import contextlib
import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Seed, Task, as_source, say
from lfc_jax.cli.embed import PREFIX_HELP
from lfc_jax.cli.reading import with_reading_flags
from lfc_jax.data.files_read import FilesRead

if TYPE_CHECKING:
    from lfc_jax.io.reading import Reading

_valid = partial(Option, rich_help_panel="Choosing the epoch and the coverage")
_tune = partial(Option, rich_help_panel="Training")
_by_input = partial(_tune, show_default="by kind of input")


@with_reading_flags
def train(
    annotations: Annotated[
        list[Path],
        Argument(
            help="A table or a labelling tool's export; for sequences, also CoNLL. One file or "
            "several, a folder, or - for standard input."
        ),
    ],
    out: Annotated[Path, Option(help="The model's folder.")],
    features: Annotated[
        Path | None,
        Option(
            help="The items' numbers, texts or images: a table by item, .npy or .txt with row i "
            "for item i, a folder of images, or a column of the annotations."
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A pretrained model for texts or images: on the Hugging Face hub, or a folder.",
            show_default="n-grams for texts, facebook/dinov2-small for images",
        ),
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help=PREFIX_HELP, show_default="the encoder's own")
    ] = None,
    method: Annotated[
        str,
        Option(help="auto, or one of the task's own. {methods}"),
    ] = "auto",
    task: Task = "classification",
    gold: Annotated[
        Path | None, Option(help="Known labels (item,label), to train on in place of the answers.")
    ] = None,
    time_budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help="auto leaves out the networks that would take longer."),
    ] = None,
    seed: Seed = 0,
    valid_features: Annotated[Path | None, _valid(help="Inputs of validation items.")] = None,
    valid_labels: Annotated[Path | None, _valid(help="Their gold labels (item,label).")] = None,
    holdout: Annotated[
        float, _valid(help="Without those, the share of items whose annotations serve.")
    ] = 0.2,
    coverage: Annotated[
        float | None, _valid(help="The least mean gate.", show_default="searched")
    ] = None,
    keep: Annotated[
        str | None, _valid(metavar="best|last", help="The epoch to keep.", show_default="best")
    ] = None,
    penalty: Annotated[
        float | None, _tune(help="The weight of the coverage penalty.", show_default="32")
    ] = None,
    learning_rate: Annotated[float | None, _tune(help="Adam's rate.", show_default="0.001")] = None,
    selector_rate: Annotated[
        float | None, _tune(help="The selector's or crowd layer's rate.", show_default="by method")
    ] = None,
    epochs: Annotated[int | None, _by_input(help="The most epochs.")] = None,
    pretrain_epochs: Annotated[int | None, _by_input(help="Epochs on the votes first.")] = None,
    patience: Annotated[int | None, _by_input(help="Stop after this many without a gain.")] = None,
    batch_size: Annotated[int | None, _by_input(help="Items in a step.")] = None,
    embeddings: Annotated[Path | None, _tune(help="Word vectors in GloVe's text format.")] = None,
    train_embeddings: Annotated[
        bool | None, _by_input("--train-embeddings/--freeze-embeddings", help="Let them change.")
    ] = None,
    **reading: "Unpack[Reading]",
) -> None:
    """Train a model straight from the annotations. Run it again to resume after a kill."""
    cache_compilations()
    from lfc_jax.api.train import train
    from lfc_jax.errors import DivergedError
    from lfc_jax.storage.model_folder import CHECKPOINTS, check_model_folder

    check_model_folder(out)
    is_new = not out.exists()
    try:
        model = train(
            as_source(annotations, features, gold, valid_features, valid_labels, embeddings),
            features,
            method,
            task=task,
            encoder=encoder,
            prefix=prefix,
            time_budget=time_budget,
            gold=gold,
            valid_features=valid_features,
            valid_labels=valid_labels,
            holdout=holdout,
            seed=seed,
            coverage=coverage,
            penalty=penalty,
            learning_rate=learning_rate,
            selector_rate=selector_rate,
            epochs=epochs,
            pretrain_epochs=pretrain_epochs,
            patience=patience,
            batch_size=batch_size,
            keep=keep,
            embeddings=embeddings,
            train_embeddings=train_embeddings,
            checkpoints=out / CHECKPOINTS,
            **reading,
        )
    except DivergedError:
        if is_new:
            shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
            with contextlib.suppress(OSError):
                out.rmdir()
        raise
    model.save(out)
    _remove_own(out / CHECKPOINTS, model.files)
    say(f"{model.summary}\nSaved the model in {out}.")


def _remove_own(checkpoints: Path, read: FilesRead) -> None:
    """Remove this run's checkpoints. Any others may be all that is left of another experiment."""
    with contextlib.suppress(OSError):
        for path in list(checkpoints.iterdir()):
            if str(path) in read.paths:
                path.unlink()
        checkpoints.rmdir()
