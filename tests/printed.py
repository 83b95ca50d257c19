"""Compare printed results, whose last digits differ between machines and library versions."""

import contextlib
import io
import re

import pandas as pd
import pytest

_NUMBER = re.compile(r"(?<![\w.])(-?\d[\d,]*(?:\.\d*)?(?:e[-+]?\d+)?)")


def assert_prints(found, expected, tolerance=2e-3):
    """The words are equal. A number may be off by ``tolerance``, or by one in its last digit."""
    ours, theirs = (_NUMBER.split(text) for text in (found, expected))
    words = [["".join(part.split()) for part in parts[::2]] for parts in (ours, theirs)]
    assert words[0] == words[1], f"printed:\n{found}\nexpected:\n{expected}"
    for one, other in zip(ours[1::2], theirs[1::2], strict=True):
        decimals = len(other.partition(".")[2].partition("e")[0])
        step = 1.001 * 10.0**-decimals if decimals else 0
        near = pytest.approx(_value(other), rel=tolerance, abs=max(step, tolerance))
        assert _value(one) == near, f"printed:\n{found}\nexpected:\n{expected}"


def _value(text):
    return float(text.replace(",", ""))


def output_of(code, name):
    """What a program prints, with tables in full whatever the terminal's width."""
    printed, whole = io.StringIO(), ("display.max_columns", None, "display.width", 100)
    with contextlib.redirect_stdout(printed), pd.option_context(*whole):
        exec(compile(code, name, "exec", dont_inherit=True), {"__name__": "__main__"})
    return re.sub(r"Code [0-9a-f]{16}", "Code ...", printed.getvalue())
