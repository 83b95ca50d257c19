"""The two queues: which item comes next, and what can be undone.

Neither queue looks at the other's file. An audit that passed over corrected items would lack the
doubtful ones, and flatter the crowd. A doubtful queue that passed over audited items would leave
the audit with more doubtful items than the labels that remain.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from lfc_jax.errors import InputError
from lfc_jax.review.forms import Answer, Form
from lfc_jax.review.sheet import Change, ConflictError, Sheet
from lfc_jax.tasks import labels_of


class Step(NamedTuple):
    """An answer, or a skip, which changes no file."""

    item: int
    change: Change | None


class Standing(NamedTuple):
    """A queue's items in order, and which of them have an answer or were skipped."""

    item: np.ndarray
    answered: np.ndarray
    skipped: np.ndarray

    @property
    def waiting(self) -> np.ndarray:
        return self.item[~self.answered & ~self.skipped]


class Queue(ABC):
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.steps: list[Step] = []
        self._passed: set[int] = set()

    @abstractmethod
    def order(self) -> np.ndarray:
        """The codes of the items to ask about."""

    def standing(self) -> Standing:
        order = self.order()
        answered = np.isin(order, list(self.sheet.rows().truth))
        return Standing(order, answered, np.isin(order, list(self._passed)) & ~answered)

    def answer(self, item: int, answer: Answer) -> None:
        self._check_has(item)
        if change := self.sheet.fill(item, answer):
            self.steps.append(Step(item, change))

    def skip(self, item: int) -> None:
        self._check_has(item)
        if item not in self._passed and item not in self.sheet.rows().truth:
            self._passed.add(item)
            self.steps.append(Step(item, None))

    def undo(self, item: int) -> None:
        """Take back the last step, if it is the one that the page offered to."""
        if not self.steps or self.steps[-1].item != item:
            raise ConflictError("Another tab has moved on since, so nothing was undone.")
        if change := self.steps[-1].change:
            try:
                self.sheet.take_back(change)
            except ConflictError:
                self.steps.pop()
                raise
        self.steps.pop()
        self._passed.discard(item)

    def revisit(self) -> None:
        """Ask about the skipped items again."""
        self._passed.clear()
        self.steps = [step for step in self.steps if step.change]

    def _check_has(self, item: int) -> None:
        if item not in self.order():
            raise ConflictError("That item is no longer in this queue, so nothing was saved.")


class DoubtfulQueue(Queue):
    """The least certain items first. A skip leaves no row, as a blank one can mean "no class"."""

    def __init__(self, sheet: Sheet, form: Form) -> None:
        super().__init__(sheet)
        doubt = labels_of(form.result).doubt().to_numpy(np.float32)
        order = np.lexsort((form.result.items["annotations"], -doubt))
        # An item that has only its content has no answer of the crowd's to doubt.
        wanted = form.in_doubt() & ~form.crowd.known & (form.crowd.answers_per_item() > 0)
        self._order = order[wanted[order]]

    def order(self) -> np.ndarray:
        return self._order


class AuditQueue(Queue):
    """The sheet's items in its own order. A blank row above a filled one was skipped."""

    def __init__(self, sheet: Sheet, form: Form) -> None:
        super().__init__(sheet)
        self._gold = form.crowd.known
        standing = self.standing()
        reached = np.flatnonzero(standing.answered).max(initial=0)
        self._passed.update(standing.item[:reached][~standing.answered[:reached]].tolist())

    def order(self) -> np.ndarray:
        item = self.sheet.rows().item
        if not len(item) and not self.sheet.path.exists():
            raise InputError(f"{self.sheet.path}: is gone; put it back, or start the review again")
        item = np.array(list(dict.fromkeys(item[item >= 0].tolist())), int)
        return item[~self._gold[item]]
