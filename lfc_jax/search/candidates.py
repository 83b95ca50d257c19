"""``lfc train --method auto``: kernel ridge first, then networks, and the mean of the best."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lfc_jax.errors import DivergedError, count
from lfc_jax.models.inputs import Words
from lfc_jax.models.predictors import Net, Part, mapped, outputs_of
from lfc_jax.models.representations import Matrix, Representation
from lfc_jax.registry import AUTO, RIDGE, VOTE, Method
from lfc_jax.ridge import Learner
from lfc_jax.search import outcome
from lfc_jax.search import validation as choice
from lfc_jax.search.budget import network_seconds, ridge_seconds
from lfc_jax.search.job import Job, Search, Wanted
from lfc_jax.search.setup import Setup, Trained
from lfc_jax.tasks.content import Informed, estimate_with_content

# A method is left out of the mean if it scores this many standard errors below the best.
_CLEARLY_WORSE = 2
_NO_SIGNAL = (
    "Warning: the features predict the answers no better than chance, so the model may be no "
    "better than a guess. Check that each item has its own; texts may need an --encoder."
)


class Candidate(NamedTuple):
    """A method with its validation score, and the outputs that were scored."""

    method: Method
    part: Part
    inputs: Representation | Words
    """How it represents them."""
    score: float
    outputs: np.ndarray | None
    search: Search | None = None


def train_auto(
    setup: Setup,
    features: tuple[Representation, Matrix] | None,
    job: Job | None,
    methods: Sequence[Method],
) -> Trained:
    """``features`` is for ridge, and ``job`` for the networks. Either may be None."""
    head, budget, crowd = setup.head, setup.budget, setup.crowd
    validates = setup.labelled is not None or choice.holds_out(crowd, setup.holdout)
    refits = validates and setup.labelled is None
    if features is None and not validates:
        methods = methods[:1]
    times = {}
    if features is not None:
        times[RIDGE.name] = ridge_seconds(features[1], crowd.label.size, head.outputs)
    if job is not None:
        methods = [*methods, VOTE] if validates and VOTE not in methods else methods
        for method in methods:
            runs = len(choice.coverages(job, method, validates)) + refits
            times[method.name] = network_seconds(job, method, runs, 1 + refits)
    budget.announce(times)

    lines, candidates, informed = [], [], None
    if features is not None:
        informed = _ridge(setup, features[1])
        lines += [] if informed.helps else [_NO_SIGNAL]
    plain = None if informed is None else setup.task.targets(crowd, informed.plain)
    validation = choice.validation(setup, aggregate=True, truth=plain)
    if features is not None and informed is not None:
        candidates.append(_scored_ridge(setup, validation, features[0], informed))
    if job is not None:
        networks, notes = _networks(setup, job, methods, validation, times, candidates)
        candidates, lines = candidates + networks, lines + notes

    members = _members(candidates, validation)
    searches = [one.search for one in candidates if one.search is not None]
    scores = {one.method.name: one.score for one in candidates if one.search is None}
    if validation.against:
        lines += outcome.comparison(searches, validation.against, head, scores)
    names = [one.method.name for one in members]
    lines += _on_the_choice(names, len(candidates) > 1, bool(validation.against))
    parts, finals = [one.part for one in members], [one.search for one in members if one.search]
    if job is not None and refits and finals:
        finals = job.refits(crowd, finals)
        again = iter(Net(job.network.module, final.run.variables) for final in finals)
        parts = [one.part if one.search is None else next(again) for one in members]
        trained = ", ".join(final.method.name for final in finals)
        lines.append(f"Trained {trained} again with those settings, on all items.")
    parts, notes = _calibrated(setup, members, parts, validation, informed)
    runs_table = outcome.runs_table(searches, head, scores, setup.seed)
    return Trained(parts, members[0].inputs, names, runs_table, searches, finals, lines + notes)


def _ridge(setup: Setup, x: Matrix) -> Informed:
    task, crowd = setup.task, setup.crowd
    method = (
        task.anonymous_method(AUTO, crowd) if crowd.anonymous else task.aggregation_method(AUTO)
    )
    return estimate_with_content(task, crowd, method, None, Learner(x), {"seed": setup.seed})


def _scored_ridge(
    setup: Setup, validation: choice.Validation, inputs: Representation, informed: Informed
) -> Candidate:
    """A held-out item's outputs are those that were made without it, so nothing is fitted again."""
    predictor, outputs = informed.opinion.predictor, informed.opinion.held_out
    if not validation.against:
        return Candidate(RIDGE, predictor, inputs, np.nan, None)
    if setup.labelled is not None:
        outputs = predictor(inputs.encode(setup.labelled.inputs))
    return Candidate(RIDGE, predictor, inputs, validation.score(setup.head, outputs), outputs)


