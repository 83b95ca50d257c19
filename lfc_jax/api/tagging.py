"""Aggregate tag sequences, and put the outcome into tables with a row for each token."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from lfc_jax import aggregation
from lfc_jax.annotations import Gold
from lfc_jax.api import classes
from lfc_jax.api.inference import Inference, ending
from lfc_jax.api.result import AggregateResult, convergence_table
from lfc_jax.errors import InputError, count
from lfc_jax.io.conll import read_conll
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.gold import with_classes
from lfc_jax.io.names import look_up
from lfc_jax.text import word_shape

METHODS = ("auto", "hmm", *classes.METHODS[1:])

Sentences = list[list[str]]


class Tagged(NamedTuple):
    """``found`` has a row for each real token. Only the chain has ``labels`` and ``changes``."""

    found: Inference
    labels: np.ndarray | None = None
    changes: np.ndarray | None = None


def tag(crowd: Crowd, sentences: Sentences, method: str, **options: Any) -> Tagged:
    """Every method but the chain takes each token on its own."""
    real = real_tokens(crowd, sentences)
    if method not in ("auto", "hmm"):
        return Tagged(classes.infer(by_token(crowd, real), method, **options))
    valid, notes = transitions(crowd, real)
    fit = aggregation.hmm(
        crowd.annotations(),
        real.sum(1),
        valid,
        words=_word_ids(sentences, real),
        gold=crowd.gold,
        **{name: options[name] for name in ("max_iter", "tol") if name in options},
    )
    fit = jax.device_get(fit)
    notes.append(f"{ending('The hidden Markov model', fit.converged, fit.iterations)}.")
    return Tagged(Inference("hmm", fit.posterior[real], {}, notes), fit.labels[real], fit.changes)


def tabulate(crowd: Crowd, sentences: Sentences, tagged: Tagged) -> AggregateResult:
    """The result, under the crowd's own names."""
    result = classes.tabulate(by_token(crowd, real_tokens(crowd, sentences)), tagged.found)
    items, lines = result.items, result.summary.split("\n")
    if tagged.labels is not None:
        items["label"] = crowd.classes[tagged.labels].array
        items["confidence"] = result.probabilities.to_numpy()[np.arange(len(items)), tagged.labels]
        result = replace(result, convergence=convergence_table({"hmm": tagged.changes}))
    items.insert(2, "token", [token for sentence in sentences for token in sentence])
    lines[0] = f"{crowd.describe()[0]} The items are sentences, with {count(len(items), 'token')}."
    return replace(result, task="sequence", summary="\n".join(lines))


def with_gold_tags(crowd: Crowd, sentences: Sentences, path: Any) -> Crowd:
    """The crowd with the last column of a CoNLL file as gold, for the sentences that it shares."""
    file = read_conll(path)
    gold, theirs = file.crowd(slice(-1, None)), file.inputs().values
    row_of = {tuple(theirs[i]): row for row, i in enumerate(gold.items)}
    rows = np.array([row_of.get(tuple(sentence), -1) for sentence in sentences])
    if (rows < 0).all():
        raise InputError(f"{gold.name}: none of its sentences is in {crowd.name}")
    crowd = with_classes(crowd, gold.classes, gold.name)
    width = min(gold.label.shape[1], crowd.label.shape[1])
    label = np.zeros((len(rows), crowd.label.shape[1]), np.int32)
    label[:, :width] = look_up(crowd.classes, gold.classes)[gold.label[rows, :width]]
    notes = [f"Fixed {count(int((rows >= 0).sum()), 'sentence')} at the gold tags."]
    if absent := len(row_of.keys() - set(map(tuple, sentences))):
        notes.append(f"Left out {count(absent, 'gold sentence')} with no annotation.")
    return replace(crowd, gold=Gold(label, rows >= 0), notes=crowd.notes + notes)


def real_tokens(crowd: Crowd, sentences: Sentences) -> np.ndarray:
    """``[items, tokens]``: which places of the crowd's labels are no padding."""
    return np.arange(crowd.label.shape[1]) < np.array([len(s) for s in sentences])[:, None]


def by_token(crowd: Crowd, real: np.ndarray) -> Crowd:
    """The crowd with each real token as an item."""
    sentence, place = np.nonzero(real)
    row, position = np.nonzero(real[crowd.item])
    token = (np.cumsum(real).reshape(real.shape) - 1)[crowd.item[row], position]
    order = np.argsort(token, kind="stable")
    gold = crowd.gold and Gold(
        *(np.asarray(crowd.gold.label)[real], np.asarray(crowd.gold.known)[sentence])
    )
    return replace(
        crowd,
        item=token[order].astype(np.int32),
        worker=crowd.worker[row[order]],
        label=crowd.label[row, position][order],
        items=pd.MultiIndex.from_arrays([crowd.items[sentence], place], names=["item", "position"]),
        gold=gold,
    )


def transitions(crowd: Crowd, real: np.ndarray) -> tuple[np.ndarray | None, list[str]]:
    """The scheme's transitions, unless the workers mostly open spans with I-, as in IOB1."""
    tags = [str(name) for name in crowd.classes]
    valid, used = aggregation.valid_transitions(tags), real[crowd.item]
    before = np.pad(crowd.label[:, :-1], [(0, 0), (1, 0)], constant_values=len(tags))
    opened = np.array([name.startswith(("B", "S")) for name in tags])[crowd.label[used]].sum()
    if (~valid[before[used], crowd.label[used]]).sum() > opened:
        return None, ["Most spans open with I-, so the tags are not held to the BIO scheme."]
    return valid, []


def _word_ids(sentences: Sentences, real: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each token's shape, which means less at the start of a sentence, and its lower-case form."""
    words = [word for sentence in sentences for word in sentence]
    shapes = 2 * np.array([word_shape(word) for word in words]) + (np.nonzero(real)[1] == 0)
    ids = np.zeros((2, *real.shape), np.int32)
    ids[0, real] = pd.factorize(shapes)[0]
    ids[1, real] = pd.factorize(np.array([word.lower() for word in words], object))[0]
    return tuple(ids)
