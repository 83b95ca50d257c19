"""Rankings beside real gold and simulated truth: ``python -m experiments.pairwise``.

No method sees any gold. A pair is in order if the item with the higher truth scores higher.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import lfc_jax
from experiments.records import RESULTS, save
from lfc_jax import datasets

METHODS = ("vote", "bradley-terry", "auto")
CROWDS: dict[str, dict[str, Any]] = {
    "a third guess or favour a side": {},
    "a third guess": {"bad": ["guess"]},
    "a third favour the left": {"bad": ["left"]},
    "a third guess or favour, scores of deviation 2": {"spread": 2},
    "a third guess or favour, tastes of deviation 0.7": {"taste": 0.7},
    "a third guess or favour, 20 votes an item": {"items": 300},
    "a third guess or favour, 3 votes a worker": {"workers": 1000},
    "all attentive": {"bad": []},
    "all attentive, 2 votes an item": {"bad": [], "items": 1000, "votes": 1000},
}


def simulate(
    seed: int,
    items: int = 50,
    workers: int = 30,
    votes: int = 3000,
    spread: float = 1,
    taste: float = 0,
    bad: tuple[str, ...] = ("guess", "left", "guess", "right"),
) -> tuple[pd.DataFrame, pd.Series]:
    """Random pairs, and the true scores. The first third of the workers take turns at ``bad``.

    One who favours a side picks it, unseen, for 60% to 100% of the pairs.
    """
    rng = np.random.default_rng(seed)
    truth, worker = rng.normal(0, spread, items), rng.integers(workers, size=votes)
    left = rng.integers(items, size=votes)
    right = (left + rng.integers(1, items, votes)) % items
    seen = truth + rng.normal(0, taste, (workers, items))
    p = expit(seen[worker, left] - seen[worker, right])
    if bad:
        kind = np.where(worker < workers // 3, np.array(bad)[worker % len(bad)], "")
        blind = rng.uniform(0.6, 1, workers)[worker]
        habits = {"guess": 0.5, "left": blind + (1 - blind) * p, "right": (1 - blind) * p}
        p = np.select([kind == name for name in habits], list(habits.values()), p)
    label = np.where(rng.random(votes) < p, "left", "right")
    frame = pd.DataFrame({"worker": worker, "left": left, "right": right, "label": label})
    return frame, pd.Series(truth)


def simulate_prompts(
    seed: int, prompts: int, effect: float = 1, items: int = 6, workers: int = 30, votes: int = 1500
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """On each prompt, an item does better or worse than usual by a deviation of ``effect``.

    The truth is each item's ``score`` and ``share`` of wins over all possible prompts.
    """
    rng = np.random.default_rng(seed)
    usual, prompt = rng.normal(size=items), rng.integers(prompts, size=votes)
    left = rng.integers(items, size=votes)
    right = (left + rng.integers(1, items, votes)) % items
    seen = usual + rng.normal(0, effect, (prompts, items))
    won = rng.random(votes) < expit(seen[prompt, left] - seen[prompt, right])
    frame = pd.DataFrame({"worker": rng.integers(workers, size=votes), "prompt": prompt})
    frame = frame.assign(left=left, right=right, label=np.where(won, "left", "right"))
    nodes, weights = np.polynomial.hermite.hermgauss(31)
    wins = expit((usual[:, None] - usual)[..., None] + 2 * effect * nodes) @ weights / weights.sum()
    score = np.zeros(items)
    for _ in range(300):
        score += 3 * (wins - expit(score[:, None] - score)).mean(1)
    return frame, pd.DataFrame({"score": score, "share": (wins.sum(1) - 0.5) / (items - 1)})


def in_order(scores: pd.Series, truth: pd.Series) -> float:
    """Of the pairs whose truths differ. Equal scores get half."""
    ours, true = scores.to_numpy(), truth[scores.index].to_numpy()
    return (np.sign(ours[:, None] - ours)[true[:, None] > true].mean() + 1) / 2


def simulated(seeds: int) -> pd.DataFrame:
    rows = []
    for name, options in CROWDS.items():
        for seed in range(seeds):
            frame, truth = simulate(seed, **options)
            for method in METHODS[1:]:
                items = lfc_jax.aggregate(frame, method, task="pairwise", seed=seed).items
                true = truth[items.index] - truth[items.index].mean()
                rmse = lfc_jax.metrics.rmse(items["score"].to_numpy(), true.to_numpy())
                covered = true.between(items["lower"], items["upper"]).mean()
                rows.append((name, method, in_order(items["score"], truth), float(rmse), covered))
    table = pd.DataFrame(rows, columns=["crowd", "method", "in_order", "rmse", "coverage"])
    return table.groupby(["crowd", "method"], sort=False).mean()


def halves_agree(frame: pd.DataFrame, method: str, splits: int = 5) -> float:
    """How often two halves of the workers differ by less than their 90% intervals allow.

    Each half's scores are first divided by their deviation, as its workers set its scale.
    """
    agree, worker = [], pd.factorize(frame["worker"])[0]
    for seed in range(splits):
        half = (np.random.default_rng(seed).random(worker.max() + 1) < 0.5)[worker]
        halves = (lfc_jax.aggregate(frame[x], method, task="pairwise").items for x in (half, ~half))
        a, b = (items / items["score"].std() for items in halves)
        a, b = a.align(b, "inner", axis=0)
        allowed = np.hypot(a["upper"] - a["lower"], b["upper"] - b["lower"]) / 2
        agree.append(((a["score"] - b["score"]).abs() < allowed).mean())
    return float(np.mean(agree))


def prompt_coverage(method: str, prompts: int, seeds: int, **options: Any) -> float:
    """How often the 90% interval holds the truth of `simulate_prompts`."""
    covered = []
    for seed in range(seeds):
        frame, truth = simulate_prompts(seed, prompts)
        items = lfc_jax.aggregate(frame, method, task="pairwise", seed=seed, **options).items
        true = truth["share" if method == "vote" else "score"][items.index]
        covered.append(true.between(items["lower"], items["upper"]).mean())
    return float(np.mean(covered))


def prompt_halves_agree(
    frame: pd.DataFrame, column: str, method: str, splits: int, **options: Any
) -> float:
    """How often two halves of the prompts differ by less than their 90% intervals allow."""
    agree, prompt = [], pd.factorize(frame[column], sort=True)[0]
    for seed in range(splits):
        half = (np.random.default_rng(seed).permutation(prompt.max() + 1) % 2 == 0)[prompt]
        a, b = (
            lfc_jax.aggregate(frame[x], method, task="pairwise", **options).items
            for x in (half, ~half)
        )
        a, b = a.align(b, "inner", axis=0)
        allowed = np.hypot(a["upper"] - a["lower"], b["upper"] - b["lower"]) / 2
        agree.append(((a["score"] - b["score"]).abs() < allowed).mean())
    return float(np.mean(agree))


def prompts(data_dir: str | None, seeds: int) -> pd.DataFrame:
    """The intervals with the prompts' column, and without it."""
    measures = {}
    for name, column in ("mtbench", "question_id"), ("llmfao", "prompt"):
        frame = pd.read_csv(datasets.data_folder(name, data_dir) / "annotations.csv", dtype=str)
        measures[name, "halves agree"] = partial(prompt_halves_agree, frame, column, splits=seeds)
    for n in 3, 10, 80:
        measure = partial(prompt_coverage, prompts=n, seeds=seeds)
        measures[f"{n} simulated prompts", "coverage"] = measure
    rows = {
        (*name, method): {
            "by_prompt": measure(method),
            "by_vote": measure(method, prompt_col="none"),
        }
        for name, measure in measures.items()
        for method in METHODS
    }
    return pd.DataFrame(rows).T.rename_axis(["data", "measure", "method"])


def real(data_dir: str | None) -> pd.DataFrame:
    rows = {}
    for name in ("readability", "face_age", "llmfao"):
        folder = datasets.data_folder(name, data_dir)
        frame = pd.read_csv(folder / "annotations.csv", dtype=str)
        for method in METHODS:
            rows[name, method] = {"in_order": np.nan, "halves_agree": halves_agree(frame, method)}
            if (folder / "gold.csv").exists():
                gold = pd.read_csv(folder / "gold.csv", dtype={"item": str}).set_index("item")
                scores = lfc_jax.aggregate(frame, method, task="pairwise").items["score"]
                rows[name, method]["in_order"] = in_order(scores, gold["score"])
    return pd.DataFrame(rows).T.rename_axis(["data", "method"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {
        "simulated": lambda: simulated(args.seeds),
        "real": lambda: real(args.data_dir),
        "prompts": lambda: prompts(args.data_dir, args.seeds),
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--data-dir")
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()
    for name in args.only:
        save(parts[name](), RESULTS / f"pairwise_{name}.csv", args)


if __name__ == "__main__":
    main()
