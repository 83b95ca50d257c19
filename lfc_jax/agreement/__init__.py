"""How much more the workers agree than chance would have them.

It runs on the host in float64, on concrete arrays, in memory that follows the annotations.
"""

from lfc_jax.agreement.coefficients import gwet_ac1, krippendorff_alpha
from lfc_jax.agreement.intraclass import intraclass_correlations

__all__ = ["gwet_ac1", "intraclass_correlations", "krippendorff_alpha"]
