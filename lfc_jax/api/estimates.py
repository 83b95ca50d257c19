"""Shares of the classes and mean ratings, by group, as tables with intervals."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from lfc_jax.analysis.estimates import (
    Means,
    Population,
    checks_needed,
    differences,
    estimate_means,
    group_means,
)
from lfc_jax.api.checks import Checks, averaged, find_checks
from lfc_jax.data.estimate import notes as as_findings
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.groups import Groups, GroupSource, read_groups
from lfc_jax.io.limits import check_limit
from lfc_jax.options import real
from lfc_jax.tasks.marking import ByClass
from lfc_jax.tasks.result import Aggregation

THESE, MORE = SCOPES = "these", "more"

_MOST_ROWS = 2_000_000


class Asked(NamedTuple):
    """The arguments of `lfc_jax.AggregateResult.estimate`, and whether its gaps are wanted."""

    checked: GoldSource | None
    by: GroupSource
    cluster: GroupSource
    scope: str
    width: float | None
    gaps: bool


def warned(table: pd.DataFrame) -> pd.DataFrame:
    """The table, with its summary's warnings raised, since printing a table does not show them."""
    for finding in as_findings(table.attrs["summary"].splitlines()):
        if finding.is_warning:
            warnings.warn(finding.sentence(), stacklevel=3)
    return table


def estimate(result: Aggregation, asked: Asked) -> pd.DataFrame:
    """As `lfc_jax.AggregateResult.estimate`, or as its ``differences``."""
    marking, job = averaged(result), result.job
    check_choice("scope", asked.scope, SCOPES)
    width = None if asked.width is None else real("width", asked.width, positive=True)
    n_items = len(job.crowd.items)
    groups, cluster = Groups(np.zeros(n_items, int), pd.Index(["all"])), None
    if asked.by is not None:
        groups = read_groups(asked.by, job.source, job.reading, job.crowd, "--by")
    if asked.cluster is not None:
        code = read_groups(asked.cluster, job.source, job.reading, job.crowd, "--cluster").code
        cluster = np.where(code < 0, code.max() + (code < 0).cumsum(), code)
    if asked.gaps and len(groups.names) < 2:
        raise InputError("differences need two groups or more: give --by a column that has them")

    checks = find_checks(result, asked.checked, cluster)
    n_groups, columns = len(groups.names), checks.predicted.shape[1]
    rows = n_groups * (n_groups - 1) // 2 if asked.gaps else n_groups
    check_limit(job.crowd.name, rows * columns, _MOST_ROWS, "estimates", "use fewer groups")
    if cluster is None and len(checks.known) > n_items:
        cluster = np.arange(n_items)  # The tokens of a sentence were drawn together.
    # The items with no group make one more, which still helps to fit the slope.
    group = marking.by_row(np.where(groups.code < 0, n_groups, groups.code))
    population = Population(
        checks.predicted,
        checks.known,
        group,
        None if cluster is None else marking.by_row(cluster),
        are_shares=isinstance(marking, ByClass),
        add_up=isinstance(marking, ByClass) and marking.exclusive,
    )
    if checks.sample is None:
        means, checked = _opinion(population), np.zeros(n_groups, int)
    else:
        means = estimate_means(population, checks.sample, asked.scope == MORE)
        checked = np.bincount(group[checks.sample.item], minlength=n_groups)[:n_groups]
    if asked.gaps:
        left, right = np.triu_indices(n_groups, 1)
        means, sizes = differences(means, left, right), {}
        keys = {"left": groups.names[left], "right": groups.names[right]}
    else:
        sizes = {"items": np.bincount(group)[:n_groups], "checked": checked}
        keys = {} if asked.by is None else {_name(groups): groups.names}

    table = pd.DataFrame(
        {name: getattr(means, name)[:rows].ravel() for name in ("estimate", "lower", "upper")}
        | {name: size.repeat(columns) for name, size in sizes.items()},
        _index(keys, checks, rows),
    )
    lines = _reading(checks, asked, groups, checked)
    if checks.sample is not None:
        now = table["upper"] - table["lower"]
        aim = width or float(now[np.isfinite(now)].max()) / 2
        more = _more_checks(means, checks, aim, asked.scope)[:rows].ravel()
        if width is not None:
            table["more_checks"] = more
        if aim > 0:
            lines.insert(2, _on_more_checks(float(np.nanmax(more, initial=0)), aim, marking.unit))
    table.attrs["summary"] = "\n".join(lines)
    return table


