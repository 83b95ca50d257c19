"""Find the column that says on which prompt two items were compared."""

from collections.abc import Hashable

import numpy as np

from lfc_jax.errors import InputError
from lfc_jax.io.columns import called, find_column, simplify, words_of
from lfc_jax.io.detect.detector import Search, n_groups
from lfc_jax.io.layouts import read
from lfc_jax.io.layouts.long import Pairs, Winners, prompt_column
from lfc_jax.io.table import Table

NO_PROMPT = "none"

_WORDS = ("prompt", "question", "query", "instruction", "problem")
# An id comes before a text, since the turns of a conversation have one id and several texts.
_USUAL = (
    {word + end for word in _WORDS for end in ("id", "uid", "idx", "index", "hash")} | {"qid"},
    {word + end for word in _WORDS for end in ("", "text")} | {"userprompt"},
)
# Labelling tools put one of these before the name of each column that they were given.
_PREFIXES = ("input", "data", "fields", "meta", "metadata")
# With one value throughout, these hold what the workers were asked, such as "Which is better?".
_ASKED = ("question", "questiontext", "instruction", "instructiontext")


def find_prompt(search: Search, layout: Pairs | Winners) -> Hashable:
    """The column of ``--prompt-col``, or one with a usual name that groups the votes, or None."""
    table, given = search.table, search.reading.get("prompt_col")
    if given is None and not any(map(is_prompt, table.frame)):
        return None
    if given == NO_PROMPT and not called(table.frame, given):
        return None
    votes = read(table, layout)
    role_of = {column.name: role for role, column in votes.columns.items()}
    if given is not None:
        name = find_column(table.name, table.frame, "prompt", given)
        if name in role_of:
            what = "the worker" if role_of[name] == "worker" else "an item or the label"
            raise InputError(f"{table.name}: {name!r} holds {what}, so it cannot be --prompt-col")
        return name
    codes = {
        name: _codes(votes, name) for name in table.frame if name not in role_of and is_prompt(name)
    }
    for name in sorted(codes, key=lambda name: _order(name, codes[name])):
        prompt = codes[name]
        prompts = int(prompt.max()) + 1
        is_row_id = prompts == np.count_nonzero(prompt >= 0)
        if is_row_id or (prompts == 1 and _plain(name) in _ASKED):
            continue
        if prompts == 1 or not _names_the_workers(votes, prompt):
            return name
        search.note(
            f"Did not take {name!r} for the prompt, as it has one value for each worker; "
            "--prompt-col takes it."
        )
    return None


def is_prompt(name: Hashable) -> bool:
    """Whether a column has a usual name for the prompt."""
    return any(_plain(name) in usual for usual in _USUAL)


def _plain(name: Hashable) -> str:
    """A header without case, punctuation or a tool's prefix.

    >>> [_plain(name) for name in ("INPUT:prompt", "questionId", "judge.prompt")]
    ['prompt', 'questionid', 'judgeprompt']
    """
    first, *rest = words_of(name) or [""]
    return "".join(rest) if first in _PREFIXES else simplify(name)


def _codes(votes: Table, name: Hashable) -> np.ndarray:
    (table := votes.copy()).columns["prompt"] = prompt_column(votes, name)
    return table.ids("prompt", needed=False)[0]


def _order(name: Hashable, prompt: np.ndarray) -> tuple[bool, bool, int]:
    """Of two ids, the one with fewer values is likelier to be a criterion or a judge's template."""
    return prompt.max() < 1, _plain(name) not in _USUAL[0], -int(prompt.max())


def _names_the_workers(votes: Table, prompt: np.ndarray) -> bool:
    if "worker" not in votes.columns:
        return False
    worker = votes.copy().ids("worker", needed=False)[0]
    return n_groups(worker, prompt) == n_groups(worker) == n_groups(prompt)
