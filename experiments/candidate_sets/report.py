"""The study's tables and Figures 1 to 3."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from experiments.candidate_sets.design import CENTRE, METHODS, OWN
from experiments.records import replacing, show, write

CONFIG = ["dataset", "classifier", "m", "beta", "prop"]
FIGURES = {
    "beta": (1, "β, the workers' expertise"),
    "m": (2, "m, the workers"),
    "prop": (3, "prop"),
}
STYLES = {
    "SL-C": ("#0072B2", "o"),
    "JL-C": ("#009E73", "s"),
    "DS": ("#D55E00", "v"),
    "RAY": ("#CC79A7", "^"),
}
PAIRS = [
    *itertools.combinations(STYLES, 2),
    ("SL-C", "candidate voting"),
    ("SL-C", "DS on draws"),
    ("SL-C, defaults", "SL-C"),
    ("JL-C, defaults", "JL-C"),
    ("SL-C, defaults", "candidate voting"),
    ("JL-C, defaults", "SL-C, defaults"),
]


def report(runs: pd.DataFrame, out: Path) -> None:
    """Write every table and figure into ``out``."""
    is_own = (runs[list(OWN._fields)] == pd.Series(OWN._asdict())).all(axis=1)
    runs, own = runs[~is_own], runs[is_own].groupby(["dataset", "classifier", "method"], sort=False)
    if is_own.any():
        table = own[["auc", "accuracy", "recovered"]].mean()
        show(table.assign(folds=own.size(), auc_deviation=own["auc"].std()), out / "own_sets.csv")
    else:
        (out / "own_sets.csv").unlink(missing_ok=True)
    means = runs.pivot_table("auc", CONFIG, "method")
    means = means[[name for name in METHODS if name in means]]
    write(means.round(3).reset_index(), out / "auc.csv")
    show(t_test_shares(runs), out / "t_tests.csv")
    slices = {setting: _slice(runs, setting) for setting in FIGURES}
    trends = {s: rows.pivot_table("auc", ["classifier", s], "method") for s, rows in slices.items()}
    show(pd.concat(trends, names=["setting", "classifier", "value"]), out / "trends.csv")
    centre = slices["m"][slices["m"]["m"] == CENTRE.m]
    show(centre.pivot_table("auc", ["classifier", "dataset"], "method"), out / "centre.csv")
    for setting, rows in slices.items():
        with replacing(out / f"figure_{FIGURES[setting][0]}_{setting}.png") as draft:
            figure(rows, setting).savefig(draft, dpi=90)


def t_test_shares(runs: pd.DataFrame) -> pd.DataFrame:
    """The share of configurations where a two-sample t-test at .05 finds each method ahead."""
    summary = runs.pivot_table("auc", CONFIG, "method", ["mean", "std", "count"])
    rows = {}
    for first, second in PAIRS:
        a, b = (summary.xs(name, axis=1, level="method") for name in (first, second))
        both = a["mean"].notna() & b["mean"].notna()
        a, b = a[both], b[both]
        with np.errstate(invalid="ignore", divide="ignore"):
            test = stats.ttest_ind_from_stats(*a.to_numpy().T, *b.to_numpy().T)
        verdict = pd.Series(np.sign(test.statistic) * (test.pvalue < 0.05), a.index)
        groups = {"all": verdict, **dict(list(verdict.groupby("classifier")))}
        groups["β > 1"] = verdict[verdict.index.get_level_values("beta") > 1]
        for among, v in groups.items():
            rows[first, second, among] = len(v), (v > 0).mean(), (v < 0).mean()
    index = pd.MultiIndex.from_tuples(rows, names=["first", "second", "among"])
    return pd.DataFrame(rows.values(), index, ["configurations", "first_ahead", "second_ahead"])


def figure(rows: pd.DataFrame, setting: str) -> Figure:
    """A panel for each data set: the mean AUC and its standard error, against one setting."""
    names = sorted(rows["dataset"].unique())
    side = math.ceil(math.sqrt(len(names)))
    drawn = Figure(figsize=(12, 10), layout="constrained")
    for number, name in enumerate(names, 1):
        axes = drawn.add_subplot(side, side, number, title=name, xticks=rows[setting].unique())
        shown = rows[(rows["dataset"] == name) & rows["method"].isin(STYLES)]
        for (method, classifier), line in shown.groupby(["method", "classifier"]):
            auc, (colour, marker) = line.groupby(setting)["auc"], STYLES[method]
            axes.errorbar(
                auc.mean().index,
                auc.mean(),
                auc.sem(),
                color=colour,
                marker=marker,
                markerfacecolor=colour if classifier == "5NN" else "white",
                linestyle="-" if classifier == "5NN" else "--",
                elinewidth=0.5,
                label=f"{method}, {classifier}",
            )
        axes.grid(alpha=0.3)
    fixed = ", ".join(f"{k} = {v:g}" for k, v in CENTRE._asdict().items() if k != setting)
    drawn.suptitle(f"Figure {FIGURES[setting][0]}: simulated crowds, {fixed.replace('beta', 'β')}")
    drawn.supxlabel(FIGURES[setting][1])
    drawn.supylabel("test AUC, ± its standard error")
    drawn.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return drawn


def _slice(runs: pd.DataFrame, setting: str) -> pd.DataFrame:
    others = {name: value for name, value in CENTRE._asdict().items() if name != setting}
    return runs[(runs[list(others)] == pd.Series(others)).all(axis=1)]
