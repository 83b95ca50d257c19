"""Whether the labels can be used, why, and what to do next.

Each of `CHECKS` reads the evidence and yields findings. The gravest finding sets the headline, and
the gravest that have a remedy give the steps. To judge something new, add a check.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import singledispatch

from lfc_jax.errors import count, first_few
from lfc_jax.report.audited import of_audit, of_no_audit
from lfc_jax.report.citations import CLASS, citing
from lfc_jax.report.evidence import DOUBTFUL, NEAR_CHANCE, TENTATIVE, Evidence
from lfc_jax.report.remarks import (
    MANY,
    Level,
    Remark,
    Step,
    Verdict,
    gravest_first,
    of_flags,
    of_warnings,
    step,
    verdict_of,
)
from lfc_jax.report.wording import coefficient, fine_percent, number, percent, plain
from lfc_jax.tasks.view import IntervalView, LabelView

# An interval of alpha that is wider than this settles nothing.
_WIDE = 0.4
# Items with this many answers are in doubt for another reason than too few.
_ENOUGH_ANSWERS = 10
# Estimates whose typical deviation is more than this part of their spread rank the items poorly.
_BLURRED = 0.5
# To discount the flagged workers has not rescued a crowd if the others' alpha is below this, and
# more than this share of the labels stay in doubt.
_WEAK, _UNRESCUED = 0.4, 1 / 3

_ADVICE = {
    Level.GOOD: "The labels look sound",
    Level.INFO: "The answers show no fault, but no audit has tested these labels",
    Level.CARE: "Use these labels with care",
    Level.POOR: "Check these labels before you rely on them",
}
_READ_ITEMS = step(
    "Read the least certain items, and see whether the instructions settle them.", section="items"
)


def judge(evidence: Evidence) -> Verdict:
    """What the report opens with. Only an audit can make the labels sound."""
    audit = list(of_audit(evidence))
    hints = [finding for check in CHECKS for finding in check(evidence)]
    # An audit measures the labels themselves, so a good one outranks what only hints at them.
    if audit and audit[0].level is Level.GOOD:
        hints = [x if x.stands else x._replace(level=min(x.level, Level.INFO)) for x in hints]
    findings = gravest_first([*audit, *hints])
    if not audit or audit[0].level is not Level.GOOD:
        return verdict_of(findings, _ADVICE)
    grave = [finding for finding in findings if finding.level > Level.INFO]
    verdict = verdict_of(grave + [x for x in (*audit, *hints) if x not in grave], _ADVICE)
    return verdict._replace(reason=f"{audit[0].gist}, but {verdict.reason}") if grave else verdict


def _more_answers(e: Evidence, why: str) -> Step:
    name = e.commands.new("lfc-next.csv")
    return step(
        f"{why} This writes them to {name}, the most useful first:",
        e.commands.aggregate(suggest_out=name),
    )


def _warnings(e: Evidence) -> list[Remark]:
    return of_warnings(e.summary["warnings"], e)


def _unlabelled(e: Evidence) -> Iterator[Remark]:
    """A class that the answers give as often as one whole item's worth should label some item."""
    if not len(unused := e.unused_classes):
        return
    grave, answers = unused[unused["items"] >= 1], int(unused["answers"].iloc[0])
    names, first = first_few(unused.index), first_few(unused.index[:1])
    text = f"No {e.view.unit} is labelled {names}"
    if answers and e.result.crowd.share is None:
        text += f", though {'it' if len(unused) == 1 else first} is in {count(answers, 'answer')}"
    cited = citing(CLASS, unused.index)
    if grave.empty:
        yield Remark(Level.INFO, f"{text}.", cited=cited)
    else:
        todo = (
            f"Read the {e.view.unit}s for which a worker gave {first}: it may be outvoted on all."
        )
        gist = f"no {e.view.unit} is labelled {first_few(grave.index, 2)}"
        yield Remark(Level.CARE, f"{text}.", "", Step((todo,), cited[:1]), gist, cited)


