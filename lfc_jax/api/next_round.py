"""The next round of answers: which items to send out, whom not to ask, and when to stop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.api.audit import marking_of, measured_by_audit
from lfc_jax.errors import InputError, count, first_few
from lfc_jax.options import real, whole
from lfc_jax.tasks import find_task, view_of
from lfc_jax.tasks.marking import Marking
from lfc_jax.tasks.result import Aggregation, job_of
from lfc_jax.tasks.task import Audits

# New answers settle some items and unsettle others, so a round asks for at most this share of them.
_ROUND = 0.25


@dataclass(frozen=True, repr=False, eq=False)
class NextRound:
    """What to ask for next. Add the answers, aggregate again, and ask for the round after.

    Attributes:
        items: The rows of `lfc_jax.AggregateResult.suggest` that should get one more answer each.
            ``answered_by`` has the workers whose answer an item has already, between ``|``.
        avoid: By worker, the reason not to ask them again.
        expected: The accuracy, or the RMSE, that the labels should have after it; None for pairs.
        summary: Why to stop, or what the round should gain.
    """

    items: pd.DataFrame
    avoid: pd.Series
    expected: float | None
    summary: str

    @property
    def stop(self) -> bool:
        """Whether there is nothing more to ask for."""
        return self.items.empty

    def __repr__(self) -> str:
        return self.summary


class _Standing(NamedTuple):
    """The mean loss now, the worst that an audit allows, and what each answer in turn takes off."""

    loss: float
    worst: float | None
    falls: np.ndarray
    worthwhile: int
    basis: str

    def after(self, answers: int) -> float:
        return max(self.loss - float(self.falls[:answers].sum()), 0)


def next_round(result: Aggregation, target: float | None, budget: int | None) -> NextRound:
    """As `lfc_jax.AggregateResult.next_round`."""
    ranked, task = view_of(result).suggest(), find_task(result.task)
    budget = None if budget is None else whole("budget", budget, 0)
    size = max(round(_ROUND * len(ranked)), 1)
    size = size if budget is None else min(size, budget)
    expected = None
    if target is None and not isinstance(task, Audits):
        line = f"Ask for {count(size, 'more answer')}, and then aggregate again."
    else:
        marking = marking_of(result)
        now = _standing(result, marking, ranked)
        size, line = _plan(result, marking, now, size, target)
        expected = marking.score_of(now.after(size))
        ranked = ranked.iloc[:size].assign(answered_by=_answered_by(result, ranked.index[:size]))
    lines = [line]
    if budget is not None and size:
        lines.append(f"That leaves {budget - size:,} of the budget for the next round.")
    elif budget == 0 and not line.startswith("Stop"):
        lines = ["Stop: the budget is spent."]
    avoid = not_to_ask(result)
    return NextRound(ranked.iloc[:size], avoid, expected, "\n".join(lines + on_not_to_ask(avoid)))


def not_to_ask(result: Aggregation) -> pd.Series:
    """The flagged workers, and all but the first of each group who copy each other."""
    workers, names = result.workers, result.crowd.workers
    reasons = dict(workers["flag"][workers["flag"] != ""].items()) if len(workers) else {}
    for bloc in [] if result.questions else result.inference.blocs or []:
        first, *others = names[bloc]
        reasons = dict.fromkeys(others, f"copies {first}") | reasons
    if "trusted" in workers:
        trusted = workers.index[workers["trusted"]]
        reasons = {name: why for name, why in reasons.items() if name not in trusted}
    return pd.Series(reasons, dtype=object, name="reason").rename_axis("worker")


def on_not_to_ask(avoid: pd.Series) -> list[str]:
    """A line for each reason."""
    return [
        f"Do not ask {count(len(names), 'worker')} again ({why}): {first_few(names, 20)}."
        for why, names in avoid.groupby(avoid).groups.items()
    ]


def _plan(
    result: Aggregation, marking: Marking, now: _Standing, most: int, target: float | None
) -> tuple[int, str]:
    """How many items to send out, and why."""
    measure, unit = marking.measure, marking.unit
    state = f"the {measure} is {marking.say(marking.score_of(now.loss))} {now.basis}"
    size, outlook = min(most, now.worthwhile), ""
    if target is not None:
        aim = marking.loss_of(real("target", target, positive=True))
        if aim < 0:
            raise InputError(f"target must be an {measure} such as 0.9; got {target!r}")
        if now.worst is None and view_of(result).aggregator.counts_votes:
            raise InputError(
                f"a target needs --audit or --method auto, since a vote does not know its {measure}"
            )
        goal = f"the target of {marking.say(target)}"
        if now.loss <= aim:
            if now.worst is None:
                caveat = (
                    "That cannot see mistakes that the workers share, so confirm it by an audit."
                )
            elif now.worst > aim:
                caveat = "The audit's interval reaches past it, so check more items to be sure."
            else:
                caveat = "The audit shows that with 90% confidence."
            if result.audited is not None and (classes := result.audited.classes) is not None:
                missed = classes.index[classes["missed"]]
                caveat += f" But the labels mostly miss {first_few(missed)}." * bool(len(missed))
            return 0, f"Stop: {state}, which meets {goal}. {caveat}"
        needed = int(np.searchsorted(now.falls.cumsum(), now.loss - aim)) + 1
        size = min(size, needed)
        if needed > len(now.falls):
            outlook = f" One more answer for every {unit} would not reach {goal}."
        elif needed > size:
            outlook = f" To reach {goal} should take about {count(needed, 'answer')} in all."
    if not now.worthwhile:
        return 0, (
            f"Stop: {state}, and no {unit} should gain enough from another answer. What is left "
            "takes clearer instructions, better workers or your own corrections."
        )
    after = marking.say(marking.score_of(now.after(size)))
    return size, (
        f"Ask for one more answer on {count(size, unit)}, and then aggregate again: {state}, and "
        f"should then be about {after}.{outlook}"
    )


def _standing(result: Aggregation, marking: Marking, ranked: pd.DataFrame) -> _Standing:
    """An audit says where the labels stand, and the model how far an answer moves them."""
    item = marking.crowd.items.get_indexer(ranked.index)
    gain = np.zeros(len(marking.crowd.items))
    gain[item] = ranked["gain"]
    loss, fall = marking.prospects(result, gain)
    worthwhile = int((fall > marking.worth_an_answer).sum())
    falls = fall[item] / len(fall)
    if result.audited is None:
        return _Standing(float(loss.mean()), None, falls, worthwhile, "by the model's own account")
    # The audit is of the items that are not gold, and those that are have no loss.
    unknown = float((~measured_by_audit(result).job.crowd.known).mean())
    found, worst = (unknown * marking.loss_of(x) for x in marking.audited(result.audited))
    return _Standing(found, worst, falls, worthwhile, "by the audit")


def _answered_by(result: Aggregation, items: pd.Index) -> np.ndarray:
    crowd = job_of(result).crowd
    if crowd.anonymous:
        return np.full(len(items), "", object)
    code = crowd.items.get_indexer(items)
    starts, ends = (np.searchsorted(crowd.item, code, side) for side in ("left", "right"))
    names = np.array([str(name) for name in crowd.workers], object)
    each = (names[np.unique(crowd.worker[a:b])] for a, b in zip(starts, ends, strict=True))
    return np.array(["|".join(workers) for workers in each], object)
