"""The estimator's ``y``, in any of its forms, matched to the rows of X."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.data.crowd import Crowd
from lfc_jax.errors import InputError, first_few, warn
from lfc_jax.io.columns import candidates
from lfc_jax.io.content.features import Inputs
from lfc_jax.io.crowd import read_crowd
from lfc_jax.io.formats.arrow import as_pandas


class Answered(NamedTuple):
    """Annotations whose items are the rows of X, and the names of their classes and workers."""

    annotations: Annotations
    classes: np.ndarray
    workers: np.ndarray
    gold: Gold | None = None


def item_ids(X: object, y: object, n: int) -> pd.Index:
    """The index of X, or else the row numbers.

    A Pipeline's transformers drop the index, and nothing tells the last step that they did. Ids in
    ``y`` might then be matched with the wrong rows, so those need an X that has an index.
    """
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.index
    keep = 'in a Pipeline, keep it with pipeline.set_output(transform="pandas")'
    if _is_long(y := as_pandas(y)):
        raise InputError(
            f"y names its items, and X has no index to match them with; {keep}, or pass "
            "pandas.DataFrame(X) if the items are the row numbers"
        )
    if isinstance(y, pd.DataFrame | pd.Series) and _holds_ids(y.index):
        warn(f"X has no index, so its rows are matched with those of y by position; {keep}")
    return pd.RangeIndex(n)


def _is_long(y: object) -> bool:
    is_table = isinstance(y, pd.DataFrame) and bool(candidates(y, "worker"))
    return is_table or isinstance(y, str | os.PathLike)


def _holds_ids(index: pd.Index) -> bool:
    return index.name is not None or index.dtype.kind not in "iu"


def read_answers(y: Any, rows: pd.Index) -> Answered:
    """See `CrowdClassifier.fit`. ``rows`` is from `item_ids`."""
    if y is None:
        raise InputError("the estimator requires y to be passed, but the target y is None")
    if isinstance(y, Annotations):
        if y.n_items > len(rows):
            raise InputError(f"y has {y.n_items} items, and X has only {len(rows)} rows")
        a = replace(y, n_items=len(rows))
        return Answered(a, np.arange(y.n_classes), np.arange(y.n_workers))
    y = as_pandas(y)
    if _is_long(y):
        crowd = read_crowd(y)
        if rows.has_duplicates:
            raise InputError("the index of X names an item twice")
        return _at_rows(crowd, Inputs("X", rows, None).rows_of(crowd.items, crowd.name), rows)
    if isinstance(y, pd.DataFrame | pd.Series):
        y = _in_order_of(rows, y)
    wide = np.asarray(y, object if isinstance(y, list | tuple | pd.DataFrame) else None)
    if wide.ndim not in (1, 2, 3) or len(wide) != len(rows):
        raise InputError(f"y needs a row for each of the {len(rows)} rows of X; got {wide.shape}")
    if wide.ndim == 3:
        item, worker = np.nonzero(wide.any(2))
        a = Annotations.create(item, worker, wide[item, worker] > 0, n_workers=wide.shape[1])
        return read_answers(a, rows)
    if not isinstance(y, pd.DataFrame | list) and wide.shape[1:] == (1,):
        wide = column_or_1d(wide, warn=True)
    if wide.ndim == 1 and wide.dtype.kind == "f":
        check_classification_targets(wide[~np.isnan(wide)])
    wide = wide.reshape(len(rows), -1)
    item, worker = np.nonzero(pd.notna(wide))
    names = y.columns[worker] if isinstance(y, pd.DataFrame) else worker
    long = pd.DataFrame({"item": item, "worker": names, "label": wide[item, worker]})
    crowd = read_crowd(long, keep_case=True, tick_sep="|")
    return _at_rows(crowd, crowd.items.to_numpy(), rows)


def _in_order_of(rows: pd.Index, y: Any) -> Any:
    """Rows are matched by position, unless both indexes hold the same ids in different orders."""
    # Unnamed integers are row numbers, unless X has been shuffled.
    counts_rows = not _holds_ids(rows) and rows.is_monotonic_increasing
    if counts_rows or not _holds_ids(y.index) or y.index.equals(rows) or len(y) != len(rows):
        return y
    if rows.is_unique and y.index.is_unique and rows.isin(y.index).all():
        return y.loc[rows]
    if rows.isin(y.index).any() or (rows.name is not None and rows.name == y.index.name):
        examples = first_few(rows.symmetric_difference(y.index), 3)
        doubt = f"the indexes of X and y name different items, such as {examples}"
        if _holds_ids(rows):
            raise InputError(f"{doubt}; pass y.loc[X.index], or an array to match by position")
        warn(f"{doubt}, and the rows are matched by position; pass y.loc[X.index], or an array")
    return y


def _at_rows(crowd: Crowd, row: np.ndarray, rows: pd.Index) -> Answered:
    """``row`` is that of each of the crowd's items."""
    gold = None
    if crowd.gold is not None:
        label, known = np.zeros(len(rows), np.int32), np.zeros(len(rows), bool)
        label[row], known[row] = crowd.gold
        gold = Gold(label, known)
    annotations = replace(crowd, item=row[crowd.item], items=rows).annotations()
    return Answered(annotations, crowd.classes.to_numpy(), crowd.workers.to_numpy(), gold)
