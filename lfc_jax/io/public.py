"""A public crowd with its gold labels, as `lfc_jax.datasets.load` gives it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class PublicSet:
    """Real answers, and the true labels of some or all of their items.

    Attributes:
        name: As `lfc_jax.datasets.load` takes it.
        annotations: ``item``, ``worker`` and ``label``. Some workers answer an item twice.
        gold: By item, for the items that have an answer.
        credit: Whose data it is, and where it was published.
    """

    name: str
    annotations: pd.DataFrame
    gold: pd.Series
    credit: str

    def __repr__(self) -> str:
        sizes = f"{len(self.annotations):,} annotations and {len(self.gold):,} gold labels"
        return f"{self.name}: {sizes}. {self.credit}"
