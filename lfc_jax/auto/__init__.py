"""The default method on arrays: `plan` on the host, and then a pure `fit`.

>>> import jax
>>> from lfc_jax import Annotations
>>> crowd = Annotations.create([0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2], [0, 0, 1, 1, 1, 1])
>>> jax.jit(fit)(jax.random.key(0), crowd, plan(crowd)).labels.tolist()
[0, 1]
"""

from lfc_jax.auto.family import Fit, Plan
from lfc_jax.auto.settings import Settings
from lfc_jax.auto.stages import fit, plan

__all__ = ["Fit", "Plan", "Settings", "fit", "plan"]
