"""The summary's lines on how a result departs from the votes, and on what may have misled it."""

import numpy as np

from lfc_jax.analysis import matching
from lfc_jax.analysis.departures import Departures, departures
from lfc_jax.analysis.ticks import several_look_true
from lfc_jax.auto.copies import find_blocs
from lfc_jax.auto.outliers import far_ratings
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import count, first_few

# A class has all but vanished with less than this share of the items that the vote gives it.
_VANISHED = 0.1
_MOST_BLOCS = 3
_MANY_BLANKS = 0.1
_SELDOM = 1 / 3
# A number differs from the mean past this share of the labels' median absolute deviation.
_NOTICEABLE = 0.25


def against_the_vote(crowd: Crowd, labels: np.ndarray) -> list[str]:
    """``labels`` is each item's class, as a code."""
    if crowd.share is not None:
        return ["Each label is the class with the largest share."]
    return departed(crowd, departures(crowd.answers, labels))


def departed(crowd: Crowd, found: Departures) -> list[str]:
    """How many labels differ from the vote, and a warning for each way that should alarm."""
    but = "" if crowd.gold is None else ", gold aside"
    verb = "differs" if found.differing == 1 else "differ"
    share = f" ({found.differing / found.items:.1%})" if found.differing else ""
    labelled = count(found.items, "label")
    lines = [f"{found.differing:,} of {labelled}{share} {verb} from the vote{but}."]
    if n := len(found.overruled):
        instead = "leave out --features" if crowd.content_helps else "use --method vote"
        lines.append(
            f"Warning: overruled {count(n, 'unanimous item')}, with a label that no worker gave: "
            f"{first_few(crowd.items[found.overruled])}. Check some, or {instead}."
        )
    if (vanished := found.labelled < _VANISHED * found.voted).any():
        gone, code = crowd.classes[vanished], vanished.argmax()
        lines.append(
            f"Warning: {count(len(gone), 'class')} vanished from the labels, or nearly: "
            f"{first_few(gone)}. {first_few(gone[:1])} wins the vote on "
            f"{count(int(found.voted[code]), 'item')}, and labels {found.labelled[code]:,}."
        )
    return lines


def against_the_mean(crowd: Crowd, labels: np.ndarray) -> list[str]:
    """The same for numbers, whose vote is the mean."""
    n = crowd.answers_per_item()
    gap = np.abs(labels - np.bincount(crowd.item, crowd.label) / n)[~crowd.known]
    noticeable = _NOTICEABLE * (np.median(np.abs(labels - np.median(labels))) or labels.std())
    differing, but = int((gap > noticeable).sum()), "" if crowd.gold is None else ", gold aside"
    verb = "differs" if differing == 1 else "differ"
    line = f"{differing:,} of {count(len(gap), 'label')} {verb} from the vote, which is the mean"
    if not differing:
        return [f"{line}{but}."]
    return [f"{line}, by more than {noticeable:.2g}{but}; the median gap is {np.median(gap):.2g}."]


def outliers(crowd: Crowd, resisted: bool) -> list[str]:
    """``resisted`` says that the method is not moved by those that other ratings contradict."""
    (far, wild), lines = far_ratings(crowd.answers), []
    lone = far & (crowd.answers_per_item() == 1)[crowd.item]
    fate = (
        "Left out of the labels" if resisted else "They pull the labels, unlike with --method auto"
    )
    for rows, what in ((wild, fate), (lone, "Each is its item's only rating, and so its label")):
        if n := int(rows.sum()):
            row = rows.argmax()
            item = first_few([crowd.items[crowd.item[row]]])
            by = "" if crowd.anonymous else f" by {first_few([crowd.workers[crowd.worker[row]]])}"
            lines.append(
                f"Warning: {count(n, 'far outlier')} among the ratings, such as "
                f"{crowd.label[row]:.10g}{by} for item {item}. "
                f"{what}. If a number stands for no answer, give it to --missing."
            )
    return lines


def copies(crowd: Crowd, counted_once: list[np.ndarray] | None) -> list[str]:
    """``counted_once`` is the blocs that the method found, or None if it looks for none."""
    blocs = find_blocs(crowd.answers) if counted_once is None else counted_once
    if not blocs:
        return []
    groups = "; ".join(first_few(crowd.workers[bloc]) for bloc in blocs[:_MOST_BLOCS])
    more = f"; and {len(blocs) - _MOST_BLOCS} more" if len(blocs) > _MOST_BLOCS else ""
    what = "This method counts each of them" if counted_once is None else "A group counts as one"
    remedy = " To say who defines the truth, give --trusted." if crowd.trusted is None else ""
    return [
        f"Warning: {count(sum(map(len, blocs)), 'worker')}, in {count(len(blocs), 'group')}, copy "
        f"each other, mistakes included: {groups}{more}. {what}.{remedy}"
    ]


def several_true(crowd: Crowd) -> list[str]:
    """Where ticks were read as a candidate set, a warning if they look like something else."""
    if not crowd.has_sets:
        return []
    blank = crowd.left_out["blank label"]
    if several_look_true(crowd.answers):
        sign = "workers agree on two classes of the same item"
    elif blank > _MANY_BLANKS * len(crowd.item):
        sign = f"there is no tick in {count(blank, 'row')}"
    else:
        return ["If an item can have several true classes, use --task multilabel."]
    return [
        f"Warning: the ticks look like several true labels, as {sign}. Each item was given one "
        "class; for several or none, use --task multilabel."
    ]


def seldom_ticked(crowd: Crowd, ticked: np.ndarray) -> list[str]:
    """A model finds the items on which a class is ticked more than usual, however seldom."""
    labelled = (ticked & ~crowd.known[:, None])[crowd.item]
    weak = (labelled & crowd.label).sum(0) < _SELDOM * labelled.sum(0)
    if not weak.any():
        return []
    return [
        f"Warning: for {count(int(weak.sum()), 'class')}, under a third of the workers tick the "
        f"items that are labelled with it: {first_few(crowd.classes[weak])}. It may be only more "
        "likely there, and not true. Check some, or use --method vote."
    ]


def matches(crowd: Crowd, verdicts: np.ndarray) -> list[str]:
    """On `lfc_jax.analysis.matching.match_trusted`'s verdicts."""
    wordings = {
        matching.BETTER: "Match the trusted better than one of those does",
        matching.AS_WELL: "Match the trusted as well as one of those does",
        matching.WORSE: "Match the trusted worse than one of those does",
        matching.UNCLEAR: "Too little overlap with two trusted workers to tell",
    }
    return [
        f"{words}: {count(len(who), 'worker')} ({first_few(who)})."
        for verdict, words in wordings.items()
        if len(who := crowd.workers[verdicts == verdict])
    ]
