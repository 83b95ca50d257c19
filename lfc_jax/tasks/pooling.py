"""One table of the workers for several questions."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from lfc_jax.tasks.result import Aggregation

_AVERAGED = ["mean_set_size", "precision", "recall", "bias", "scale", "deviation"]


def pool(
    results: Sequence[Aggregation], measure: Callable[[np.ndarray], dict[str, np.ndarray]]
) -> pd.DataFrame:
    """``measure`` makes columns of the workers' records, which add up over the questions.

    Other figures are means by the number of answers. A flag on any question is a flag here.
    What only one method or ``trusted=`` gives stays in each question's own table.
    """
    each = pd.concat([result.workers for result in results])
    if each.empty:
        return each
    named = [result for result in results if len(result.workers)]
    worker, workers = pd.factorize(each.index)
    records = np.concatenate([result.record for result in named], axis=1)
    pooled = measure(np.array([np.bincount(worker, sums) for sums in records]))
    answers = each["annotations"].to_numpy()
    pooled["annotations"] = np.bincount(worker, answers).astype(int)
    for name in each.columns.intersection(_AVERAGED).difference(list(pooled)):
        values = each[name].to_numpy(float)
        weight = np.bincount(worker, answers * np.isfinite(values))
        total = np.bincount(worker, answers * np.nan_to_num(values))
        pooled[name] = total / np.where(weight > 0, weight, np.nan)
    # The empty flag sorts first, so any other wins.
    flag = each["flag"].groupby(worker).max().to_numpy(object)
    pooled["flag"] = np.where(flag == "", pooled.get("flag", ""), flag)
    columns = {name: pooled[name] for name in each if name in pooled}
    return pd.DataFrame(columns, workers.rename("worker"))
