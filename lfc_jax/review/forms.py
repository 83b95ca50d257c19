"""How each kind of label is shown and answered. Nothing else in the review depends on the kind.

To review a new kind, derive from `Form` and register it with `form_of`. If no widget in
``static/widgets.js`` suits it, add one there.
"""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.kind import LabelKind
from lfc_jax.errors import InputError, first_few
from lfc_jax.io.labels.kinds import CandidateSet, Number, OneClass, TrueSet
from lfc_jax.io.labels.sets import ticks_of
from lfc_jax.report.evidence import DOUBTFUL
from lfc_jax.review.figures import Panel, Sample, mean_panel, shares_panel
from lfc_jax.review.keys import keys_for
from lfc_jax.tasks.result import Aggregation

# A scale with more points than this gets no buttons.
_MOST_POINTS = 12

Truth = np.ndarray | float
"""One item's true label, as the task's `Marking` reads it."""


class Answer(NamedTuple):
    """What is written in a file, and what that must read back as."""

    cell: str
    truth: Truth


@dataclass(frozen=True)
class Form(ABC):
    result: Aggregation

    blank_correction: ClassVar[str] = ""
    """The label that a blank cell stands for in a file of corrections, if any."""
    accuracy_title: ClassVar[str] = "Accuracy"

    @property
    def crowd(self) -> Crowd:
        return self.result.job.crowd

    @abstractmethod
    def widget(self) -> dict[str, object]:
        """The ``name`` of a widget, and its settings. The audit sees them, so none is an item's."""

    @abstractmethod
    def answer(self, given: object) -> Answer:
        """What the widget sent, or an `InputError`."""

    def hint(self, item: int) -> object:
        """What the widget is told of the crowd's answers to a doubtful item."""
        return None

    def setting(self, item: int, picture: str | None) -> object:
        """What the widget is told of any item, in the audit too. ``picture`` is a path."""
        return None

    def show(self, written: Hashable) -> str:
        """A label of the result, or a worker's answer from `LabelKind.write`, in words."""
        return self.crowd.kind.show(written)

    def verdict(self, item: int) -> str:
        """The crowd's label, and how sure it is."""
        row = self.result.items.iloc[item]
        return f"{self.show(row['label'])}, with a confidence of {row['confidence']:.0%}"

    def in_doubt(self) -> np.ndarray:
        """Which items belong in the doubtful queue."""
        items = self.result.items
        return np.asarray((items["confidence"].round(6) < DOUBTFUL) | items.get("disagrees", False))

    def estimates(self, sample: Sample) -> list[Panel]:
        """What the audit shows about the truth, beside the accuracy."""
        return []


@singledispatch
def form_of(kind: LabelKind, result: Aggregation) -> Form:
    """The form for a result whose answers are of this kind."""
    raise NotImplementedError(f"no form is registered for {type(kind).__name__}")


def has_form(kind: LabelKind) -> bool:
    return form_of.dispatch(type(kind)) is not form_of.dispatch(object)


@form_of.register
def _one_class(kind: OneClass | CandidateSet, result: Aggregation) -> Form:
    return ClassForm(result)


@form_of.register
def _several_classes(kind: TrueSet, result: Aggregation) -> Form:
    return TicksForm(result)


@form_of.register
def _rating(kind: Number, result: Aggregation) -> Form:
    return StepsForm(result) if result.job.crowd.spelling.classes else NumberForm(result)


class ClassForm(Form):
    """One class is true, even if the workers gave candidate sets."""

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.crowd.classes]

    def widget(self) -> dict[str, object]:
        return {"name": "choice", "prompt": "Which class is true?", "choices": _choices(self.names)}

    def answer(self, given: object) -> Answer:
        code = _position(given, self.names)
        return Answer(_cell([self.names[code]]), code)

    def hint(self, item: int) -> object:
        return int(self.crowd.find_classes(self.result.labels.iloc[[item]])[0])

    def estimates(self, sample: Sample) -> list[Panel]:
        counts = self._counts(sample.truth), self._counts(sample.known)
        return [shares_panel(sample, self.names, *counts)]

    def _counts(self, truth: np.ndarray) -> np.ndarray:
        """A file can name classes that the crowd lacks, whose codes come after its own."""
        return np.bincount(truth.astype(int), minlength=len(self.names))[: len(self.names)]


