"""A table's runs as three files: the runs, a table beside the paper's, and a plot."""

from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.label_selection.paper import Figures
from experiments.label_selection.runs import run_rows
from experiments.label_selection.tasks import Task
from experiments.records import replacing, write


class Part(NamedTuple):
    """One task's runs, and the paper's figures for the same rows."""

    title: str
    runs: pd.DataFrame
    paper: Figures


def reproduce(
    name: str, tasks: Sequence[tuple[Task, Figures]], measures: Sequence[str], args: Namespace
) -> None:
    """Run the paper's rows on each task, and write ``name`` as .csv, .md and .png."""
    parts = [
        Part(
            f"{task.name}: {task.inputs}", run_rows(task, paper, args).assign(data=task.name), paper
        )
        for task, paper in tasks
    ]
    write(pd.concat(part.runs for part in parts), args.out / f"{name}.csv")
    text = "\n".join(_markdown(part, measures) for part in parts)
    print(text)
    with replacing(args.out / f"{name}.md") as draft:
        draft.write_text(text, "utf-8")
    heights = [0.9 + 0.27 * len(part.paper) for part in parts]
    figure = Figure((max(2.6 * len(measures) + 1.6, 7), sum(heights) + 0.4), layout="constrained")
    rows = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for row, part in zip(rows, parts, strict=True):
        row.suptitle(part.title, fontsize=10)
        for i, axes in enumerate(row.subplots(1, len(measures), sharey=True, squeeze=False)[0]):
            _plot(axes, part, measures[i], i)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with replacing(args.out / f"{name}.png") as draft:
        figure.savefig(draft, dpi=100)


def _markdown(part: Part, measures: Sequence[str]) -> str:
    header = ["method", "runs", "coverage", *(x for m in measures for x in (m, "paper"))]
    rows = [header, ["---"] * len(header)]
    for method, runs in part.runs[part.runs["chosen"]].groupby("method", sort=False):
        diverged, coverage = runs["diverged"].sum(), runs["coverage"].iloc[0]
        row = [method, f"{len(runs) - diverged}" + f" ({diverged} more diverged)" * bool(diverged)]
        row.append("" if np.isnan(coverage) else f"{coverage:g}")
        for measure, printed in zip(measures, part.paper[method], strict=True):
            ours = runs[measure].mean(), runs[measure].std()
            row += ["{:.3f} ± {:.3f}".format(*pair) if pair else "" for pair in (ours, printed)]
        rows.append(row)
    return f"**{part.title}**\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _plot(axes: Axes, part: Part, measure: str, column: int) -> None:
    ours = (
        part.runs[part.runs["chosen"]].groupby("method", sort=False)[measure].agg(["mean", "std"])
    )
    paper = np.array([part.paper[method][column] or (np.nan, np.nan) for method in ours.index])
    y = np.arange(len(ours))
    axes.errorbar(ours["mean"], y - 0.13, xerr=ours["std"], fmt="o", ms=4, label="ours ± deviation")
    axes.errorbar(paper[:, 0], y + 0.13, xerr=paper[:, 1], fmt="s", ms=4, c="0.6", label="paper")
    axes.set(yticks=y, yticklabels=ours.index, ylim=(len(y) - 0.5, -0.5), xlabel=measure)
    axes.grid(axis="y", alpha=0.3)
