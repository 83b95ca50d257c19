"""What the report shows of a ranking: the verdict, the board, the workers and the next pairs."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import rankdata

from lfc_jax.analysis.audit import weighted_proportion
from lfc_jax.errors import count, first_few
from lfc_jax.io.pairs.crowd import PairedCrowd
from lfc_jax.report.citations import ITEM, citing
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.figures import BLUE, GREY, RED, as_written, embedded, new_axes, short
from lfc_jax.report.lookup import pack_votes
from lfc_jax.report.remarks import (
    Level,
    Remark,
    gravest_first,
    of_flags,
    of_warnings,
    step,
    verdict_of,
)
from lfc_jax.report.tables import worst_first
from lfc_jax.report.wording import percent
from lfc_jax.tasks.pairs import PairView
from lfc_jax.tasks.pairs.findings import OrderedAsGold
from lfc_jax.tasks.running import Stopped

_MOST_ROWS = 5000
_MOST_PAIRS = 100
_HEAD_TO_HEAD = 10
# Below these shares of the pairs in the right order, a ranking is rough, and poor.
_SOUND, _POOR = 0.9, 0.75
_ADVICE = {
    Level.INFO: "The votes settle this ranking, but no audit has tested it",
    Level.CARE: "Use this ranking with care",
    Level.POOR: "Check this ranking before you rely on it",
}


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
    findings = gravest_first(_findings(view, evidence, in_order, leads))
    verdict = verdict_of(findings, _ADVICE)
    pictures = {"head_to_head": embedded(_head_to_head, crowd, code[:_HEAD_TO_HEAD])}
    if workers["reliability"].notna().any():
        pictures["workers"] = embedded(_workers, workers, crowd.sided)
    return {
        "verdict": verdict,
        "commands": evidence.commands,
        "lookup": pack_votes(view),
        "evidence": evidence,
        "shares": view.aggregator.counts_votes,
        "sided": crowd.sided,
        "n_items": len(board),
        "n_votes": len(crowd.item),
        "n_workers": len(workers),
        "in_order": in_order,
        "leads": _chance(leads),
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
    name = e.commands.new("lfc-next.csv")
    more_votes = step(
        f"Collect more votes where they help most. This writes the pairs to {name}:",
        e.commands.aggregate(suggest_out=name),
    )
    yield from of_warnings(e.summary["warnings"], e)
    if any(isinstance(one, Stopped) and not one.converged for one in e.result.findings):
        longer = e.commands.report(max_iter=e.longer_fit)
        gist = "the fit had not settled"
        yield Remark(
            Level.CARE, f"{gist.capitalize()}.", "read", step("Fit for longer:", longer), gist
        )
    share = percent(in_order)
    kept = f"{share if share[0] in '<>' else f'about {share}'} of the pairs would keep their order"
    gist = f"{percent(1 - in_order)} of the pairs could change places"
    if in_order < _SOUND:
        level = Level.POOR if in_order < _POOR else Level.CARE
        yield Remark(level, f"With fresh votes, {kept}.", "board", more_votes, gist)
    else:
        yield Remark(Level.GOOD, f"With fresh votes, {kept}.", "board")
    top = citing(ITEM, e.result.items.index[:2])
    text, todo = _first_against_second(view, leads), None if leads >= _SOUND else more_votes
    yield Remark(Level.INFO, text, "board", todo, cited=top)
    if view.aggregator.weighs_workers:
        yield from of_flags(e, "votes", " The scores allow for that.")
    else:
        yield from of_flags(e, "votes", " This method counts them in full.")
    yield _against_the_truth(e)


def _first_against_second(view: PairView, leads: float) -> str:
    """The two best by their scores, and by the votes between the two of them alone."""
    crowd, items = view.crowd, view.result.items
    one, other = crowd.items.get_indexer(items.index[:2])
    first, second = (first_few([name]) for name in items.index[:2])
    won = np.append(
        crowd.label[(crowd.item == one) & (crowd.right == other)],
        1 - crowd.label[(crowd.item == other) & (crowd.right == one)],
    )
    wins, losses, ties = (int((won == outcome).sum()) for outcome in (1, 0, 0.5))
    text = f"{first} is first and {second} second."
    if items["rank"].iloc[1] == 1:
        text = f"{first} and {second} share the first place."
    if len(won):
        text += (
            f" Of the {count(len(won), 'vote')} between them, {first} won {wins:,} and lost "
            f"{losses:,}, with {count(ties, 'tie')}."
        )
        if losses > wins:
            text += " Its place comes from the other votes, or from their weights."
    else:
        text += " They were never compared with each other."
    ahead = float((view.found.draws[one] > view.found.draws[other]).mean())
    return (
        f"{text} By all the votes, the chance that {first} is the better is {_chance(ahead)}, and "
        f"that it is the best of all {_chance(leads)}."
    )


def _chance(share: float) -> str:
    """A few hundred draws prove no certainty."""
    return percent(min(max(share, 0.001), 0.999))


def _against_the_truth(e: Evidence) -> Remark:
    """Gold anchors the workers, so it can count against a ranking but is no fair test of one."""
    gold = next((x for x in e.result.findings if isinstance(x, OrderedAsGold) and x.pairs), None)
    if gold is None:
        text = "Nothing was checked against the truth, so a bias that workers share cannot be seen."
        return Remark(Level.INFO, text)
    right, wrong = np.ones(gold.ordered), np.ones(gold.pairs - gold.ordered)
    upper = weighted_proportion(right, wrong, 1, 1)[2]
    level = Level.POOR if upper < _POOR else Level.CARE if upper < _SOUND else Level.INFO
    gist = f"it orders {percent(gold.ordered / gold.pairs)} of the gold pairs rightly"
    return Remark(level, str(gold), gist=gist)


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
