"""A crowd's annotations as arrays, with the names that the arrays stand for."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from lfc_jax._numerics import ragged
from lfc_jax.annotations import Annotations, Gold
from lfc_jax.answers import Answers
from lfc_jax.data.files_read import FilesRead
from lfc_jax.data.kind import LabelKind
from lfc_jax.data.names import Spelling, look_alikes, look_up
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.ridge import Learner


class Content(NamedTuple):
    """The items themselves. ``raw`` has each item's text, or its image's path, or is None."""

    name: str
    kind: str
    raw: list[str] | None
    learner: Learner | None
    """With a row for each answered item, or for each of their tokens. None if it is only shown."""
    helps: bool


@dataclass(frozen=True)
class Crowd:
    """Annotations on the host, sorted by item and worker, so that row order changes nothing."""

    name: str
    item: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    items: pd.Index
    workers: pd.Index
    classes: pd.Index
    left_out: Counter[str]
    _: KW_ONLY
    kind: LabelKind
    notes: list[str] = field(default_factory=list)
    gold: Gold | None = None
    anchors: np.ndarray | None = None
    """Which gold items were chosen before anyone answered, such as an export's control tasks."""
    calibrates: bool = True
    """Whether the gold may calibrate the other items, as it may not if it is an estimate itself."""
    spelling: Spelling = field(default_factory=Spelling)
    sentences: list[list[str]] = field(default_factory=list)
    """For tags, each item's tokens. The labels and the gold labels are then ragged arrays."""
    trusted: np.ndarray | None = None
    """For each worker, whether they define the truth, if any does."""
    margin: float | None = None
    """How far behind the trusted a worker may fall and still match as well; None is the default."""
    anonymous: bool = False
    """Whether the votes came with no workers. ``worker`` then only numbers each item's votes."""
    share: np.ndarray | None = None
    """If the file gives shares and no counts, a row stands for a class, and this is its share."""
    how_read: str = ""
    """The layout, and the column that played each role, as a sentence."""
    files: FilesRead = field(default_factory=FilesRead)
    """All that was read for a result: the annotations, and any gold, content or prior."""
    content: Content | None = None
    other_gold: pd.Series | None = None
    """The gold labels of items with no annotation, as they were read."""

    @property
    def content_helps(self) -> bool:
        """Whether the items' content is evidence, which then checks every answer."""
        return self.content is not None and self.content.helps

    @property
    def has_sets(self) -> bool:
        """Whether each answer is a row of ticks."""
        return self.label.dtype == bool

    @property
    def answers(self) -> Answers:
        """The arrays without their names."""
        sizes = len(self.items), len(self.workers), len(self.classes)
        rest = self.gold, self.anonymous, self.content_helps
        return Answers(self.item, self.worker, self.label, *sizes, *rest)

    @property
    def known(self) -> np.ndarray:
        """Which items have a gold label."""
        return np.zeros(len(self.items), bool) if self.gold is None else np.asarray(self.gold.known)

    def check_has_workers(self, what: str, remedy: str = "name them with --worker-col") -> None:
        """Refuse ``what`` if nobody knows who gave the votes."""
        if self.anonymous:
            raise InputError(
                f"{self.name}: the votes have no workers, which {what} needs; {remedy}"
            )

    def check_has_counts(self, what: str) -> None:
        """Refuse ``what`` if the number of votes is unknown."""
        if self.share is not None:
            raise InputError(
                f"{self.name}: has shares of the votes, and {what} needs their number; give the "
                "counts, with --count-cols"
            )

    def find_classes(self, labels: pd.Index | pd.Series) -> np.ndarray:
        """The code of each label from another file, or -1. Case counts only if it did here."""
        return look_up(self.classes, labels, self.spelling.keep_case)

    def annotations(self) -> Annotations:
        """The annotations on the device."""
        return Annotations.create(
            self.item,
            self.worker,
            self.padded(self.label),
            self.share,
            n_items=len(self.items),
            n_workers=len(self.workers),
            n_classes=len(self.classes),
        )

    def padded(self, label: np.ndarray) -> np.ndarray:
        """Tags as long as the longest sentence. Other labels stay as they are."""
        return ragged.padded(label, max(map(len, self.sentences), default=0))

    def only(self, keep: np.ndarray) -> Self:
        """The labels of the items where ``keep`` is true. All items and workers stay named."""
        gold = self.gold and Gold(self.gold.label, self.gold.known & keep)
        return replace(self.answers_where(keep[self.item]), gold=gold)

    def answers_per_item(self) -> np.ndarray:
        """How many annotations each item has."""
        ends = np.append(np.flatnonzero(self.item[1:] != self.item[:-1]), len(self.item) - 1)
        sizes = np.zeros(len(self.items), np.int64)
        sizes[self.item[ends]] = np.diff(ends, prepend=-1)
        return sizes

    def describe(self) -> list[str]:
        """What was read and what was left out, a sentence to a line."""
        read, items = count(len(self.item), "annotation"), count(len(self.items), "item")
        who = "with no workers" if self.anonymous else f"by {count(len(self.workers), 'worker')}"
        if self.share is not None:
            read, who = "the shares of the votes", "with no workers and no counts"
        classes = f", in {count(len(self.classes), 'class')}" if len(self.classes) else ""
        lines = [f"Read {read} of {items} {who}{classes}. {self.how_read}".strip()]
        lines += self.kind.describe(self.label)
        lines += [f"Left out {count(n, 'row')}: {why}." for why, n in self.left_out.items() if n]
        if len(alike := look_alikes(self.classes)):
            lines.append(
                f"Warning: these look alike, but are separate classes: {first_few(alike)}."
            )
        return lines + self.notes

    def warnings(self) -> list[str]:
        """What limits any result on this crowd."""
        if len(self.workers) == 1 and not self.anonymous and not self.content_helps:
            return ["Warning: there is only one worker, so nothing checks the answers."]
        return []

    def answers_where(self, keep: np.ndarray) -> Self:
        """The answers for which ``keep`` is true. All items and workers stay named."""
        item, worker, label = self.item[keep], self.worker[keep], self.label[keep]
        share = None if self.share is None else self.share[keep]
        return replace(self, item=item, worker=worker, label=label, share=share)

    def of_items(self, kept: np.ndarray) -> Self:
        """The answers to these items alone, in ascending order, with no gold and no content."""
        code = np.full(len(self.items), -1, np.int32)
        code[kept] = np.arange(len(kept))
        some = self.answers_where((code >= 0)[self.item])
        sentences = [self.sentences[i] for i in kept] if self.sentences else []
        return replace(
            some,
            item=code[some.item],
            items=self.items[kept],
            sentences=sentences,
            gold=None,
            content=None,
        )
