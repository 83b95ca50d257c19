"""A crowd's tags for sentences, with the sentences."""

from typing import Any

from lfc_jax.io.conll import read_conll
from lfc_jax.io.crowd import Crowd
from lfc_jax.io.features import Inputs


def read_sequences(source: Any, **reading: Any) -> tuple[Crowd, Inputs]:
    """Row i of the inputs is the crowd's item i."""
    tagged = read_conll(source)
    crowd = tagged.crowd()
    return crowd, tagged.inputs().select(crowd.items, crowd.name)
