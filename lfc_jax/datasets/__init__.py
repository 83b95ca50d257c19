"""Public data sets, downloaded or read from a folder of the user's. None ships with the package."""

from lfc_jax.datasets.candidate_study import STUDY_SETS, Dataset, load_study_set
from lfc_jax.datasets.crowds import (
    CrowdDataset,
    Split,
    load_labelme,
    load_movie_reviews,
    load_music,
    load_ner,
)
from lfc_jax.datasets.download import TRUTH_INFERENCE, load
from lfc_jax.datasets.location import data_folder
from lfc_jax.io.public import PublicSet

__all__ = [
    "STUDY_SETS",
    "TRUTH_INFERENCE",
    "CrowdDataset",
    "Dataset",
    "PublicSet",
    "Split",
    "data_folder",
    "load",
    "load_labelme",
    "load_movie_reviews",
    "load_music",
    "load_ner",
    "load_study_set",
]
