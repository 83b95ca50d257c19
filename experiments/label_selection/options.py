"""The presets, and the command line that the four scripts share."""

import argparse
from pathlib import Path
from typing import NamedTuple

from experiments.records import RESULTS

GRID = tuple(c / 10 for c in range(1, 10))


class Budget(NamedTuple):
    """The coverage is chosen by its mean validation score over the first ``search_seeds``."""

    seeds: int
    search_seeds: int
    coverages: tuple[float, ...]
    stops_early: bool = False
    most_epochs: int = 100


_QUICK, _PAPER = Budget(2, 1, (0.3, 0.7), most_epochs=3), Budget(100, 100, GRID)
PRESETS = {
    "quick": {"images": _QUICK, "texts": _QUICK},
    "cpu": {"images": Budget(30, 10, GRID), "texts": Budget(3, 1, (0.3, 0.5, 0.7), True)},
    "paper": {"images": _PAPER, "texts": _PAPER},
}


def parse(description: str | None, arguments: list[str] | None = None) -> argparse.Namespace:
    """``out`` and ``work`` come back as this preset's own folders."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--preset", choices=PRESETS, default="cpu", help="quick runs on simulated data")
    add("--keep", choices=("best", "last"), help="by default last for paper, as published")
    add("--methods", nargs="+", help="run only these rows; a fuller table is left as it is")
    add("--features", nargs="+", default=["vgg512", "dino384"], help="vgg16 is the paper's")
    add("--glove", type=Path, help="word vectors to use, and not the stand-ins")
    add("--data-dir")
    add("--out", type=Path, default=RESULTS / "label_selection")
    add("--work", type=Path, default=Path("build/label_selection"), help="where runs resume from")
    args = parser.parse_args(arguments)
    if args.preset == "quick":
        args.features = ["simulated"]
    usual = "last" if args.preset == "paper" else "best"
    args.keep = args.keep or usual
    name = args.preset + f"-{args.keep}" * (args.keep != usual)
    args.vectors = args.work / "vectors"
    args.out, args.work = args.out / name, args.work / name
    return args
