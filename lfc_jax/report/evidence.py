"""The facts about a result that the verdict rests on, and that the page shows beside it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lfc_jax.data.estimate import Finding
from lfc_jax.report.reliability import agreement_among, agreement_table, compared
from lfc_jax.tasks import labels_of
from lfc_jax.tasks.findings import ContentEffect
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.running import KeptRestart, Stopped
from lfc_jax.tasks.view import LabelView

DOUBTFUL = 0.8
"""A label with less confidence than this is doubtful."""
RELIABLE, TENTATIVE, NEAR_CHANCE = 0.8, 0.67, 0.2
"""Where the words for alpha change."""
# A class with this share of the answers, and raw agreement this high, leave alpha little room.
_DOMINANT = 0.85


@dataclass(frozen=True)
class Evidence:
    """Each fact is worked out when it is first asked for."""

    result: Aggregation

    @cached_property
    def view(self) -> LabelView:
        return labels_of(self.result)

    @cached_property
    def summary(self) -> dict[str, list[str]]:
        """The summary's lines, as ``content``, ``warnings``, ``convergence`` and the ``rest``."""
        parts: dict[str, list[str]] = {"content": [], "warnings": [], "convergence": [], "rest": []}
        audited = self.result.audited
        for finding in self.result.findings:
            if isinstance(finding, ContentEffect):
                part = "content"
            elif finding.is_warning:
                part = "warnings"
            elif audited is not None and any(finding is one for one in audited.findings):
                continue
            else:
                part = "convergence" if isinstance(finding, Stopped | KeptRestart) else "rest"
            parts[part].append(self._line(finding))
        return parts

    @cached_property
    def audit_lines(self) -> list[str]:
        """What the summary says of an audit, less any warning."""
        findings = [] if self.result.audited is None else self.result.audited.findings
        return [self._line(finding) for finding in findings if not finding.is_warning]

    def _line(self, finding: Finding) -> str:
        """The page is sent on, and must not say where its author keeps the files."""
        return self.result.crowd.files.without_folders(str(finding))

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
    def n_doubtful(self) -> int:
        return int((self.result.items["confidence"].round(6) < DOUBTFUL).sum())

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
