"""The figures that the page shows while an audit is under way."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from lfc_jax.analysis.sequential import mean_bounds, share_bounds
from lfc_jax.errors import count

ACCURACY_STEP = 10
"""The accuracy moves once in so many answers. Each move would otherwise give one label away."""
_MOST_SHARES = 20


class Figure(TypedDict):
    """An estimate in words. ``bar`` has its lower bound, itself and its upper bound, in 0 to 1."""

    name: str
    estimate: str
    interval: str
    bar: list[float]


class Panel(TypedDict):
    title: str
    figures: list[Figure]
    note: str


class Sample(NamedTuple):
    """The audit so far, without gold items.

    Attributes:
        checked: For each item that was reached, in the sheet's order, whether it has an answer.
        truth: Those answers, as a `Marking` reads them.
        population: How many items are not gold.
        known: The labels of the gold items.
    """

    checked: np.ndarray
    truth: np.ndarray
    population: int
    known: np.ndarray

    @property
    def skipped(self) -> int:
        return len(self.checked) - len(self.truth)

    def of_all(self, mean: np.ndarray, known_sum: np.ndarray | float) -> np.ndarray:
        """A mean over the population as one over all the items."""
        return (mean * self.population + known_sum) / (self.population + len(self.known))


def accuracy_panel(
    sample: Sample, title: str, right: np.ndarray, right_means: str, finished: bool
) -> Panel:
    """``right`` says for each checked item whether the crowd's label is."""
    n = len(right) if finished else len(right) // ACCURACY_STEP * ACCURACY_STEP
    why = f"every {ACCURACY_STEP} answers, so that it gives no label away"
    if not n:
        return Panel(title=title, figures=[], note=f"It is updated {why}.")
    reached = len(sample.checked) if finished else int(np.flatnonzero(sample.checked)[n - 1]) + 1
    hits = int(right[:n].sum())
    lower, upper = share_bounds(hits, n, sample.population, reached - n)
    note = f"{hits:,} of {count(n, 'checked item')} {right_means}, before any corrections."
    if len(sample.known):
        note += " Gold items are left out."
    if not finished:
        note += f" It is updated {why}."
    figure = _percentages("The crowd", float(lower), hits / n, float(upper))
    return Panel(title=title, figures=[figure], note=note)


def shares_panel(
    sample: Sample, names: Sequence[str], hits: np.ndarray, known_hits: np.ndarray
) -> Panel:
    """``hits`` counts each class among the checked items, and ``known_hits`` among the known."""
    n = len(sample.truth)
    lower, upper = share_bounds(hits, n, sample.population, sample.skipped)
    shares = sample.of_all(np.stack([lower, hits / n, upper]), known_hits)
    shown = np.sort(np.argsort(-shares[1], kind="stable")[:_MOST_SHARES])
    note = f"These are the {len(shown)} commonest of {len(names):,} classes."
    return Panel(
        title="True share of each class",
        figures=[_percentages(names[k], *shares[:, k].tolist()) for k in shown],
        note=note if len(shown) < len(names) else "",
    )


def mean_panel(sample: Sample, least: float, most: float) -> Panel:
    """The bounds take every true rating to lie between ``least`` and ``most``."""
    title, scale = "True mean rating", f"the crowd's range, {least:.10g} to {most:.10g}"
    mean = float(sample.of_all(sample.truth.mean(), sample.known.sum()))
    if least == most or sample.truth.min() < least or sample.truth.max() > most:
        figure = Figure(name="Mean", estimate=f"{mean:.4g}", interval="", bar=[])
        note = f"There is no interval, as the true ratings may lie outside {scale}."
        return Panel(title=title, figures=[figure], note=note)
    values = np.full(len(sample.checked), np.nan)
    values[sample.checked] = (sample.truth - least) / (most - least)
    bounds = least + (most - least) * np.array(mean_bounds(values, sample.population))
    lower, upper = sample.of_all(bounds, sample.known.sum()).tolist()
    decimals = max(3 - int(np.floor(np.log10(most - least))), 0)
    figure = Figure(
        name="Mean",
        estimate=f"{mean:,.{decimals}f}",
        interval=f"{lower:,.{decimals}f} to {upper:,.{decimals}f}",
        bar=np.clip((np.array([lower, mean, upper]) - least) / (most - least), 0, 1).tolist(),
    )
    note = f"The interval takes every true rating to lie in {scale}."
    return Panel(title=title, figures=[figure], note=note)


def _percentages(name: str, lower: float, estimate: float, upper: float) -> Figure:
    interval = f"{lower:.1%} to {upper:.1%}"
    bar = [lower, estimate, upper]
    return Figure(name=name, estimate=f"{estimate:.1%}", interval=interval, bar=bar)
