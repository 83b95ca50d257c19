"""A table's runs as three files: the runs, a table beside the paper's, and a plot."""

from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.label_selection.paper import Figures
from experiments.label_selection.runs import run_rows, work_of
from experiments.label_selection.tasks import Task
from experiments.partial_runs import folder_for, missing_rows
from experiments.records import replacing, stamp, write
from lfc_jax import Comparison


class Part(NamedTuple):
    """One task's runs, and the paper's figures for the same rows."""

    title: str
    found: Comparison
    paper: Figures


def reproduce(
    name: str, tasks: Sequence[tuple[Task, Figures]], measures: Sequence[str], args: Namespace
) -> None:
    """Run the paper's rows on each task, and write ``name`` as .csv, .md and .png.

    A run that lacks a method or a data set of the recorded table is written beside it.
    """
    parts = [Part(f"{t.name}: {t.inputs}", run_rows(t, paper, args), paper) for t, paper in tasks]
    runs = (part.found.runs.assign(data=t.name) for part, (t, _) in zip(parts, tasks, strict=True))
    table = pd.concat(runs)
    missing = missing_rows(args.out / f"{name}.csv", table[["data", "method"]])
    out = folder_for(args.out, missing, recorded=name)
    write(table, out / f"{name}.csv")
    stamp({task.name: work_of(task, args).record for task, _ in tasks}, out / name)
    text = "\n".join(_markdown(part, measures) for part in parts)
    print(text)
    write(text, out / f"{name}.md")
    heights = [0.9 + 0.27 * len(part.paper) for part in parts]
    figure = Figure((max(2.6 * len(measures) + 1.6, 7), sum(heights) + 0.4), layout="constrained")
    rows = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for row, part in zip(rows, parts, strict=True):
        row.suptitle(part.title, fontsize=10)
        for i, axes in enumerate(row.subplots(1, len(measures), sharey=True, squeeze=False)[0]):
            _plot(axes, part, measures[i], i)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with replacing(out / f"{name}.png") as draft:
        figure.savefig(draft, dpi=100)


def _markdown(part: Part, measures: Sequence[str]) -> str:
    header = ["method", "runs", "coverage", *(x for m in measures for x in (m, "paper"))]
    rows = [[*header, f"Δ {measures[0]}"], ["---"] * (len(header) + 1)]
    for method, ours in part.found.table.set_index("measure").groupby("method", sort=False):
        first = ours.loc[measures[0]]
        diverged = f" ({first['diverged']} more diverged)" * bool(first["diverged"])
        row = [method, f"{first['runs']}{diverged}", first["settings"].removeprefix("coverage=")]
        for measure, printed in zip(measures, part.paper[method], strict=True):
            own = tuple(ours.loc[measure, ["mean", "deviation"]])
            row += ["{:.3f} ± {:.3f}".format(*pair) if pair else "" for pair in (own, printed)]
        gap = "{difference:+.3f} ({lower:+.3f}, {upper:+.3f})".format(**first)
        rows.append([*row, gap if first["seeds"] > 1 else ""])
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    note = f"Δ is from {part.found.baseline}, with a 95% interval paired over the seeds."
    return f"**{part.title}**\n\n{lines}\n{note}\n"


def _plot(axes: Axes, part: Part, measure: str, column: int) -> None:
    ours = part.found.table.query("measure == @measure").set_index("method")
    paper = np.array([part.paper[method][column] or (np.nan, np.nan) for method in ours.index])
    y = np.arange(len(ours))
    axes.errorbar(
        ours["mean"], y - 0.13, xerr=ours["deviation"], fmt="o", ms=4, label="ours ± deviation"
    )
    axes.errorbar(paper[:, 0], y + 0.13, xerr=paper[:, 1], fmt="s", ms=4, c="0.6", label="paper")
    axes.set(yticks=y, yticklabels=ours.index, ylim=(len(y) - 0.5, -0.5), xlabel=measure)
    axes.grid(axis="y", alpha=0.3)
    axes.locator_params(axis="x", nbins=4)
