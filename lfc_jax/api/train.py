"""``lfc_jax.train``: from annotations and features to a model."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from lfc_jax._kernels.compiling import brief_runs
from lfc_jax.annotations import Gold
from lfc_jax.api.model import Model, Predictor
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.files_read import files_so_far, recording
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.content.features import FeatureSource
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.sources.files import PathLike
from lfc_jax.models.head import Head
from lfc_jax.models.networks import feature_network
from lfc_jax.models.predictors import Net, Part
from lfc_jax.models.pretrained import with_prefix
from lfc_jax.models.representations import (
    EncoderSource,
    Ngrams,
    fits_in_memory,
    in_memory,
    represent,
)
from lfc_jax.options import real, whole
from lfc_jax.registry import RIDGE, VOTE, Method, is_auto
from lfc_jax.search import outcome
from lfc_jax.search import validation as choice
from lfc_jax.search.budget import Budget
from lfc_jax.search.candidates import train_auto
from lfc_jax.search.job import Job, Tuning, Wanted
from lfc_jax.search.setup import Setup, Trained
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Trains, ValidationFiles
from lfc_jax.training.run import Callback


@recording()
def train(
    annotations: Source,
    features: FeatureSource | None = None,
    method: str = "auto",
    *,
    task: str = "classification",
    encoder: EncoderSource = None,
    prefix: str | None = None,
    time_budget: float | None = None,
    gold: GoldSource | None = None,
    valid_features: FeatureSource | None = None,
    valid_labels: GoldSource | None = None,
    holdout: float = 0.2,
    seed: int = 0,
    coverage: float | None = None,
    penalty: float | None = None,
    learning_rate: float | None = None,
    selector_rate: float | None = None,
    epochs: int | None = None,
    pretrain_epochs: int | None = None,
    patience: int | None = None,
    batch_size: int | None = None,
    keep: str | None = None,
    embeddings: PathLike | None = None,
    train_embeddings: bool | None = None,
    checkpoints: PathLike | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Train a model straight from a crowd's annotations.

    For a network of your own, use `lfc_jax.training.train` or `lfc_jax.sweep`.

    Args:
        annotations: As for `aggregate`; for sequences, a CoNLL file with a column for each worker.
        features: The items' content, as for `aggregate`: numbers, texts or images.
        method: ``"auto"`` fits ``"ridge"``, tries networks where they may win, and averages the
            best. ``lfc train --help`` lists the others, and docs/training.md describes them.
        task: ``"classification"``, ``"multilabel"``, ``"regression"`` or ``"sequence"``.
        encoder: A pretrained model for texts or images, as for `aggregate`. It is not fine-tuned.
        prefix: Put before each text, in place of the encoder's own. The model records it.
        time_budget: Seconds. ``auto`` leaves out the networks that would not end within them.
        gold: Known labels of some annotated items, as for `aggregate`. The network trains on
            those, and on an export's own, in place of the crowd's answers.
        valid_features: The inputs of items with gold labels, to choose the epoch and coverage on.
        valid_labels: Their labels.
        holdout: Without those, the share of items whose annotations are held out to choose on. The
            model is then trained again on all items. With 0, nothing is chosen.
        seed: Draws the weights, the batches and the held-out items.
        coverage: The least mean gate of label selection; by default it is searched.
        penalty: λ, the weight of the coverage penalty; by default 32.
        learning_rate: Adam's rate; by default 0.001.
        selector_rate: The selector's or crowd layer's own rate; in the published methods the same.
        epochs: The most epochs. This and the next three default to the paper's, by kind of input.
        pretrain_epochs: Epochs on the votes before those.
        patience: Stop after this many epochs without a gain.
        batch_size: Items in a step.
        keep: The ``"best"`` epoch, which is the default, or the ``"last"``.
        embeddings: Word vectors in GloVe's text format.
        train_embeddings: By default they train, except given vectors under the text CNN.
        checkpoints: A folder. The same call then takes up where a killed one stopped.
        progress: Show progress on standard error.
        callback: Gets a dict after each epoch of each run: its ``method``, its settings, and the
            ``epoch``, ``loss`` and ``score``.
        **reading: How the table is read, such as ``item_col``, ``worker_col``, ``label_col`` and
            ``repeats``. See docs/input.md.

    Raises:
        InputError: The input cannot be used; the message says where and why.
        DivergedError: Every run blew up.
    """
    if keep is not None:
        check_choice("keep", keep, ("best", "last"))
    seed, holdout = whole("seed", seed, 0), real("holdout", holdout, most=0.9)
    tuning = Tuning(
        epochs=None if epochs is None else whole("epochs", epochs, 1),
        patience=None if patience is None else whole("patience", patience, 1),
        batch_size=None if batch_size is None else whole("batch_size", batch_size, 1),
        pretrain_epochs=None
        if pretrain_epochs is None
        else whole("pretrain_epochs", pretrain_epochs, 0),
        penalty=None if penalty is None else real("penalty", penalty),
        learning_rate=None
        if learning_rate is None
        else real("learning_rate", learning_rate, positive=True),
        selector_rate=None if selector_rate is None else real("selector_rate", selector_rate),
        coverage=None if coverage is None else real("coverage", coverage, most=1),
        keep=keep,
        embeddings=embeddings,
        train_embeddings=train_embeddings,
    )
    check_reading("train", reading)
    encoder = with_prefix(encoder, prefix)
    if time_budget is not None:
        time_budget = real("time_budget", time_budget, positive=True)
        if not is_auto(method):
            raise InputError(f"--time-budget chooses among auto's methods; {method} is only one")
    budget, kind = Budget(time_budget, progress), find_task(task).require(Trains)
    crowd, inputs, labelled = kind.read_training(
        annotations, gold, reading, features, ValidationFiles(valid_features, valid_labels)
    )
    methods = kind.training_methods(method, crowd)
    if coverage is not None and not any(one.selects for one in methods):
        names = ", ".join(one.name for one in methods)
        raise InputError(f"coverage is for the select- methods, and not for {names}")
    reads_words = inputs.is_text and (encoder is None or kind.by_word)
    with_ridge = (is_auto(method) or RIDGE in methods) and fits_in_memory(inputs)
    if RIDGE in methods and not with_ridge:
        raise InputError(f"{inputs.name}: has too many numbers for {method}; use --method auto")
    if is_auto(method):
        methods = [one for one in methods if one.reads_texts or not reads_words]
        # From scratch, a network on words seldom reaches a linear model, and takes far longer.
        if with_ridge and not tuning.is_given and (reads_words or crowd.anonymous):
            methods = []
    elif with_ridge:
        if tuning.is_given:
            raise InputError(f"{RIDGE.name} trains no network, so it takes none of their options")
        methods = []
    if reads_words and not all(one.reads_texts for one in methods):
        raise InputError(
            f"{inputs.name}: holds texts, and {method} needs features that are numbers; "
            "give an --encoder"
        )
    if encoder is not None and kind.by_word and not with_ridge:
        raise InputError(
            f"{method} trains the paper's tagger, which takes no --encoder; use --method auto"
        )
    if (embeddings, train_embeddings) != (None, None) and not reads_words:
        held = "is read by the --encoder" if inputs.is_text else f"holds {inputs.kind}"
        raise InputError(f"{inputs.name}: {held}, and embeddings are for texts")
    head = kind.head(crowd)
    setup = Setup(
        task=kind,
        head=head,
        crowd=_encoded(crowd, head),
        inputs=inputs,
        labelled=labelled and labelled._replace(label=head.encode(labelled.label)),
        holdout=holdout,
        seed=seed,
        budget=budget,
    )
    lines, matrix, job = crowd.describe() + inputs.notes, None, None
    if with_ridge or not reads_words:
        matrix = represent(inputs, encoder, kind.by_word, progress)
        if inputs.kind != "numbers":
            lines.append(f"Read the {inputs.kind} as {matrix[0].title}.")
    if methods:
        if reads_words or matrix is None:
            network = head.network(inputs, embeddings, train_embeddings)
            x = network.encoder.encode(inputs)
        else:
            assert not isinstance(matrix[0], Ngrams)
            network, x = feature_network(matrix[0], len(inputs.items), head.outputs), matrix[1]
        job = Job(
            task=kind,
            head=head,
            network=tuning.scheduled(network),
            x=x,
            lengths=head.lengths(inputs),
            tuning=tuning,
            seed=seed,
            callback=callback,
            checkpoints=checkpoints,
            progress=progress,
        )
        lines += network.notes
    with brief_runs(job is not None and job.is_brief):
        if job is not None and not is_auto(method):
            trained = _train_named(setup, job, methods[0])
        else:
            for_ridge = (matrix[0], in_memory(matrix[1])) if with_ridge and matrix else None
            trained = train_auto(setup, for_ridge, job, methods)
        workers = outcome.workers_table(crowd, trained.finals)
    if labelled is not None:
        lines += labelled.inputs.notes + trained.inputs.notes(labelled.inputs)
    return Model(
        task=task,
        method=trained.members[0],
        members=tuple(trained.members),
        classes=crowd.classes,
        runs=trained.runs,
        workers=workers,
        curves=outcome.curves_table(trained.searches, head),
        summary="\n".join(lines + trained.lines),
        predictor=Predictor(trained.inputs, trained.parts, head),
        files=files_so_far(),
    )


