"""A program for crowd-kit, and what crowd-kit gave, recorded so that the tests do not need it.

With the ``bench`` extra installed, ``python -m tests.compat.recorded`` records it again.
"""

import inspect
import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

FILE = Path(__file__).with_suffix(".json")
CLASSES = {
    "classification": [
        *("MajorityVote", "DawidSkene", "OneCoinDawidSkene", "GLAD", "MACE"),
        *("Wawa", "ZeroBasedSkill", "GoldMajorityVote"),
    ],
    "multilabel": ["BinaryRelevance"],
    "pairwise": ["BradleyTerry", "NoisyBradleyTerry"],
    "texts": ["ROVER"],
}
METRICS = {
    "data": ["alpha_krippendorff", "consistency", "uncertainty"],
    "workers": ["accuracy_on_aggregates"],
}
TRANSCRIPTS = {
    "b": ["the red boat left", "a red boat left at noon", "the bed boat left at noon"],
    "a": ["we planted um nine trees", "we planted nine trees", "we plant nine pear trees"],
    "c": ["", "", "noise"],
}


def crowd():
    """Six workers of unlike skill, with repeated rows and a task with one answer.

    No plain vote is tied, since the version of pandas would settle that. The skills overturn one.
    """
    rng = np.random.default_rng(29)
    task, worker = rng.integers(12, size=90), rng.integers(6, size=90)
    label = np.where(rng.random(90) < worker / 7, task % 3, rng.integers(3, size=90))
    rows = [*zip(task, np.array([*"fedcba"])[worker], label, strict=True), (99, "a", 1)]
    frame = pd.DataFrame(rows, columns=["task", "worker", "label"])
    votes = np.sort(pd.crosstab(frame["task"], frame["label"]))
    return frame[frame["task"].isin(np.unique(frame["task"])[votes[:, -1] > votes[:, -2]])]


def results(package):
    """Only the name of the package differs between crowd-kit's run and ours."""
    aggregation, data, workers = (
        import_module(f"{package}.{x}") for x in ("aggregation", "metrics.data", "metrics.workers")
    )
    frame, gold = crowd(), pd.Series({task: task % 3 for task in [*range(8), 1000]})
    skills = pd.Series(np.linspace(0.9, 0.4, 6), [*"abcdef"])
    found = {}
    for name, model, known in [
        ("Wawa", aggregation.Wawa(), []),
        ("ZeroBasedSkill", aggregation.ZeroBasedSkill(), []),
        ("ZeroBasedSkill, slow", aggregation.ZeroBasedSkill(5, 0.4, 2, 0.7, 0.1), []),
        ("GoldMajorityVote", aggregation.GoldMajorityVote(), [gold]),
    ]:
        found[f"{name}: labels"] = model.fit_predict(frame, *known)
        found[f"{name}: skills"] = model.skills_
        found[f"{name}: other tasks"] = model.predict_proba(frame[::7]).stack()
    weighted = frame.assign(weight=1 + frame["task"] % 4)
    texts = pd.Series(TRANSCRIPTS).explode().rename_axis("task").reset_index(name="text")
    return found | {
        "ROVER": aggregation.ROVER(lambda x: x.split(" "), "_".join).fit_predict(texts),
        "consistency": data.consistency(frame),
        "consistency by task": data.consistency(frame, skills[1:], by_task=True),
        "consistency of sure workers": data.consistency(frame, skills.round(), by_task=True),
        "consistency of Wawa": data.consistency(frame, aggregator=aggregation.Wawa()),
        "uncertainty": data.uncertainty(frame),
        "uncertainty by worker": data.uncertainty(frame, skills, None, "worker", False),
        "uncertainty of Wawa": data.uncertainty(frame, aggregator=aggregation.Wawa()),
        "alpha": data.alpha_krippendorff(frame),
        "alpha of one label": data.alpha_krippendorff(frame.assign(label=1)),
        "alpha by distance": data.alpha_krippendorff(frame, lambda a, b: abs(a - b)),
        "accuracy": workers.accuracy_on_aggregates(frame),
        "accuracy by worker": workers.accuracy_on_aggregates(weighted, None, gold, "worker"),
    }


def signatures(package):
    """Each name's arguments, with the defaults that are numbers or strings, and its methods."""
    found = {}
    for parent, modules in (("aggregation", CLASSES), ("metrics", METRICS)):
        for module, names in modules.items():
            for name in names:
                found[name] = x = getattr(import_module(f"{package}.{parent}.{module}"), name)
                methods = [m for m in dir(x) if m.startswith(("fit", "predict"))]
                found |= {f"{name}.{method}": getattr(x, method) for method in methods}
    return {
        name: [
            f"{p.name}={p.default}" if isinstance(p.default, int | float | str) else p.name
            for p in inspect.signature(function).parameters.values()
        ]
        for name, function in found.items()
    }


def plain(result):
    """A number or a series, as JSON holds it."""
    if isinstance(result, pd.Series):
        names = [result.name, *result.index.names]
        return {"names": names, "index": [*map(str, result.index)], "values": result.tolist()}
    return {"names": None, "index": None, "values": [float(result)]}


if __name__ == "__main__":
    from crowdkit.aggregation.base import BaseClassificationAggregator
    from sklearn.base import BaseEstimator

    # Without this, recent versions of scikit-learn stop the skilled votes from predicting.
    BaseClassificationAggregator.__sklearn_tags__ = BaseEstimator.__sklearn_tags__
    parts = {name: plain(x) for name, x in results("crowdkit").items()}
    parts["signatures"] = signatures("crowdkit")
    lines = (f"{json.dumps(name)}: {json.dumps(part)}" for name, part in parts.items())
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
