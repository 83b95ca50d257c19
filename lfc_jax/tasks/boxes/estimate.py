"""Fuse each image's boxes, and judge the workers against the result."""

from dataclasses import dataclass, replace

import numpy as np

from lfc_jax.aggregation.box_fusion import LEAST_CONFIDENCE, Drawings, Fused, fuse_boxes, vote_boxes
from lfc_jax.aggregation.box_matching import Boxes
from lfc_jax.analysis.drawers import DrawerRecord, drawer_record
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding
from lfc_jax.io.boxes.kind import sets_of
from lfc_jax.options import FitOptions
from lfc_jax.registry import Aggregator, Method
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.running import Stopped, aggregator_of, stopping

ROWS = {
    "vote": Aggregator(
        vote_boxes, "the votes", takes_prior=False, counts_votes=True, weighs_workers=False
    ),
    "objects": Aggregator(fuse_boxes, "The models of the workers", takes_prior=False),
}
_DIGITS = 7


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxEstimate(Estimate):
    boxes: Boxes
    """Those that were kept, owned by the images."""
    confidence: np.ndarray
    """Of each of those."""
    image_confidence: np.ndarray
    """Each image's expected F1. For a vote, the mean F1 of its answers against the result."""
    record: DrawerRecord


@dataclass(frozen=True)
class Doubtful(Finding):
    """The workers' boxes that are part of no box in the result."""

    boxes: int
    by_vote: bool

    def sentence(self) -> str:
        why = f"the chance of an object there is under {LEAST_CONFIDENCE:.0%}"
        why = "fewer than half of the image's workers drew one there" if self.by_vote else why
        return f"Did not keep {self.boxes:,} of the workers' boxes, as {why}."


def estimate_of(result: Aggregation) -> BoxEstimate:
    assert isinstance(result.inference, BoxEstimate)
    return result.inference


def estimate_boxes(crowd: Crowd, method: Method, options: FitOptions) -> BoxEstimate:
    aggregator, kind, n = aggregator_of(method), sets_of(crowd), len(crowd.items)
    sizes = len(crowd.workers), max(len(crowd.classes), 1)
    answers = kind.boxes if crowd.gold is None else kind.boxes.of_each(crowd.label)
    drawings = Drawings(crowd.item, crowd.worker, answers, *sizes, crowd.known, gold_boxes(crowd))
    fused = aggregator.fit(drawings, **(stopping(options) if aggregator.weighs_workers else {}))
    assert isinstance(fused, Fused)
    boxes = fused.boxes.where(fused.kept)
    # Further digits would only show the rounding of the sums.
    decimals = _DIGITS - int(np.ceil(np.log10(np.abs(answers.corners).max())))
    boxes = boxes._replace(corners=boxes.corners.round(decimals))
    if aggregator.counts_votes:
        apart = kind.with_sets(boxes, n).distance(crowd.label, kind.n_sets + crowd.item)
        image_confidence = 1 - np.bincount(crowd.item, apart) / crowd.answers_per_item()
    else:
        image_confidence = _expected_f1(fused, n)
    titles = {f"The model of {what}": one for what, one in fused.convergence.items()}
    findings: list[Finding] = [Stopped.of(title, one) for title, one in titles.items()]
    if dropped := int(fused.votes[~fused.kept & ~crowd.known[fused.boxes.owner]].sum()):
        findings.append(Doubtful(dropped, aggregator.counts_votes))
    found = BoxEstimate(
        method=method.name,
        findings=findings,
        changes={title: np.asarray(one.changes) for title, one in titles.items()},
        boxes=boxes,
        confidence=fused.confidence[fused.kept],
        image_confidence=image_confidence,
        record=drawer_record(drawings, fused),
    )
    return at_gold(crowd, found)


def gold_boxes(crowd: Crowd) -> Boxes:
    """Owned by the images."""
    known = np.flatnonzero(crowd.known)
    sets = known if crowd.gold is None else np.asarray(crowd.gold.label)[known]
    boxes = sets_of(crowd).boxes.of_each(sets)
    return boxes._replace(owner=known[boxes.owner])


def at_gold(crowd: Crowd, found: BoxEstimate) -> BoxEstimate:
    """The estimate with the checked images' boxes in their places, the surest first in each."""
    free, gold = ~crowd.known[found.boxes.owner], gold_boxes(crowd)
    boxes = Boxes(*map(np.concatenate, zip(found.boxes.where(free), gold, strict=True)))
    confidence = np.append(found.confidence[free], np.ones(len(gold.owner)))
    order = np.lexsort((boxes.corners[:, 0], -confidence.round(6), boxes.owner))
    sure = np.where(crowd.known, 1, found.image_confidence)
    return replace(
        found, boxes=boxes.where(order), confidence=confidence[order], image_confidence=sure
    )


def _expected_f1(fused: Fused, n: int) -> np.ndarray:
    """An image with no box is right if it has no object."""
    image = fused.boxes.owner
    hits, kept, objects = (
        np.bincount(image, x, n) for x in (fused.confidence * fused.kept, fused.kept, fused.real)
    )
    none = np.exp(np.bincount(image, np.log1p(-fused.real.clip(max=1 - 1e-9)), n) - fused.unseen)
    return np.where(kept > 0, 2 * hits / np.maximum(kept + objects + fused.unseen, 1), none)
