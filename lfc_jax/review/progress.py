"""A review under way: its two queues, and all that the page shows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import join
from typing import TypedDict

import numpy as np
from scipy import special

from lfc_jax.errors import count
from lfc_jax.review.cards import Contents, Opinions, opinions
from lfc_jax.review.figures import Panel, Sample, accuracy_panel
from lfc_jax.review.forms import Form
from lfc_jax.review.queues import AuditQueue, DoubtfulQueue, Queue, Standing
from lfc_jax.tasks import find_task
from lfc_jax.tasks.task import Audits

# How often a sheet that was drawn from all the items is said to lack the corrected ones.
_FALSE_ALARMS = 0.003


class Card(TypedDict):
    """``code`` names the item in requests. ``following`` is the next, whose image can be loaded."""

    code: int
    name: str
    text: str | None
    has_image: bool
    setting: object
    following: int | None
    opinions: Opinions | None
    note: str


class Tally(TypedDict):
    answered: int
    skipped: int
    total: int
    file: str


class Undo(TypedDict):
    code: int
    what: str


class Command(TypedDict):
    purpose: str
    line: str


class State(TypedDict):
    queue: str
    tallies: dict[str, Tally]
    card: Card | None
    undo: Undo | None
    panels: list[Panel]
    note: str
    commands: list[Command]


@dataclass(frozen=True)
class Review:
    """A review of the labels that ``lfc aggregate`` makes with ``arguments`` and ``fitting``.

    ``fitting`` has the flags that ``lfc estimate`` lacks. ``out`` is where the labels would go.
    """

    form: Form
    contents: Contents | None
    audit: AuditQueue
    doubtful: DoubtfulQueue
    arguments: Sequence[str]
    fitting: Sequence[str]
    out: Path

    @property
    def queues(self) -> dict[str, Queue]:
        return {"audit": self.audit, "doubtful": self.doubtful}

    def state(self, name: str) -> State:
        """What the page shows of one queue."""
        queue = self.queues[name]
        standings = {each: queue.standing() for each, queue in self.queues.items()}
        waiting, audit = standings[name].waiting[:2].tolist(), standings["audit"]
        panels, note = self._figures(audit) if queue is self.audit else ([], "")
        return State(
            queue=name,
            tallies={each: _tally(self.queues[each], x) for each, x in standings.items()},
            card=self._card(queue, audit, *waiting) if waiting else None,
            undo=self._undo(queue),
            panels=panels,
            note=note,
            commands=self.commands(),
        )

    def commands(self) -> list[Command]:
        """What to run next. A file that has nothing to give yet is left out."""
        has_audit = bool(self.audit.standing().answered.any())
        files = ["--audit", str(self.audit.sheet.path)] * has_audit
        if self.doubtful.sheet.rows().truth:
            files += ["--corrections", str(self.doubtful.sheet.path)]
        if not files:
            return []
        aggregate = ["lfc", "aggregate", *self.arguments, *self.fitting, *files]
        aggregate += ["--out", str(self.out)]
        commands = [Command(purpose="To write the labels", line=join(aggregate))]
        if has_audit:
            estimate = ["lfc", "estimate", *self.arguments, *files]
            commands.append(Command(purpose="For the final estimates", line=join(estimate)))
        return commands

    def summary(self) -> list[str]:
        """How far each queue has come, and the next commands, for the terminal."""
        lines = []
        for title, queue in ("Audit", self.audit), ("Doubtful items", self.doubtful):
            tally = _tally(queue, queue.standing())
            lines.append(
                f"{title}: {tally['answered']:,} of {tally['total']:,} answered and "
                f"{tally['skipped']:,} skipped, in {tally['file']}."
            )
        return lines + [f"{one['purpose']}:\n  {one['line']}" for one in self.commands()]

    def _card(self, queue: Queue, audit: Standing, item: int, following: int | None = None) -> Card:
        shown, note = None, ""
        if queue is self.doubtful:
            if item in audit.item[~audit.answered]:
                note = "The audit drew this item too, so the crowd's answers are hidden."
            else:
                shown = opinions(self.form, item)
                if item in audit.item:
                    note = f"In the audit you answered: {self.audit.sheet.rows().cell(item)}"
        contents = self.contents
        picture = contents.raw[item] if contents is not None and contents.are_images else None
        return Card(
            code=item,
            name=queue.sheet.ids([item])[0],
            text=None if contents is None or contents.are_images else contents.raw[item],
            has_image=picture is not None,
            setting=self.form.setting(item, picture),
            following=following,
            opinions=shown,
            note=note,
        )

    def _undo(self, queue: Queue) -> Undo | None:
        if not queue.steps:
            return None
        item, change = queue.steps[-1]
        what = change.answer.cell if change else "skipped"
        return Undo(code=item, what=f"item {queue.sheet.ids([item])[0]}, {what}")

    def _figures(self, audit: Standing) -> tuple[list[Panel], str]:
        rows, result, crowd = self.audit.sheet.rows(), self.form.result, self.form.crowd
        if rows.is_stratified:
            return [], "This sheet was drawn by strata, so its figures come from lfc estimate."
        if self._lacks_corrected(audit):
            return [], (
                "There are no figures, as this sheet seems to have been drawn without the "
                "corrected items, and so would flatter the crowd. Give --audit a new file."
            )
        if not audit.answered.any():
            return [], "The figures appear here as you answer."
        reached = np.flatnonzero(audit.answered | audit.skipped)[-1] + 1
        item = audit.item[audit.answered]
        truth = np.array([rows.truth[code] for code in item.tolist()])
        known = truth[:0] if crowd.gold is None else np.asarray(crowd.gold.label)[crowd.known]
        sample = Sample(audit.answered[:reached], truth, len(crowd.items) - len(known), known)
        marking = find_task(result.task).require(Audits).marking(crowd)
        right = marking.mark(result.items, item, truth).right
        title, finished = self.form.accuracy_title, not len(audit.waiting)
        accuracy = accuracy_panel(sample, title, right, marking.right_means, finished)
        note = "Each 90% interval stays valid whenever you stop, even on seeing it."
        if sample.skipped:
            note += f" They allow for any answers to the {count(sample.skipped, 'skipped item')}."
        return [accuracy, *self.form.estimates(sample)], note

    def _lacks_corrected(self, audit: Standing) -> bool:
        """``--audit-out`` draws such a sheet if the corrections are given as ``--gold``."""
        gold, corrected = (
            self.form.crowd.known,
            np.array(list(self.doubtful.sheet.rows().truth), int),
        )
        share = (~gold[corrected]).sum() / max(int((~gold).sum()), 1)
        drawn = np.count_nonzero(np.isin(audit.item, corrected))
        return bool(special.bdtr(drawn, len(audit.item), share) < _FALSE_ALARMS)


def _tally(queue: Queue, standing: Standing) -> Tally:
    return Tally(
        answered=int(standing.answered.sum()),
        skipped=int(standing.skipped.sum()),
        total=len(standing.item),
        file=str(queue.sheet.path),
    )
