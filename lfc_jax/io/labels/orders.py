"""The ways to write a ranking in one cell, the best first."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lfc_jax.io.columns import words
from lfc_jax.io.labels.sets import LISTS, structure

RANKINGS = "rankings"

_BETWEEN = (r"\s*>+\s*", r"\s*\|\s*", r"\s*\n\s*", r"\s*;\s*", r"\s*,\s*")


@dataclass(frozen=True)
class Ranking:
    """An answer that its tool marks as a ranking. ``order`` has a form that `places_in` reads."""

    order: object


def says_rank(name: Hashable) -> bool:
    """Whether a column is named for ranks or for rankings."""
    return bool(words(name) & {"rank", "ranks", "ranking", "rankings", "ranked"})


def places_in(cell: object) -> list[tuple[Hashable, float]]:
    """Each item of a ranking with its place, or ValueError. Items that tie share a place.

    >>> places_in("oak > elm = ash")
    [('oak', 0), ('elm', 1), ('ash', 1)]
    >>> places_in('[{"value": "elm", "rank": 2}, {"value": "oak", "rank": 1}]')
    [('elm', 2.0), ('oak', 1.0)]
    """
    cell = cell.order if isinstance(cell, Ranking) else cell
    value = structure(cell) if isinstance(cell, str) else cell
    if isinstance(value, str):
        if re.search("[<=]", value) and ">" not in value:
            if "<" in value:
                raise ValueError("write the best first, as a > b")
            value = [re.split(r"\s*=\s*", value.strip())]
        else:
            between = next((x for x in _BETWEEN if re.search(x, value)), _BETWEEN[0])
            steps = re.split(between, value.strip())
            value = [re.split(r"\s*=\s*", x) for x in steps] if ">" in value else steps
    if isinstance(value, dict):
        if {"rank", "value"} <= value.keys():  # A list of objects, kept by column.
            return _by_rank(list(zip(value["value"], value["rank"], strict=True)))
        return _by_rank(list(value.items()))
    if not isinstance(value, LISTS):
        raise ValueError("it is no list")
    if len(value) and all(isinstance(one, dict) for one in value):
        if not all("value" in one for one in value):
            raise ValueError("its objects have no value")
        return _by_rank([(one["value"], one.get("rank", n)) for n, one in enumerate(value)])
    tiers = [one if isinstance(one, LISTS) else [one] for one in value]
    if not all(np.isscalar(item) for tier in tiers for item in tier):
        raise ValueError("an item must be text or a number")
    return [(item, place) for place, tier in enumerate(tiers) for item in tier if item != ""]


def _by_rank(ranks: list[tuple[Hashable, str | float | None]]) -> list[tuple[Hashable, float]]:
    try:
        return [(item, float(rank)) for item, rank in ranks if rank is not None]
    except TypeError as error:
        raise ValueError("a rank must be a number") from error


def are_rankings(cells: Sequence[object], name: Hashable = "") -> bool:
    """Whether filled cells are rankings, and not sets of ticks.

    They are if they are written with ``>``, if they are lists under a name that says so, or if
    everybody lists the same things, in several orders.
    """
    try:
        orders = {tuple(str(item) for item, _ in places_in(cell)) for cell in cells}
    except ValueError:
        return False
    if not orders or min(map(len, orders)) < 2 or any(len(set(x)) < len(x) for x in orders):
        return False
    things = set(map(frozenset, orders))
    is_reordered = len(things) < len(orders)
    if all(isinstance(cell, str) and re.fullmatch(r"\d+,\d+", cell) for cell in cells):
        return False  # These are numbers with a decimal comma.
    if says_rank(name):
        return True
    if all(isinstance(cell, str) and ">" in cell for cell in cells):
        return is_reordered and len(min(orders, key=len)) > 2
    return is_reordered and len(things) == 1 and (len(min(orders)) > 2 or len(cells) > 5)
