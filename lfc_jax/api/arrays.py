"""`Annotations` and `Gold`, where the shell takes tables. Their codes are the ids."""

import jax
import numpy as np
import pandas as pd

from lfc_jax.annotations import Annotations, Gold
from lfc_jax.errors import InputError
from lfc_jax.io.reading import Reading


def as_table(annotations: Annotations, reading: Reading) -> tuple[pd.DataFrame, Reading]:
    """A row for each annotation, and the options that read them as the core would."""
    a = jax.device_get(annotations)
    if np.ndim(a.weight) != 1 or (a.label.ndim > 1 and a.label.dtype != bool) or a.label.ndim > 2:
        raise InputError(
            "Annotations must be of one crowd, with classes, sets or numbers as labels"
        )
    if not np.isin(a.weight, (0, 1)).all():
        raise InputError(
            "a table has no weights, and these Annotations have others than 0 and 1; use the "
            "functions of lfc_jax.aggregation"
        )
    real = np.asarray(a.weight) > 0
    label = a.label[real]
    cells = label if label.ndim == 1 else [np.flatnonzero(row).tolist() for row in label]
    frame = pd.DataFrame({"item": a.item[real], "worker": a.worker[real], "label": cells})
    implied: Reading = {"repeats": "keep"}
    if label.dtype.kind != "f":
        implied["classes"] = list(range(a.n_classes))
    return frame, implied | reading


def as_labels(gold: Gold) -> pd.Series | None:
    """The known labels by item, or None if there is none."""
    label, known = np.asarray(gold.label), np.asarray(gold.known)
    if label.ndim != 1:
        raise InputError("Gold must have a class or a number for each item; give a table instead")
    return pd.Series(label)[known] if known.any() else None
