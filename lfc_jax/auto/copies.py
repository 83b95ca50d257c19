"""Find workers who copy each other, such as models of one family, or one person's two accounts.

Close agreement is no proof, since experts agree too. A bloc is one that the other workers show to
be wrong together more often than its members differ. With independent mistakes it is the reverse.
That takes two other workers on its items: where they side with each other against the bloc more
often than chance allows, the bloc is wrong.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from lfc_jax.answers import Answers, tally
from lfc_jax.auto.settings import DEFAULTS, Settings


def find_blocs(crowd: Answers, settings: Settings = DEFAULTS) -> list[np.ndarray]:
    """The workers of each bloc, among the busiest workers.

    Of a large job it reads a sample of the items.
    """
    if crowd.anonymous:
        return []
    crowd = crowd.sample(pairs=settings.most_compared_pairs)
    last = np.append((np.diff(crowd.item) != 0) | (np.diff(crowd.worker) != 0), True)
    item, worker, label = crowd.item[last], crowd.worker[last], crowd.label[last]
    if crowd.has_sets:
        label = _numbered(label)
    elif label.dtype.kind == "f":
        label = (label - label.mean()) / (label.std() or 1)
    blocs: list[np.ndarray] = []
    voice = np.ones(len(item), bool)
    some = replace(crowd, item=item, worker=worker, label=label)
    by_worker = None
    for members in _candidates(item, worker, label, crowd.n_workers, settings):
        by_worker = tally(worker, crowd.n_workers).tocsr() if by_worker is None else by_worker
        own = np.sort(by_worker[members].indices)
        first = np.append(True, np.diff(item[own]) != 0)
        place, rows = some.rows_of(item[own[:-1][first[:-1] & ~first[1:]]])
        inside = np.isin(worker[rows], members, kind="table")
        earlier = [bloc for bloc in blocs if bloc[0] in members]
        if _errs_together(
            place, worker[rows], label[rows], inside, voice[rows] & ~inside, settings
        ):
            blocs = [bloc for bloc in blocs if not any(bloc is x for x in earlier)] + [members]
            # From here on a bloc is one witness, or independent workers would seem to err together.
            voice[own] = first
    return sorted(blocs, key=lambda bloc: (-len(bloc), bloc[0]))


def one_voice(crowd: Answers, blocs: list[np.ndarray]) -> np.ndarray | None:
    """Each answer's weight, such that a worker's or a bloc's answers to an item count as one.

    It is None if all would be 1.
    """
    first = np.append(
        True, (crowd.item[1:] != crowd.item[:-1]) | (crowd.worker[1:] != crowd.worker[:-1])
    )
    if crowd.anonymous or (first.all() and not blocs):
        return None
    vote = np.cumsum(first) - 1
    weight = (1 / np.bincount(vote)).astype(np.float32)[vote]
    for members in blocs:
        inside = np.isin(crowd.worker, members)
        weight[inside] /= np.bincount(crowd.item[inside], first[inside])[crowd.item[inside]]
    return weight


def _candidates(
    item: np.ndarray, worker: np.ndarray, label: np.ndarray, n_workers: int, settings: Settings
) -> Iterator[np.ndarray]:
    """The close groups in an average-linkage tree of the workers, the closest first."""
    answers = np.bincount(worker, minlength=n_workers)
    busy = np.sort(np.argsort(-answers, kind="stable")[: settings.most_compared_workers])
    busy = busy[answers[busy] >= settings.least_shared_items]
    if len(busy) < 2:
        return
    rows, code = _answers_by(busy, worker)
    shared = _shared_items(item[rows], code)
    overlaps = np.flatnonzero(
        (shared - np.diag(shared.diagonal())).max(1) >= settings.least_shared_items
    )
    busy, shared = busy[overlaps], shared[np.ix_(overlaps, overlaps)]
    if len(busy) < 2:
        return
    rows, code = _answers_by(busy, worker)
    distance = _distances(item[rows], code, label[rows], shared, settings)
    # Importing SciPy's linkage would be a tenth of a small command, for a few merges.
    close = distance.min(1) < settings.copy_distance
    groups, distance = list(busy[close, None]), distance[np.ix_(close, close)]
    nearest = distance.min(1, initial=np.inf)
    while nearest.min(initial=np.inf) < settings.copy_distance:
        j = int(distance[i := int(nearest.argmin())].argmin())
        # A mean is no nearer than both its parts, so the other rows keep their minimum.
        stale = (np.minimum(distance[i], distance[j]) <= nearest) & (nearest < np.inf)
        sizes = len(groups[i]), len(groups[j])
        distance[i] = distance[:, i] = np.average(distance[[i, j]], 0, sizes)
        distance[j] = distance[:, j] = np.inf
        nearest[stale] = distance[stale].min(1)
        groups[i] = np.union1d(groups[i], groups[j])
        yield groups[i]


def _numbered(sets: np.ndarray) -> np.ndarray:
    """Each set's rank among the distinct ones. Sorting whole rows would take ten times as long."""
    packed, number = np.packbits(sets, axis=1), np.zeros(len(sets), np.int64)
    packed = np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 4)]))
    for word in packed.view(">u4").T:
        number = np.unique(number << 32 | word, return_inverse=True)[1]
    return number