def _networks(
    setup: Setup,
    job: Job,
    methods: Sequence[Method],
    validation: choice.Validation,
    times: dict[str, float],
    before: list[Candidate],
) -> tuple[list[Candidate], list[str]]:
    """Those that there is time for and that do not diverge. Without any model, that is an error."""
    found: list[Candidate] = []
    notes, late, owed, budget = [], [], 0.0, setup.budget
    x, refits = validation.encoded(job), validation.learn is not setup.crowd
    valid = validation.examples(x)
    grids = [choice.coverages(job, method, valid is not None) for method in methods]
    wanted = [Wanted(x, validation.learn, valid, y) for x, y in zip(methods, grids, strict=True)]
    # Under a time budget, nothing is compiled until it is known to fit.
    with job.searches(wanted, ahead=budget.seconds is None) as searches:
        for method, grid, run in zip(methods, grids, searches, strict=True):
            last_fit = times[method.name] * refits / (len(grid) + 1)
            if (found or before) and not budget.allows(times[method.name] + owed):
                late.append(method.name)
                continue
            start = time.monotonic()
            try:
                search = run()
            except DivergedError:
                if method is methods[-1] and not found and not before:
                    raise
                notes.append(f"Warning: {method.name} diverged.")
                continue
            budget.ran(times[method.name] - last_fit, start)
            owed += last_fit
            net = Net(job.network.module, search.run.variables)
            outputs = None if valid is None else outputs_of([net], job.head, x)
            score = float(search.run.score)
            found.append(Candidate(method, net, job.network.encoder, score, outputs, search))
    if late:
        notes.append(f"The time budget left no room for {', '.join(late)}.")
    return found, notes


def _members(candidates: list[Candidate], validation: choice.Validation) -> list[Candidate]:
    """The best, and those that it cannot be told from. Choosing among them would be by chance."""
    best = max(candidates, key=lambda one: np.nan_to_num(one.score, nan=-np.inf))
    least = best.score - _CLEARLY_WORSE * validation.standard_error(best.score)
    alike = [one for one in candidates if one is not best and one.inputs is best.inputs]
    # The network on votes is only the baseline.
    return [best, *(one for one in alike if one.method is not VOTE and not one.score < least)]


def _on_the_choice(names: list[str], several: bool, validated: bool) -> list[str]:
    if not validated:
        what = f"Trained and averaged {', '.join(names)}" if names[1:] else f"Trained {names[0]}"
        return [f"{what}. Nothing was held out to validate on."]
    lines = [f"Chose {names[0]}."] if several else []
    if names[1:]:
        lines.append(f"Averaged it with {', '.join(names[1:])}, which did about as well.")
    return lines


def _calibrated(
    setup: Setup,
    members: list[Candidate],
    parts: list[Part],
    validation: choice.Validation,
    informed: Informed | None,
) -> tuple[list[Part], list[str]]:
    """The parts of the members' mean, with a confidence that suits the validation items."""
    head, k = setup.head, setup.head.outputs
    parts = mapped(parts, np.eye(k) / len(parts), np.zeros(k))
    scored = [one.outputs for one in members if one.outputs is not None]
    if not scored:
        return parts, []
    outputs = np.mean(scored, 0)
    if (labelled := setup.labelled) is not None:
        correction = head.correction(outputs, head.by_row(labelled.label, labelled.inputs))
        note = "Corrected the outputs for the crowd's leanings, on the validation labels."
        return mapped(parts, *correction), [note]
    # Ridge alone was calibrated on all the items.
    if informed is None or not any(one.search for one in members):
        return parts, []
    rows = validation.rows()
    factor = head.sharpness(outputs[rows], setup.task.to_learn(informed.found)[rows])
    if factor is None:
        return parts, []
    note = f"Calibrated the confidence on {count(int(validation.out.sum()), 'held-out item')}."
    return mapped(parts, factor * np.eye(k), np.zeros(k)), [note]
