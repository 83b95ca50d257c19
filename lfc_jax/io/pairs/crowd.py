"""From a table of pairwise votes to a crowd."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lfc_jax.data.crowd import Crowd
from lfc_jax.data.names import look_alikes
from lfc_jax.errors import InputError, check_choice, count, first_few
from lfc_jax.io.detect import read_detected
from lfc_jax.io.detect.pairs import PAIR_OPTIONS
from lfc_jax.io.formats.tables import open_table
from lfc_jax.io.labels.kinds import OUTCOMES
from lfc_jax.io.labels.outcomes import read_outcomes
from lfc_jax.io.limits import MAX_WORKERS, check_limit
from lfc_jax.io.reading import Reading, spelling_of
from lfc_jax.io.sources.parts import Source
from lfc_jax.io.table import Table
from lfc_jax.ranking.votes import Votes

MAX_RANKED_ITEMS = 1_000_000

_OPTIONS = {*PAIR_OPTIONS, "repeats", "worker_col", "label_col", "question", "missing", "keep_case"}
_OPTIONS |= {
    "sheet",
    "no_header",
    "encoding",
    "file_is_worker",
    "anonymous",
    "item_col",
    "item_cols",
}


@dataclass(frozen=True, kw_only=True)
class PairedCrowd(Crowd):
    """``item`` is on the left, and ``label`` is 1 if it won, 0 if it lost and 0.5 for a tie.

    The rows are sorted by all that they hold. If the votes are ``anonymous``, ``workers`` is empty.
    """

    right: np.ndarray
    sided: bool
    """Whether left and right are where the items were shown."""
    prompt: np.ndarray | None = None
    """For each row, a code for what the items were compared on, if a column says so."""
    prompts: pd.Index | None = None
    """The prompts by their codes, with a blank for that of a vote that named none."""
    better: np.ndarray | None = None
    """For each row, 1 or -1 if gold says that the left or the right is better, or else 0."""

    @property
    def votes(self) -> Votes:
        """The arrays without their names."""
        sizes = len(self.items), max(len(self.workers), 1)
        return Votes(self.item, self.right, self.label, self.worker, *sizes, self.prompt)

    def answers_per_item(self) -> np.ndarray:
        return self.votes.by_item(np.ones(len(self.item))).astype(np.int64)

    def describe(self) -> list[str]:
        who = "with no workers" if self.anonymous else f"by {count(len(self.workers), 'worker')}"
        ties = int((self.label == 0.5).sum())
        read = (
            f"Read {count(len(self.item), 'comparison')} of {count(len(self.items), 'item')} {who}"
            + (f"; {ties:,} ({ties / len(self.item):.0%}) are ties." if ties else ".")
        )
        lines = [f"Left out {count(n, 'row')}: {why}." for why, n in self.left_out.items() if n]
        if len(alike := look_alikes(self.items)):
            lines.append(f"Warning: these look alike, but are separate items: {first_few(alike)}.")
        return [f"{read} {self.how_read}", *lines, *self.notes]


def open_pairs(source: Source, reading: Reading, what: str) -> Table:
    """The table, whose header is known by the columns that a table of pairs has."""
    roles = {
        "item": reading.get("left_col") or reading.get("loser_col") or "left",
        "worker": reading.get("worker_col"),
        "label": reading.get("winner_col") or reading.get("label_col") or "winner",
    }
    return open_table(source, roles, what, reading=reading)


def read_pairs(source: Source, reading: Reading) -> PairedCrowd:
    """Read pairwise votes in any format. See docs/pairwise.md for the options."""
    for option, value in reading.items():
        if option not in _OPTIONS and value is not None and value is not False:
            raise InputError(
                f"--{option.replace('_', '-')} is not for --task pairwise, whose columns are named "
                "with --left-col, --right-col, --label-col and --worker-col"
            )
    check_choice("for pairs, repeats", reading.get("repeats", "keep"), ("keep", "last"))
    table = open_pairs(source, reading, "annotations")
    table.spelling = spelling_of(reading)
    table = read_detected(table, OUTCOMES, reading)
    return to_pairs(table, reading)


def to_pairs(table: Table, reading: Reading) -> PairedCrowd:
    """Encode and sort a table that was read with a layout of pairs."""
    sided = "tie" not in table.columns
    left, right, items = _items(table)
    names = {role: repr(column.name) for role, column in table.columns.items()}
    if sided:
        outcome, coding = read_outcomes(table, left, right, items, reading)
        layout = f"left: {names['left']}; right: {names['right']}; label: {names['label']}"
        table.remarks.append(f"Read {coding}.")
    else:
        outcome = np.where(table.columns["tie"], 0.5, 1.0)
        layout = f"winner: {names['left']}; loser: {names['right']}"
    layout = table.described.get("ranking", layout)
    is_labelled = ~np.isnan(outcome)
    given = table.with_id("item", np.minimum(left, right), is_labelled)
    worker, workers = np.zeros(len(left), np.int32), pd.Index([], name="worker")
    if not (anonymous := "worker" not in table.columns or bool(reading.get("anonymous"))):
        worker, workers = table.ids("worker", False)
        given = table.with_id("worker", worker, given)
        check_limit(table.name, len(workers), MAX_WORKERS, "workers", "choose --worker-col")
    layout += (
        "; no worker, which --worker-col names" if anonymous else f"; worker: {names['worker']}"
    )
    prompt = prompts = None
    if "prompt" in table.columns:
        prompt, prompts = table.ids("prompt", needed=False)
        layout += f"; prompt: {table.described.get('prompt', names['prompt'])}"
    notes = list(table.remarks)
    keep = given & (left != right)
    if not keep.any():
        raise InputError(f"{table.name}: every row compares an item with itself")
    left_out = table.left_out + Counter(
        {
            "blank label": int((~is_labelled).sum()),
            "an item compared with itself": int((given & ~keep).sum()),
        }
    )
    if not anonymous:
        pair = np.minimum(left, right).astype(np.int64) * len(items) + np.maximum(left, right)
        repeated = np.zeros(len(keep), bool)
        voice = pd.DataFrame({"pair": pair * len(workers) + worker})
        if prompt is not None:
            voice["prompt"] = _with_blanks_apart(prompt)
        repeated[keep] = voice[keep].duplicated(keep="last")
        if reading.get("repeats") == "last":
            same = "pair" if prompt is None else "pair and prompt"
            left_out[f"replaced by the worker's later vote on the same {same}"] = int(
                repeated.sum()
            )
            keep &= ~repeated
        elif repeated.any() and prompt is None:
            notes.append(
                f"Kept {count(int(repeated.sum()), 'repeat')} of a pair by the same worker, as "
                "they may be on other prompts; --repeats last counts only the last."
            )
    left, right, worker, outcome = (x[keep] for x in (left, right, worker, outcome))
    (left, right), used = _renumbered([left, right], len(items))
    if len(lost := items[~used]):
        notes.append(f"No score for {count(len(lost), 'item')} with no vote: {first_few(lost)}.")
    if not anonymous:
        (worker,), active = _renumbered([worker], len(workers))
        workers = workers[active]
    # A table in which the winner always comes first says nothing of the workers' sides.
    sided = sided and bool((outcome == 0).any() and (outcome == 1).any())
    key = Votes(left, right, outcome, worker, int(used.sum()), len(workers)).keys()
    if prompt is None or prompts is None:
        order = np.argsort(key)
    else:
        order = np.lexsort((prompt := prompt[keep], key))
        if blanks := int((prompt < 0).sum()):
            notes.append(f"Took each of {count(blanks, 'vote')} with no prompt to have its own.")
        named = prompts[: prompt.max() + 1].append(pd.Index([""] * blanks)) if blanks else prompts
        (prompt,), asked = _renumbered([_with_blanks_apart(prompt[order])], len(named))
        prompts = named[asked].rename("prompt")
    form = table.layout if "ranking" in table.described else "a row for each pair"
    return PairedCrowd(
        name=table.name,
        item=left[order],
        right=right[order],
        worker=worker[order],
        label=outcome[order],
        items=items[used],
        workers=workers,
        classes=pd.Index([]),
        left_out=left_out,
        notes=notes,
        anonymous=anonymous,
        sided=sided,
        prompt=prompt,
        prompts=prompts,
        kind=OUTCOMES,
        how_read=f"From {table.name}, {form} ({layout}).",
    )


def _items(table: Table) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """Both columns in one set of codes."""
    sides = [table.columns["left"], table.columns["right"]]
    both = replace(table, columns={"item": pd.concat(sides, ignore_index=True)})
    codes, items = both.ids("item", needed=False)
    check_limit(table.name, len(items), MAX_RANKED_ITEMS, "items", "rank fewer at once")
    return codes[: len(sides[0])], codes[len(sides[0]) :], items


def _with_blanks_apart(prompt: np.ndarray) -> np.ndarray:
    """The codes, with a new one for each blank."""
    return np.where(prompt < 0, prompt.max() + np.cumsum(prompt < 0), prompt)


def _renumbered(codes: list[np.ndarray], size: int) -> tuple[list[np.ndarray], np.ndarray]:
    used = np.bincount(np.concatenate(codes), minlength=size) > 0
    new = np.cumsum(used, dtype=np.int32) - 1
    return [new[x] for x in codes], used
