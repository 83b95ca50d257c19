"""``lfc_jax.compare``: methods × seeds × grids on one data set."""
