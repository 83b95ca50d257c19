"""A comparison's table as text: a row for each method, and two columns for each measure."""

import re

import numpy as np
import pandas as pd

_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$", "Δ": r"$\Delta$"}
_LATEX |= {"−": "$-$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}


def markdown(table: pd.DataFrame, caption: str, digits: int) -> str:
    """As GitHub and Jupyter read it."""
    head, *rows = ([_for_markdown(cell) for cell in row] for row in _cells(table, digits))
    lines = (f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])
    return f"{''.join(lines)}\n{_for_markdown(caption)}\n"


def latex(table: pd.DataFrame, caption: str, digits: int) -> str:
    """With booktabs' rules."""
    cells = _cells(table, digits)
    head, *rows = (" & ".join(map(_for_latex, row)) + r" \\" for row in cells)
    start = r"\begin{table}", r"\centering", rf"\caption{{{_for_latex(caption)}}}"
    body = r"\toprule", head, r"\midrule", *rows, r"\bottomrule"
    tabular = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}", *body, r"\end{tabular}"
    return "\n".join([*start, *tabular, r"\end{table}", ""])


def plain(table: pd.DataFrame, caption: str, digits: int) -> str:
    """For a terminal."""
    cells = _cells(table, digits)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), caption])


def _cells(table: pd.DataFrame, digits: int) -> list[list[str]]:
    """The heading and the rows. A column that is all blank is left out."""

    def number(x: float, sign: str = "") -> str:
        return "" if np.isnan(x) else f"{x:{sign}z.{digits}f}".replace("-", "−")

    methods = table.drop_duplicates("method")
    columns = [["method", *methods["method"]], ["settings", *methods["settings"]]]
    columns.append(["diverged", *(str(n or "") for n in methods["diverged"])])
    for measure, rows in table.groupby("measure", sort=False):
        means, gaps = [str(measure)], ["Δ"]
        for row in rows.to_dict("records"):
            means.append(" ± ".join(filter(None, map(number, (row["mean"], row["deviation"])))))
            gap, lower, upper = (number(row[x], "+") for x in ("difference", "lower", "upper"))
            gaps.append(f"{gap} ({lower}, {upper})" if lower else gap)
        columns += [means, gaps]
    return [list(row) for row in zip(*(x for x in columns if any(x[1:])), strict=True)]


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.split()))


def _for_latex(text: str) -> str:
    escaped = (_LATEX.get(c, f"\\{c}" if c in "&%$#_{}" else c) for c in " ".join(text.split()))
    return "".join(escaped)
