"""A report's title. Many jobs are read from a file of the same name, so it says what they hold."""

from typing import NamedTuple

from lfc_jax.errors import count
from lfc_jax.report.wording import plain
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.view import IntervalView, LabelView, View

_MOST_NAMES = 4


class Title(NamedTuple):
    """``subject`` is what was found, and ``source`` is from what and how."""

    subject: str
    source: str


def title_of(result: Aggregation, view: View) -> Title:
    crowd, reading = result.crowd, result.job.reading
    items = count(result.items.index.get_level_values(0).nunique(), "item")
    answers = sum(len(one.crowd.item) for one in result.questions.values()) or len(crowd.item)
    if result.questions:
        subject = f"{count(len(result.questions), 'question')} on {items}"
    elif not isinstance(view, LabelView):
        subject = f"A ranking of {items}"
    elif isinstance(view, IntervalView):
        subject = f"Ratings of {items}"
    elif view.part_names(result.items) is not None:
        subject, answers = (
            f"Tags of {items.replace('item', 'sentence')}",
            len(result.job.crowd.item),
        )
    else:
        subject = f"Labels of {items}"
        if len(classes := [str(name)[:20] for name in view.class_counts().index]):
            few = len(classes) <= _MOST_NAMES and not all(map(str.isdigit, classes))
            subject += f" as {', '.join(classes)}" if few else f" in {count(len(classes), 'class')}"
    source = [plain(crowd.files.without_folders(crowd.name))]
    if not result.questions:
        asked = (reading.get("sheet"), reading.get("question"), reading.get("label_col"))
        source += [plain(name) for name in asked if name]
    if crowd.share is None:
        by = f" by {count(len(result.workers), 'worker')}" if len(result.workers) else ""
        source.append(count(answers, "answer") + by)
    source.append(f"method {result.method}")
    given = {"trusted workers": crowd.trusted is not None, "audit": result.audited is not None}
    extras = [x for x in ("gold", "corrections", "prior") if x in result.call.inputs]
    extras += [name for name, has in given.items() if has] + ["content"] * bool(crowd.content)
    if extras:
        source.append(f"with {', '.join(extras)}")
    return Title(subject, " · ".join(source))