def _overlap(e: Evidence) -> Iterator[Remark]:
    n, unit = int(e.answered.sum()), e.view.unit
    if e.result.crowd.share is not None:
        text = "The file gives shares and no counts, so agreement cannot be measured."
        yield Remark(Level.INFO, text)
        return
    todo = _more_answers(e, "Have a second worker answer the items that only one has seen.")
    gist = f"{percent(e.n_unchecked / n)} of them rest on one worker"
    if e.result.crowd.content_helps and e.n_unchecked > MANY * n:
        answered = f"{'answered ' * bool(e.n_unanswered)}{unit}"
        text = f"Only their content checks {e.n_unchecked:,} of the {count(n, answered)}."
        yield Remark(Level.CARE, text, "", todo, gist)
    elif e.n_unchecked and not e.measures:
        text = f"No {unit} has answers from two workers, so the workers cannot check each other."
        yield Remark(Level.POOR, text, "agreement", todo, gist)
    elif e.n_unchecked > MANY * n:
        text = f"No second worker checked {e.n_unchecked:,} of the {count(n, unit)}."
        yield Remark(Level.CARE, text, "", todo, gist)


def _content(e: Evidence) -> Iterator[Remark]:
    """Content that does not help is left out, and so is no fault of the answered items' labels."""
    helps, unit = e.result.crowd.content_helps, e.view.unit
    for line, _ in e.summary["content"]:
        if not helps:
            yield Remark(Level.INFO, f"T{line.removeprefix('Warning: t')}")
        elif e.n_disagreeing:
            todo = f"Read the {unit}s on which content and crowd disagree."
            yield Remark(Level.INFO, line, "disagreements", step(todo, section="disagreements"))
        else:
            yield Remark(Level.GOOD, line)
    if helps and (n := e.n_unanswered):
        text = (
            f"{n:,} of {count(len(e.answered), unit)} {'has' if n == 1 else 'have'} no answer, and "
            "a label from the content alone."
        )
        yield Remark(Level.INFO, text, "lookup")


def _matches(e: Evidence) -> Iterator[Remark]:
    """Whoever names trusted workers is asking who else can stand in for them."""
    for text, cited in e.summary["matches"]:
        yield Remark(Level.INFO, text, "matches", cited=cited)


def _agreement(e: Evidence) -> Iterator[Remark]:
    if not e.measures:
        return
    if e.alpha is None:
        text = "All the answers that can be compared are the same, so agreement proves nothing."
        todo = step("Add items that should get another answer.")
        yield Remark(Level.CARE, text, "agreement", todo, "every answer is the same")
        return
    interval = e.measures["alpha"]
    unsettled = not interval["upper"] - interval["lower"] <= _WIDE
    near_chance = interval["upper"] < NEAR_CHANCE
    alpha = f"Krippendorff's alpha, from 0 for chance to 1 for perfect, is {coefficient(e.alpha)}"
    if e.dominant:
        usual = f"any answer but “{plain(e.dominant['name'])}”"
        text = (
            f"Workers agree {fine_percent(e.measures['raw']['value'])} of the time, but {usual} is "
            f"rare, so they would mostly agree by chance too. {alpha}. The rare labels are the "
            "ones in doubt."
        )
        more = ", and collect more like them." if unsettled else ", and the instructions for it."
        todo = step(f"Check the {e.view.unit}s that got a rare answer{more}", section="lookup")
        gist = f"workers {'seldom' if near_chance else 'do not always'} confirm {usual}"
        yield Remark(Level.POOR if near_chance else Level.CARE, text, "agreement", todo, gist)
        return
    text, gist = f"Agreement is {e.grade.lower()}. ", "the workers often disagree"
    if e.chance_agreement is not None:
        raw = e.measures["raw"]["value"]
        text += (
            f"Two workers give the same answer {percent(raw)} of the time, where chance would give "
            f"{percent(e.chance_agreement)}. "
        )
        gist = f"two workers disagree {percent(1 - raw)} of the time"
    text, heeded, despite = text + alpha, e.alpha, ""
    if e.alpha_trusted is not None:
        text += f", or {coefficient(heeded := e.alpha_trusted)} among the trusted workers"
    elif e.alpha_unflagged is not None:
        text += f", or {coefficient(e.alpha_unflagged)} without the flagged workers"
        if e.view.confidence_is_share:
            despite = " A count of votes heeds the flagged workers like any other."
        elif e.alpha_unflagged < _WEAK and e.n_doubtful > _UNRESCUED * len(e.result.items):
            despite = " Even with those discounted, over a third of the labels are in doubt."
        else:
            heeded = e.alpha_unflagged
    if unsettled and not near_chance:
        text += f". It rests on only {count(int(interval['answers']), 'answer')}, too few to tell."
        todo = _more_answers(e, "Have two or more workers answer more items.")
        yield Remark(Level.CARE, text, "agreement", todo, "too few answers can be compared")
    elif heeded < NEAR_CHANCE:
        gist = "the workers agree little more than by chance"
        text += f". Below {NEAR_CHANCE:.2f} is near chance.{despite}"
        yield Remark(Level.POOR, text, "agreement", _READ_ITEMS, gist)
    elif heeded < TENTATIVE:
        text += ". One answer alone is not reliable."
        yield Remark(Level.CARE, text, "agreement", gist=gist)
    else:
        yield Remark(Level.GOOD, f"{text}.", "agreement")


