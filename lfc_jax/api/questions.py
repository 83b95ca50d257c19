"""Aggregate each of a table's questions alone, and join the results."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from lfc_jax.api.result import AggregateResult
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Finding, Note
from lfc_jax.data.estimate import notes as as_findings
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.questions import Questions, gold_by_question
from lfc_jax.io.reading import Reading
from lfc_jax.io.sources.parts import Parts
from lfc_jax.tasks.findings import OfQuestion
from lfc_jax.tasks.task import PoolsQuestions


def aggregate_each(
    task: PoolsQuestions,
    source: Parts,
    questions: Questions,
    gold: GoldSource | None,
    corrections: GoldSource | None,
    reading: Reading,
    fit: Callable[[Crowd, Reading, GoldSource | None], AggregateResult],
) -> AggregateResult:
    """A question that cannot be read is left out with a warning, unless none can."""
    unread = [
        f"Not read: {name!r}, which holds {what}." for name, what in questions.skipped.items()
    ]
    if not questions.names:
        raise InputError(" ".join([f"{source.name}: no question can be aggregated.", *unread]))
    (known, notes), (corrected, more) = (
        ({}, []) if x is None else gold_by_question(x, questions.names, reading)
        for x in (gold, corrections)
    )
    notes += more
    results, errors = {}, {}
    for name in questions.names:
        own: Reading = reading | {"question": name}
        if questions.option == "label_col":
            own |= {"question": None, "label_col": name}
        try:
            crowd = task.read(source, None, own)
        except InputError as error:
            errors[name] = error
            continue
        crowd = task.read(source, known[name], own) if name in known else crowd
        results[name] = fit(crowd, own, corrected.get(name))
    if not results:
        raise next(iter(errors.values()))
    notes += [f"Warning: left out question {name!r}. {error}" for name, error in errors.items()]
    return _joined(task, results, unread + notes)


def _joined(
    task: PoolsQuestions, results: dict[str, AggregateResult], notes: list[str]
) -> AggregateResult:
    each = list(results.values())
    workers = task.pooled_workers(each)
    flagged: dict[object, list[str]] = {}
    for name, result in results.items():
        for worker in result.workers.index[result.workers["flag"] != ""]:
            flagged.setdefault(worker, []).append(name)
    workers["flagged_on"] = pd.array(["|".join(flagged.get(x, [])) for x in workers.index], object)

    items, probabilities = [x.items for x in each], [x.probabilities for x in each]
    # One column cannot hold True beside "cat" in every format.
    if len({str(table["label"].dtype) for table in items}) > 1:
        items = [table.astype({"label": str}) for table in items]
        probabilities = [table.rename(columns=str) for table in probabilities]

    def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
        table = pd.concat(tables, keys=results, names=["question"])
        return table.reorder_levels([*range(1, table.index.nlevels), 0])

    who = f"by {count(len(workers), 'worker')}" if len(workers) else "with no workers"
    first = f"Read {count(len(each), 'question')} {who}: {first_few(results, 20)}."
    said: list[Finding] = [Note(f"{first} The first of them: {each[0].crowd.how_read}")]
    said += [*as_findings(notes), *(OfQuestion(name, x.findings) for name, x in results.items())]
    return replace(
        each[0],
        method=", ".join(dict.fromkeys(x.method for x in each)),
        items=stacked(items),
        probabilities=stacked(probabilities),
        workers=workers,
        class_prior=pd.concat([x.class_prior for x in each], keys=results, names=["question"]),
        restarts=stacked([x.restarts for x in each]),
        convergence=stacked([x.convergence for x in each]).reset_index("question"),
        findings=said,
        questions=results,
    )
