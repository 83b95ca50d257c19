"""CoNAL: an answer is confused either as the whole crowd's are, or in the worker's own way."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from lfc_jax.objectives import confusions
from lfc_jax.objectives.base import Batch, Hyper, Sizes, linear, linear_init
from lfc_jax.objectives.losses import cross_entropy, weighted_mean

_FIRST_DIAGONAL = 2.0
# Every worker's matrix starts at the common one, where a norm has no gradient.
_EPSILON = 1e-12


@dataclass(frozen=True)
class CoNAL:
    """The cross-entropy of ``softmax(ω p(x)ᵀG + (1 - ω) p(x)ᵀW_worker)``, less ``λ Σ ‖W - G‖``.

    G is common to all workers. ω is the sigmoid of the cosine between an embedding of the worker
    and one of the backbone's last hidden layer.

    Attributes:
        strength: λ. ``hyper.extra["strength"]`` takes its place, so a sweep can vary it.
        width: Of the embeddings.

    References:
        Chu, Ma and Wang, "Learning from crowds by modeling common confusions", AAAI 2021.
    """

    strength: float = 1e-5
    width: int = 20

    def init(self, key: PRNGKeyArray, sizes: Sizes) -> dict[str, Any]:
        own, keys = _FIRST_DIAGONAL * confusions.identities(sizes, "CoNAL"), jax.random.split(key)
        worker = linear_init(keys[0], self.width, sizes.workers)
        return {
            "common": own[0],
            "own": own,
            "worker": worker["weight"].T + worker["bias"],
            "features": linear_init(keys[1], self.width, sizes.hidden()),
        }

    def loss(self, params: dict[str, Any], batch: Batch, hyper: Hyper) -> Float[Array, ""]:
        a, share = batch.annotations, self._common_share(params, batch)[..., None]
        p = jax.nn.softmax(batch.outputs)[a.item]
        own = jnp.einsum("a...t,atg->a...g", p, params["own"][a.worker])
        logits = share * (p @ params["common"]) + (1 - share) * own
        fit = weighted_mean(cross_entropy(logits, confusions.single_labels(batch)), batch.weight)
        apart = _norm((params["own"] - params["common"]).reshape(len(params["own"]), -1)).sum()
        return fit - confusions.strength_of(hyper, self.strength) * apart

    def worker_stats(self, params: dict[str, Any], batch: Batch) -> dict[str, Array]:
        """ω for each answer."""
        return {"common_share": self._common_share(params, batch)}

    def _common_share(
        self, params: dict[str, Any], batch: Batch
    ) -> Float[Array, "answers *tokens"]:
        assert batch.features is not None
        a = batch.annotations
        item, worker = (
            x / _norm(x) for x in (linear(params["features"], batch.features), params["worker"])
        )
        return jax.nn.sigmoid(jnp.einsum("a...e,ae->a...", item[a.item], worker[a.worker]))


def _norm(x: Array) -> Array:
    return jnp.sqrt((x**2).sum(-1, keepdims=True) + _EPSILON)
