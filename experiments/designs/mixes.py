"""Simulated jobs that mix the causes of `experiments.designs.crowds` at random."""

import numpy as np
from numpy.random import Generator

from experiments.designs.crowds import Job, answers, drawn, named, table

CAUSES = (
    "rare class",
    "hard items",
    "misleading items",
    "guessers",
    "biased workers",
    "script",
    "copies",
    "teams",
    "corrector",
)
_CHANCE_OF_A_CAUSE = 0.3


def mixed(rng: Generator) -> tuple[Job, str]:
    """A job of random size and skill that has each cause with chance 0.3, and its description."""
    causes = [cause for cause in CAUSES if rng.random() < _CHANCE_OF_A_CAUSE]
    items, classes = int(rng.choice([300, 1000, 3000])), int(rng.choice([2, 2, 3, 5, 10]))
    workers, each = int(rng.choice([10, 30, 100])), int(rng.choice([2, 3, 3, 5, 7]))
    shares = rng.dirichlet(np.full(classes, 5.0))
    if "rare class" in causes:
        shares[0] *= 0.05
    truth = rng.choice(classes, items, p=shares / shares.sum())
    worker = drawn(rng, workers, each, items)
    if "teams" in causes:
        # Each of three teams gets a third of the items, which are roughly sorted by class.
        rank = np.argsort(np.argsort(truth + rng.normal(0, classes / 4, items)))
        worker = worker + workers * (rank * 3 // items)[:, None]
    everyone = int(worker.max()) + 1
    skill = np.clip(rng.normal(rng.uniform(0.7, 0.92), rng.uniform(0, 0.12), everyone), 0.55, 0.99)
    chance = skill[worker]
    if "hard items" in causes:
        hard = rng.random((items, 1)) < rng.uniform(0.1, 0.35)
        chance = np.where(hard, 1 / classes + 0.2 * (chance - 1 / classes), chance)
    label = answers(rng, truth[:, None], chance, classes)
    if "misleading items" in causes:
        misled = (rng.random((items, 1)) < 0.15) & (rng.random(worker.shape) < 0.5)
        label = np.where(misled, answers(rng, truth, 0, classes)[:, None], label)

    role, bad = rng.random(everyone)[worker], np.zeros(worker.shape, bool)
    habit = rng.integers(classes, size=everyone)[worker]
    strays = {
        "guessers": rng.integers(classes, size=worker.shape),
        "biased workers": np.where(rng.random(worker.shape) < 0.7, habit, label),
        "script": rng.integers(classes, size=(items, 1)),
        "copies": answers(rng, truth, 0.7, classes)[:, None],
    }
    present = [cause for cause in strays if cause in causes]
    for place, cause in enumerate(present):
        # Together they are at most 45% of the workers.
        width = min(0.3, 0.45 / len(present))
        theirs = (place * width <= role) & (role < (place + rng.uniform(0.5, 1)) * width)
        label, bad = np.where(theirs, strays[cause], label), bad | theirs
    names, asked = named(worker, bad), np.ones(worker.shape, bool)
    if "corrector" in causes:
        wrong = 2 * (label == truth[:, None]).sum(1) <= each
        names = np.column_stack([names, np.full(items, "reviewer")])
        label, asked = np.column_stack([label, truth]), np.column_stack([asked, wrong])
    sizes = f"{items} items, {classes} classes, {each} answers by {everyone} workers"
    return Job(table(names, label, asked), truth), "; ".join([sizes, *causes])