def _opinion(population: Population) -> Means:
    """The crowd's mean prediction, which has no interval."""
    group = population.group
    mean = group_means(population.predicted, group, group.max() + 1, np.ones(len(group)))
    unknown = np.full(mean.shape, np.nan)
    return Means(mean, unknown, unknown, unknown, unknown, np.ones(mean.shape[1]))


def _name(groups: Groups) -> str:
    name = groups.names.name
    taken = None, "label", "estimate", "lower", "upper", "items", "checked", "more_checks"
    return "group" if name in taken else str(name)


def _index(keys: dict[str, pd.Index], checks: Checks, rows: int) -> pd.Index:
    """The groups, and within each the classes."""
    if isinstance(checks.marking, ByClass):
        classes = checks.marking.crowd.classes
        keys = {name: key.repeat(len(classes)) for name, key in keys.items()}
        keys["label"] = classes[np.tile(np.arange(len(classes)), rows)]
    (name, key), *others = (keys or {"label": pd.Index(["mean"])}).items()
    return (
        pd.MultiIndex.from_arrays(list(keys.values()), names=list(keys))
        if others
        else key.rename(name)
    )


def _reading(checks: Checks, asked: Asked, groups: Groups, checked: np.ndarray) -> list[str]:
    """What the figures are, and what they hold for."""
    unit = checks.marking.unit
    what = "each class's share" if isinstance(checks.marking, ByClass) else "the mean rating"
    if asked.by is not None:
        what += f" {'between' if asked.gaps else 'in each of'} {count(len(groups.names), 'group')}"
    what = f"the gaps (left less right) in {what}" if asked.gaps else what
    left_out = []
    if len(outside := checks.marking.crowd.items[groups.code < 0]):
        left_out.append(
            f"Warning: left out {count(len(outside), unit)} with no group: {first_few(outside)}."
        )
    if checks.sample is None:
        return [
            f"Warning: this is only the crowd's opinion of {what}. It has any bias that the "
            f"workers share, so it has no interval. Check random {unit}s, with lfc review or "
            "--audit-out, and give them to --audit (in Python, checked=).",
            *left_out,
        ]
    these = f"these {count(len(groups.code) - len(outside), unit)}"
    if asked.scope == THESE:
        scope = f"The 90% intervals are for {these}; --scope more is for others like them."
    elif asked.cluster is None:
        scope = (
            f"The 90% intervals are for more {unit}s like {these}, each drawn on its own. If "
            "several share a document, name it with --cluster."
        )
    else:
        scope = f"The 90% intervals are for more {unit}s like {these}, drawn in whole clusters."
    lines = [f"Estimated {what}, from the crowd and {checks.what}.", scope]
    if len(unchecked := groups.names[checked == 0]):
        lines.append(
            f"Warning: nothing is checked in {count(len(unchecked), 'group')}, so nothing bounds "
            f"the crowd's bias there: {first_few(unchecked)}."
        )
    return lines + left_out + checks.notes


def _more_checks(means: Means, checks: Checks, width: float, scope: str) -> np.ndarray:
    """To check all the rest always does for these items, and may not do for more like them."""
    assert checks.sample is not None
    item = checks.marking.by_row(np.arange(len(checks.marking.crowd.items)))
    checked, drawn_from = (len(np.unique(item[x])) for x in (checks.sample.item, ~checks.known))
    needed = checks_needed(means, checked, width)
    if scope == THESE:
        return np.fmin(needed, drawn_from) - checked
    return np.where(needed > drawn_from, np.inf, needed - checked)


def _on_more_checks(more: float, width: float, unit: str) -> str:
    aim = f"every interval to a width of {width:.2g}"
    if not more:
        return f"No more checks are needed to bring {aim}."
    if np.isinf(more):
        return f"No number of checks can bring {aim}: that takes more {unit}s."
    return f"To bring {aim}, check about {count(int(more), f'more random {unit}')}."