def _flags(e: Evidence) -> list[Remark]:
    return of_flags(e, "answers")


def _doubt(e: Evidence) -> Iterator[Remark]:
    items, crowd = e.result.items, e.result.crowd
    if not e.measures and crowd.share is None and not crowd.content_helps:
        return
    if not e.view.confidence_counts_labels:
        text = "Confidence is a share of the ticks here, and cannot say how many labels are right."
        yield Remark(Level.INFO, text, "read")
        return
    found = _in_doubt(e.view, e)
    if found.level is Level.CARE:
        doubt = e.view.doubt()
        few = items["annotations"][doubt >= doubt.quantile(1 - MANY)].median() < _ENOUGH_ANSWERS
        more = _more_answers(e, "Send out again the items that another answer would help most.")
        found = found._replace(step=more if few else _READ_ITEMS)
    yield found


@singledispatch
def _in_doubt(view: LabelView, e: Evidence) -> Remark:
    """How sure the method is. That is its own opinion, and so is never a point in favour."""
    n, doubtful = len(e.result.items), e.n_doubtful
    bar = percent(DOUBTFUL) + (" of the votes" if e.view.confidence_is_share else " confidence")
    text = f"No label has less than {bar}."
    if doubtful:
        text = (
            f"{doubtful:,} of {count(n, 'label')} ({percent(doubtful / n)}) "
            f"{'has' if doubtful == 1 else 'have'} less than {bar}."
        )
    level = Level.CARE if doubtful > MANY * n else Level.INFO
    return Remark(level, text, "items", gist=f"{percent(doubtful / n)} of them are in doubt")


@_in_doubt.register
def _blurred(view: IntervalView, e: Evidence) -> Remark:
    """An audit tests whether the intervals hold the truth, and wide ones easily do."""
    items = e.result.items
    many = items["deviation"].median() > _BLURRED * items["label"].std()
    low, high = items["label"].quantile([0.05, 0.95])
    text = (
        f"A typical 90% interval is ± {number(e.typical_margin)}, where nine in ten of "
        f"the estimates lie between {number(low)} and {number(high)}."
    )
    if e.result.audited is None:
        text += " Only an audit shows how often the intervals hold the truth; it can be far less."
    gist = "the intervals are wide beside the differences between items"
    return Remark(Level.CARE if many else Level.INFO, text, "items", gist=gist, stands=True)


CHECKS: list[Callable[[Evidence], Iterable[Remark]]] = [
    _unlabelled,
    _warnings,
    _overlap,
    _matches,
    _content,
    _agreement,
    _flags,
    _doubt,
    of_no_audit,
]
