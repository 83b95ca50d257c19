"""Simulated jobs that break the assumptions of a model of workers. Each takes a NumPy generator.

Unless it says otherwise, a job has 3,000 items, 2 classes and 3 answers an item.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from numpy.random import Generator

from lfc_jax import Annotations
from lfc_jax.simulate import Sources, annotate, one_coin_workers, sample_input_effects

ITEMS = 3000
BATCH = np.arange(ITEMS) // 300


class Job(NamedTuple):
    """``frame`` has item, worker and label. Workers whose names start with ``bad`` do not try."""

    frame: pd.DataFrame
    truth: np.ndarray
    scored: np.ndarray | None = None
    """The items that count, if not all: the positives, for recall."""
    features: np.ndarray | None = None
    earlier: pd.DataFrame | None = None
    """An earlier batch, which becomes the prior."""
    repeats: str = "last"


def teams(rng: Generator, classes: int = 2, size: int = 3) -> Job:
    """Ten batches, each 80-100% one class, and each with its own 85% workers."""
    usual = rng.permutation(np.arange(10) % classes)
    truth = answers(rng, usual[BATCH], rng.uniform(0.8, 1, 10)[BATCH], classes)
    worker = BATCH[:, None] * size + np.arange(size)
    return Job(table(worker, answers(rng, truth[:, None], np.full(size, 0.85), classes)), truth)


def shifts(rng: Generator) -> Job:
    """Items sorted by their 4 classes, and 80% workers who each take a stretch of them."""
    truth = answers(rng, np.arange(ITEMS) * 4 // ITEMS, 0.9, 4)
    worker = (np.arange(ITEMS)[:, None] + np.arange(3) * 50) // 150 * 3 + np.arange(3)
    return Job(table(worker, answers(rng, truth[:, None], np.full(3, 0.8), 4)), truth)


def anchor(rng: Generator, classes: int = 2, each: int = 1) -> Job:
    """One 95% worker answers all, beside 65% workers who give ``each`` answers."""
    truth = rng.integers(classes, size=ITEMS)
    others = [1 + side * ITEMS + rng.permutation(ITEMS) // each for side in (0, 1)]
    worker = np.column_stack([np.zeros(ITEMS, int), *others])
    label = answers(rng, truth[:, None], np.array([0.95, 0.65, 0.65]), classes)
    return Job(table(worker, label), truth)


def specialist(rng: Generator, skill: float = 1.0, extra: bool = False) -> Job:
    """A specialist is sent only the positives, 10% of the items. The others are right 85%."""
    truth, worker = (rng.random(ITEMS) < 0.1).astype(int), drawn(rng, 30, 3 + extra)
    worker[truth == 1, -1] = 30
    label = answers(rng, truth[:, None], np.where(worker == 30, skill, 0.85))
    asked = (np.arange(3 + extra) < 3) | (worker == 30)
    return Job(table(worker, label, asked), truth, truth == 1)


def rules(rng: Generator, classes: int = 2, each: int = 3, people: int = 0) -> Job:
    """Rules for ``each`` class, which say it or abstain, and ``people`` 75% answers an item."""
    share = 0.5 ** np.arange(classes)
    truth, says = (
        rng.choice(classes, ITEMS, p=share / share.sum()),
        np.arange(each * classes) % classes,
    )
    fires = rng.random((ITEMS, len(says))) < np.where(truth[:, None] == says, 0.55, 0.15 / classes)
    worker = np.column_stack([np.tile(range(len(says)), (ITEMS, 1)), 100 + drawn(rng, 9, people)])
    by_people = answers(rng, truth[:, None], np.full(people, 0.75), classes)
    label = np.column_stack([np.tile(says, (ITEMS, 1)), by_people])
    asked = np.column_stack([fires, np.ones((ITEMS, people), bool)])
    return Job(table(worker, label, asked), truth, asked.any(1))


def models(rng: Generator, classes: int = 2, copies: int = 3, own: float = 0.02) -> Job:
    """Near-identical 70% models, each of which strays on ``own``, beside three 85% people."""
    truth = rng.integers(classes, size=ITEMS)
    workers = one_coin_workers([1 - own] * copies + [0.85] * 3, classes)
    shared = Sources([0] * copies + [-1] * 3, one_coin_workers([0.7], classes))
    label = by_item(annotate(key_of(rng), truth, workers, sources=shared))
    names = [f"model{m}" for m in range(copies)] + [f"person{p}" for p in range(3)]
    return Job(table(np.tile(names, (ITEMS, 1)), label), truth)


def after_yes(rng: Generator, positives: float = 0.05, reviewers: int = 0) -> Job:
    """90% workers. Only after a first yes come two more answers: by reviewers if there are any."""
    truth = (rng.random(ITEMS) < positives).astype(int)
    label = answers(rng, truth[:, None], np.full(3, 0.9))
    asked, worker = (np.arange(3) == 0) | (label[:, :1] == 1), drawn(rng, 30, 3)
    if reviewers:
        worker[:, 1:] = 30 + drawn(rng, reviewers, 2)
    return Job(table(worker, label, asked), truth)


def tiebreak(rng: Generator, reviewers: int = 0) -> Job:
    """85% workers, and a third answer only where two differ: by 95% reviewers if there are any."""
    truth, worker = (rng.random(ITEMS) < 0.2).astype(int), drawn(rng, 30, 3)
    if reviewers:
        worker[:, 2] = 30 + rng.integers(reviewers, size=ITEMS)
    label = answers(rng, truth[:, None], np.where(worker >= 30, 0.95, 0.85))
    asked = (np.arange(3) < 2) | (label[:, :1] != label[:, 1:2])
    return Job(table(worker, label, asked), truth)


def experts(rng: Generator, guessers: int = 3) -> Job:
    """Three 98% workers, who agree because they are right, beside guessers. All answer all."""
    truth = rng.integers(2, size=ITEMS)
    label = answers(rng, truth[:, None], np.array([0.98] * 3 + [0.5] * guessers))
    names = [f"expert{e}" for e in range(3)] + [f"bad{g}" for g in range(guessers)]
    return Job(table(np.tile(names, (ITEMS, 1)), label), truth)


def at_random(rng: Generator, positives: float = 0.5) -> Job:
    """For comparison: 20 workers of 85% and 10 who mostly say yes, drawn at random."""
    truth, worker = (rng.random(ITEMS) < positives).astype(int), drawn(rng, 30, 3)
    label = answers(rng, truth[:, None], np.full(3, 0.85))
    label = np.where(worker >= 20, rng.random(worker.shape) < 0.8, label)
    return Job(table(named(worker, worker >= 20), label), truth)


def hard_items(rng: Generator, rare: float = 0.01, hard: float = 0.2, each: int = 5) -> Job:
    """Four classes, one of them rare. Workers are 97% right, but 40% on the ``hard`` items."""
    truth = rng.choice(4, ITEMS, p=[0.5, 0.3, 0.2 - rare, rare])
    # A guess is right a quarter of the time, so this much guessing brings 97% down to 40%.
    difficulty = (rng.random(ITEMS) < hard) * (0.97 - 0.4) / (0.97 - 0.25)
    worker, workers = drawn(rng, 30, each), one_coin_workers(np.full(30, 0.97), 4)
    crowd = annotate(key_of(rng), truth, workers, assignment=worker, difficulty=difficulty)
    return Job(table(worker, by_item(crowd)), truth)


def misled(rng: Generator, shared: float = 0.0, shown: bool = False) -> Job:
    """Three classes, and 85% workers whose mistakes depend on 8 features, which may be ``shown``.

    ``shared`` is how alike the workers are in what misleads them.
    """
    truth, worker = rng.integers(3, size=ITEMS), drawn(rng, 30, 3)
    features = 2 * np.eye(8)[truth] + rng.normal(size=(ITEMS, 8))
    effects = sample_input_effects(key_of(rng), features, 30, 3, shared=shared)
    workers = one_coin_workers(np.full(30, 0.85), 3)
    crowd = annotate(key_of(rng), truth, workers, assignment=worker, effects=effects)
    return Job(table(worker, by_item(crowd)), truth, features=features if shown else None)


def rare_class(rng: Generator, skill: float = 0.99, each: int = 3) -> Job:
    """Careful workers, and a class of 1%. Only its items count."""
    truth = (rng.random(ITEMS) < 0.01).astype(int)
    label = answers(rng, truth[:, None], np.full(each, skill))
    return Job(table(drawn(rng, 30, each), label), truth, truth == 1)


def script(
    rng: Generator, users: int = 9, classes: int = 2, each: int = 3, slips: float = 0.0
) -> Job:
    """Of 30 workers, ``users`` share one random script. The others are 75% right."""
    truth, worker = rng.integers(classes, size=ITEMS), drawn(rng, 30, each)
    uses = np.arange(30) < users
    workers = one_coin_workers(np.where(uses, 1 - slips, 0.75), classes)
    shared = Sources(np.where(uses, 0, -1), one_coin_workers([1 / classes], classes))
    label = by_item(annotate(key_of(rng), truth, workers, assignment=worker, sources=shared))
    return Job(table(named(worker, worker < users), label), truth)


def turned(rng: Generator, workers: int = 3, now: float = 0.5) -> Job:
    """Three of ten workers were 98% right on 6,000 items, and some now guess. The rest are 85%."""

    def batch(items: int, skill: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        truth, worker = rng.integers(2, size=items), drawn(rng, 10, 5, items)
        label = answers(rng, truth[:, None], skill[worker])
        return table(named(worker, worker < workers), label), truth

    before = np.array([0.98] * 3 + [0.85] * 7)
    earlier = batch(6000, before)[0]
    return Job(*batch(1000, np.where(np.arange(10) < workers, now, before)), earlier=earlier)


def corrector(rng: Generator, classes: int = 2, seen: float = 1.0) -> Job:
    """85% workers, and a perfect reviewer who sees some items and answers if the vote is wrong."""
    truth, worker = rng.integers(classes, size=ITEMS), drawn(rng, 30, 4)
    label = answers(rng, truth[:, None], np.array([0.85] * 3 + [1]), classes)
    wrong = ((label[:, :3] == truth[:, None]).sum(1) < 2) & (rng.random(ITEMS) < seen)
    worker[:, 3] = 30
    return Job(table(worker, label, (np.arange(4) < 3) | wrong[:, None]), truth)


def templates(rng: Generator, exceptions: float = 0.15) -> Job:
    """The features are one of 50 templates, whose class has exceptions. One 98% answer each."""
    template = rng.integers(50, size=ITEMS)
    truth = answers(rng, template % 2, 1 - exceptions)
    frame = table(drawn(rng, 30, 1), answers(rng, truth[:, None], np.full(1, 0.98)))
    return Job(frame, truth, features=rng.normal(size=(50, 16))[template])


def unseen_class(rng: Generator, skill: float = 0.99, each: int = 1) -> Job:
    """The features show two classes, and not a third of 2%. Only its items count."""
    look = rng.integers(2, size=ITEMS)
    truth = np.where(rng.random(ITEMS) < 0.02, 2, look)
    label = answers(rng, truth[:, None], np.full(each, skill), 3)
    features = 3 * look[:, None] + rng.normal(size=(ITEMS, 4))
    return Job(table(drawn(rng, 30, each), label), truth, truth == 2, features=features)


def repeater(rng: Generator, times: int = 5) -> Job:
    """85% workers, and a guesser who gives every item one answer five times."""
    truth = rng.integers(2, size=ITEMS)
    worker = np.column_stack([drawn(rng, 30, 3), np.full((ITEMS, times), 30)])
    guesses = np.repeat(rng.integers(2, size=(ITEMS, 1)), times, 1)
    label = np.hstack([answers(rng, truth[:, None], np.full(3, 0.85)), guesses])
    return Job(table(named(worker, worker == 30), label), truth, repeats="keep")


def false_class(rng: Generator, rate: float = 0.2, each: int = 10) -> Job:
    """Several labels. The last class is never true, and is ticked at ``rate`` on 15% of items."""
    truth = rng.random((ITEMS, 4)) < [0.4, 0.3, 0.2, 0]
    chance = np.where(truth, 0.85, 0.03)
    chance[:, 3] = np.where(rng.random(ITEMS) < 0.15, rate, 0.002)
    ticks = (rng.random((ITEMS, each, 4)) < chance[:, None]).reshape(-1, 4)
    frame = table(drawn(rng, 30, each), np.zeros((ITEMS, each)))
    return Job(frame.assign(label=[np.flatnonzero(row).tolist() for row in ticks]), truth)


def rating_counts(rng: Generator, spread: float = 1.5, poisson: bool = False) -> Job:
    """Log-normal counts, with 20% noise or with that of counting."""
    truth = rng.lognormal(2, spread, ITEMS)
    noisy = truth[:, None] * rng.lognormal(-0.02, 0.2, (ITEMS, 3))
    label = rng.poisson(truth[:, None], (ITEMS, 3)) if poisson else noisy.round()
    return Job(table(drawn(rng, 30, 3), label.astype(float)), truth)


def rating_scales(rng: Generator) -> Job:
    """Half of the items are rated from 1 to 5 and half from 20 to 100. Only the first count."""
    unit, worker = np.where(BATCH < 5, 1, 20), drawn(rng, 30, 3)
    truth = rng.uniform(1, 5, ITEMS)
    label = truth[:, None] + rng.normal(0, 0.3, 30)[worker] + rng.normal(0, 0.4, worker.shape)
    return Job(table(worker, label * unit[:, None]), truth * unit, BATCH < 5)


def rating_offsets(rng: Generator, items: int = 8) -> Job:
    """A few items, each rated by two of three careful raters who differ by a constant."""
    truth, worker = rng.normal(50, 10, items), drawn(rng, 3, 2, items)
    label = truth[:, None] + np.array([-10, 0, 10])[worker] + rng.normal(0, 0.5, worker.shape)
    return Job(table(worker, label), truth)


def rating_teams(rng: Generator, bias: float = 0.0, widths: float = 0.0) -> Job:
    """Ten batches whose means are a deviation of 1 apart, each rated by its own team."""
    truth = rng.normal(size=10)[BATCH] + rng.normal(0, rng.lognormal(0, widths, 10)[BATCH])
    worker = BATCH[:, None] * 3 + np.arange(3)
    label = truth[:, None] + rng.normal(0, bias, 30)[worker] + rng.normal(size=worker.shape)
    return Job(table(worker, label), truth)


def rating_shifts(rng: Generator) -> Job:
    """Items sorted by their truth, and workers who each take a stretch of them."""
    truth = np.sort(rng.normal(0, 1.5, ITEMS)) + rng.normal(0, 0.5, ITEMS)
    worker = (np.arange(ITEMS)[:, None] + np.arange(3) * 50) // 150 * 3 + np.arange(3)
    return Job(table(worker, truth[:, None] + rng.normal(size=worker.shape)), truth)


def rating_specialist(rng: Generator) -> Job:
    """One rater is sent only the top tenth, which lies 3 higher. Only those items count."""
    truth, worker = rng.normal(size=ITEMS) + 3 * (BATCH == 0), drawn(rng, 30, 3)
    worker[BATCH == 0, 0] = 30
    return Job(table(worker, truth[:, None] + rng.normal(size=worker.shape)), truth, BATCH == 0)


def rating_models(rng: Generator) -> Job:
    """Three near-identical models, which err by 1.5 together, beside three people who err by 1."""
    truth = rng.normal(5, 2, ITEMS)
    error = np.hstack(
        [
            rng.normal(0, 1.5, (ITEMS, 1)) + rng.normal(0, 0.2, (ITEMS, 3)),
            rng.normal(size=(ITEMS, 3)),
        ]
    )
    names = [f"{kind}{n}" for kind in ("model", "person") for n in range(3)]
    return Job(table(np.tile(names, (ITEMS, 1)), truth[:, None] + error), truth)


def rating_prices(rng: Generator) -> Job:
    """Log-normal truths, rated to within 20%: the far ratings are real."""
    truth = rng.lognormal(3, 1.2, ITEMS)
    return Job(table(drawn(rng, 30, 3), truth[:, None] * rng.normal(1, 0.2, (ITEMS, 3))), truth)


def rating_slip(rng: Generator, slips: int = 1) -> Job:
    """One rating is 999. Only the other items count."""
    truth = rng.normal(5, 1.5, ITEMS)
    label = truth[:, None] + rng.normal(size=(ITEMS, 3))
    wild = rng.choice(ITEMS, slips, replace=False)
    label[wild, 0] = 999
    return Job(table(drawn(rng, 30, 3), label), truth, ~np.isin(np.arange(ITEMS), wild))


def rating_biases(rng: Generator) -> Job:
    """For comparison: workers drawn at random, who differ in bias and noise."""
    truth, worker = rng.normal(5, 1.5, ITEMS), drawn(rng, 30, 3)
    error = rng.normal(size=30)[worker] + rng.normal(0, rng.uniform(0.3, 1.5, 30)[worker])
    return Job(table(worker, truth[:, None] + error), truth)


CLASSES: dict[str, Callable[[Generator], Job]] = {
    "teams": teams,
    "anchor": anchor,
    "specialist": specialist,
    "rules": rules,
    "models": models,
    "after yes": after_yes,
    "teams, 5 classes": partial(teams, classes=5),
    "teams of two": partial(teams, size=2),
    "shifts": shifts,
    "anchor, 4 classes": partial(anchor, classes=4),
    "anchor, 5 answers a worker": partial(anchor, each=5),
    "specialist of 90%": partial(specialist, skill=0.9),
    "specialist of 90%, as a fourth": partial(specialist, skill=0.9, extra=True),
    "one rule a class": partial(rules, each=1),
    "rules, 4 classes": partial(rules, classes=4),
    "rules and a person": partial(rules, people=1),
    "models, looser copies": partial(models, own=0.08),
    "models, 4 classes and 5 copies": partial(models, classes=4, copies=5),
    "after yes, 30% positive": partial(after_yes, positives=0.3),
    "after yes, by reviewers": partial(after_yes, reviewers=3),
    "after yes, by reviewers, 30% positive": partial(after_yes, positives=0.3, reviewers=3),
    "tiebreak": tiebreak,
    "tiebreak by reviewers": partial(tiebreak, reviewers=2),
    "experts and guessers": experts,
    "experts and one guesser": partial(experts, guessers=1),
    "at random": at_random,
    "at random, 10% positive": partial(at_random, positives=0.1),
    "hard items": hard_items,
    "hard items, a class of 3%": partial(hard_items, rare=0.03),
    "hard items, a third of them": partial(hard_items, hard=1 / 3),
    "hard items, 3 answers": partial(hard_items, each=3),
    "hard items, 9 answers": partial(hard_items, each=9),
    "rare class": rare_class,
    "rare class, 5 answers of 95%": partial(rare_class, skill=0.95, each=5),
    "script": script,
    "script of 6": partial(script, users=6),
    "script of 12": partial(script, users=12),
    "script with slips": partial(script, users=11, slips=0.1),
    "script, 4 classes": partial(script, users=12, classes=4),
    "script, 5 answers": partial(script, each=5),
    "stale prior": turned,
    "stale prior, one worker at 70%": partial(turned, workers=1, now=0.7),
    "corrector": corrector,
    "corrector, 4 classes": partial(corrector, classes=4),
    "corrector who sees a third": partial(corrector, seen=1 / 3),
    "templates": templates,
    "templates, 5% exceptions": partial(templates, exceptions=0.05),
    "unseen class": unseen_class,
    "unseen class, 3 answers": partial(unseen_class, each=3),
    "repeater": repeater,
    "misled by the input": misled,
    "misled alike": partial(misled, shared=0.8),
    "misled alike, with the features": partial(misled, shared=0.8, shown=True),
}
TICKS: dict[str, Callable[[Generator], Job]] = {
    "false class": false_class,
    "false class, ticked by 30%": partial(false_class, rate=0.3),
    "false class, 5 answers": partial(false_class, each=5),
}
RATINGS: dict[str, Callable[[Generator], Job]] = {
    "rating teams": rating_teams,
    "one slip": rating_slip,
    "rating teams with biases": partial(rating_teams, bias=0.5),
    "rating teams with unlike spreads": partial(rating_teams, widths=0.8),
    "rating specialist": rating_specialist,
    "rating models": rating_models,
    "prices": rating_prices,
    "rating shifts": rating_shifts,
    "50 slips": partial(rating_slip, slips=50),
    "ratings at random": rating_biases,
    "counts": rating_counts,
    "counts, less skewed": partial(rating_counts, spread=0.8),
    "counts with Poisson noise": partial(rating_counts, poisson=True),
    "two scales": rating_scales,
    "offsets on 8 items": rating_offsets,
}


def answers(rng: Generator, truth: np.ndarray, skill: Any, classes: int = 2) -> np.ndarray:
    """The truth with chance ``skill``, and otherwise any other class."""
    shape = np.broadcast_shapes(truth.shape, np.shape(skill))
    wrong = (truth + rng.integers(1, classes, shape)) % classes
    return np.where(rng.random(shape) < skill, truth, wrong)


def key_of(rng: Generator) -> jax.Array:
    return jax.random.key(rng.integers(2**31))


def by_item(crowd: Annotations) -> np.ndarray:
    """A simulated crowd's labels, with a row for each item."""
    return np.array(crowd.label, int).reshape(crowd.n_items, -1)


def drawn(rng: Generator, workers: int, each: int, items: int = ITEMS) -> np.ndarray:
    return rng.random((items, workers)).argsort(1)[:, :each]


def named(worker: np.ndarray, bad: np.ndarray) -> np.ndarray:
    return np.char.add(np.where(bad, "bad", "w"), worker.astype(str))


def table(worker: np.ndarray, label: np.ndarray, asked: np.ndarray | None = None) -> pd.DataFrame:
    asked = np.ones(label.shape, bool) if asked is None else asked
    return pd.DataFrame(
        {"item": asked.nonzero()[0], "worker": worker[asked], "label": label[asked]}
    )
