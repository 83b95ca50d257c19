"""Replay a run as it went in an earlier release, so that its checkpoints can be checked.

Adam magnifies rounding, so the arithmetic must be the same. In format 1, the package's own networks
also drew their dropout masks from a hash.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.linen.module import InterceptorContext
from jaxtyping import Array

from lfc_jax._kernels.compiling import plain_arithmetic
from lfc_jax.backbones import MLP, Tagger, TextCNN
from lfc_jax.training import chunk
from lfc_jax.training.examples import Data
from lfc_jax.training.run import Run
from lfc_jax.training.trainer import Trainer

# Those of MurmurHash3's last step.
_SHIFTS_AND_FACTORS = (16, 0x85EBCA6B), (13, 0xC2B2AE35)


def format_2(
    trainer: Trainer, data: Data, members: Mapping[str, chunk.Member], size: int, epochs: int
) -> list[Run]:
    """`chunk.first_epochs` in plain arithmetic, from a trace that no other run will reuse."""
    with plain_arithmetic():
        return chunk.first_epochs(replace(trainer, _trace=trainer), data, members, size, epochs)


def format_1(
    trainer: Trainer, data: Data, members: Mapping[str, chunk.Member], size: int, epochs: int
) -> list[Run]:
    """The same with those masks, from a trace that `format_2` does not share either."""
    with nn.intercept_methods(_with_hashed_masks):
        return format_2(replace(trainer, _trace=trainer), data, members, size, epochs)


def _with_hashed_masks(
    call: Callable[..., object],
    args: tuple[Array, ...],
    kwargs: dict[str, object],
    context: InterceptorContext,
) -> object:
    layer = context.module
    is_ours = isinstance(layer.parent, MLP | Tagger | TextCNN) and context.method_name == "__call__"
    if not (is_ours and isinstance(layer, nn.Dropout) and layer.rate and not layer.deterministic):
        return call(*args, **kwargs)
    (x,) = args
    hashed = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape)
    for word in jax.random.key_data(layer.make_rng("dropout"))[-2:]:
        hashed ^= word
        for shift, factor in _SHIFTS_AND_FACTORS:
            hashed = (hashed ^ (hashed >> shift)) * jnp.uint32(factor)
    return jnp.where(hashed < jnp.uint32(int(layer.rate * 2**32)), 0, x / (1 - layer.rate))
