"""How good the labels would be with fewer answers for each item: refits on subsamples."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lfc_jax.analysis.subsamples import answer_counts, random_turns, sample_items
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate
from lfc_jax.errors import count
from lfc_jax.options import FitOptions
from lfc_jax.registry import AUTO, Method
from lfc_jax.tasks import find_task
from lfc_jax.tasks.content import estimate_with_content
from lfc_jax.tasks.marking import Scoring
from lfc_jax.tasks.padding import Subsample
from lfc_jax.tasks.result import Aggregation, job_of
from lfc_jax.tasks.task import HasTargets, TakesContent

# Of a larger job, only random items with this many answers are fitted. Each tag counts as one.
MOST_ANSWERS = 200_000
# Draws are repeated until each row rests on this many labels, within these bounds.
_ENOUGH_LABELS = 10_000
_LEAST_DRAWS, _MOST_DRAWS, _MOST_FITS = 2, 10, 60


def answers_needed(result: Aggregation) -> pd.DataFrame:
    """As `lfc_jax.AggregateResult.answers_needed`."""
    task, job = find_task(result.task).require(HasTargets), job_of(result)
    job.crowd.check_has_counts("the curve of answers needed")
    seed, earlier = job.options["seed"], job.earlier
    rng = np.random.default_rng(seed)
    known, truth = _known(result)
    answers = job.crowd.answers_per_item()
    labels = np.bincount(task.marking(job.crowd).by_row(np.arange(len(answers))))
    # Items that have only content come last.
    sample = sample_items(rng, (answers * labels)[answers > 0], MOST_ANSWERS)
    known, truth = known[answers[known] > 0], truth[answers[known] > 0]
    # Known labels are few and dear, so their items are fitted too, to fill the last column.
    extra = known[sample_items(rng, (answers * labels)[known], MOST_ANSWERS)]
    kept = np.union1d(sample, extra)
    crowd = job.crowd.of_items(kept)  # Gold labels would score themselves.
    learner, content = None, job.crowd.content
    if content is not None and content.learner is not None and content.helps:
        rows = task.marking(job.crowd).by_row(np.arange(len(answers)))
        learner = content.learner.of_rows(np.flatnonzero(np.isin(rows, kept)))

    def estimate(crowd: Crowd, method: Method, options: FitOptions) -> Estimate:
        if learner is None:
            return task.estimate(crowd, method, earlier, options)
        return estimate_with_content(
            task.require(TakesContent), crowd, method, earlier, learner, options
        ).found

    sizes, sample = crowd.answers_per_item(), np.searchsorted(kept, sample)
    counts = answer_counts(sizes[sample])
    scored = sample[sizes[sample] >= counts[-1]]
    usable = np.isin(known, kept) & (answers[known] >= counts[-1])
    known, truth = np.searchsorted(kept, known[usable]), truth[usable]

    # The default method judges every other, whose own probabilities are too sure or too flat.
    marking = task.marking(crowd)
    method, default = task.method_of(result.inference), task.aggregation_method(AUTO)
    if crowd.anonymous:
        default = task.anonymous_method(AUTO, crowd)
    options: FitOptions = job.options if method is default else {"seed": seed}
    judge = estimate(crowd, default, options)
    judged = task.targets(crowd, judge)
    wanted = _ENOUGH_LABELS // int(labels[kept[scored]].sum())
    draws = min(wanted, _MOST_DRAWS, _MOST_FITS // len(counts))
    points = []
    for k, fewer in subsamples(rng, crowd, counts, max(draws, _LEAST_DRAWS)):
        found = estimate(fewer, method, job.options)
        targets = task.targets(fewer, found)
        expected = marking.expected_score(targets, scored, judged, judge)
        points.append((k, expected, marking.score(targets, known, truth) if len(known) else np.nan))

    name = marking.measure.lower()
    curve = pd.DataFrame(points, columns=["answers", f"expected_{name}", name])
    curve = curve.groupby("answers", as_index=False).mean()
    curve.insert(1, "items", len(scored))
    curve.insert(3, "checked", len(known))
    curve.attrs["summary"] = _reading(curve, marking, len(scored) / len(sample))
    return curve


def subsamples(
    rng: np.random.Generator, crowd: Crowd, counts: list[int], draws: int
) -> Iterator[tuple[int, Crowd]]:
    """For each draw and each count, the crowd with at most that many of each item's answers."""
    for draw in range(draws):
        turn = random_turns(rng, crowd.item)
        for k in counts:
            keep = turn < k
            if not draw or not keep.all():
                answers = {name: getattr(crowd, name)[keep] for name in ("item", "worker", "label")}
                yield k, Subsample(**vars(crowd) | answers, withheld=int((~keep).sum()))


def _known(result: Aggregation) -> tuple[np.ndarray, np.ndarray]:
    """The codes and the truth of the gold items and the audited ones, which have none in common."""
    crowd = job_of(result).crowd
    item, truth = [], []
    if crowd.gold is not None:
        item.append(np.flatnonzero(crowd.gold.known))
        truth.append(np.asarray(crowd.gold.label)[item[0]])
    if result.audited is not None:
        item.append(result.audited.sample.item)
        truth.append(result.audited.sample.truth)
    if not item:
        return np.zeros(0, int), np.zeros(0)
    return np.concatenate(item), np.concatenate(truth)


def _reading(curve: pd.DataFrame, marking: Scoring, share: float) -> str:
    """Where the curve flattens, in a sentence. ``share`` of the items were scored."""
    if len(curve) == 1:
        return f"No {marking.unit} has two answers, so nothing shows what a second would add."
    name = marking.measure.lower()
    answers, expected = curve["answers"].tolist(), curve[f"expected_{name}"].to_numpy()
    last, checked = len(curve) - 1, int(curve["checked"].iloc[0])
    guide = curve[name].to_numpy() if checked >= marking.enough_checked else expected
    short = np.flatnonzero(marking.shortfall(guide, guide[last]) > 1)
    enough = int(short[-1]) + 1 if len(short) else 0
    row = min(enough, last - 1)
    if enough < last:
        verdict = f"{count(answers[row], 'answer')} for each {marking.unit} would do about as well"
        verdict += f" as {answers[last]}"
    else:
        verdict = f"More answers for each {marking.unit} would probably still help"
    among = f", among the {share:.0%} that have {answers[last]} or more" if share < 0.9 else ""
    sentence = (
        f"{verdict}: the expected {marking.measure} is {marking.say(expected[row])} with "
        f"{answers[row]} and {marking.say(expected[last])} with {answers[last]}{among}"
    )
    if checked:
        first, second = (marking.say(curve[name].iloc[i]) for i in (row, last))
        sentence += f" (on {count(checked, f'checked {marking.unit}')}, {first} and {second})"
    return f"{sentence}."
