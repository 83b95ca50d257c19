"""Find what --task pairwise reads: rankings in any of their forms, or else votes on pairs."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from lfc_jax.errors import InputError, first_few
from lfc_jax.io.columns import (
    NoColumnError,
    Roles,
    all_names,
    called,
    candidates,
    find_column,
    find_columns,
    role_hints,
    words_of,
)
from lfc_jax.io.detect.detector import Search, groups, n_groups
from lfc_jax.io.detect.exports import find_export, find_label, with_ids
from lfc_jax.io.detect.pairs import OF_ITEMS, find_judge, pair_columns, result_columns, side_columns
from lfc_jax.io.detect.prompts import NO_PROMPT, find_prompt, is_prompt
from lfc_jax.io.exports.export import Export, what_it_holds
from lfc_jax.io.labels.numbers import looks_numeric
from lfc_jax.io.labels.orders import RANKINGS, are_rankings, says_rank
from lfc_jax.io.labels.sets import first_values
from lfc_jax.io.layouts.long import Pairs, Winners
from lfc_jax.io.layouts.rankings import Rankings
from lfc_jax.io.reading import AmbiguityError, columns_flag, flag, listed


def find_pairs(search: Search) -> Pairs | Winners | Rankings:
    """The layout of pairwise votes, whose labels and workers may be those of an export."""
    reading = search.reading
    roles = {"item": None, "worker": reading.get("worker_col")}
    if export := find_export(search):
        if ranked := _exported_rankings(search, export, roles):
            return ranked
        label = find_label(search, export, reading.get("winner_col") or reading.get("label_col"))
        search.take(with_ids(search, export, label, roles))
    elif reading.get("question"):
        raise InputError(
            f"{search.table.name}: --question is for a labelling tool's export; this is none"
        )
    elif ranked := _plain_rankings(search):
        return ranked
    if reading.get("item_col") or reading.get("item_cols"):
        raise InputError(
            "under --task pairwise, --item-col and --item-cols are for rankings, with --rank-col; "
            "name the columns of pairs with --left-col, --right-col, --label-col and --worker-col"
        )
    layout = replace(pair_columns(search.table, reading), steps=search.table.steps)
    return replace(layout, prompt=find_prompt(search, layout))


def _exported_rankings(search: Search, export: Export, roles: Roles) -> Rankings | None:
    """An export's question of rankings. Each of the tool's items is a prompt."""
    reading = search.reading
    holds = {n: what_it_holds(n, x) for n, x in export.questions.items() if x.listed}
    names = [name for name, what in holds.items() if what == RANKINGS]
    if item_cols := listed(reading.get("item_cols")):
        columns = tuple(find_columns(search.table.name, list(search.table.frame), item_cols))
        own = None if export.worker is None else export.worker.name
        worker = reading.get("worker_col") or (own if own in search.table.frame else None)
        return Rankings(
            columns, items_are_columns=True, worker=worker, prompt=_given_prompt(search)
        )
    if (given := reading.get("rank_col")) is not None:
        names = find_columns(search.table.name, list(export.questions), [export.bare(str(given))])
    elif wanted := reading.get("question") or reading.get("label_col"):
        names = called(names, export.bare(str(wanted)))
    elif side_columns(search.table.frame) and "" in holds.values():
        return None
    if len(names) > 1:
        raise AmbiguityError(
            f"{search.table.name}: {first_few(names)} each hold rankings; choose with --question",
            *(flag("question", name) for name in names),
        )
    if not names:
        return None
    search.take(with_ids(search, export, names[0], roles))
    return Rankings((), prompt=_given_prompt(search))


def _plain_rankings(search: Search) -> Rankings | None:
    """Rankings that the options name, or that a table with no pairs plainly holds."""
    table, reading = search.table, search.reading
    names, given = list(table.frame), listed(reading.get("rank_col"))
    item_cols = listed(reading.get("item_cols"))
    if given or item_cols:
        columns = find_columns(table.name, names, given or item_cols)
    elif any(reading.get(option) for option in ("left_col", "winner_col", "loser_col")):
        return None
    else:
        ranks = [name for name in names if says_rank(name)]
        others = [name for name in names if name not in ranks]
        if side_columns(others) or result_columns(others):
            return None
        labels = candidates(names, "label", reading.get("label_col"))
        columns = ranks or [n for n in labels if are_rankings(first_values(table.column(n)))]
        if not columns:
            return None
    rest = [name for name in names if name not in columns]
    layout = Rankings(tuple(columns), worker=find_judge(table, rest, reading.get("worker_col")))
    rest = [name for name in rest if name != layout.worker]
    cells = [search.detector.first_filled(table.column(name)) for name in columns]
    are_numbers = all(2 * looks_numeric(own).sum() > len(own) for own in cells if len(own))
    if not any(map(len, cells)):
        raise InputError(f"{table.name}: every cell of {first_few(columns)} is blank")
    if item_cols and not given:
        layout = replace(layout, items_are_columns=True)
    elif len(columns) > 1 and are_numbers and not given:
        raise AmbiguityError(
            f"{table.name}: {first_few(columns)} hold numbers",
            columns_flag("item-cols", columns, names).when("each is an item, with its rank"),
            columns_flag("rank-col", columns, names).when("each is a place, with an item's id"),
        )
    elif len(columns) == 1 and are_numbers:
        layout = replace(layout, item=_ranked_item(search, rest))
    prompts = [n for n in rest if n != layout.item and is_prompt(n)]
    if layout.item is None:
        prompts = prompts or candidates(rest, "item")
    if reading.get("prompt_col") is not None:
        prompts = [_given_prompt(search)]
    layout = replace(layout, prompt=prompts[0] if prompts else None)
    if layout.item is not None:
        _check_one_rank_each(search, layout, rest)
    return layout


def _given_prompt(search: Search) -> Hashable:
    table, given = search.table, search.reading.get("prompt_col")
    if given is None or (given == NO_PROMPT and not called(table.frame, given)):
        return None
    return find_column(table.name, table.frame, "prompt", given)


def _ranked_item(search: Search, names: list[Hashable]) -> Hashable:
    """The column of what was ranked. A column called question or id is likelier the prompt."""
    given, prompt = search.reading.get("item_col"), search.reading.get("prompt_col")
    names = [n for n in names if not called([n], prompt) and (given or not is_prompt(n))]
    usual = [n for n in names if (own := set(words_of(n)) - {"id", "name"}) and own <= OF_ITEMS]
    if given is None and len(usual) == 1:
        return usual[0]
    if given is None and usual:
        raise AmbiguityError(
            f"{search.table.name}: {first_few(usual)} could each be what was ranked",
            *role_hints("item", usual),
        )
    if given is None and not candidates(names, "item"):
        raise NoColumnError(
            f"{search.table.name}: no column says what was ranked; the columns are "
            f"{all_names(search.table.frame)}; name it with --item-col",
            "item",
        )
    return find_column(search.table.name, names, "item", given)


def _check_one_rank_each(search: Search, layout: Rankings, rest: list[Hashable]) -> None:
    """A worker's rows are several rankings if an item recurs, or if a column parts equal ranks."""
    table = search.table
    head = table.frame.iloc[: search.detector.sample_rows]
    codes = search.detector.coded_columns(head)
    if layout.item not in codes or layout.columns[0] not in codes:
        return
    own = [codes[name] for name in (layout.worker, layout.prompt) if name in codes]
    if table.origins and table.origins.workers:
        own.append(table.origins.file_of(head.index))
    items, ranks = codes[layout.item], codes[layout.columns[0]]
    given = (items >= 0) & (ranks >= 0)

    def repeats(*keys: np.ndarray) -> int:
        return int(given.sum()) - n_groups(*(key[given] for key in (*own, *keys)))

    def starts_again(name: Hashable) -> bool:
        """Whether each of the column's values has a ranking that begins at the top."""
        numbers = pd.to_numeric(head[layout.columns[0]], errors="coerce")
        tops = numbers.groupby(groups(*own, codes[name])).min()
        return tops.nunique() == 1 and repeats(ranks, codes[name]) < repeats(ranks)

    is_named = search.reading.get("prompt_col") is not None
    apart = [
        name
        for name in rest
        if name in codes and name not in (layout.item, layout.prompt)
        if not repeats(items, codes[name]) and 2 * n_groups(*own, codes[name]) <= len(head)
        if repeats(items) or (not is_named and starts_again(name))
    ]
    if apart or repeats(items):
        search.doubt(
            f"a worker gives {'an item a' if repeats(items) else 'the same'} rank more than once; "
            "name the column that tells the rankings apart with --prompt-col",
            *(
                flag("prompt-col", name).when(f"{name!r} does")
                for name in sorted(apart, key=lambda name: n_groups(codes[name]))
            ),
        )
