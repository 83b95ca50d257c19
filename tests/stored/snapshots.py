"""Small simulated jobs of every task, and what a release gave for each.

At a release, ``python -m tests.stored.snapshots > tests/stored/snapshots-N.json`` pins them. The
draws come from ``RandomState``, whose stream NumPy never changes.
"""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import lfc_jax

ITEMS = 240
SKILL = np.array([0.3, 0.55, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95])
NAMES = np.array(["cat", "dog", "fox"])
GOLD = np.arange(0, ITEMS, 8)
AUDITED = np.arange(1, ITEMS, 4)


def dealt(rng, each=4, items=ITEMS):
    """Each item's workers, drawn at random."""
    return rng.rand(items, len(SKILL)).argsort(1)[:, :each]


def answered(rng, truth, skill, classes=3):
    wrong = (truth + rng.randint(1, classes, skill.shape)) % classes
    return np.where(rng.rand(*skill.shape) < skill, truth, wrong)


def table(worker, label, asked=None):
    asked = np.ones(worker.shape, bool) if asked is None else asked
    names = [f"w{number}" for number in worker[asked]]
    return pd.DataFrame({"item": asked.nonzero()[0], "worker": names, "label": label[asked]})


def joined(ticks, names=NAMES):
    rows = ticks.reshape(-1, len(names))
    return np.array(["|".join(names[row]) or "[]" for row in rows]).reshape(ticks.shape[:-1])


def classes(design="plain", seed=0):
    """The answers, the truth, and features that show it."""
    rng = np.random.RandomState(seed)
    truth, worker, asked = rng.randint(3, size=ITEMS), dealt(rng), None
    if design == "teams":
        team = np.arange(ITEMS) * 3 // ITEMS
        truth = np.where(rng.rand(ITEMS) < 0.8, team, truth)
        worker = 3 * team[:, None] + np.arange(3)
    elif design == "copies":
        worker = np.tile(np.arange(7), (ITEMS, 1))
    elif design == "alone":
        worker = worker[:, :1]
    skill = {"teams": 0.85, "chance": 1 / 3, "copies": 0.85}.get(design) or SKILL[worker]
    label = answered(rng, truth[:, None], np.broadcast_to(skill, worker.shape))
    if design == "copies":
        label[:, :3] = answered(rng, truth[:, None], np.full((ITEMS, 1), 0.6))
    elif design == "constant":
        label[worker == 0] = 1
    elif design == "rule":
        label[worker == 0], asked = 1, (worker != 0) | (truth == 1)[:, None]
    elif design == "tiebreak":
        worker[:, 2] = 8
        asked = (np.arange(4) < 2) | ((np.arange(4) == 2) & (label[:, :1] != label[:, 1:2]))
    elif design == "few":
        asked = np.broadcast_to((np.arange(ITEMS) < 8)[:, None], worker.shape)
    written = NAMES[label]
    if design == "sets":
        written = joined(np.eye(3, dtype=bool)[label] | (rng.rand(*label.shape, 3) < 0.2))
    features = 1.5 * np.eye(3)[truth] + rng.normal(0, 0.7, (ITEMS, 3))
    return table(worker, written, asked), pd.Series(NAMES[truth]), features


def ratings(design="plain", seed=0):
    rng = np.random.RandomState(seed)
    truth, worker = rng.normal(50, 10, ITEMS), dealt(rng)
    if design == "copies":
        worker = np.tile(np.arange(7), (ITEMS, 1))
    elif design == "alone":
        worker = worker[:, :1]
    noise = rng.normal(size=worker.shape) * (1.1 - SKILL[worker]) * 12
    label = (truth[:, None] + np.linspace(-4, 4, 8)[worker] + noise).round(1)
    if design == "copies":
        label[:, 1:3] = label[:, :1]
    elif design == "constant":
        label[worker == 0] = 50
    elif design == "outliers":
        label[3, 0], label[5], truth[5] = 9999, [900, 905, 910, 895], 902
    elif design == "timestamps":
        label, truth = label + 1.7e9, truth + 1.7e9
    asked = np.broadcast_to(
        np.arange(ITEMS)[:, None] < (8 if design == "few" else ITEMS), label.shape
    )
    features = truth[:, None] / 10 + rng.normal(0, 0.7, (ITEMS, 3))
    return table(worker, label, asked), pd.Series(truth), features


def ticks(design="plain", seed=0):
    rng = np.random.RandomState(seed)
    truth, worker = rng.rand(ITEMS, 3) < [0.5, 0.3, 0.15], dealt(rng)
    if design == "teams":
        team = np.arange(ITEMS) * 3 // ITEMS
        truth = rng.rand(ITEMS, 3) < np.where(np.eye(3)[team], 0.8, 0.1)
        worker = 3 * team[:, None] + np.arange(3)
    elif design == "copies":
        worker = np.tile(np.arange(7), (ITEMS, 1))
    skill = {"teams": 0.9, "chance": 0.5, "copies": 0.9}.get(design) or (1 + SKILL[worker]) / 2
    label = truth[:, None] ^ (rng.rand(*worker.shape, 3) > np.asarray(skill)[..., None])
    if design == "copies":
        label[:, :3] = (truth ^ (rng.rand(ITEMS, 3) < 0.25))[:, None]
    elif design == "constant":
        label[worker == 0] = True
    features = 1.5 * truth + rng.normal(0, 0.7, (ITEMS, 3))
    return table(worker, joined(label)), pd.Series(joined(truth)), features