def _answers_by(kept: np.ndarray, worker: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of these workers' answers, and each row's worker as a place among them."""
    place = np.full(worker.max() + 1, -1, np.int32)
    place[kept] = np.arange(len(kept))
    rows = np.flatnonzero((worker := place[worker]) >= 0)
    return rows, worker[rows]


def _shared_items(item: np.ndarray, worker: np.ndarray) -> np.ndarray:
    answered = sparse.csr_array((np.ones(len(item), np.int32), (item, worker)))
    return (answered.T @ answered).toarray()


def _distances(
    item: np.ndarray, worker: np.ndarray, label: np.ndarray, shared: np.ndarray, settings: Settings
) -> np.ndarray:
    """For each pair, their disagreement over that of unrelated workers with the same habits."""

    def table(row: np.ndarray, values: np.ndarray) -> sparse.csc_array:
        return sparse.csc_array((values, (row, worker)))

    ones, n = np.ones(len(item)), np.bincount(worker)
    if label.dtype.kind == "f":
        answered = table(item, ones)
        ratings, squares = table(item, label), (table(item, label**2).T @ answered).toarray()
        differ = squares + squares.T - 2 * (ratings.T @ ratings).toarray()
        sums = (ratings.T @ answered).toarray()
        unrelated = squares + squares.T - 2 * sums * sums.T / np.maximum(shared, 1)
    else:
        cell = np.unique(item.astype(np.int64) * (label.max() + 1) + label, return_inverse=True)[1]
        said, habits = table(cell, ones), table(label, 1 / n[worker])
        differ = shared - (said.T @ said).toarray()
        unrelated = shared * (1 - (habits.T @ habits).toarray())
    distance = np.where(shared >= settings.least_shared_items, (differ + 1) / (unrelated + 1), 1)
    return np.where(np.eye(len(n), dtype=bool), np.inf, distance.clip(0, 1))


def _errs_together(
    item: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    settings: Settings,
) -> bool:
    size, n = (np.bincount(item[x], minlength=item[-1] + 1) for x in (inside, outside))
    used = (size > 1) & (n > 1)
    if used.sum() < settings.least_shared_items:
        return False
    inside, outside, number = inside & used[item], outside & used[item], np.cumsum(used) - 1
    size, n, of_bloc, of_rest = size[used], n[used], number[item[inside]], number[item[outside]]
    own, rest, witness = label[inside], label[outside], worker[outside].astype(np.int64)
    if label.dtype.kind == "f":
        says = np.bincount(of_bloc, own) / size
        differ = 2 * (np.bincount(of_bloc, (own - says[of_bloc]) ** 2) / (size - 1)).mean()
        # What is left of each witness's ratings after a straight line through the bloc's.
        x, y = _centred(witness, says[of_rest]), _centred(witness, rest)
        slope = np.bincount(witness, x * y) / np.maximum(np.bincount(witness, x * x), 1e-12)
        residual, dissent, kappa = y - slope[witness] * x, ((rest - says[of_rest]) ** 2).mean(), 1.0
    else:
        agreement, says = _agreement(of_bloc, own)
        differ, against = 1 - agreement, rest != says[of_rest]
        if differ >= against.mean() / 2:
            return False
        k = max(int(np.count_nonzero(np.bincount(rest))), 2)
        row = np.unique(witness * (label.max() + 1) + says[of_rest], return_inverse=True)[1]
        residual, dissent = _centred(row, against), against.mean()
        kappa = max(
            (_agreement(of_rest, rest)[0] - 1 / k) / (1 - 1 / k), settings.least_witness_kappa
        )
    # Two witnesses' residuals have a covariance of about the bloc's error, times their kappa.
    products = np.bincount(of_rest, residual) ** 2 - np.bincount(of_rest, residual**2)
    products = products / (n * (n - 1))
    error = (products.mean() - settings.copy_z * products.std() / np.sqrt(len(products))) / kappa
    return bool(differ < min(error, dissent / 2))


def _agreement(item: np.ndarray, label: np.ndarray) -> tuple[float, np.ndarray]:
    """How often two answers to an item are the same, and each item's commonest answer."""
    k, n = np.int64(label.max()) + 1, np.bincount(item)
    cells, votes = np.unique(item * k + label, return_counts=True)
    first = np.flatnonzero(np.diff(cells // k, prepend=-1))
    commonest = k - 1 - np.maximum.reduceat(votes * k + k - 1 - cells % k, first) % k
    return float(((np.add.reduceat(votes**2, first) - n) / (n * (n - 1))).mean()), commonest


def _centred(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - (np.bincount(group, values) / np.maximum(np.bincount(group), 1))[group]
