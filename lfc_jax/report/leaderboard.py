"""What the report shows of a ranking: the verdict, the board, the workers and the next pairs."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import rankdata

from lfc_jax.errors import count
from lfc_jax.io.pairs.crowd import PairedCrowd
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.figures import BLUE, GREY, RED, as_written, embedded, new_axes, short
from lfc_jax.report.tables import worst_first
from lfc_jax.report.verdict import Level, Remark, Verdict
from lfc_jax.report.wording import percent, plain
from lfc_jax.tasks.pairs import PairView
from lfc_jax.tasks.running import Stopped

_MOST_ROWS = 5000
_MOST_PAIRS = 100
_HEAD_TO_HEAD = 10
# Below these shares of the pairs in the right order, a ranking is rough, and poor.
_SOUND, _POOR = 0.9, 0.75
_MANY = 0.1
_HEADLINES = {
    Level.GOOD: "The ranking looks sound",
    Level.INFO: "The ranking looks sound, as far as the votes alone can show",
    Level.CARE: "Use this ranking with care",
    Level.POOR: "Check this ranking before you rely on it",
}
_MORE_VOTES = "Collect more votes where they help most: `--suggest-out FILE` lists the pairs."


def contents(view: PairView) -> dict[str, object]:
    """The variables of ``leaderboard.html``."""
    result, crowd, evidence = view.result, view.crowd, Evidence(view.result)
    code = crowd.items.get_indexer(result.items.index)
    draws, workers = view.found.draws[code], result.workers
    places = rankdata(-draws, axis=0)
    best, worst = np.quantile(places, [0.05, 0.95], axis=1, method="nearest")
    low, high, rank = result.items["lower"].min(), result.items["upper"].max(), result.items["rank"]
    board = result.items.assign(
        best=np.minimum(best, rank),
        worst=np.maximum(worst, rank),
        votes=crowd.answers_per_item()[code],
    )
    for name in ("lower", "score", "upper"):
        board[f"at_{name}"] = 100 * (board[name] - low) / (high - low)
    in_order, leads = _in_order(draws), float((places[0] == 1).mean())
    findings = sorted(
        _findings(view, evidence, in_order, leads), key=lambda finding: -finding.level
    )
    steps = list(dict.fromkeys(finding.step for finding in findings if finding.step))[:3]
    pictures = {"head_to_head": embedded(_head_to_head, crowd, code[:_HEAD_TO_HEAD])}
    if workers["reliability"].notna().any():
        pictures["workers"] = embedded(_workers, workers, crowd.sided)
    return {
        "verdict": Verdict(findings[0].level, _HEADLINES[findings[0].level], findings, steps),
        "evidence": evidence,
        "shares": view.aggregator.counts_votes,
        "sided": crowd.sided,
        "n_items": len(board),
        "n_votes": len(crowd.item),
        "n_workers": len(workers),
        "in_order": in_order,
        "leads": leads,
        "board": _rows(board),
        "workers": _rows(workers.iloc[worst_first(result)]),
        "flags": workers["flag"][evidence.flagged].value_counts().to_dict(),
        "pairs": view.suggest(_MOST_PAIRS).reset_index().to_dict("records"),
        "pictures": pictures,
    }


def _rows(table: pd.DataFrame) -> list[dict[Hashable, object]]:
    return table.head(_MOST_ROWS).reset_index(names="name").to_dict("records")


def _in_order(draws: np.ndarray) -> float:
    """The share of pairs that a draw orders as the board does, on a thousand items at most."""
    draws = draws[:: -(-len(draws) // 1000)]
    kept = sum(int((row > draws[at + 1 :]).sum()) for at, row in enumerate(draws))
    return kept / (draws.size * (len(draws) - 1) / 2)


def _findings(view: PairView, e: Evidence, in_order: float, leads: float) -> Iterator[Remark]:
    crowd = view.crowd
    for line in e.summary["warnings"]:
        yield Remark(Level.CARE, line, step="Look into what the warnings say.")
    if any(isinstance(one, Stopped) and not one.converged for one in e.result.findings):
        yield Remark(Level.CARE, "The fit had not settled.", "read", "Raise `--max-iter`.")
    text = f"With fresh votes, about {percent(in_order)} of the pairs would keep their order."
    if in_order < _SOUND:
        yield Remark(Level.POOR if in_order < _POOR else Level.CARE, text, "board", _MORE_VOTES)
    else:
        yield Remark(Level.GOOD, text, "board")
    first = f"“{plain(e.result.items.index[0])}” is first"
    if leads >= _SOUND:
        yield Remark(Level.GOOD, f"{first}, and clearly so.")
    else:
        text = f"{first}, but its chance of being the best is only {percent(leads)}."
        yield Remark(Level.INFO, text, "pairs", _MORE_VOTES)
    if n := int(e.flagged.sum()):
        votes = e.result.workers["annotations"]
        share = votes[e.flagged].sum() / votes.sum()
        heeded = not view.aggregator.weighs_workers
        text = (
            f"{n:,} of {count(len(votes), 'worker')} {'is' if n == 1 else 'are'} flagged, with "
            f"{percent(share)} of the votes. "
            + ("This method counts them in full." if heeded else "The scores allow for that.")
        )
        step = "Look at the flagged workers' votes before you give them more work."
        yield Remark(Level.CARE if share > _MANY else Level.INFO, text, "workers", step)
    if crowd.better is None:
        text = "Nothing was checked against the truth, so a bias that workers share cannot be seen."
        yield Remark(Level.INFO, text)


def _head_to_head(crowd: PairedCrowd, top: np.ndarray) -> Figure:
    """The share of their own votes that each of the best items won against each other one."""
    place = np.full(len(crowd.items), -1)
    place[top] = np.arange(len(top))
    left, right = place[crowd.item], place[crowd.right]
    among, wins = (left >= 0) & (right >= 0), np.zeros((len(top), len(top)))
    np.add.at(wins, (left[among], right[among]), crowd.label[among])
    np.add.at(wins, (right[among], left[among]), 1 - crowd.label[among])
    share = wins / np.where(wins + wins.T > 0, wins + wins.T, np.nan)
    figure, axes = new_axes("The opponent's place", "", 3.6)
    axes.pcolormesh(share, cmap="RdBu", vmin=-0.35, vmax=1.35, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(~np.isnan(share)):
        text = f"{100 * share[row, column]:.0f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=8)
    ticks = np.arange(len(top)) + 0.5
    names = [f"{name}  {at}" for at, name in enumerate(short(crowd.items[top]), 1)]
    axes.set_yticks(ticks, names, **as_written())
    axes.set_xticks(ticks, [str(at + 1) for at in range(len(top))])
    axes.invert_yaxis()
    return figure


def _workers(workers: pd.DataFrame, sided: bool) -> Figure:
    figure, axes = new_axes("Chooses the left of two equals" if sided else "Votes", "Reliability")
    x, flagged = workers["left_preference" if sided else "annotations"], workers["flag"] != ""
    axes.axhline(0, color=GREY, linewidth=0.6)
    if sided:
        axes.axvline(0.5, color=GREY, linewidth=0.6)
        axes.set_xlim(-0.02, 1.02)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    y, many = workers["reliability"], len(workers) > 300
    axes.scatter(x[~flagged], y[~flagged], 14, BLUE, alpha=0.5, lw=0, rasterized=many)
    if flagged.any():
        axes.scatter(
            x[flagged], y[flagged], 22, RED, marker="x", lw=1.2, label="flagged", rasterized=many
        )
        figure.legend(loc="outside upper right", frameon=False, fontsize=9, handletextpad=0.1)
    return figure
