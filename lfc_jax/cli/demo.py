"""``lfc demo``."""

from lfc_jax.cli.common import Seed, cache_compilations


def demo(seed: Seed = 0) -> None:
    """Simulate a crowd over scikit-learn's digits, and show what each method recovers."""
    import jax
    from rich.console import Console
    from rich.table import Table
    from sklearn.datasets import load_digits

    from lfc_jax.aggregation import dawid_skene, majority_vote, slc
    from lfc_jax.api.options import whole
    from lfc_jax.simulate import simulate_crowd

    cache_compilations()
    truth = load_digits().target
    crowd_key, fit_key = jax.random.split(jax.random.key(whole("seed", seed, 0)))
    single, sets = (
        simulate_crowd(crowd_key, truth, n_classes=10, n_workers=5, beta=4.0, prop=prop).annotations
        for prop in (None, 0.5)
    )
    console = Console(highlight=False)
    console.print(
        f"Five simulated workers label {len(truth):,} handwritten digits. A single label is right "
        f"{(single.label == truth[single.item]).mean():.0%} of the time. Allowed several ticks, "
        f"they tick {sets.label.sum(1).mean():.1f} of the 10 classes.\n"
    )
    table = Table("answers", "method", "labels recovered")
    table.columns[2].justify = "right"
    for answers, method, labels in (
        ("single labels", "majority voting", majority_vote(single)),
        ("single labels", "Dawid-Skene", dawid_skene(fit_key, single).labels),
        ("candidate sets", "candidate voting", majority_vote(sets)),
        ("candidate sets", "SL-C", slc(fit_key, sets).labels),
    ):
        table.add_row(answers, method, f"{(labels == truth).mean():.1%}")
    console.print(table)
    console.print("\nOn your own labels: lfc aggregate annotations.csv --out labels.csv")
