"""Roles from the cells alone, for a table whose names say nothing. Only `inspect` offers these."""

from collections.abc import Iterator
from itertools import product

from lfc_jax.io.columns import candidates, is_of_an_export, is_unnamed, mentions, says_when
from lfc_jax.io.detect.detector import Detector, kappa, n_groups, shared_rows, varies
from lfc_jax.io.reading import Hint, Reading, roles_of
from lfc_jax.io.table import Table

_MOST_COLUMNS = 16


def long_guesses(table: Table, reading: Reading, detector: Detector) -> list[tuple[float, Hint]]:
    """Choices of item, worker and label, each with its workers' agreement, the highest first.

    An item and a worker must name one row between them. Usual names count for a choice, and
    so does a design in which a few workers answer most items.
    """
    head = table.frame.iloc[: detector.trial_rows]
    size, roles = len(head), roles_of(reading)
    by_file = table.origins and table.origins.workers
    if "worker" not in roles or by_file or any(map(is_of_an_export, head)):
        return []
    codes = {
        name: own
        for name, own in detector.coded_columns(head).items()
        if 1 < n_groups(own) < size and 2 * (own >= 0).sum() > size
        if not says_when(name) and not is_unnamed(name)
    }
    names = list(codes)[:_MOST_COLUMNS]

    def guesses(*, by_name: bool) -> Iterator[tuple[float, float, Hint]]:
        choices = {
            role: candidates(codes, role, given) if given or (by_name and role != "label") else []
            for role, given in roles.items()
        }
        choices = {role: own or names * (roles[role] is None) for role, own in choices.items()}
        for item, worker in product(choices["item"], choices["worker"]):
            items, workers = codes[item], codes[worker]
            is_key = n_groups(items, workers) >= detector.item_distinct * size
            if not is_key or shared_rows(items, workers) < 0.5:
                continue
            for label in choices["label"]:
                # A column that never differs within an item or a worker is a fact about that.
                if varies(codes[label], items) and varies(codes[label], workers):
                    chosen = {"item": item, "worker": worker, "label": label}
                    agreement = kappa(codes[label], items)
                    named = sum(mentions(name, role) for role, name in chosen.items())
                    hint = Hint({f"{role}_col": str(name) for role, name in chosen.items()})
                    filled = size / (n_groups(items) * n_groups(workers))
                    named += n_groups(items) > n_groups(workers)
                    yield agreement + filled + named / 2, agreement, hint

    found = list(guesses(by_name=True)) or list(guesses(by_name=False))
    return [x[1:] for x in sorted(found, key=lambda x: x[0], reverse=True)]
