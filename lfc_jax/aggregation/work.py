"""About how many numbers one iteration of one restart moves, which decides where a fit runs."""

from typing import TYPE_CHECKING

import numpy as np

from lfc_jax.aggregation.ebcc import SUBTYPES
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.shrunk import sparse_rows

if TYPE_CHECKING:
    from lfc_jax.ranking import Comparisons

# However few its classes, an answer costs the host about as much as this many numbers.
_LEAST = 16
# The default takes few iterations, and has more to compile, so it stays on the host far longer.
_DEFAULTS_LEAD = 8


def of_votes(a: Annotations) -> int:
    """They are counted once, and not in each iteration."""
    return (a.label.size + a.n_items * a.n_classes) // 8


def of_table(a: Annotations, rows: int | None = None) -> int:
    """The host does it in strips. ``rows`` is that of the table, if it is sparse.

    A set is read in groups of a few classes.
    """
    k, rows = a.n_classes, rows or a.n_workers * a.n_classes
    return len(a.item) * max(k * (1 + a.has_sets * k // 4), _LEAST) // 4 + 4 * rows * k


def of_default(a: Annotations, has_matrices: bool = True) -> int:
    """For classes and sets."""
    rows = a.n_workers * a.n_classes if has_matrices else 1
    return of_table(a, rows if a.has_sets else min(rows, sparse_rows(a))) // _DEFAULTS_LEAD


def of_default_ticks(a: Annotations) -> int:
    return of_ticks(a) // _DEFAULTS_LEAD


def of_ratings(a: Annotations) -> int:
    """They settle in a few dozen iterations, each of a few sums."""
    return 4 * len(a.item)


def of_subtypes(a: Annotations) -> int:
    """EBCC's."""
    return SUBTYPES * a.n_classes * (len(a.item) + a.n_workers * a.n_classes)


def of_sums(a: Annotations) -> int:
    """For a method that sums a dozen terms of each answer by worker or by item."""
    return 4 * _LEAST * len(a.item) + a.n_items * a.n_classes


def of_ticks(a: Annotations) -> int:
    """Each class of an answer is an answer of its own."""
    return a.n_classes * (len(a.item) + 4 * a.n_items)


def of_tokens(a: Annotations, real: np.ndarray) -> int:
    """The chain takes few iterations, but the host makes each of its steps in Python."""
    return a.n_classes * (len(a.item) + 4 * a.n_items) // 2 + 4000 * real.shape[1]


def of_pairs(comparisons: "Comparisons") -> int:
    """A vote is judged under each type of worker, if there are workers."""
    return len(comparisons.left) * (400 if comparisons.n_workers > 1 else 100)
