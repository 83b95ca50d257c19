"""Annotator models whose M-step pulls each worker towards a simpler model, by empirical Bayes.

There are two levels. A worker's overall rates are pulled towards the crowd's, and the worker's
matrix is pulled towards the one that those rates imply. Each pull is a Dirichlet prior whose
strength is estimated from the counts in every M-step, so these models have no fixed objective.
"""

from dataclasses import dataclass

import jax
from jaxtyping import Array, ArrayLike, Float, Int

from lfc_jax._kernels.sparse import Incidence
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise, ratio, safe_log
from lfc_jax.annotations import Annotations
from lfc_jax.annotators.base import AnnotatorModel, Distinct, Params, Table
from lfc_jax.annotators.candidate import CandidateSet
from lfc_jax.annotators.confusion import ConfusionMatrix

# A prior is worth from 1 to this many answers.
_STRONGEST = 64.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShrunkConfusionMatrix(ConfusionMatrix):
    """The simpler model is the crowd's confusion matrix, at the worker's own odds of being right.

    ``smoothing`` is added to the class frequencies only.
    """

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k = annotations.n_classes
        counts, eye = counts.reshape(-1, k, k).swapaxes(1, 2), xp.eye(k, dtype=counts.dtype)
        odds = _odds(xp.diagonal(counts, axis1=1, axis2=2).sum(1), counts.sum((1, 2)))
        simpler = normalise((counts.sum(0) + 1 + eye) * (1 + (odds[:, None, None] - 1) * eye))
        return shrink(counts, simpler)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SparseShrunkMatrix(Distinct):
    """`ShrunkConfusionMatrix`, at the cost of the answers and not of workers × classes².

    Among many classes a worker gives only a few. The table has a row for each of the ``cells``,
    which are ``worker × classes + given`` and include all that occur. Every other row is just the
    prior's. So after the table, the parameters have each worker's prior chance of a mistake and of
    a hit, times the prior's share, and then how the crowd's mistakes are spread.
    """

    smoothing: ArrayLike
    cells: Int[Array, " rows"]
    row_of_cell: Int[Array, " workers*classes"]

    @classmethod
    def if_smaller(cls, model: AnnotatorModel, a: Annotations) -> AnnotatorModel:
        """This in place of a `ShrunkConfusionMatrix`, where there are fewer answers than cells."""
        size, k = a.n_workers * a.n_classes, a.n_classes
        if not isinstance(model, ShrunkConfusionMatrix) or sparse_rows(a) > 0.75 * size:
            return model
        unseen = xp.at(xp.ones(size, bool))[a.worker * k + a.classes()].set(False)
        cells = xp.argsort(unseen, stable=True)[: len(a.item)].astype(xp.int32)
        rows = xp.arange(len(cells), dtype=xp.int32)
        return cls(model.smoothing, cells, xp.at(xp.zeros(size, xp.int32))[cells].set(rows))

    def incidence(self, annotations: Annotations) -> Incidence:
        a = annotations
        row = self.row_of_cell[a.worker * a.n_classes + a.classes()]
        return Incidence(a.item, row, a.weight, a.n_items, len(self.cells))

    def log_table(self, params: Params, annotations: Annotations) -> Table:
        return safe_log(params[: len(self.cells)])

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k, rows = annotations.n_classes, xp.arange(len(counts))
        worker, given, ones = self.cells // k, self.cells % k, xp.ones(len(counts), counts.dtype)
        by_worker = Incidence(rows, worker, ones, len(rows), annotations.n_workers).to_rows
        n, eye = by_worker(counts), xp.eye(k, dtype=counts.dtype)
        odds = _odds(by_worker(counts[rows, given]), n.sum(1))[:, None]
        crowd = Incidence(rows, given, ones, len(rows), k).to_rows(counts) + 1 + eye
        mistakes, right = crowd * (1 - eye), odds * xp.diagonal(crowd)
        whole = right + mistakes.sum(0)
        expected = crowd[given] / whole[worker]
        expected = xp.at(expected)[rows, given].set((right / whole)[worker, given])
        squares = (right**2 + (mistakes**2).sum(0)) / whole**2
        apart = by_worker(counts**2) - 2 * n * by_worker(counts * expected) + n**2 * squares
        strength = _strength(n, 1 - squares, apart)
        own = (counts + strength * expected) / (n + strength)[worker]
        share = strength / (n + strength) / whole
        spread = mistakes / mistakes.sum(0)
        return xp.concatenate([own, share * mistakes.sum(0), share * right, spread])

    def log_prior(self, params: Params) -> Float[Array, ""]:
        return safe_log(self.matrices(params)).sum() * self.smoothing

    def matrices(self, params: Params) -> Float[Array, "workers true given"]:
        """The parameters as `ShrunkConfusionMatrix` has them. They are many, so in JAX's floats."""
        params, k = params.astype(jax.dtypes.canonicalize_dtype(float)), params.shape[1]
        wrong, right = xp.split(params[len(self.cells) : -k, None], 2)
        rows = xp.where(xp.eye(k, dtype=bool), right, wrong * params[-k:]).reshape(-1, k)
        rows = xp.at(rows)[self.cells].set(params[: len(self.cells)])
        return rows.reshape(-1, k, k).swapaxes(1, 2)


