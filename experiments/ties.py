"""Accuracy in which tied classes share the credit, so that no figure depends on their order."""

import numpy as np
import pandas as pd

# Probabilities in float32 that are this close count as equal.
_TIED = 1e-5


def credit(probabilities: pd.DataFrame, gold: pd.Series) -> np.ndarray:
    """For each gold item, 1/n if its class is among the n most probable; NaN if it has no row.

    Items and classes are matched as text.
    """
    p = probabilities.rename(index=str, columns=str).reindex(gold.index.astype(str))
    leaders = p.ge(p.max(axis=1) - _TIED, axis=0).to_numpy()
    is_true = p.columns.to_numpy() == gold.astype(str).to_numpy()[:, None]
    return (leaders & is_true).sum(1) / np.where(leaders.any(1), leaders.sum(1), np.nan)
