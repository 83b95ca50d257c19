"""A comparison's table as text: a row for each method, or for each of several data sets."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

Cells = list[list[str]]
"""The heading, and then the rows."""

_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$", "Δ": r"$\Delta$"}
_LATEX |= {"−": "$-$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}


def markdown(cells: Cells, caption: str) -> str:
    """As GitHub and Jupyter read it."""
    head, *rows = ([_for_markdown(cell) for cell in row] for row in cells)
    lines = (f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])
    return f"{''.join(lines)}\n{_for_markdown(caption)}\n"


def latex(cells: Cells, caption: str) -> str:
    """With booktabs' rules."""
    head, *rows = (" & ".join(map(_for_latex, row)) + r" \\" for row in cells)
    start = r"\begin{table}", r"\centering", rf"\caption{{{_for_latex(caption)}}}"
    body = r"\toprule", head, r"\midrule", *rows, r"\bottomrule"
    tabular = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}", *body, r"\end{tabular}"
    return "\n".join([*start, *tabular, r"\end{table}", ""])


def plain(cells: Cells, caption: str) -> str:
    """For a terminal."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), caption])


def by_method(table: pd.DataFrame, digits: int) -> Cells:
    """Two columns for each measure. A column that is all blank is left out."""
    methods = table.drop_duplicates("method")
    columns = [["method", *methods["method"]], ["settings", *methods["settings"]]]
    columns.append(["diverged", *(str(n or "") for n in methods["diverged"])])
    if (methods["labelled"] < 1).any():
        columns.append(["labelled", *map(_share, methods["labelled"])])
    for measure, rows in table.groupby("measure", sort=False):
        columns.append([str(measure), *(_mean(row, digits) for _, row in rows.iterrows())])
        columns.append(["Δ", *(_gap(row, digits) for _, row in rows.iterrows())])
    return [list(row) for row in zip(*(x for x in columns if any(x[1:])), strict=True)]


def by_data_set(table: pd.DataFrame, overall: pd.DataFrame, digits: int) -> Cells:
    """A column for each method. A measure has a row for each data set, and three for them all."""

    def cell(row: pd.Series) -> str:
        remarks = [f"{_share(row['labelled'])} labelled"] * (row["labelled"] < 1)
        remarks += [f"{row['diverged']} diverged"] * bool(row["diverged"])
        return " ".join([_mean(row, digits), *(f"({x})" for x in remarks)])

    methods, rows = list(table["method"].unique()), []

    def add(measure: object, title: object, own: pd.DataFrame, show: Callable[..., str]) -> None:
        shown = {row["method"]: show(row) for _, row in own.iterrows()}
        rows.append([str(measure), str(title), *(shown.get(name, "") for name in methods)])

    for measure, part in table.groupby("measure", sort=False):
        for title, own in part.groupby("data", sort=False):
            add(measure, title, own, cell)
        own = overall[overall["measure"] == measure]
        add(measure, "mean", own, lambda row: _number(row["mean"], digits))
        add(measure, "mean rank", own, lambda row: _number(row["rank"], 2))
        add(measure, "Δ", own, lambda row: _gap(row, digits))
    if table["measure"].nunique() > 1:
        return [["measure", "data", *methods], *rows]
    return [[rows[0][0], *methods], *(row[1:] for row in rows)]


def _number(x: float, digits: int, sign: str = "") -> str:
    return "" if np.isnan(x) else f"{x:{sign}z.{digits}f}".replace("-", "−")


def _share(x: float) -> str:
    """Rounded down, so that only the whole is 100%."""
    return "" if np.isnan(x) else f"{np.floor(1000 * x + 1e-9) / 10:g}%"


def _mean(row: pd.Series, digits: int) -> str:
    return " ± ".join(filter(None, (_number(row[x], digits) for x in ("mean", "deviation"))))


def _gap(row: pd.Series, digits: int) -> str:
    gap, lower, upper = (_number(row[x], digits, "+") for x in ("difference", "lower", "upper"))
    return f"{gap} ({lower}, {upper})" if lower else gap


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.split()))


def _for_latex(text: str) -> str:
    escaped = (_LATEX.get(c, f"\\{c}" if c in "&%$#_{}" else c) for c in " ".join(text.split()))
    return "".join(escaped)
