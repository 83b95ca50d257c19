"""Score ``auto`` on every real crowd: ``python -m experiments.defaults``.

Each part has result files of its own, so ``--only`` leaves the others as their code made them. Its
runs are kept in ``--work``, so on the same code the script resumes.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.defaults import content, training
from experiments.defaults.aggregation import candidate_sets, ratings, tags, truth_inference, uneven
from experiments.partial_runs import path_for
from experiments.records import RESULTS, Work, show, stamp, write

Part = Callable[[argparse.Namespace], Iterator[dict[str, Any]]]
PARTS: dict[str, Part] = {
    "truth_inference": truth_inference,
    "uneven": uneven,
    "candidate_sets": candidate_sets,
    "ratings": ratings,
    "tags": tags,
    "content_classes": content.classes,
    "content_sets": content.partial_labels,
    "content_sentiment": content.sentiment,
    "content_ratings": content.ratings,
    "content_tags": content.tags,
    "labelme": training.labelme,
    "music": training.music,
    "movie_reviews": training.reviews,
    "movie_reviews_encoded": training.encoded_reviews,
    "ner": training.ner,
}
SEEDED = ("labelme", "music")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of training")
    parser.add_argument("--data-dir")
    parser.add_argument("--work", type=Path, default=Path("build/defaults"))
    parser.add_argument("--out", type=Path, default=RESULTS / "defaults")
    args = parser.parse_args()
    for name in args.only:
        seeds = args.seeds if name in SEEDED else [0]
        work = Work(args.work, {"part": name, "seeds": seeds}, Path(__file__).parent)
        runs = pd.concat(work.piece(f"{seed}", partial(_run, name, seed, args)) for seed in seeds)
        by_method = runs.groupby(["data", "measure", "method"], sort=False)["value"]
        out = path_for(args.out / f"{name}.csv", work.record["settings"]).parent
        write(runs, out / f"{name}_runs.csv")
        show(by_method.agg(["mean", "std", "count"]), out / f"{name}.csv")
        stamp(work.record, out / name)


def _run(name: str, seed: int, args: argparse.Namespace) -> pd.DataFrame:
    return pd.DataFrame(PARTS[name](argparse.Namespace(**vars(args), seed=seed))).round(5)


if __name__ == "__main__":
    main()
