"""The report's plots. Each returns a new matplotlib Figure, and leaves pyplot alone."""

from collections.abc import Hashable
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from lfc_jax.report.confusion import MOST_SHOWN, commonest_mistakes, confusion_table
from lfc_jax.report.figures import BLUE, GREY, RED, as_written, new_axes, short
from lfc_jax.tasks import labels_of
from lfc_jax.tasks.result import Aggregation
from lfc_jax.tasks.view import IntervalView, LabelView

_BINS = 20
# Past this many workers, intervals would hide each other and vector dots would swell the page.
_FEW_WORKERS = 150


def plot_labels(result: Aggregation) -> Figure:
    """How many items got each of the commonest labels, or a histogram of the estimates."""
    return _labels(labels_of(result))


@singledispatch
def _labels(view: LabelView) -> Figure:
    counts = view.label_counts()
    classes = view.class_counts()
    unused = classes["labels"][(classes["labels"] == 0) & ~classes.index.isin(counts.index)]
    counts = pd.concat([counts, unused]) if len(unused) else counts
    shown = counts.iloc[:MOST_SHOWN]
    some = f" (top {len(shown)} of {len(counts):,} labels)" if len(shown) < len(counts) else ""
    figure, axes = new_axes(_unit(view) + some, "")
    bars = axes.barh(range(len(shown)), shown.to_numpy(), 0.7, color=BLUE)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3, color=GREY, fontsize=9)
    axes.set_yticks(range(len(shown)), short(shown.index), **as_written())
    spare = max(4 - len(shown), 0) / 2 + 0.6
    axes.set(xlim=(0, shown.max() * 1.2), ylim=(len(shown) - 1 + spare, -spare), xticks=[])
    axes.spines["bottom"].set_visible(False)
    return figure


@_labels.register
def _estimates(view: IntervalView) -> Figure:
    return _histogram(view.result.labels.to_numpy(float), "Estimate", "Items")[0]


def plot_confidence(result: Aggregation) -> Figure:
    """A histogram of the labels' confidence, or of the width of the estimates' intervals."""
    return _confidence(labels_of(result))


@singledispatch
def _confidence(view: LabelView) -> Figure:
    confidence = view.result.confidence.to_numpy(float).round(6).clip(0, 1)
    name = "Share of the votes" if view.confidence_is_share else "Confidence"
    figure, axes = _histogram(confidence, name, _unit(view), np.arange(_BINS + 1) / _BINS)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@_confidence.register
def _widths(view: IntervalView) -> Figure:
    width = (view.result.items["upper"] - view.result.items["lower"]).to_numpy(float)
    return _histogram(width, "Width of the 90% interval", "Items")[0]


def plot_workers(result: Aggregation) -> Figure:
    """Each worker's accuracy, against the number of answers if that varies much.

    For numbers, it is each worker's error against the bias.
    """
    result.crowd.check_has_workers("their picture")
    workers = result.workers
    few = len(workers) <= _FEW_WORKERS
    figure, axes, x, y = _worker_axes(labels_of(result), few)
    flagged = (workers["flag"] != "") & y.notna()
    size, alpha = (16, 0.7) if few else (7, 0.35)
    axes.scatter(x[~flagged], y[~flagged], size, BLUE, alpha=alpha, lw=0, rasterized=not few)
    if flagged.any():
        axes.scatter(
            x[flagged], y[flagged], 22, RED, marker="x", lw=1.2, label="flagged", rasterized=not few
        )
        figure.legend(loc="outside upper right", frameon=False, fontsize=9, handletextpad=0.1)
    axes.grid(axis="y", color="#eceff3")
    return figure


@singledispatch
def _worker_axes(view: LabelView, few: bool) -> tuple[Figure, Axes, pd.Series, pd.Series]:
    """The empty plot, and each worker's place in it."""
    workers, measure = view.result.workers, view.worker_measure
    figure, axes = new_axes("Answers", measure.capitalize())
    x, y = workers["annotations"], workers[measure]
    if x.max() < 4 * x.min():
        x = y.rank(method="first", ascending=False)
        axes.set(xlabel="Workers, the most accurate first", xticks=[])
    else:
        axes.set(xscale="log", xlim=(max(x.min() / 2, 0.8), x.max() * 2))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if x.max() < 100 * x.min() else (1,)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if few:
        ends = workers[f"{measure}_lower"], workers[f"{measure}_upper"]
        axes.vlines(x, *ends, color=BLUE, alpha=0.15, linewidth=1)
    return figure, axes, x, y


