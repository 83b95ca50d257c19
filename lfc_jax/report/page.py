"""Fill the templates: the whole report, and the few rows that a notebook shows."""

import base64
import hashlib
from collections.abc import Hashable
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from lfc_jax import __version__
from lfc_jax.errors import InputError, count
from lfc_jax.io.destinations import check_writable, writing
from lfc_jax.io.sources.files import PathLike
from lfc_jax.report import leaderboard, lookup, plots, previews, wording
from lfc_jax.report.citations import MOST_CITED, WORKER, Cited, Line, citing, linked, target
from lfc_jax.report.commands import Commands
from lfc_jax.report.confusion import (
    MOST_SHOWN,
    confusable_classes,
    confusion_table,
    excerpts,
)
from lfc_jax.report.evidence import DOUBTFUL, Evidence
from lfc_jax.report.figures import embedded
from lfc_jax.report.item_lists import item_list, left_to_script, rows_of
from lfc_jax.report.remarks import Remark, Step, Verdict
from lfc_jax.report.tables import by_disagreement, by_doubt, worst_first
from lfc_jax.report.title import title_of
from lfc_jax.report.verdict import judge
from lfc_jax.tasks import find_task, labels_of
from lfc_jax.tasks.findings import OfQuestion
from lfc_jax.tasks.marking import Averaged
from lfc_jax.tasks.pairs import PairView
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.task import Audits, HasTargets
from lfc_jax.tasks.view import ConfusionView, IntervalView, LabelView

_MOST_WORKERS = 5000
_MOST_CLASSES = 1000
_MOST_ITEMS = 100
_MOST_QUESTIONS = 20
_NEGLIGIBLE = 5e-4
_NO_DATA = 255


def write_report(
    result: Aggregation,
    path: PathLike,
    *,
    answers_needed: pd.DataFrame | None = None,
    show_content: bool = False,
) -> None:
    """Write one HTML page that needs no other file and no network, whole or not at all.

    ``answers_needed``, the result's table of that name, adds its curve. ``show_content`` adds the
    texts, or thumbnails of the images, of the least certain items and of those where content and
    crowd disagree.
    """
    if show_content and result.crowd.content is None:
        raise InputError("show_content needs a result that was made with features")
    check_writable(path, result.crowd.files)
    shown = _MOST_ITEMS if show_content else 0
    view = find_task(result.task).view(result)
    if result.questions:
        template, contents = "questions.html", _questions(result, shown)
    elif isinstance(view, PairView):
        template, contents = "leaderboard.html", leaderboard.contents(view) | {"at": ""}
    else:
        template, contents = "page.html", _question(Evidence(result), answers_needed, shown)
    script = _templates().get_template("page.js").render()
    page = (
        _templates()
        .get_template(template)
        .render(
            version=__version__,
            title=title_of(result, view),
            script=script,
            script_hash=_base64(hashlib.sha256(script.encode()).digest()),
            **contents,
        )
    )
    with writing(path) as file:
        file.write(page.encode("utf-8", "replace"))


def notebook_html(result: Aggregation) -> str:
    """The summary, the first items and the least reliable workers, without scripts or plots."""
    workers = result.workers
    weakest = workers.iloc[worst_first(result)[:5]]
    tables = [
        ("Items", "the first", result.items.head(5), len(result.items)),
        ("Workers", "the least reliable", weakest, len(workers)),
    ]
    summary = result.crowd.files.without_folders(result.summary)
    return _templates().get_template("notebook.html").render(summary=summary, tables=tables)


def _questions(result: Aggregation, shown: int) -> dict[str, object]:
    """An overview, the least sound question first, and the pooled workers.

    The questions share the ``shown`` previews, so that the page is no larger for them.
    """
    rows: list[dict[str, Any]] = []
    for number, (name, one) in enumerate(result.questions.items(), 1):
        evidence = Evidence(one)
        rows.append(
            {
                "name": name,
                "at": f"q{number}-",
                "evidence": evidence,
                "verdict": judge(evidence),
                "labels": len(one.items),
                "alpha": np.nan if evidence.alpha is None else evidence.alpha,
                "flagged": int(evidence.flagged.sum()),
            }
        )
    page = sorted(rows, key=lambda row: -row["verdict"].level)
    template, worst = _templates().get_template("question.html"), page[0]["verdict"]
    shown //= min(len(page), _MOST_QUESTIONS)
    for place, row in enumerate(page):
        if place < _MOST_QUESTIONS:
            contents = _question(row["evidence"], None, shown, row["at"])
        row["body"] = place < _MOST_QUESTIONS and template.render(contents)
    workers = result.workers.iloc[worst_first(result)[:_MOST_WORKERS]]
    return {
        "questions": page,
        "most_questions": _MOST_QUESTIONS,
        "worst": worst,
        "n_worst": sum(row["verdict"].level is worst.level for row in page),
        "notes": [
            result.crowd.files.without_folders(str(one))
            for one in result.findings[1:]
            if not isinstance(one, OfQuestion)
        ],
        "commands": Commands(result),
        "kind": contents["kind"],
        "workers": [
            row | {"at": _question_for(row["name"], page[:_MOST_QUESTIONS])}
            for row in workers.reset_index(names="name").to_dict("records")
        ],
        "n_workers": len(result.workers),
    }