class TicksForm(ClassForm):
    """Any number of classes are true."""

    blank_correction = "[]"

    def widget(self) -> dict[str, object]:
        prompt = "Which classes are true? Tick all that are, or none."
        return {"name": "ticks", "prompt": prompt, "choices": _choices(self.names)}

    def answer(self, given: object) -> Answer:
        if not isinstance(given, list):
            raise InputError(f"{first_few([given])} is no list of classes")
        truth = np.zeros(len(self.names), np.int8)
        truth[[_position(one, self.names) for one in given]] = 1
        return Answer(_cell([self.names[code] for code in np.flatnonzero(truth)]), truth)

    def hint(self, item: int) -> object:
        return np.flatnonzero(self.result.probabilities.iloc[item] > 0.5).tolist()

    def show(self, written: Hashable) -> str:
        return str(written) or "no class"

    def _counts(self, truth: np.ndarray) -> np.ndarray:
        return (truth.reshape(-1, len(self.names)) == 1).sum(0)


class NumberForm(Form):
    """Any number can be typed. The points of a short scale have buttons too."""

    accuracy_title = "Coverage of the intervals"

    def widget(self) -> dict[str, object]:
        points = np.sort(pd.unique(self.crowd.label)).tolist()
        names = [self.show(point) for point in points] if len(points) <= _MOST_POINTS else []
        least, most = self.show(points[0]), self.show(points[-1])
        # A key for 1 would save it before the 0 of 10 was typed.
        has_keys = all(len(name) == 1 for name in names)
        return {
            "name": "number",
            "prompt": f"What is the true rating? The crowd gave {least} to {most}.",
            "choices": [{"name": name, "key": name * has_keys} for name in names],
        }

    def answer(self, given: object) -> Answer:
        with suppress(ValueError):
            if isinstance(given, str) and math.isfinite(number := float(given)):
                return Answer(repr(number).removesuffix(".0"), number)
        raise InputError(f"{first_few([given])} is no number; write it as 3 or -0.5")

    def verdict(self, item: int) -> str:
        label, lower, upper = self.result.items.iloc[item][["label", "lower", "upper"]]
        return f"{label:.4g}, or {lower:.4g} to {upper:.4g} with 90% confidence"

    def in_doubt(self) -> np.ndarray:
        """No number is certain, so all are in the queue, which puts the widest intervals first."""
        return np.ones(len(self.result.items), bool)

    def estimates(self, sample: Sample) -> list[Panel]:
        return [mean_panel(sample, *self._ends)]

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return float(self.crowd.label.min()), float(self.crowd.label.max())


class StepsForm(NumberForm):
    """Ratings on a scale of declared words, which stand for 1, 2, and so on."""

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.crowd.spelling.classes]

    def widget(self) -> dict[str, object]:
        prompt = "What is the true rating?"
        return {"name": "choice", "prompt": prompt, "choices": _choices(self.names)}

    def answer(self, given: object) -> Answer:
        code = _position(given, self.names)
        return Answer(_cell([self.names[code]]), code + 1.0)

    def show(self, written: Hashable) -> str:
        return self.names[round(float(str(written))) - 1]

    def verdict(self, item: int) -> str:
        scale = f"1 is {self.names[0]} and {len(self.names)} is {self.names[-1]}"
        return f"{super().verdict(item)}, where {scale}"

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return 1.0, float(len(self.names))


def _choices(names: Sequence[str]) -> list[dict[str, str]]:
    return [{"name": name, "key": key} for name, key in zip(names, keys_for(names), strict=True)]


def _position(given: object, names: Sequence[str]) -> int:
    if type(given) is not int or not 0 <= given < len(names):
        raise InputError(f"{first_few([given])} is not one of the page's choices")
    return given


def _cell(names: list[str]) -> str:
    """Classes between bars, or as a JSON list if that would not read back as these classes.

    >>> print(_cell(["joy", "love"]), _cell([]), _cell(["a|b"]), _cell(["[1]"]))
    joy|love [] ["a|b"] ["[1]"]
    """
    with suppress(ValueError):
        if ticks_of(plain := "|".join(names)) == names:
            return plain
    return json.dumps(names, ensure_ascii=False)
