"""Public data sets, read from a folder of the user's. None ships with the package."""

from lfc_jax.datasets.candidate_study import STUDY_SETS, Dataset, load_study_set
from lfc_jax.datasets.location import data_folder

__all__ = ["STUDY_SETS", "Dataset", "data_folder", "load_study_set"]