def _question_for(worker: Hashable, questions: list[dict[str, Any]]) -> str:
    """Where a worker's answers are shown: at a question that flags them, or any they answered."""
    flags = {
        row["at"]: workers["flag"][worker]
        for row in questions
        if worker in (workers := row["evidence"].result.workers).index
    }
    return max(flags, key=lambda at: flags[at] != "", default="")


def _question(
    evidence: Evidence, curve: pd.DataFrame | None, shown: int, at: str = ""
) -> dict[str, object]:
    """The first ``shown`` items of a list show their content. ``at`` comes before each id."""
    result, view, task = evidence.result, evidence.view, find_task(evidence.result.task)
    crowd, workers, counts = result.crowd, result.workers, result.crowd.share is None
    confuses = counts and isinstance(view, ConfusionView)
    confusion = confusion_table(result) if confuses else pd.DataFrame()
    pictures = {
        "labels": embedded(plots.plot_labels, result),
        "confidence": embedded(plots.plot_confidence, result),
    }
    if len(workers):
        pictures["workers"] = embedded(plots.plot_workers, result)
    if confusion.to_numpy().any() and len(confusion) > 1:
        pictures["confusion"] = embedded(plots.draw_confusion, confusion, view.truth_title)
    if len(result.convergence):
        pictures["convergence"] = embedded(plots.plot_convergence, result)
    if curve is not None:
        pictures["curve"] = embedded(plots.draw_answers_needed, curve)
    suggestions = view.suggest() if counts else pd.DataFrame({"gain": []})
    suggestions = suggestions[
        suggestions["gain"] > (0 if isinstance(view, IntervalView) else _NEGLIGIBLE)
    ]
    answered = result.labels[evidence.answered]
    # A sentence's tokens are in the page already.
    content = crowd.content if shown and view.part_names(result.items) is None else None
    shown = shown if content is not None and content.raw is not None else 0
    places = {"least-certain": _in_doubt(evidence)}
    if crowd.content_helps:
        places["disagreements"] = by_disagreement(result)
    verdict = judge(evidence)
    packed = lookup.pack(
        view,
        {name: left_to_script(view, rows, _MOST_ITEMS) for name, rows in places.items()},
        _wanted(evidence, verdict),
    )
    contents = {
        "at": at,
        "unit": view.unit,
        "shares": view.confidence_is_share,
        "voting": view.aggregator.counts_votes,
        "show": crowd.kind.show,
        "confuses": isinstance(view, ConfusionView),
        "has_curve": counts and isinstance(task, HasTargets),
        "content_helps": crowd.content_helps,
        "shown_kind": content.kind if content else "",
        "n_shown": shown,
        "previews": previews,
        "lists": {
            name: item_list(view, rows, _MOST_ITEMS, shown, packed.listed[name])
            for name, rows in places.items()
        },
        "commands": evidence.commands,
        "audit": result.audited,
        "can_estimate": isinstance(task, Audits) and issubclass(task.marking, Averaged),
        "audit_classes": _audit_classes(result),
        "counts": counts,
        "view": view,
        "item_columns": view.aggregator.item_columns,
        "item_heads": [(name.capitalize(), "n") for name in view.aggregator.item_columns],
        "evidence": evidence,
        "verdict": verdict,
        "n_items": len(result.items),
        "n_answers": len(crowd.item),
        "n_workers": len(workers),
        "n_classes": len(confusion),
        "most_shown": MOST_SHOWN,
        "classes": evidence.classes[:_MOST_CLASSES],
        "threshold": DOUBTFUL,
        "counts_doubts": not isinstance(view, IntervalView),
        "commonest": next(iter(answered.value_counts(normalize=True).items())),
        "flags": workers["flag"][evidence.flagged].value_counts().to_dict(),
        "workers": _worker_rows(result, workers),
        "class_names": [wording.plain(name) for name in confusion.index],
        "suggestions": rows_of(view, suggestions.head(_MOST_ITEMS)),
        "n_suggestions": len(suggestions),
        "lookup": packed,
        "mistakes": confusable_classes(result, _MOST_ITEMS).to_dict("records") if confuses else [],
        "fits": result.convergence.groupby("model", sort=False).tail(1).to_dict("records"),
        "pictures": pictures,
        "curve_summary": None if curve is None else curve.attrs.get("summary", ""),
        "compared": _compared(workers),
    }
    return contents | {"kind": _wording(view, contents)}


