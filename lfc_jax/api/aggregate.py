"""``lfc_jax.aggregate``: from a table of annotations to labels, confidences and workers."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Unpack, cast

import pandas as pd

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.api.arrays import as_labels, as_table
from lfc_jax.api.audit import check_max_error
from lfc_jax.api.methods import EM_DEFAULTS, MethodSource, configure, find_method, options_of
from lfc_jax.api.prior import Prior
from lfc_jax.api.questions import aggregate_each
from lfc_jax.api.request import Request
from lfc_jax.api.result import AggregateResult
from lfc_jax.data.files_read import recording
from lfc_jax.errors import InputError
from lfc_jax.io.content.column import with_content_aside
from lfc_jax.io.content.features import FeatureSource
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.questions import ONE_QUESTION, check_several, may_be_several, question_names
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.sources.files import PathLike
from lfc_jax.io.sources.parts import gather
from lfc_jax.models.pretrained import with_prefix
from lfc_jax.models.representations import EncoderSource
from lfc_jax.registry import Method
from lfc_jax.tasks import TASKS, check_options, find_task
from lfc_jax.tasks.by_distance import AnswerDistance, OwnDistance
from lfc_jax.tasks.call import Call
from lfc_jax.tasks.classes import Classes
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.task import (
    Audits,
    PoolsQuestions,
    SavesFits,
    ShowsContent,
    TakesContent,
    TakesCorrections,
    TakesTrusted,
    Task,
)


@recording()
def aggregate(
    annotations: Source | Annotations,
    method: MethodSource = "auto",
    *,
    task: str = "classification",
    distance: AnswerDistance | None = None,
    features: FeatureSource | None = None,
    encoder: EncoderSource = None,
    prefix: str | None = None,
    gold: GoldSource | Gold | None = None,
    corrections: GoldSource | None = None,
    prior: PathLike | AggregateResult | None = None,
    trusted: str | Iterable[Hashable] | None = None,
    margin: float | None = None,
    audit: GoldSource | None = None,
    max_error: float | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    seed: int = 0,
    smoothing: float | None = None,
    start: str | None = None,
    criterion: str | None = None,
    align: bool | None = None,
    options: Mapping[str, object] | None = None,
    progress: bool = True,
    **reading: Unpack[Reading],
) -> AggregateResult:
    """Estimate each item's truth from a crowd's labels, sets, ratings, tags, texts or boxes.

    Args:
        annotations: A table or a labelling tool's export, as a file or a data frame. The plainest
            has columns ``item``, ``worker`` and ``label``. A candidate set is ``"cat|fox"`` or a
            list, and means "one of these". `Annotations` of weight 0 or 1 serve too.
        method: ``"auto"`` is ``"guarded"`` for classes and sets, ``"robust"`` for numbers and
            ``"hmm"`` for sequences. ``"vote"`` is the majority, or for numbers the mean.
            ``lfc aggregate --help`` lists the others, and docs/aggregation.md describes them.
            It may be your own function of ``(key, annotations)``: see docs/extending.md.
        task: ``"classification"``, ``"multilabel"``, ``"regression"``, ``"sequence"``,
            ``"pairwise"``, ``"text"`` or ``"boxes"``.
        distance: In place of a ``task``, a function that says how far apart two answers are, which
            can then be any objects. Each label is a weighted medoid. See docs/extending.md.
        features: The items' content, as evidence: a table or array of numbers, a table or list of
            texts or image paths, a folder of images named by item, or a column of ``annotations``.
            Items that have only content are labelled too. See docs/content.md. For texts and boxes
            it is no evidence, and is only shown in the report.
        encoder: A pretrained model for texts or images: its name on the Hugging Face hub, or its
            folder. Images default to ``facebook/dinov2-small``, and texts to n-grams.
        prefix: Put before each text, in place of the encoder's own; see `load_encoder`.
        gold: Known labels: a file or frame with ``item`` and ``label``, or a Series or dict by
            item; for sequences, a CoNLL file. They are held fixed. If they look like a random
            sample they also calibrate ``auto``, which otherwise treats them as corrections.
        corrections: Labels that you found wrong and fixed, written as ``gold`` is. They replace
            those items' labels, and change no other.
        prior: An earlier batch's result, or the file of its `AggregateResult.save_fit`. If it
            holds this very batch, that is left out of it.
        trusted: The workers who define the truth, as a list or between commas; ``*`` matches any
            characters. The others label only what those leave open, and are compared with them.
        margin: With ``trusted``, the gap in agreement within which a worker matches as well as one
            of them; 0.05 by default. For ratings it is in their standard deviations.
        audit: The true labels of random items, written as ``gold`` is. They stay out of the fit,
            and measure it: see `AggregateResult.audit`, whose answer becomes ``audited``.
        max_error: With ``audit``, the output gains ``accepted``: items of which at most this share
            are wrong, with 90% confidence.
        restarts: Runs of EM; by default 10 for ``slc`` and ``ebcc``, and otherwise 1.
        max_iter: The most iterations of a run; by default 100.
        tol: A run stops once no worker's parameter moves by this much, by default 1e-4; ``auto``
            and ``hmm`` watch the confidences instead. With 0 it runs ``max_iter``.
        seed: Draws the sampled starts.
        smoothing: A count added to each worker's statistics, by default 0.1; 0 is as published.
        start: ``"votes"``, the default, starts the first run from the vote shares, and samples the
            others. ``"sample"`` samples them all.
        criterion: Keep the run with the best ``"marginal"`` log-likelihood, or ``"expected"``.
        align: Match the fitted classes to the votes; by default whenever a start is sampled.
        options: The method's own, by name: ``alpha``, ``beta`` and ``variational`` for ``mace``,
            ``subtypes`` and ``average`` for ``ebcc``, or your function's keywords. Each may also
            be given as a keyword.
        progress: Show an encoder's progress on standard error.
        **reading: How the table is read, such as ``item_col``, ``worker_col``, ``label_col`` and
            ``repeats``. ``question="all"``, a pattern or a list reads several questions. See
            docs/input.md.

    Raises:
        InputError: The input cannot be used; the message says where and why.

    >>> import pandas as pd
    >>> frame = pd.DataFrame(
    ...     {"item": list("ttt"), "worker": list("abc"), "label": ["cat", "cat|fox", "dog|cat"]}
    ... )
    >>> aggregate(frame, "vote").labels.to_dict()
    {'t': 'cat'}
    """
    chosen_task = _choose_task(task, distance, reading)
    chosen = find_method(chosen_task, method)
    keywords = cast(dict[str, object], reading)
    own = {name: keywords.pop(name) for name in options_of(chosen) if name in keywords}
    own |= options or {}
    check_reading("aggregate", reading)
    shared = zip(
        EM_DEFAULTS, (restarts, max_iter, tol, smoothing, start, criterion, align), strict=True
    )
    configured = configure(chosen, seed, dict(shared), own)
    source: Source
    if isinstance(annotations, Annotations):
        source, reading = as_table(annotations, reading)
    else:
        source = annotations
    gold = as_labels(gold) if isinstance(gold, Gold) else gold
    call = Call.of(aggregate, locals() | {"options": own or None})
    if audit is not None or max_error is not None:
        chosen_task.require(Audits)
    if trusted is not None:
        chosen_task.require(TakesTrusted)
    elif margin is not None:
        raise InputError("--margin needs --trusted")
    if isinstance(corrections, Mapping | pd.Series | pd.DataFrame) and not len(corrections):
        corrections = None
    if corrections is not None:
        chosen_task.require(TakesCorrections)
    shows, informed, encoder = None, None, with_prefix(encoder, prefix)
    if isinstance(chosen_task, ShowsContent) and features is not None and encoder is None:
        shows = chosen_task
    elif features is not None or encoder is not None:
        informed = chosen_task.require(TakesContent)
        if aggregator_of(chosen).counts_votes:
            raise InputError(
                f"{chosen.name} reads only the answers; for --features use --method auto"
            )
    if shows or informed:
        source = with_content_aside(source, features)
    if max_error is not None:
        max_error = check_max_error(chosen_task.require(Audits), max_error)
        if audit is None:
            raise InputError(
                "--max-error needs --audit: draw items with --audit-out, and fill in their labels"
            )
    request = Request(
        task=chosen_task,
        method=chosen,
        asked=str(method),
        configured=configured,
        source=source,
        features=features,
        encoder=encoder,
        shows=shows,
        informed=informed,
        prior=Prior() if prior is None else _read_prior(chosen_task, chosen, prior),
        trusted=trusted,
        margin=margin,
        audit=audit,
        max_error=max_error,
        progress=progress,
        call=call,
    )
    if may_be_several(wanted := reading.get("question")):
        pools = chosen_task.require(PoolsQuestions)
        source = gather(source, "annotations")
        request = replace(request, source=source)
        questions = question_names(source, reading, pools.kind)
        if questions.names != [wanted] or questions.option != "question":
            check_several(reading)
            if prior is not None or audit is not None:
                raise InputError(ONE_QUESTION.format("--audit" if prior is None else "--prior"))
            return aggregate_each(pools, source, questions, gold, corrections, reading, request.fit)
    if informed is not None:
        return request.fit(*informed.read_beside_content(source, gold, reading), corrections)
    return request.fit(chosen_task.read(source, gold, reading), reading, corrections)


def _choose_task(name: str, distance: AnswerDistance | None, reading: Reading) -> Task:
    if distance is not None and name not in (Classes.name, OwnDistance.name):
        raise InputError(f"distance goes without a task, and {name!r} has its own; give only one")
    task: Task = find_task(name) if distance is None else OwnDistance(distance)
    check_options(task.name, reading)
    return task


def _read_prior(task: Task, method: Method, prior: PathLike | AggregateResult) -> Prior:
    task = task.require(SavesFits)
    if not aggregator_of(method).takes_prior:
        raise InputError(f"{method.name} cannot start from a prior")
    found = prior.prior.after(prior) if isinstance(prior, AggregateResult) else Prior.read(prior)
    if (earlier := found.fit) is not None and not task.can_start_from(earlier):
        saving = (other for other in map(find_task, TASKS) if isinstance(other, SavesFits))
        name = next(other.name for other in saving if other.can_start_from(earlier))
        raise InputError(f"{earlier.name}: is a fit for --task {name}")
    return found
