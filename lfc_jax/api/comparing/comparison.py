"""What `lfc_jax.compare` returns: the runs, the choice among them, and the paired differences."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lfc_jax.analysis.paired import paired_interval
from lfc_jax.api.comparing import pages
from lfc_jax.api.comparing.scores import LOWER_IS_BETTER
from lfc_jax.data.files_read import FilesRead
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.destinations import check_writable, writing
from lfc_jax.io.output import write_table
from lfc_jax.io.sources.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUN_COLUMNS = (
    "method",
    "seed",
    "settings",
    "chosen",
    "diverged",
    "score",
    "epoch",
    "seconds",
    "code",
    "labelled",
)
_PICTURES = (".png", ".pdf", ".svg")


class Comparison:
    """Methods beside a baseline.

    `lfc_jax.compare` makes one. So does ``Comparison(runs, baseline)``, from the joined ``runs`` of
    earlier comparisons on the same data; those have no items' scores, so only seeds are paired.

    Attributes:
        runs: A row for each method, setting and seed: ``method``, ``seed``, ``settings``,
            ``chosen``, ``diverged``, the validation ``score``, a trainer's ``epoch``, ``seconds``,
            the hash of the ``code``, the share of the test items that it ``labelled``, and a column
            for each measure. A method's ``chosen`` settings diverged least, and then had the best
            mean score, on the seeds that all of them ran.
        table: A row for each method and measure, from the chosen runs: ``method``, ``measure``,
            ``settings``, ``runs``, ``diverged``, ``mean``, the ``deviation`` over the seeds, the
            ``difference`` from the baseline with its ``lower`` and ``upper``, the ``seeds`` and
            ``items`` that were paired, the median ``seconds`` of a run, ``code`` and ``labelled``.
            Runs that diverged are counted, and are in no mean. With several data sets, this and
            ``runs`` also have ``data``.
        overall: With several data sets, a row for each method and measure: the ``mean`` over them,
            the mean ``rank``, and the ``difference`` from the baseline with its ``lower`` and
            ``upper``, paired over the ``sets``. Otherwise None.
        baseline: The method that the others are paired with.
        level: Of the intervals.
        provenance: That of `lfc_jax.provenance`, and a description of each of the ``methods``.
        files: Those that `lfc_jax.compare` read, which `write` does not replace.
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        baseline: str | None = None,
        level: float = 0.95,
        provenance: Mapping[str, Any] | None = None,
    ) -> None:
        runs = _checked(runs)
        self.baseline = check_baseline(list(runs["method"].unique()), baseline, level)
        self.level, self.provenance = level, dict(provenance or {})
        self.files = FilesRead()
        measures = [name for name in runs.columns if name not in (*RUN_COLUMNS, "data")]
        if not measures:
            raise InputError("no run has a measure: all diverged, or evaluate gave none")
        several, tables = "data" in runs, []
        runs["chosen"] = False
        for title, part in runs.groupby("data", sort=False) if several else [("", runs)]:
            best = {name: _best_settings(own) for name, own in part.groupby("method")}
            part = part[part["settings"] == part["method"].map(best)]
            runs.loc[part.index, "chosen"] = True
            chosen = dict(list(part.groupby("method", sort=False)))
            tables += [
                ({"data": title} if several else {})
                | _summary(
                    own, None if name == self.baseline else chosen.get(self.baseline), x, level
                )
                for name, own in chosen.items()
                for x in measures
            ]
        self.table = pd.DataFrame(tables)
        self.overall = across_sets(self.table, self.baseline, level) if several else None
        self.runs = runs.assign(**{measure: runs[measure].map(_mean) for measure in measures})

    def to_markdown(self, digits: int = 3) -> str:
        """A row for each method, and a line on what the figures are."""
        return pages.markdown(self._cells(digits), self._caption())

    def to_latex(self, digits: int = 3) -> str:
        """The same, as a table for the booktabs package."""
        return pages.latex(self._cells(digits), self._caption())

    def plot(self, measure: str | None = None) -> "Figure":
        """Each method's seeds, beside its difference from the baseline; by default the first's."""
        from lfc_jax.api.comparing.plot import plot_comparison

        measures = list(self.table["measure"].unique())
        check_choice("measure", measure := measure or measures[0], measures)
        table, runs = self.table[self.table["measure"] == measure], self.runs[self.runs["chosen"]]
        if self.overall is None:
            return plot_comparison(table, runs, self.baseline, self.level, "seed")
        each, overall = table.assign(**{measure: table["mean"]}), self.overall
        overall = overall[overall["measure"] == measure]
        return plot_comparison(overall, each, self.baseline, self.level, "data set")

    def write(self, path: PathLike) -> None:
        """By the extension: Markdown, LaTeX, the plot, the `provenance` as JSON, or the `table`."""
        check_writable(path, self.files)
        texts = {".md": self.to_markdown, ".tex": self.to_latex, ".json": self._to_json}
        if (suffix := Path(path).suffix.lower()) in _PICTURES:
            with writing(path) as file:
                self.plot().savefig(file, format=suffix[1:], dpi=150)
        elif suffix in texts:
            with writing(path) as file:
                file.write(texts[suffix]().encode())
        else:
            write_table(self.table, path)

    def _to_json(self) -> str:
        return json.dumps(self.provenance, indent=1, ensure_ascii=False) + "\n"

    def _cells(self, digits: int) -> pages.Cells:
        if self.overall is None:
            return pages.by_method(self.table, digits)
        return pages.by_data_set(self.table, self.overall, digits)

    def _caption(self) -> str:
        table, parts = self.table, []
        if (most := table["runs"].max()) > 1:
            some = "up to " if table["runs"].min() < most else ""
            parts.append(f"Mean ± deviation over {some}{count(most, 'seed')}.")
        if self.overall is not None:
            lowest = [str(x) for x in table["measure"].unique() if x in LOWER_IS_BETTER]
            but = f", or the lowest for {', '.join(lowest)}" * bool(lowest)
            parts.append(
                f"Rank 1 is the highest{but}. Δ is the difference from {self.baseline}, with a "
                f"{100 * self.level:g}% interval paired over the data sets."
            )
        elif len(paired := table.dropna(subset="lower")):
            over = [name for name in ("seeds", "items") if paired[name].max() > 1]
            parts.append(
                f"Δ is the difference from {self.baseline}, with a {100 * self.level:g}% interval "
                f"paired over the {' and the '.join(over).replace('items', 'test items')}."
            )
        elif table["difference"].notna().any():
            parts.append(f"Δ is the difference from {self.baseline}.")
        if (table["labelled"] < 1).any():
            parts.append(
                "Some test items were not labelled. Those that no method labelled are left out, "
                "and the others count against the method."
            )
        if (self.runs.groupby("method")["settings"].nunique() > 1).any():
            parts.append("Settings were chosen on validation data.")
        if codes := ", ".join(self.runs["code"].dropna().astype(str).unique()):
            parts.append(f"Code {codes}.")
        return " ".join(parts)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return pages.plain(self._cells(3), self._caption())


