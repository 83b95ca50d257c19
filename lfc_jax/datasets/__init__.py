"""Public data sets, read from a folder of the user's. None ships with the package."""

from lfc_jax.datasets.location import data_folder

__all__ = ["data_folder"]