def tags(design="plain", seed=0):
    """Files in the current folder. The truth is a function from sentences to their file."""
    rng, sentences = np.random.RandomState(seed), []
    known = {"in": "O", "saw": "O", "the": "O", "Rome": "B-LOC", "Oslo": "B-LOC", "Ann": "B-PER"}
    for number in range(60):
        words = [*rng.choice(list(known), rng.randint(2, 6)), f"n{number}"]
        truth = np.array([known.get(word, "O") for word in words])
        given = np.where(
            rng.rand(4, len(words)) < SKILL[3:7, None],
            truth,
            rng.choice(["O", "B-LOC", "B-PER"], (4, len(words))),
        ).astype(object)
        given[number % 4] = "?"
        sentences.append((words, truth, given))

    def written(name, rows):
        Path(name).write_text("\n".join("".join(f"{' '.join(x)}\n" for x in one) for one in rows))
        return name

    def truth_of(numbers):
        chosen = [sentences[number] for number in numbers if number < 60]
        return written(f"true-{numbers[0]}.conll", (zip(*x[:2], strict=True) for x in chosen))

    source = written("tags.conll", (zip(w, *given, strict=True) for w, _, given in sentences))
    return source, truth_of, source


def pairs(design="plain", seed=0):
    rng = np.random.RandomState(seed)
    score, worker = np.linspace(-2, 2, 12), rng.randint(8, size=600)
    left, right = rng.rand(600, 12).argsort(1)[:, :2].T
    gap = (2 * SKILL[worker] - 0.6) * (score[left] - score[right])
    won = np.where(rng.rand(600) < 1 / (1 + np.exp(-gap)), left, right)
    frame = pd.DataFrame({"worker": worker, "left": left, "right": right, "label": won})
    return frame, pd.DataFrame({"item": range(12), "score": score}), None


SIMULATORS = {
    "classification": classes,
    "regression": ratings,
    "multilabel": ticks,
    "sequence": tags,
    "pairwise": pairs,
}


def run(task, method="auto", design="plain", *, given=(), **options):
    """``given`` names what the job has beside its answers."""
    source, truth, features = SIMULATORS[task](design)
    of = truth if callable(truth) else lambda rows: truth if task == "pairwise" else truth[rows]
    extras = {
        "gold": lambda: of(GOLD),
        "audit": lambda: of(AUDITED),
        "features": lambda: features,
        "prior": lambda: lfc_jax.aggregate(SIMULATORS[task](design, 1)[0], method, task=task),
    }
    if options.get("anonymous"):
        source = source.drop(columns="worker")
    if "unanswered" in given:
        source = source[source["item"] < ITEMS - 20]
    if "question" in options:
        source = source.assign(other=SIMULATORS[task](design, 1)[0]["label"])
    options |= {name: make() for name, make in extras.items() if name in given}
    return lfc_jax.aggregate(source, method, task=task, progress=False, **options)


def _jobs():
    named = {
        "classification": "vote ds slc one-coin shrunk ebcc glad mace blend",
        "regression": "vote median gaussian",
        "multilabel": "vote ds shrunk",
        "sequence": "vote ds blend guarded",
        "pairwise": "vote bradley-terry",
    }
    designs = {
        "classification": "sets teams copies constant rule tiebreak chance alone few",
        "regression": "copies constant outliers timestamps alone few",
        "multilabel": "teams copies constant chance",
    }
    for task, methods in named.items():
        for method in ("auto", *methods.split()):
            yield f"{task} {method}", partial(run, task, method)
        for design in designs.get(task, "").split():
            yield f"{task} auto, {design}", partial(run, task, design=design)
        for method in ("auto", methods.split()[-1]):
            job, name = partial(run, task, method), f"{task} {method}"
            yield f"{name}, gold", partial(job, given=["gold"])
            if task == "pairwise":
                continue
            trusted = {"trusted": "2,3" if task == "sequence" else "w6,w7"}
            yield f"{name}, trusted", partial(job, **trusted)
            yield f"{name}, features", partial(job, given=["features"])
            yield f"{name}, audit", partial(job, given=["audit"])
            if task in ("classification", "regression"):
                yield f"{name}, prior", partial(job, given=["prior"])
        if task in designs:
            job, name = partial(run, task), f"{task} auto"
            yield f"{name}, anonymous", partial(job, anonymous=True)
            yield f"{name}, one trusted", partial(job, trusted="w7")
            yield f"{name}, questions", partial(job, question="label,other")
            yield f"{name}, unanswered", partial(job, given=["features", "gold", "unanswered"])
    for task in ("classification", "regression"):
        yield (
            f"{task} auto, alone, features",
            partial(run, task, "auto", "alone", given=["features"]),
        )
    yield (
        "classification auto, sets, features",
        partial(run, "classification", "auto", "sets", given=["features"]),
    )
    yield "classification slc, sets", partial(run, "classification", "slc", "sets")


JOBS = dict(_jobs())


def snapshot(result, columns=None):
    """The summary; and of each table, the columns, a few rows and the numbers' sums."""
    tables = {"items": result.to_frame(), "workers": result.workers.reset_index()}
    found = {"method": result.method, "summary": result.summary}
    for name, frame in tables.items():
        frame = frame if columns is None else frame[columns[name]]
        rows = frame.iloc[:: max(len(frame) // 4, 1)].to_csv(
            index=False, sep=" ", float_format="%.4f"
        )
        sums = frame.select_dtypes(["number", "bool"]).astype(float).sum()
        found[name] = rows + " ".join(f"{total:.3f}" for total in sums)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(json.dumps({name: snapshot(job()) for name, job in JOBS.items()}, indent=0))