def _train_named(setup: Setup, job: Job, method: Method) -> Trained:
    """The method's network, set beside one that is trained on the votes."""
    validation = choice.validation(setup, aggregate=False)
    learn, valid = validation.learn, validation.examples(validation.encoded(job))
    grid = choice.coverages(job, method, valid is not None)
    wanted = [Wanted(method, learn, valid, grid)]
    wanted += [Wanted(VOTE, learn, valid, (0.5,))] * (valid is not None and method is not VOTE)
    with job.searches(wanted) as each:
        searches = [search() for search in each]
    final = searches[0]
    if valid is None:
        how = outcome.settings(final)
        lines = [f"Trained {method.name} ({how}). Nothing was held out to validate on."]
    else:
        lines = outcome.comparison(searches, validation.against, job.head, {})
    if learn is not setup.crowd:
        (final,) = job.refits(setup.crowd, [final])
        lines.append(f"Trained {method.name} again with those settings, on all items.")
    parts: list[Part] = [Net(job.network.module, final.run.variables)]
    runs = outcome.runs_table(searches, job.head, {}, setup.seed)
    return Trained(parts, job.network.encoder, [method.name], runs, searches, [final], lines)


def _encoded(crowd: Crowd, head: Head) -> Crowd:
    gold = crowd.gold and Gold(head.encode(np.asarray(crowd.gold.label)), crowd.gold.known)
    return replace(crowd, label=head.encode(crowd.label), gold=gold)
