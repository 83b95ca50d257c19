"""A text CNN's first convolution with its pooling, at the cost of a batch's real tokens.

A batch of reviews uses a quarter of the vocabulary, and two thirds of it are padding. So each word
that occurs is multiplied once, and all the windows of padding are one. Their numbers are known only
as the program runs, so they are taken in loops, which need a derivative of their own.
"""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import sequential_vmap
from jaxtyping import Array, Bool, Float, Int

from lfc_jax._kernels.convolution import Kernel, Sequences
from lfc_jax._kernels.slots import ceil

Table = Float[Array, "words channels"]

# So many words, or windows, stay in the cache.
_AT_ONCE = 512


class _Used(NamedTuple):
    """The marked ones of some things, in parts of one size. The last part is filled with others."""

    order: Int[Array, "parts size"]
    place: Int[Array, " things"]
    """Of each marked one in ``order``, and 0 for the others."""
    parts: Int[Array, ""]

    @classmethod
    def of(cls, marks: Bool[Array, " things"]) -> "_Used":
        n, size = len(marks), min(len(marks), _AT_ONCE)
        place = jnp.cumsum(marks, dtype=jnp.int32) - 1
        order = jnp.zeros(ceil(n, size) * size, jnp.int32)
        order = order.at[jnp.where(marks, place, len(order))].set(
            jnp.arange(n, dtype=jnp.int32), mode="drop"
        )
        return cls(order.reshape(-1, size), place * marks, ceil(place[-1] + 1, size))


class _Saved(NamedTuple):
    words: _Used
    windows: _Used
    rows: Int[Array, "windows span"]
    """The place among the ``words`` of each token of each window."""
    best: Int[Array, "parts size filters"]
    """Where in its window each maximum lies."""


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def pooled_words(
    pool: int, tokens: Int[Array, "batch tokens"], table: Table, kernel: Kernel
) -> Sequences:
    """The maximum of each whole window of ``pool`` outputs of ``convolve(table[tokens], ...)``."""
    return _with_residuals(pool, tokens, table, kernel)[0]


def _with_residuals(
    pool: int, tokens: Array, table: Table, kernel: Kernel
) -> tuple[Sequences, tuple[_Saved, Table, Kernel]]:
    # Under vmap each run's loops have their own length, so the runs go in turn.
    pooled, saved = sequential_vmap(partial(_forward, pool))(tokens, table, kernel)
    return pooled, (saved, table, kernel)


def _derivative(
    pool: int, residuals: tuple[_Saved, Table, Kernel], cotangent: Sequences
) -> tuple[None, Table, Kernel]:
    of_table, of_kernel = sequential_vmap(partial(_backward, pool))(*residuals, cotangent)
    return None, of_table, of_kernel


pooled_words.defvjp(_with_residuals, _derivative)


def _forward(pool: int, tokens: Array, table: Table, kernel: Kernel) -> tuple[Sequences, _Saved]:
    width, _, filters = kernel.shape
    starts = pool * jnp.arange((tokens.shape[1] - width + 1) // pool)
    spans = tokens[:, starts[:, None] + jnp.arange(pool + width - 1)].reshape(-1, pool + width - 1)
    # The first window stands for all that hold only padding.
    spans = jnp.pad(jnp.minimum(spans, len(table) - 1), [(1, 0), (0, 0)])
    words = _Used.of(jnp.zeros(len(table), bool).at[spans].set(True))
    windows, rows = _Used.of(spans.any(1).at[0].set(True)), words.place[spans]
    matrix = kernel.swapaxes(0, 1).reshape(-1, width * filters)

    def multiply(part: Array, products: Array) -> Array:
        return products.at[part].set(table[words.order[part]] @ matrix)

    products = jnp.zeros((*words.order.shape, width * filters), jnp.result_type(table, kernel))
    products = lax.fori_loop(0, words.parts, multiply, products).reshape(-1, filters)

    def maximise(part: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        terms = _terms(rows[windows.order[part]], width)
        outputs = reduce(jnp.add, (products.at[x].get(mode="promise_in_bounds") for x in terms))
        top, best = outputs[0], jnp.zeros(outputs[0].shape, jnp.int32)
        for place in range(1, pool):
            best, top = (
                jnp.where(outputs[place] > top, place, best),
                jnp.maximum(outputs[place], top),
            )
        return found[0].at[part].set(top), found[1].at[part].set(best)

    shape = *windows.order.shape, filters
    empty = jnp.zeros(shape, products.dtype), jnp.zeros(shape, jnp.int32)
    top, best = lax.fori_loop(0, windows.parts, maximise, empty)
    pooled = top.reshape(-1, filters)[windows.place[1:]]
    return pooled.reshape(len(tokens), -1, filters), _Saved(words, windows, rows, best)


def _backward(
    pool: int, saved: _Saved, table: Table, kernel: Kernel, cotangent: Sequences
) -> tuple[Table, Kernel]:
    (words, windows, rows, best), (width, _, filters) = saved, kernel.shape
    by_window = jnp.zeros((windows.order.size, filters), cotangent.dtype)
    by_window = by_window.at[windows.place[1:]].add(cotangent.reshape(-1, filters))

    def spread(part: Array, by_word: Array) -> Array:
        at_best = best[part] == jnp.arange(pool)[:, None, None]
        outputs = jnp.where(at_best, by_window.reshape(best.shape)[part], 0)
        for x in _terms(rows[windows.order[part]], width):
            by_word = by_word.at[x].add(outputs, mode="promise_in_bounds")
        return by_word

    by_word = jnp.zeros((words.order.size * width, filters), cotangent.dtype)
    by_word = lax.fori_loop(0, windows.parts, spread, by_word).reshape(*words.order.shape, -1)
    matrix = kernel.swapaxes(0, 1).reshape(-1, width * filters)

    def to_kernel(part: Array, total: Array) -> Array:
        return total + (table[words.order[part]].T @ by_word[part]).astype(total.dtype)

    def to_table(part: Array, total: Array) -> Array:
        return total.at[words.order[part]].add((by_word[part] @ matrix.T).astype(total.dtype))

    # Where the table is frozen, the compiler drops its loop.
    of_table = lax.fori_loop(0, words.parts, to_table, jnp.zeros_like(table))
    of_matrix = lax.fori_loop(0, words.parts, to_kernel, jnp.zeros_like(matrix))
    return of_table, of_matrix.reshape(-1, width, filters).swapaxes(0, 1)


def _terms(rows: Int[Array, "size span"], width: int) -> list[Int[Array, "pool size"]]:
    """For each tap of the kernel, the row of the products that it adds to each output."""
    pool = rows.shape[1] - width + 1
    return [rows.T[tap : tap + pool] * width + tap for tap in range(width)]