@_worker_axes.register
def _rater_axes(view: IntervalView, few: bool) -> tuple[Figure, Axes, pd.Series, pd.Series]:
    workers = view.result.workers
    figure, axes = new_axes("Bias (rates low ← → rates high)", "Error")
    x, y = workers["bias"], workers["error"]
    if y.max() > 20 * y.min() > 0:
        axes.set_yscale("log")
    axes.axvline(0, color=GREY, linewidth=0.6)
    return figure, axes, x, y


def plot_confusion(result: Aggregation, worker: Hashable | None = None) -> Figure:
    """The share of each true class's answers that go to each class, for everyone or one worker.

    Of more than 12 classes, it shows those in the commonest mistakes.
    """
    return draw_confusion(confusion_table(result, worker), labels_of(result).truth_title)


def draw_confusion(table: pd.DataFrame, truth: str) -> Figure:
    """`plot_confusion` of a `confusion_table`. ``truth`` is the title of its rows."""
    counts = table.to_numpy()
    totals = counts.sum(1)
    mistakes = commonest_mistakes(pd.DataFrame(counts), MOST_SHOWN**2)[["true", "given"]]
    ranked = pd.unique(np.append(mistakes.to_numpy(int).ravel(), np.argsort(-totals)))
    shown = np.sort(ranked[:MOST_SHOWN])
    shares = (counts[shown][:, shown].T / np.where(totals >= 0.5, totals, np.nan)[shown]).T

    figure, axes = new_axes("Answer given", truth, 4.3)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    names = short(table.index[shown], 16 if len(shown) <= 8 else 12)
    centres = np.arange(len(shown)) + 0.5
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, names)) * len(names) > 24
    axes.set_xticks(centres, names, **as_written(), **(slant if crowded else {}))
    axes.set_yticks(centres, names, **as_written())
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    for row, column in np.argwhere(shares >= 0.005):
        share = shares[row, column]
        text = f"{share:.0%}" if len(shown) <= 4 else f"{100 * share:.0f}"
        colour = "white" if share > 0.55 else "#1c2430"
        x, y, size = centres[column], centres[row], 9 if len(shown) <= 8 else 8
        axes.text(x, y, text, ha="center", va="center", c=colour, size=size)
    return figure


def plot_convergence(result: Aggregation) -> Figure:
    """The change in each fitted model's parameters, by iteration. Empty for voting."""
    figure, axes = new_axes("Iteration", "Change in the estimates")
    moving = result.convergence[result.convergence["change"] > 0]
    for model, steps in moving.groupby("model", sort=False):
        axes.semilogy(steps["iteration"], steps["change"], ".-", markersize=3, label=str(model))
    if len(moving):
        axes.legend(frameon=False, fontsize=9)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", color="#eceff3")
    return figure


def draw_answers_needed(curve: pd.DataFrame) -> Figure:
    """The table of `lfc_jax.AggregateResult.answers_needed`."""
    name = curve.columns[-1]
    title = "RMSE" if name == "rmse" else "Accuracy"
    figure, axes = new_axes("Answers for each item", title)
    axes.plot(curve["answers"], curve[f"expected_{name}"], "o-", c=BLUE, ms=4, label="expected")
    if checked := int(curve["checked"].iloc[0]):
        axes.plot(curve["answers"], curve[name], "s--", c=RED, ms=4, label=f"{checked:,} checked")
        axes.legend(frameon=False)
    if name == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", color="#eceff3")
    return figure


def _unit(view: LabelView) -> str:
    return f"{view.unit.title()}s"


def _histogram(
    values: np.ndarray, xlabel: str, ylabel: str, edges: np.ndarray | None = None
) -> tuple[Figure, Axes]:
    figure, axes = new_axes(xlabel, ylabel)
    values = values[np.isfinite(values)]
    if edges is None:
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        # Values that differ only by rounding cannot be cut into bins.
        pad = 0 if high - low > 1e-6 * abs(high) else abs(high) / 10 or 0.5
        edges = np.linspace(low - pad, high + pad, _BINS + 1)
    axes.bar(
        edges[:-1], np.histogram(values, edges)[0], np.diff(edges) * 0.92, align="edge", fc=BLUE
    )
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y", color="#eceff3")
    return figure, axes