def check_baseline(methods: Sequence[str], baseline: str | None, level: float) -> str:
    """The baseline, which by default is the first method."""
    if not methods:
        raise InputError("there are no methods to compare")
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95; got {level!r}")
    check_choice("baseline", baseline := methods[0] if baseline is None else baseline, methods)
    return baseline


def _checked(runs: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in ("method", "seed") if name not in runs]:
        raise InputError(f"runs needs the columns method and seed; it has no {first_few(missing)}")
    runs = runs.reindex(columns=list(dict.fromkeys([*RUN_COLUMNS, *runs]))).reset_index(drop=True)
    runs["settings"] = runs["settings"].astype(object).where(runs["settings"].notna(), "")
    runs["diverged"] = runs["diverged"].eq(True)
    if (again := runs.duplicated(["method", "seed", "settings", *{"data"} & set(runs)])).any():
        method, seed = runs[again].iloc[0][["method", "seed"]]
        raise InputError(f"{method} has two runs with seed {seed} and the same settings")
    return runs


def _best_settings(runs: pd.DataFrame) -> str:
    if (n := runs["settings"].nunique()) == 1:
        return runs["settings"].iloc[0]
    shared = runs[runs.groupby("seed")["seed"].transform("size") == n]
    if shared["score"].isna().all() and not runs["diverged"].all():
        raise InputError(
            f"{runs['method'].iloc[0]} has several settings, and no seed that validated them all"
        )
    each = shared.groupby("settings", sort=False).agg({"diverged": "sum", "score": "mean"})
    return each.sort_values(["diverged", "score"], ascending=[True, False], kind="stable").index[0]


def _summary(
    runs: pd.DataFrame, baseline: pd.DataFrame | None, measure: str, level: float
) -> dict[str, Any]:
    values = runs[measure].map(_mean).dropna()
    paired = dict.fromkeys(["difference", "lower", "upper"], np.nan) | {"seeds": 0, "items": 0}
    if baseline is not None and (each := _differences(runs, baseline, measure)).size:
        found = each.mean(), *paired_interval(each, level), *each.shape
        paired = dict(zip(paired, found, strict=True))
    return {
        "method": runs["method"].iloc[0],
        "measure": measure,
        "settings": runs["settings"].iloc[0],
        "runs": len(values),
        "diverged": int(runs["diverged"].sum()),
        "mean": values.mean(),
        "deviation": values.std(),
        **paired,
        "seconds": runs["seconds"].dropna().median(),
        "code": " ".join(runs["code"].dropna().astype(str).unique()),
        "labelled": runs["labelled"].astype(float).mean(),
    }


def across_sets(table: pd.DataFrame, baseline: str, level: float) -> pd.DataFrame:
    """`Comparison.overall`, on the data sets where all the methods that have a measure have it."""
    rows = []
    for measure, own in table.groupby("measure", sort=False):
        means = own.pivot(index="data", columns="method", values="mean")[own["method"].unique()]
        means = means.dropna(axis=1, how="all").dropna()
        # Means that differ only by rounding are tied.
        ranks = means.round(9).rank(axis=1, ascending=measure in LOWER_IS_BETTER).mean()
        for method in means:
            gap = np.nan, np.nan, np.nan
            if method != baseline and baseline in means and len(means):
                each = (means[method] - means[baseline]).to_numpy()[:, None]
                gap = each.mean(), *paired_interval(each, level)
            rows.append((method, measure, means[method].mean(), ranks[method], *gap, len(means)))
    names = "method", "measure", "mean", "rank", "difference", "lower", "upper", "sets"
    return pd.DataFrame(rows, columns=names)


def _differences(runs: pd.DataFrame, baseline: pd.DataFrame, measure: str) -> np.ndarray:
    """``[seeds, items]``, over those that both methods have."""
    both = runs.merge(baseline, on="seed")[[f"{measure}_x", f"{measure}_y"]].to_numpy()
    pairs = [(x, y) for x, y in both if not np.isnan(_mean(x) + _mean(y))]
    if len({np.shape(x) for pair in pairs for x in pair}) > 1:
        pairs = [(_mean(x), _mean(y)) for x, y in pairs]
    each = np.array([np.ravel(x - y) for x, y in pairs], float, ndmin=2)
    return each[:, ~np.isnan(each).any(0)]


def _mean(values: Any) -> float:
    values = np.ravel(values).astype(float)
    return float(np.nanmean(values)) if not np.isnan(values).all() else np.nan
