"""``lfc demo``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lfc_jax.cli.cache import cache_compilations
from lfc_jax.cli.common import Seed

if TYPE_CHECKING:
    from jax import Array
    from numpy import ndarray
    from rich.table import Table

_LABELLED = 1200


def demo(seed: Seed = 0) -> None:
    """Simulate a crowd over scikit-learn's digits, and show what each method recovers."""
    import jax
    import numpy as np
    from rich.console import Console
    from sklearn.datasets import load_digits

    from lfc_jax.options import whole

    cache_compilations()
    key = jax.random.key(whole("seed", seed, 0))
    digits = load_digits()
    order = np.random.default_rng(seed).permutation(len(digits.target))
    x, truth = (digits.data[order] / 16).astype(np.float32), digits.target[order]
    console = Console(highlight=False)
    for part in (_aggregate(key, truth), _train(key, x, truth)):
        for shown in part:
            console.print(shown)
    console.print("On your own labels: lfc aggregate annotations.csv --out labels.csv")


def _aggregate(key: "Array", truth: "ndarray") -> Iterator["str | Table"]:
    import jax

    from lfc_jax.aggregation import dawid_skene, majority_vote, slc
    from lfc_jax.simulate import simulate_crowd

    crowd_key, fit_key = jax.random.split(key)
    single, sets = (
        simulate_crowd(crowd_key, truth, n_classes=10, n_workers=5, beta=4.0, prop=prop).annotations
        for prop in (None, 0.5)
    )
    yield (
        f"Five simulated workers label {len(truth):,} handwritten digits. A single label is right "
        f"{(single.label == truth[single.item]).mean():.0%} of the time. Allowed several ticks, "
        f"they tick {sets.label.sum(1).mean():.1f} of the 10 classes."
    )
    found = {
        "majority voting, on single labels": majority_vote(single),
        "Dawid-Skene, on single labels": dawid_skene(fit_key, single).labels,
        "candidate voting, on sets": majority_vote(sets),
        "SL-C, on sets": slc(fit_key, sets).labels,
    }
    yield _table("method", "labels recovered", found, truth)


def _train(key: "Array", x: "ndarray", truth: "ndarray") -> Iterator["str | Table"]:
    import jax.numpy as jnp

    from lfc_jax.backbones import MLP
    from lfc_jax.objectives import Consensus, CrowdLayer, LabelSelection, SimpleSelector
    from lfc_jax.simulate import simulate_crowd
    from lfc_jax.training import Data, Hyper, Trainer, examples, predict, train

    beta = jnp.array([60.0, 60.0, 1.0, 1.0, 1.0, 1.0])
    crowd = simulate_crowd(
        key, truth[:_LABELLED], n_classes=10, n_workers=6, beta=beta, workers_per_item=2
    )
    yield (
        f"\nNow six simulated workers, four of whom guess, give two labels to each of "
        f"{_LABELLED:,} digits. A network trains on those, and is tested on the other digits."
    )
    data, module = Data(examples(x[:_LABELLED], crowd.annotations)), MLP(10)
    hyper = Hyper(coverage=0.3, learning_rate=3e-3, selector_rate=0.03)
    found = {}
    for name, objective in (
        ("the votes", Consensus()),
        ("a crowd layer", CrowdLayer("mw")),
        ("label selection", LabelSelection(SimpleSelector())),
    ):
        run = train(Trainer(module, objective), key, data, hyper)
        found[name] = predict(module, run.variables, x[_LABELLED:]).argmax(1)
    yield _table("trained with", "test accuracy", found, truth[_LABELLED:])


def _table(what: str, score: str, found: dict[str, "Array"], truth: "ndarray") -> "Table":
    from rich.table import Column, Table

    table = Table(what, Column(score, justify="right"))
    for name, labels in found.items():
        table.add_row(name, f"{(labels == truth).mean():.1%}")
    return table
