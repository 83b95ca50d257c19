"""Score ``auto`` on every real crowd: ``python -m experiments.defaults``.

Each part's runs are kept in ``--work``, so the script resumes, and parts can run side by side.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from experiments.defaults import content, training
from experiments.defaults.aggregation import candidate_sets, ratings, tags, truth_inference, uneven
from experiments.records import RESULTS, save, write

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
    parser.add_argument("--out", type=Path, default=RESULTS)
    args = parser.parse_args()
    for number, (name, part) in enumerate(PARTS.items()):
        for seed in args.seeds if name in SEEDED else [0]:
            args.seed = seed
            path = args.work / f"{number:02}-{name}-{args.seed}.csv"
            if name in args.only and not path.exists():
                runs = pd.DataFrame(part(args)).assign(device=jax.devices()[0].device_kind)
                write(runs.round(5), path)
    runs = pd.concat(map(pd.read_csv, sorted(args.work.glob("*.csv"))))
    write(runs, args.out / "defaults_runs.csv")
    by_method = runs.groupby(["data", "measure", "method"], sort=False)["value"]
    save(by_method.agg(["mean", "std", "count"]), args.out / "defaults.csv")


if __name__ == "__main__":
    main()
