"""What is measured. Nothing heavy is imported here, so that no side pays for another's library."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """What a side is built from. ``crowd`` is the case's simulated file, if it has one."""

    crowd: Path
    platform: str
    data_dir: str | None


Side = Callable[[], Any]
"""Does the work once, and gives a figure that shows that it was done."""


class Case(NamedTuple):
    """``sides`` names functions of this package from a `Setting` to a `Side`, ours first."""

    title: str
    check: str
    sides: dict[str, str]
    crowd: str = ""
    """A simulated file: ``annotations-classes-workers.format``, perhaps with ``-per_item``."""
    repeats: int = 3


RELEASE = "f3ba24f"
RELEASED = f"release {RELEASE}"

_1M = "1000000-10-2000"
_COMMAND = {"ours": "commands.ours"}
_KIT = {"crowd-kit script": "commands.crowdkit"}


def _and_released(side: str) -> dict[str, str]:
    return {"ours": side, RELEASED: side}


def _growing(side: str) -> dict[str, str]:
    return {"ours": side, "ours, 100,000": f"{side}_10", "ours, 1M": f"{side}_100"}


CASES = {
    "frame": Case(
        "Dawid-Skene from a data frame, 1M annotations, shuffled",
        "accuracy",
        _and_released("aggregation.from_frame") | {"crowd-kit": "peers.crowdkit"},
        f"{_1M}.parquet",
        7,
    ),
    "ordered": Case(
        "The same, in the order of their items",
        "accuracy",
        {"ours": "aggregation.from_ordered_frame", "crowd-kit": "peers.crowdkit_ordered"},
        f"{_1M}.parquet",
    ),
    "auto": Case(
        "`auto` on the shuffled frame",
        "accuracy",
        _and_released("aggregation.default"),
        f"{_1M}.parquet",
        5,
    ),
    "ratings": Case("`auto` on 10,000 ratings", "", _growing("aggregation.ratings"), repeats=1),
    "ticks": Case(
        "`auto` on 10,000 answers with several labels", "", _growing("aggregation.ticks"), repeats=1
    ),
    "arrays": Case(
        "EM on arrays, 1M annotations",
        "accuracy",
        {
            "ours": "aggregation.on_arrays",
            "SciPy": "peers.sparse",
            "ours, 8 restarts": "aggregation.with_restarts",
            "ours, SL-C on sets": "aggregation.on_sets",
        },
        f"{_1M}.parquet",
    ),
    "converge": Case(
        "Dawid-Skene to convergence on the 12 sets, on arrays",
        "accuracy",
        {"ours": "aggregation.to_convergence"},
        repeats=5,
    ),
    "converge-frames": Case(
        "The same, from data frames",
        "accuracy",
        {"ours": "aggregation.frames_to_convergence"},
    ),
    "1k": Case(
        "The command, 1,000 annotations in CSV", "accuracy", _COMMAND | _KIT, "1000-4-20.csv", 1
    ),
    "dog": Case("The command on `dog`, 8,070 real annotations", "", _COMMAND | _KIT, repeats=1),
    "200k": Case(
        "The command, 200,000 annotations in CSV",
        "accuracy",
        _and_released("commands.ours") | _KIT,
        "200000-10-2000.csv",
        1,
    ),
    "command": Case("The command, 1M in CSV", "accuracy", _COMMAND | _KIT, f"{_1M}.csv", 0),
    "command-10": Case(
        "The command, 10M in CSV", "accuracy", _COMMAND | _KIT, "10000000-10-2000.csv", 0
    ),
    "studio": Case(
        "The command, 200,000 annotations in Label Studio's JSON",
        "accuracy",
        _and_released("commands.ours"),
        "200000-4-50.json",
        0,
    ),
    "200-classes": Case(
        "The command, 6,000 annotations in 200 classes by 50 workers",
        "accuracy",
        _and_released("commands.ours"),
        "6000-200-50.csv",
        1,
    ),
    "200-thin": Case(
        "The same, with 3 annotations an item",
        "accuracy",
        _and_released("commands.ours"),
        "6000-200-50-3.csv",
        1,
    ),
    "ner": Case("The command on the real NER tags", "", _and_released("commands.tags"), repeats=1),
    "long": Case(
        "The same, 40,000 tokens with a sentence of 10,000",
        "",
        {"ours": "commands.tags"},
        "long.conll",
        1,
    ),
    "100M": Case(
        "The command, 100M annotations in Parquet",
        "accuracy",
        _COMMAND,
        "100000000-10-2000.parquet",
        0,
    ),
    "classes": Case(
        "The same, 1M over 1,000 classes and 10,000 workers",
        "accuracy",
        _COMMAND,
        "1000000-1000-10000.parquet",
        0,
    ),
    "shards": Case(
        "EM on arrays, 10M annotations",
        "GB on a device",
        {
            "ours": "aggregation.one_device_memory",
            "ours, on 4 CPU devices": "aggregation.device_memory",
        },
        "10000000-10-2000.parquet",
        0,
    ),
    "bandwidth": Case(
        "Memory bandwidth",
        "GB/s",
        {"ours": "aggregation.em_traffic", "a large copy": "aggregation.copy_traffic"},
        "10000000-10-2000.parquet",
    ),
    "train": Case(
        "`lfc train` on LabelMe's `dino384`", "accuracy", _and_released("commands.train"), repeats=0
    ),
    "labelme": Case(
        "LabelMe, 16 seeds of 50 epochs",
        "accuracy",
        {"ours": "training.labelme", "PyTorch": "training.torch_labelme"},
        repeats=1,
    ),
    "tagger": Case(
        "A tagger epoch",
        "loss",
        _and_released("training.tagger") | {"PyTorch": "training.torch_tagger"},
        repeats=1,
    ),
    "text": Case(
        "A text CNN epoch",
        "loss",
        {"ours": "training.text_cnn", "PyTorch": "training.torch_text_cnn"},
        repeats=1,
    ),
    "conv": Case(
        "A small `nn.Conv` network, 3 epochs",
        "loss",
        {"ours": "conv.ours", "a loop over a jitted step": "conv.by_hand"},
    ),
    "joint": Case(
        "JL-C with 5NN, 100 trials",
        "accuracy",
        _and_released("joint.ours") | {"a NumPy loop": "joint.by_hand"},
        repeats=1,
    ),
}
