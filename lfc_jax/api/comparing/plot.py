"""A comparison's picture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lfc_jax.report.figures import BLUE, GREY, as_written, new_panels, short


def plot_comparison(
    table: pd.DataFrame, runs: pd.DataFrame, baseline: str, level: float, each: str
) -> Figure:
    """``table`` has one measure, and ``runs`` its value for ``each`` seed or data set."""
    measure, y = table["measure"].iloc[0], np.arange(len(table))
    figure, (own, paired) = new_panels(2, (8, 1.1 + 0.28 * len(table)))
    place = runs["method"].map(dict(zip(table["method"], y, strict=True)))
    own.plot(runs[measure], place, "|", color=GREY, alpha=0.45)
    own.plot(table["mean"], y, "o", color=BLUE, markersize=5)
    own.set_yticks(y, short(table["method"], 28), **as_written())
    own.set_ylim(len(y) - 0.5, -0.5)
    own.set_xlabel(f"{measure}: each {each}, and the mean", **as_written())
    paired.axvline(0, color=GREY, linewidth=0.8)
    paired.hlines(y, table["lower"], table["upper"], color=BLUE)
    paired.plot(table["difference"], y, "o", color=BLUE, markersize=5)
    name = short([baseline], 20)[0]
    paired.set_xlabel(f"difference from {name}, with a {100 * level:g}% interval", **as_written())
    for axes in (own, paired):
        axes.grid(axis="y", alpha=0.25)
        axes.locator_params(axis="x", nbins=5)
    return figure