def sparse_rows(a: Annotations) -> int:
    """How many rows the parameters of a `SparseShrunkMatrix` would have."""
    return len(a.item) + 2 * a.n_workers + a.n_classes


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShrunkCandidateSet(CandidateSet):
    """The simpler model is the worker's own hit rate and false-tick rate.

    ``smoothing`` is added to the class frequencies only.
    """

    def update(self, counts: Table, annotations: Annotations) -> Params:
        k, eye = annotations.n_classes, xp.eye(annotations.n_classes)
        ticks, seen = self._tally(counts, annotations)
        hit = _rates((ticks * eye).sum((1, 2)), seen.sum(1))[0]
        false = _rates((ticks * (1 - eye)).sum((1, 2)), seen.sum(1) * (k - 1))[0]
        simpler = xp.where(eye > 0, hit[:, None, None], false[:, None, None])
        pairs = _pair(ticks, seen[..., None])
        return shrink(pairs, _pair(simpler, 1.0), _for_thin_evidence(seen))[..., 0]


def shrink(
    counts: Float[Array, "*rows k"], expected: Float[Array, "*#rows k"], extra: Array | float = 0.0
) -> Float[Array, "*rows k"]:
    """Each row's posterior mean, under a Dirichlet prior around ``expected``.

    Rows of n counts from a prior of strength s scatter ``1 + (n - 1) / (1 + s)`` times as much as
    multinomial ones do. Solving that for s gives the strength, to which ``extra`` is added.

    >>> alike = shrink(xp.array([[6.0, 4.0], [4.0, 6.0]]), xp.array([0.5, 0.5]))
    >>> apart = shrink(xp.array([[10.0, 0.0], [0.0, 10.0]]), xp.array([0.5, 0.5]))
    >>> round(float(alike[0, 0]), 2), round(float(apart[0, 0]), 2)
    (0.51, 0.95)
    """
    n = counts.sum(-1)
    apart = ((counts - n[..., None] * expected) ** 2).sum(-1)
    strength = _strength(n, 1 - (expected**2).sum(-1), apart) + extra
    return (counts + strength * expected) / (n[..., None] + strength)


def _strength(n: Array, spread: Array, apart: Array) -> Float[Array, ""]:
    """By row: its count, one draw's variance, and its squared distance from the expected counts."""
    # A row counts in full from two answers on, and not at all up to one.
    weight = xp.clip(n - 1, 0, 1)
    excess = ratio((weight * (ratio(apart, n) - spread)).sum(), (weight * (n - 1) * spread).sum())
    return 1 / xp.clip(excess, 1 / (1 + _STRONGEST), 0.5) - 1


def _odds(hits: Array, answers: Array) -> Float[Array, " workers"]:
    """Each worker's odds of being right, over the crowd's."""
    own, crowd = _rates(hits, answers)
    return own * (1 - crowd) / ((1 - own) * crowd)


def _rates(events: Array, chances: Array) -> tuple[Array, Array]:
    """Each worker's shrunk rate, and the crowd's."""
    crowd = (events.sum() + 1) / (chances.sum() + 2)
    own = shrink(_pair(events, chances), _pair(crowd, 1.0))[..., 0]
    return xp.clip(own, 1e-6, 1 - 1e-6), xp.clip(crowd, 1e-6, 1 - 1e-6)


def _for_thin_evidence(seen: Float[Array, "workers classes"]) -> Array:
    """With few sets for each worker and class, α fits single items, and the scatter misleads."""
    active = (seen.sum(1) > 0).sum()
    return _STRONGEST * ratio(active * seen.shape[1], seen.sum())


def _pair(events: Array, chances: Array | float) -> Array:
    return xp.stack([events, xp.maximum(chances - events, 0)], -1)
