"""``lfc_jax.train``: from annotations and features to a model."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from lfc_jax.api import outcome, tagging
from lfc_jax.api.choice import Validation, held_out, try_methods
from lfc_jax.api.correction import corrected, fit_correction
from lfc_jax.api.encoders import Scaler
from lfc_jax.api.job import Job
from lfc_jax.api.methods import candidates, selects
from lfc_jax.api.model import Model
from lfc_jax.api.networks import network_for
from lfc_jax.api.options import real, whole
from lfc_jax.errors import InputError, check_choice, count
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.features import FeatureSource, Inputs
from lfc_jax.io.gold import GoldSource
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.tables import Source
from lfc_jax.io.text import PathLike
from lfc_jax.io.training_files import read_training_files
from lfc_jax.metrics import has_spans
from lfc_jax.training import SpanF1, agreement, examples, predict


def train(
    annotations: Source,
    features: FeatureSource | None = None,
    method: str = "auto",
    *,
    task: str = "classification",
    valid_features: FeatureSource | None = None,
    valid_labels: GoldSource | None = None,
    holdout: float = 0.2,
    seed: int = 0,
    coverage: float | None = None,
    penalty: float = 32.0,
    learning_rate: float = 1e-3,
    selector_rate: float | None = None,
    epochs: int | None = None,
    pretrain_epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    keep: str = "best",
    embeddings: PathLike | None = None,
    train_embeddings: bool | None = None,
    checkpoints: PathLike | None = None,
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Model:
    """Train one of the paper's networks straight from a crowd's annotations.

    For a network of your own, use `lfc_jax.training.train` or `lfc_jax.sweep`.

    Args:
        annotations: As for `aggregate`; for sequences, a CoNLL file with a column for each worker.
        features: A table with an ``item`` column and numbers or a ``text`` column; or an array,
            ``.npy`` file, list of texts or ``.txt`` file whose row i is item i.
        method: ``"auto"`` validates a few methods and keeps the best. The others are ``"vote"``,
            an aggregator (``"ds"``, ``"slc"``, ``"blend"``, ``"gaussian"``, ``"hmm"``),
            ``"raykar"``, ``"jlc"``, ``"likelihood"``, ``"select-…"`` and ``"crowd-layer-…"``.
        task: ``"classification"``, ``"regression"`` or ``"sequence"``.
        valid_features: The inputs of items with gold labels, to choose the epoch and coverage on.
        valid_labels: Their labels.
        holdout: Without those, the share of items whose annotations are held out to choose on. The
            model is then trained again on all items. With 0, nothing is chosen.
        seed: Draws the weights, the batches and the held-out items.
        coverage: The least mean gate of label selection; by default it is searched.
        penalty: λ, the weight of the coverage penalty.
        learning_rate: Adam's rate.
        selector_rate: The selector's or crowd layer's own rate; in the published methods the same.
        epochs: The most epochs. This and the next three default to the paper's, by kind of input.
        pretrain_epochs: Epochs on the votes before those.
        patience: Stop after this many epochs without a gain.
        batch_size: Items in a step.
        keep: The ``"best"`` epoch, or the ``"last"``.
        embeddings: Word vectors in GloVe's text format.
        train_embeddings: By default they train, except given vectors under the text CNN.
        checkpoints: A folder. The same call then takes up where a killed one stopped.
        progress: Show progress on standard error.
        **reading: How the table is read, such as ``item_col``, ``worker_col``, ``label_col`` and
            ``repeats``. See docs/input.md.

    Raises:
        InputError: The input cannot be used; the message says where and why.
        DivergedError: Every run blew up.
    """
    check_choice("keep", keep, ("best", "last"))
    seed, holdout = whole("seed", seed, 0), real("holdout", holdout, most=0.9)
    given = {"epochs": epochs, "patience": patience, "batch_size": batch_size}
    schedule: dict[str, Any] = {k: whole(k, n, 1) for k, n in given.items() if n is not None}
    if pretrain_epochs is not None:
        schedule["pretrain_epochs"] = whole("pretrain_epochs", pretrain_epochs, 0)
    options = {
        "penalty": penalty,
        "learning_rate": real("learning_rate", learning_rate, positive=True),
        "selector_rate": selector_rate,
        "checkpoints": checkpoints,
        "progress": progress,
    }
    check_reading("train", reading)
    files = read_training_files(
        task, annotations, features, valid_features, valid_labels, **reading
    )
    crowd, inputs = files.crowd, files.inputs
    auto, methods = method == "auto", candidates(method, task, crowd)
    if coverage is not None and not any(map(selects, methods)):
        raise InputError(f"coverage is for the select- methods, and not for {', '.join(methods)}")
    if len(crowd.classes) == 1:
        raise InputError(
            f"{crowd.name}: every label is {crowd.classes[0]!r}; there is nothing to learn"
        )

    ratings = Scaler.fit(crowd.label) if task == "regression" else None
    if ratings is not None:
        crowd = replace(crowd, label=ratings.apply(crowd.label))
    network = network_for(task, inputs, max(len(crowd.classes), 1), embeddings, train_embeddings)
    network = replace(network, **schedule)
    tags = tuple(map(str, crowd.classes))
    monitor: Any = SpanF1(tags) if task == "sequence" and has_spans(tags) else agreement
    job = Job(
        network,
        network.encoder.encode(inputs),
        inputs.values if task == "sequence" else None,
        monitor,
        keep,
        seed,
        options,
    )
    lines = crowd.describe() + inputs.notes + network.notes

    if files.valid is None:
        validation = held_out(job, crowd, holdout, aggregate=auto)
    else:
        held, label = files.valid
        x, label = network.encoder.encode(held), label if ratings is None else ratings.apply(label)
        valid = examples(x, label, batch_size=256, lengths=_lengths(held, task))
        against = f"the gold labels of {count(len(label), 'validation item')}"
        validation = Validation(crowd, valid, against)
        lines += held.notes

    if validation.valid is None:
        methods = methods[:1]
    searches, notes = try_methods(job, methods, validation, coverage)
    if validation.valid is not None and method != "vote":
        searches["vote"] = job.search("vote", validation.learn, validation.valid, (0.5,))
    method = max(searches, key=lambda name: searches[name].run.score) if auto else method
    final = found = searches[method]
    if validation.valid is None:
        lines.append(
            f"Trained {method} ({outcome.settings(found)}). Nothing was held out to validate on."
        )
    else:
        lines += outcome.comparison(searches, validation.against, ratings) + notes
        lines += [f"Chose {method}."] * auto
    if validation.learn is not crowd:
        final = job.refit(method, crowd, found)
        lines.append(f"Trained {method} again with those settings, on all items.")
    variables = final.run.variables
    if auto and files.valid is not None:
        outputs = predict(network.module, variables, x)
        if task == "sequence":
            outputs, label = outputs[x > 0], label[:, : x.shape[1]][x > 0]
        variables = corrected(variables, *fit_correction(outputs, label))
        lines.append("Corrected the outputs for the crowd's leanings, on the validation labels.")
    return Model(
        task=task,
        method=method,
        classes=crowd.classes,
        runs=outcome.runs_table(searches, ratings),
        workers=outcome.workers_table(crowd, final),
        summary="\n".join(lines),
        _module=network.module,
        _variables=variables,
        _encoder=network.encoder,
        _ratings=ratings,
        _valid_spans=task == "sequence" and _follows_scheme(crowd, inputs),
    )


def _lengths(inputs: Inputs, task: str) -> np.ndarray | None:
    return np.array([len(sentence) for sentence in inputs.values]) if task == "sequence" else None


def _follows_scheme(crowd: Crowd, inputs: Inputs) -> bool:
    valid, _ = tagging.transitions(crowd, tagging.real_tokens(crowd, inputs.values))
    return valid is not None and not valid.all()
