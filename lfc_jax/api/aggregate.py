"""``lfc_jax.aggregate``: from a table of annotations to labels, confidences and workers."""

from typing import Unpack

from lfc_jax.api import classes, history, ratings, tagging
from lfc_jax.api.options import em_options
from lfc_jax.api.result import AggregateResult
from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.gold import GoldSource, read_gold_table, with_gold
from lfc_jax.io.rated import read_rated, with_gold_numbers
from lfc_jax.io.reading import Reading, check_reading
from lfc_jax.io.saved_fit import read_fit
from lfc_jax.io.sequences import read_sequences
from lfc_jax.io.tables import Source
from lfc_jax.io.text import PathLike

_METHODS = {
    "classification": classes.METHODS,
    "regression": ratings.METHODS,
    "sequence": tagging.METHODS,
}


def aggregate(
    annotations: Source,
    method: str = "auto",
    *,
    task: str = "classification",
    gold: GoldSource | None = None,
    prior: PathLike | AggregateResult | None = None,
    restarts: int | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    seed: int = 0,
    smoothing: float = 0.1,
    start: str = "votes",
    criterion: str = "marginal",
    align: bool | None = None,
    **reading: Unpack[Reading],
) -> AggregateResult:
    """Estimate each item's truth from a crowd's labels, candidate sets, ratings or tags.

    Args:
        annotations: A table or a labelling tool's export, as a file or a data frame. The plainest
            has columns ``item``, ``worker`` and ``label``. A candidate set is ``"cat|fox"`` or a
            list, and means "one of these".
        method: ``"auto"`` is ``"blend"`` for classes and sets, ``"gaussian"`` for numbers and
            ``"hmm"`` for sequences. The others are ``"vote"`` (for numbers, the mean), ``"ds"``
            (Dawid-Skene), ``"slc"``, ``"one-coin"``, ``"shrunk"`` and ``"ebcc"``.
        task: ``"classification"``, ``"regression"`` or ``"sequence"``.
        gold: Known labels: a file or frame with ``item`` and ``label``, or a Series or dict by
            item; for sequences, a CoNLL file. They are held fixed, and calibrate ``auto``.
        prior: An earlier batch's result, or the file of its `AggregateResult.save_fit`.
        restarts: Runs of EM; by default 10 for ``slc`` and ``ebcc``, and otherwise 1.
        max_iter: The most iterations of a run.
        tol: A run stops once no worker's parameter moves by this much; 0 runs ``max_iter``.
        seed: Draws the sampled starts.
        smoothing: A count added to each worker's statistics; 0 is the published method.
        start: ``"votes"`` starts the first run from the vote shares, and samples the others.
            ``"sample"`` samples them all.
        criterion: Keep the run with the best ``"marginal"`` or ``"expected"`` log-likelihood.
        align: Match the fitted classes to the votes; by default whenever a start is sampled.
        **reading: How the table is read, such as ``item_col``, ``worker_col``, ``label_col`` and
            ``repeats``. See docs/input.md.

    Raises:
        InputError: The input cannot be used; the message says where and why.

    >>> import pandas as pd
    >>> frame = pd.DataFrame(
    ...     {"item": list("ttt"), "worker": list("abc"), "label": ["cat", "cat|fox", "dog|cat"]}
    ... )
    >>> aggregate(frame, "vote").labels.to_dict()
    {'t': 'cat'}
    """
    check_reading("aggregate", reading)
    check_choice("task", task, _METHODS)
    check_choice(f"for {task}, method", method, _METHODS[task])
    options = em_options(restarts, max_iter, tol, seed, smoothing, start, criterion, align)
    if prior is not None and (task == "sequence" or method in ("vote", "ebcc")):
        raise InputError(f"{task if task == 'sequence' else method} cannot start from a prior")
    if task == "sequence":
        crowd, inputs = read_sequences(annotations, **reading)
        if gold is not None:
            crowd = tagging.with_gold_tags(crowd, inputs.values, gold)
        return tagging.tabulate(
            crowd, inputs.values, tagging.tag(crowd, inputs.values, method, **options)
        )

    earlier = None
    if prior is not None:
        earlier = prior._saved_fit() if isinstance(prior, AggregateResult) else read_fit(prior)
    numbers = task == "regression"
    crowd = read_rated(annotations, reading) if numbers else read_crowd(annotations, **reading)
    if gold is not None:
        table = read_gold_table(gold, reading.get("item_col"), reading.get("label_col"))
        crowd = with_gold_numbers(crowd, table) if numbers else with_gold(crowd, table)
    if earlier is not None:
        crowd, earlier = history.match(crowd, earlier)
    if numbers:
        found = ratings.estimate(
            crowd, method, earlier, max_iter=options["max_iter"], tol=options["tol"]
        )
        return ratings.tabulate(crowd, found, earlier)
    return classes.tabulate(crowd, classes.infer(crowd, method, earlier, **options), earlier)
