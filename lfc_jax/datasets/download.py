"""The 12 truth-inference sets, from the user's data folder or from where they are published."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pooch

from lfc_jax.errors import InputError, check_choice
from lfc_jax.io.public import PublicSet
from lfc_jax.io.sources.files import PathLike

REPOSITORY = "yuan-li/truth-inference-at-scale"
ADDRESS = f"https://raw.githubusercontent.com/{REPOSITORY}/621789b2d57324d3559dc973b2613d2296d73f55"

_FILES, _OWN_FILES = ("label.csv", "truth.csv"), ("annotations.csv", "gold.csv")


@cache
def _sources() -> pd.DataFrame:
    """By name, each set's folder in the repository and the SHA-256 of its two files."""
    with files(__package__).joinpath("sources.csv").open() as file:
        return pd.read_csv(file, index_col="name")


TRUTH_INFERENCE: tuple[str, ...] = tuple(_sources().index)
"""The names that `load` takes."""


def load(name: str, data_dir: PathLike | None = None, *, address: str = ADDRESS) -> PublicSet:
    """One of the 12 truth-inference sets, with its gold labels and its credit.

    It is read from ``truth_inference/<name>`` in the data folder, if that is there. Otherwise it is
    downloaded once, checked against its SHA-256, and kept in the user's cache.

    Args:
        name: One of `TRUTH_INFERENCE`.
        data_dir: The data folder; by default ``$LFC_JAX_DATA``.
        address: Where the repository's files are served, such as a mirror's.

    Raises:
        InputError: The download failed, or a file is not the one that was published.
    """
    check_choice("name", name, TRUTH_INFERENCE)
    root, source = data_dir or os.environ.get("LFC_JAX_DATA"), _sources().loc[name]
    own = [Path(root or "", "truth_inference", name, x).expanduser() for x in _OWN_FILES]
    if not (root and all(path.is_file() for path in own)):
        own = [_fetched(address, name, f"{source['folder']}/{x}", str(source[x])) for x in _FILES]
    annotations, gold = (pd.read_csv(path) for path in own)
    labels = gold.set_index("item").iloc[:, 0].rename("label")
    credit = (
        "Labelled by the crowd workers of its original study, and gathered by Li, Rubinstein and "
        f"Cohn 2019, whose repository {REPOSITORY} has it in {source['folder']}."
    )
    return PublicSet(name, annotations, labels[labels.index.isin(annotations["item"])], credit)


def _fetched(address: str, name: str, path: str, sha256: str) -> Path:
    url, folder = f"{address.rstrip('/')}/{quote(path)}", pooch.os_cache("lfc-jax") / "data" / name
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", Path(path).name, folder))
    except ValueError as error:
        raise InputError(f"{url}: is not the file that was published; nothing was kept") from error
    except OSError as error:
        raise InputError(
            f"{url}: cannot be downloaded ({error}); docs/data.md says how to give a copy"
        ) from error
