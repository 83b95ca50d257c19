"""The facts about a result that the verdict rests on, and that the page shows beside it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.estimate import Finding
from lfc_jax.report.citations import ITEM, MOST_CITED, Cited, Line, cited_by, citing
from lfc_jax.report.commands import Commands
from lfc_jax.report.reliability import agreement_among, agreement_table, compared
from lfc_jax.tasks import find_task, labels_of
from lfc_jax.tasks.findings import ContentEffect, Matching, Vanished
from lfc_jax.tasks.result import Aggregation, OnClasses
from lfc_jax.tasks.running import KeptRestart, Stopped
from lfc_jax.tasks.task import Audits
from lfc_jax.tasks.view import LabelView

DOUBTFUL = 0.8
"""A label with less confidence than this is doubtful."""
RELIABLE, TENTATIVE, NEAR_CHANCE = 0.8, 0.67, 0.2
"""Where the words for alpha change."""
# A class with this share of the answers, and raw agreement this high, leave alpha little room.
_DOMINANT = 0.85
_PARTS: dict[str, tuple[type[Finding], ...]] = {
    "content": (ContentEffect,),
    "matches": (Matching,),
    "convergence": (Stopped, KeptRestart),
}


@dataclass(frozen=True)
class Evidence:
    """Each fact is worked out when it is first asked for."""

    result: Aggregation

    @cached_property
    def view(self) -> LabelView:
        return labels_of(self.result)

    @cached_property
    def commands(self) -> Commands:
        return Commands(self.result)

    @property
    def longer_fit(self) -> int:
        """A ``--max-iter`` to try if the fit had not settled."""
        return max(10 * self.result.job.options.get("max_iter", 0), 1000)

    @cached_property
    def summary(self) -> dict[str, list[Line]]:
        """The summary's lines, less an audit's figures, by the part of the page that they go to."""
        parts: dict[str, list[Line]] = {name: [] for name in ("warnings", "rest", *_PARTS)}
        of_audit = [] if self.result.audited is None else self.result.audited.findings
        for finding in self.result.findings:
            own = (name for name, kind in _PARTS.items() if isinstance(finding, kind))
            part = next(own, "warnings" if finding.is_warning else "rest")
            if part == "convergence" and finding.is_warning:
                part = "warnings"
            if any(finding is one for one in of_audit) and (
                part == "rest" or isinstance(finding, OnClasses)
            ):
                continue
            parts[part].append(Line(self._text(finding), cited_by(finding, self.result.crowd)))
        return parts

    @cached_property
    def audit_lines(self) -> list[str]:
        """What the summary says of an audit, less its warnings and its figures by class."""
        findings = [] if self.result.audited is None else self.result.audited.findings
        return [
            self._text(x) for x in findings if not x.is_warning and not isinstance(x, OnClasses)
        ]

    @cached_property
    def audit_mistakes(self) -> tuple[Cited, ...]:
        """The checked items whose label was wrong, before any corrections that were among them."""
        if (audit := (result := self.result).audited) is None:
            return ()
        if result.uncorrected is not None and result.job.crowd.known[audit.sample.item].any():
            result = result.uncorrected
        crowd, item = result.job.crowd, audit.sample.item
        marking = find_task(result.task).require(Audits).marking(crowd)
        right = marking.mark(result.items, item, audit.sample.truth).right
        return citing(ITEM, crowd.items[item[~right]][:MOST_CITED])

    def _text(self, finding: Finding) -> str:
        """The page is sent on, and must not say where its author keeps the files."""
        return self.result.crowd.files.without_folders(str(finding))

    @cached_property
    def unused_classes(self) -> pd.DataFrame:
        """The classes that label nothing: their ``answers``, and their worth in ``items``.

        The most given come first. Those that a warning names already are left out.
        """
        counts = self.view.class_counts()
        unused = counts[counts["labels"] == 0].sort_values(
            "answers", ascending=False, kind="stable"
        )
        for finding in self.result.findings:
            if isinstance(finding, Vanished):
                unused = unused[~unused.index.isin(finding.classes)]
        share = unused["answers"] / max(counts["answers"].sum(), 1)
        return unused.assign(items=share * len(self.result.items))

    @cached_property
    def measures(self) -> dict[str, dict[Hashable, Any]]:
        """The rows of `agreement_table` for all classes together, by measure."""
        overall = self._agreement[self._agreement["label"].isna()]
        return {row["measure"]: row for row in overall.to_dict("records")}

    @cached_property
    def classes(self) -> list[dict[str, dict[Hashable, Any]]]:
        """Each class's ``raw`` and ``alpha`` rows, the least agreed on first."""
        table = self._agreement[self._agreement["label"].notna()]
        raw, alpha = (table[table["measure"] == x].to_dict("records") for x in ("raw", "alpha"))
        rows = [{"raw": r, "alpha": a} for r, a in zip(raw, alpha, strict=True)]
        return sorted(rows, key=lambda row: np.nan_to_num(row["alpha"]["value"], nan=2))

    @cached_property
    def fully_crossed(self) -> bool:
        """Whether the same named workers answered all the items that can be compared."""
        answers = compared(self.result.crowd)
        n_workers = len(np.unique(answers.vote_worker))
        return not self.result.crowd.anonymous and bool((answers.workers == n_workers).all())

    @cached_property
    def alpha(self) -> float | None:
        """Rounded before it is judged, so that the words fit the figure."""
        return _rounded(self.measures["alpha"]["value"]) if self.measures else None

    @cached_property
    def alpha_unflagged(self) -> float | None:
        """Likewise without the flagged workers, if there are any."""
        crowd = self.result.crowd
        return _rounded(agreement_among(crowd, ~self.flagged)) if self.flagged.any() else None

    @cached_property
    def alpha_trusted(self) -> float | None:
        """Likewise among the trusted workers, if they answered every item that has an answer."""
        crowd = self.result.crowd
        if (
            crowd.trusted is None
            or not np.isin(crowd.item, crowd.item[crowd.trusted[crowd.worker]]).all()
        ):
            return None
        return _rounded(agreement_among(crowd, crowd.trusted))

    @cached_property
    def chance_agreement(self) -> float | None:
        """For single classes, how often two answers to different items are the same."""
        if "kappa" not in self.measures or not (kappa := self.measures["kappa"]["value"]) < 1:
            return None
        return float((self.measures["raw"]["value"] - kappa) / (1 - kappa))

    @property
    def grade(self) -> str:
        """Alpha in a word or two."""
        if self.alpha is None:
            return ""
        grades = (RELIABLE, "High"), (TENTATIVE, "Moderate"), (NEAR_CHANCE, "Low")
        return next((word for least, word in grades if self.alpha >= least), "Very low")

    @cached_property
    def dominant(self) -> dict[str, Any] | None:
        """The class whose prevalence explains a low alpha beside a high raw agreement, if any."""
        if self.alpha is None or self.alpha >= TENTATIVE or "raw" not in self.measures:
            return None
        names, votes = self.view.answer_counts(compared(self.result.crowd))
        if min(share := votes.max() / votes.sum(), self.measures["raw"]["value"]) < _DOMINANT:
            return None
        others = max(round(votes.sum() - votes.max()), 1)
        return {"name": names[votes.argmax()], "share": share, "others": others}

    @cached_property
    def flagged(self) -> np.ndarray:
        """For each worker."""
        return (self.result.workers["flag"] != "").to_numpy()

    @cached_property
    def doubtful(self) -> np.ndarray:
        """For each row of the items' table."""
        return (self.result.items["confidence"].round(6) < DOUBTFUL).to_numpy()

    @property
    def n_doubtful(self) -> int:
        return int(self.doubtful.sum())

    @cached_property
    def answered(self) -> np.ndarray:
        """For each row of the items' table. The others have their label from their content."""
        items = self.result.items
        return (
            items["answered"].to_numpy(bool) if "answered" in items else np.ones(len(items), bool)
        )

    @property
    def n_unanswered(self) -> int:
        return int((~self.answered).sum())

    @property
    def n_disagreeing(self) -> int:
        return int(np.sum(self.result.items.get("disagrees", 0)))

    @cached_property
    def typical_margin(self) -> float:
        """For numbers, half the width of the median interval."""
        return float((self.result.items["upper"] - self.result.items["lower"]).median() / 2)

    @cached_property
    def n_unchecked(self) -> int:
        """The labels that rest on one worker or none, and on no gold, less the unanswered."""
        crowd = self.result.crowd
        if crowd.share is not None:
            return 0
        others = (crowd.item[1:] == crowd.item[:-1]) & (crowd.worker[1:] != crowd.worker[:-1])
        checked = crowd.known.copy()
        checked[crowd.item[1:][others]] = True
        return int((~checked & self.answered).sum())

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        return agreement_table(self.result)


def _rounded(alpha: float) -> float | None:
    return None if math.isnan(alpha) else round(alpha, 2) + 0.0
