"""Refuse JSON that is nested so deeply that parsing or printing it would exhaust the stack."""

import re

import numpy as np

from lfc_jax.io.limits import MAX_JSON_DEPTH, check_limit

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHERS = bytes(set(range(256)) - set(b"[{]}"))


def check_nesting(name: object, data: bytes) -> None:
    """Brackets within texts do not count. Finding the texts is slow, so it waits for a reason."""
    if _depth(data) > MAX_JSON_DEPTH:
        depth = _depth(_STRING.sub(b"", data))
        check_limit(name, depth, MAX_JSON_DEPTH, "levels of lists and objects", "flatten it")


def _depth(data: bytes) -> int:
    steps = np.frombuffer(data.translate(_STEPS, _OTHERS), np.int8)
    return int(steps.cumsum(dtype=np.int32).max(initial=0))