def _in_doubt(evidence: Evidence) -> np.ndarray:
    """The places of all the labels that the verdict counts as doubtful, or else of a few."""
    order = by_doubt(evidence.result)
    if isinstance(evidence.view, IntervalView):
        return order[:_MOST_ITEMS]
    if evidence.n_doubtful:
        return order[evidence.doubtful[order]]
    order = order[:_MOST_ITEMS]
    return order[evidence.result.items["confidence"].to_numpy()[order] < 1 - _NEGLIGIBLE]


def _wanted(evidence: Evidence, verdict: Verdict) -> list[Cited]:
    """What the page sends its reader to, which a look-up that cannot hold everything must have."""
    lines: list[Step | Remark | Line] = [
        *verdict.steps,
        *verdict.findings,
        *evidence.summary["rest"],
    ]
    flagged = citing(WORKER, evidence.result.workers.index[evidence.flagged])
    return [*(one for line in lines for one in line.cited), *evidence.audit_mistakes, *flagged]


def _audit_classes(result: Aggregation) -> list[dict[Hashable, Any]]:
    """The audit's classes, the least found first."""
    if result.audited is None or result.audited.classes is None:
        return []
    table = result.audited.classes.sort_values("recall", kind="stable").head(_MOST_CLASSES)
    return table.reset_index(names="name").to_dict("records")


def _wording(view: LabelView, contents: dict[str, object]) -> SimpleNamespace:
    """The words and cells that depend on the kind of label: the usual ones, and then the task's."""
    kind = SimpleNamespace()
    for name in ("labels.html", *view.wording):
        module = _templates().get_template(name).make_module(contents | {"kind": kind})
        vars(kind).update(vars(module))
    return kind


def _worker_rows(result: Aggregation, workers: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """The worst first, each with the data that the page draws a picture of."""
    order = worst_first(result)[:_MOST_WORKERS]
    view = labels_of(result)
    if len(workers) and (chance := view.chance_scores()) is not None:
        workers = workers.assign(by_chance=chance)
    rows = workers.iloc[order].to_dict("records")
    if not isinstance(view, ConfusionView):
        return [row | {"name": name} for row, name in zip(rows, workers.index[order], strict=True)]
    crowd, probabilities = view.as_classes()
    found = excerpts(crowd, probabilities, order)
    for row, name, (classes, counts, totals) in zip(rows, workers.index[order], found, strict=True):
        met = totals[:, None] >= 0.5
        percent = np.where(met, 100 * counts / np.where(met, totals[:, None], 1), _NO_DATA)
        row["name"] = name
        row["cells"] = _base64(percent.round().astype(np.uint8).tobytes()) if met.any() else ""
        row["totals"] = " ".join(f"{total:.0f}" for total in np.floor(totals + 0.5))
        row["classes"] = " ".join(map(str, classes)) if len(classes) < len(crowd.classes) else ""
    return rows


def _compared(workers: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """The workers who are not trusted, if any is, the closest to the trusted first."""
    if "trusted" not in workers:
        return []
    others = workers[~workers["trusted"]].sort_values(["match_gap", "match"], ascending=False)
    return others.head(_MOST_WORKERS).reset_index(names="name").to_dict("records")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("lfc_jax.report"), jinja2.PackageLoader("lfc_jax", ".")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        plain=wording.plain,
        uncut=wording.uncut,
        number=wording.number,
        exact=wording.exact,
        percent=wording.percent,
        fine_percent=wording.fine_percent,
        coefficient=wording.coefficient,
        whole="{:,.0f}".format,
        counted=count,
        linked=linked,
        target=target,
    )
    templates.tests["wide"] = lambda classes: "wide" in classes.split()
    templates.globals["most_cited"] = MOST_CITED
    return templates


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
