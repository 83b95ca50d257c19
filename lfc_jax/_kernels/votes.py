"""Vote counting, which both the voting methods and EM's starts rest on."""

from jaxtyping import Array, Float, Int, PRNGKeyArray

from lfc_jax._kernels.sparse import fold
from lfc_jax._numerics import xp
from lfc_jax._numerics.probability import normalise
from lfc_jax.annotations import Annotations


def count_votes(annotations: Annotations) -> Float[Array, "items classes"]:
    """The votes for each class. A set shares one vote equally among its ticks."""

    def add(a: Annotations, votes: Array) -> Array:
        weight = xp.asarray(a.weight, float)
        if a.has_sets:
            share = weight / xp.maximum(a.label.sum(-1), 1)
            return xp.at(votes)[a.item].add(a.label * share[:, None])
        return xp.at(votes)[a.item, a.classes()].add(weight)

    n, k = annotations.n_items, annotations.n_classes
    return fold(add, annotations, xp.zeros((n, k), float), k if annotations.has_sets else 4)


def pick(probabilities: Float[Array, "*batch classes"], uniform: Array) -> Int[Array, "*batch"]:
    """The class that a uniform number in [0, 1) selects; never one of probability 0."""
    cumulative = xp.cumsum(probabilities, -1)
    return xp.argmax(cumulative > uniform[..., None] * cumulative[..., -1:], -1)


def sample_votes(
    key: PRNGKeyArray,
    votes: Float[Array, "items classes"],
    items: Int[Array, " items"] | None = None,
) -> Int[Array, " items"]:
    """Draw each item's class in proportion to its votes.

    Each item has its own key, so items added after it do not change its draw. ``items`` are the
    rows' item numbers, if not 0, 1, 2, ...
    """
    keys = xp.fold_in(key, xp.arange(len(votes)) if items is None else items)
    return pick(normalise(votes), xp.uniform(keys))
