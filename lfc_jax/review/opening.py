"""Start a review: check its files, find the items' content, and draw the audit or take it up."""

import os
from collections.abc import Iterable
from pathlib import Path

from lfc_jax.api.result import AggregateResult
from lfc_jax.data.files_read import FilesRead
from lfc_jax.data.names import look_up
from lfc_jax.errors import InputError, count, first_few, warn
from lfc_jax.io.content.column import read_content
from lfc_jax.io.destinations import is_stream
from lfc_jax.io.gold.classes import CORRECTED
from lfc_jax.io.output import check_output
from lfc_jax.io.sources.parts import Source
from lfc_jax.review import free_forms  # noqa: F401  (It registers its forms.)
from lfc_jax.review.cards import Contents
from lfc_jax.review.forms import Form, has_form
from lfc_jax.review.queues import AuditQueue, DoubtfulQueue
from lfc_jax.review.sheet import Sheet
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Audits, TakesCorrections

AUDIT_SIZE = 200


def check_task(name: str) -> None:
    """Refuse a task whose labels cannot be checked, or cannot be given on the page."""
    task = find_task(name)
    if not isinstance(task, Audits):
        raise InputError(f"--task {name} cannot be reviewed, as it has no labels to check")
    if not has_form(task.kind) or not isinstance(task, TakesCorrections):
        raise InputError(f"--task {name} cannot be reviewed; draw a sheet with --audit-out")


def check_files(audit: Path, corrections: Path, read: FilesRead, sources: Iterable[Path]) -> None:
    """Refuse files that are inputs, or would be on the next run, and one file for both queues."""
    both_exist = audit.exists() and corrections.exists()
    if audit.resolve() == corrections.resolve() or (both_exist and audit.samefile(corrections)):
        raise InputError(
            f"{audit}: is given for both --audit and --corrections; a random sample and chosen "
            "items must stay apart"
        )
    folders = [source.resolve() for source in sources if source.is_dir()]
    for flag, path in ("--audit", audit), ("--corrections", corrections):
        check_output(path, read)
        if path == Path("-") or is_stream(path):
            raise InputError(f"{path}: {flag} must be a file, which is read and written again")
        if any(path.resolve().is_relative_to(folder) for folder in folders):
            raise InputError(
                f"{path}: lies in the folder of the annotations, and would be read as some; give "
                f"{flag} a file outside it"
            )
        needed = [path.resolve().parent, *[path] * path.exists()]
        if not all(os.access(place, os.W_OK) for place in needed):
            raise InputError(f"{path}: cannot be written; give {flag} another file")


def read_contents(source: Source, features: str, result: AggregateResult) -> Contents | None:
    """The items' texts or images. Numbers are no use, unless the fit has read them."""
    crowd = result.job.crowd
    if (fitted := crowd.content) is not None:
        return None if fitted.raw is None else Contents(fitted.raw, fitted.kind == "images")
    inputs = read_content(source, features, result.job.reading, crowd)
    if inputs.raw is None:
        raise InputError(f"{inputs.name}: holds numbers, and the page shows texts or images")
    raw = [inputs.raw[row] for row in inputs.rows_of(crowd.items, crowd.name)]
    return Contents(raw, inputs.kind == "images")


def open_queues(
    result: AggregateResult, form: Form, audit: Path, corrections: Path, size: int | None, seed: int
) -> tuple[AuditQueue, DoubtfulQueue]:
    """A sheet that exists is followed. It grows only if ``size`` asks for more items."""
    fixed = Sheet(corrections, form, CORRECTED, form.blank_correction)
    drawn = Sheet(audit, form, "audit")
    for sheet in fixed, drawn:
        _check_items(sheet, form)
    if fixed.rows().is_stratified:
        raise InputError(f"{corrections}: is an audit's sheet; give it to --audit")
    if blank := fixed.rows().cells.count(""):
        meaning = 'which mean "no class"' if fixed.blank else "which correct nothing"
        warn(
            f"{corrections} has {count(blank, 'blank label')}, {meaning}. If it is an audit's "
            "sheet, give it to --audit."
        )
    have = len(set(drawn.rows().item.tolist()) - {-1})
    if not have or (size or 0) > have:
        _draw(result, drawn, size or AUDIT_SIZE, seed)
    elif size is not None and size < have:
        warn(f"{audit} already has {count(have, 'item')}, and all stay. Stop whenever you like.")
    queue = AuditQueue(drawn, form)
    # A stratified sheet cannot be judged until each stratum has an answer.
    if queue.standing().answered.any() and not drawn.rows().is_stratified:
        for finding in result.audit(audit).findings:
            if finding.is_warning:
                warn(finding.sentence())
    return queue, DoubtfulQueue(fixed, form)


def _check_items(sheet: Sheet, form: Form) -> None:
    rows, crowd = sheet.rows(), form.crowd
    absent = [name for name, code in zip(rows.ids, rows.item, strict=True) if code < 0]
    if absent and len(absent) == len(rows.ids):
        raise InputError(
            f"{sheet.path}: none of its items ({first_few(absent, 3)}) is in {crowd.name} "
            f"({first_few(crowd.items, 3)})"
        )
    if absent:
        warn(
            f"{sheet.path} has {count(len(absent), 'item')} with no annotation: "
            f"{first_few(absent)}. Their rows are kept, and they are not asked about. If their "
            "labels came from their content, give --fit-content."
        )


def _draw(result: AggregateResult, drawn: Sheet, size: int, seed: int) -> None:
    """Corrected items can be drawn too, since the result knows nothing of them."""
    if drawn.rows().is_stratified:
        raise InputError(f"{drawn.path}: was drawn by strata, so --audit-size cannot add to it")
    ids = result.draw_audit(size, seed=seed)["item"]
    drawn.add(look_up(result.job.crowd.items, ids).tolist(), size)
