"""What the default makes of taggers who mark only some types of entity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lfc_jax.aggregation.hmm import Skips
from lfc_jax.analysis.entities import OUTSIDE, types_of
from lfc_jax.analysis.specialists import coverage
from lfc_jax.answers import Answers
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Caution, Finding
from lfc_jax.errors import count, first_few

# Where one worker alone marks a type, the log-odds for a mark, and against the type elsewhere.
# Nothing then shows how often that worker errs, and EM would drift to no entities or to many.
_LONE_MARK, _LONE_SILENCE = 7.0, 2.0


@dataclass(frozen=True)
class Skipping(Finding):
    workers: pd.Index

    def sentence(self) -> str:
        return (
            "An O is no vote against a type that its tagger does not mark. That holds for "
            f"{count(len(self.workers), 'worker')}: {first_few(self.workers)}."
        )


@dataclass(frozen=True)
class LoneTypes(Caution):
    types: list[str]

    def sentence(self) -> str:
        return (
            f"only one worker marks {'each of ' * (len(self.types) > 1)}{first_few(self.types)}, "
            "so nothing checks those marks, and their confidence runs high."
        )


class Specialists(NamedTuple):
    skips: Skips | None
    evidence: np.ndarray | None
    """``[tokens, tags]``, for the types that one worker marks and the others skip."""
    findings: list[Finding]


def find_specialists(
    crowd: Crowd, tokens: Answers, weight: np.ndarray, word: np.ndarray
) -> Specialists:
    """The arguments after the crowd are those of `coverage`."""
    tags = [str(name) for name in crowd.classes]
    if OUTSIDE not in tags or len(tags) == 1:
        return Specialists(None, None, [])
    kind, types = types_of(tags)
    chance, marks = coverage(tokens, weight, kind, word)
    if not (skips := chance > 0.5).any():
        return Specialists(None, None, [])
    by_tag = Skips(((chance * skips)[:, kind] * (kind >= 0)).astype(np.float32), kind < 0)
    findings: list[Finding] = [Skipping(crowd.workers[np.flatnonzero(skips.any(1))])]
    if not (lone := skips.any(0) & (marks.sum(0) == 1)).any():
        return Specialists(by_tag, None, findings)
    findings.append(LoneTypes([types[code] for code in np.flatnonzero(lone)]))
    alone = (marks & lone)[:, kind] & (kind >= 0)
    seen = sparse.csr_array((weight, (tokens.item, tokens.worker)), (tokens.n_items, len(alone)))
    evidence = -_LONE_SILENCE * (seen @ alone)
    taken = weight * alone[tokens.worker, tokens.label]
    np.add.at(evidence, (tokens.item, tokens.label), (_LONE_MARK + _LONE_SILENCE) * taken)
    return Specialists(by_tag, evidence, findings)
