"""What `lfc_jax.compare` returns: the runs, the choice among them, and the paired differences."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lfc_jax.analysis.paired import paired_interval
from lfc_jax.api.comparing import pages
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
)
_PICTURES = (".png", ".pdf", ".svg")


class Comparison:
    """Methods beside a baseline.

    `lfc_jax.compare` makes one. So does ``Comparison(runs, baseline)``, from the joined ``runs`` of
    earlier comparisons on the same data; those have no items' scores, so only seeds are paired.

    Attributes:
        runs: A row for each method, setting and seed: ``method``, ``seed``, ``settings``,
            ``chosen``, ``diverged``, the validation ``score``, a trainer's ``epoch``, ``seconds``,
            the hash of the ``code``, and a column for each measure. A method's ``chosen`` settings
            diverged least, and then had the best mean score, on the seeds that all of them ran.
        table: A row for each method and measure, from the chosen runs: ``method``, ``measure``,
            ``settings``, ``runs``, ``diverged``, ``mean``, the ``deviation`` over the seeds, the
            ``difference`` from the baseline with its ``lower`` and ``upper``, the ``seeds`` and
            ``items`` that were paired, the median ``seconds`` of a run, and ``code``. Runs that
            diverged are counted, and are in no mean.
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
        measures = [name for name in runs.columns if name not in RUN_COLUMNS]
        if not measures:
            raise InputError("no run has a measure: all diverged, or evaluate gave none")
        best = {name: _best_settings(own) for name, own in runs.groupby("method")}
        runs["chosen"] = runs["settings"] == runs["method"].map(best)
        chosen = dict(list(runs[runs["chosen"]].groupby("method", sort=False)))
        self.table = pd.DataFrame(
            _summary(own, None if name == self.baseline else chosen[self.baseline], measure, level)
            for name, own in chosen.items()
            for measure in measures
        )
        self.runs = runs.assign(**{measure: runs[measure].map(_mean) for measure in measures})

    def to_markdown(self, digits: int = 3) -> str:
        """A row for each method, and a line on what the figures are."""
        return pages.markdown(self.table, self._caption(), digits)

    def to_latex(self, digits: int = 3) -> str:
        """The same, as a table for the booktabs package."""
        return pages.latex(self.table, self._caption(), digits)

    def plot(self, measure: str | None = None) -> "Figure":
        """Each method's seeds, beside its difference from the baseline; by default the first's."""
        from lfc_jax.api.comparing.plot import plot_comparison

        measures = list(self.table["measure"].unique())
        check_choice("measure", measure := measure or measures[0], measures)
        table, runs = self.table[self.table["measure"] == measure], self.runs[self.runs["chosen"]]
        return plot_comparison(table, runs, self.baseline, self.level)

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

    def _caption(self) -> str:
        table, parts = self.table, []
        if (most := table["runs"].max()) > 1:
            some = "up to " if table["runs"].min() < most else ""
            parts.append(f"Mean ± deviation over {some}{count(most, 'seed')}.")
        if len(paired := table.dropna(subset="lower")):
            over = [name for name in ("seeds", "items") if paired[name].max() > 1]
            parts.append(
                f"Δ is the difference from {self.baseline}, with a {100 * self.level:g}% interval "
                f"paired over the {' and the '.join(over).replace('items', 'test items')}."
            )
        elif table["difference"].notna().any():
            parts.append(f"Δ is the difference from {self.baseline}.")
        if (
            self.runs["settings"] != self.runs.groupby("method")["settings"].transform("first")
        ).any():
            parts.append("Settings were chosen on validation data.")
        if codes := ", ".join(self.runs["code"].dropna().astype(str).unique()):
            parts.append(f"Code {codes}.")
        return " ".join(parts)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return pages.plain(self.table, self._caption(), 3)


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
    if (again := runs.duplicated(["method", "seed", "settings"])).any():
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
    }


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
