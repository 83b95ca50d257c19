"""How the sides of a benchmark are timed."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import pandas as pd


def time_sides(
    sides: Mapping[str, Callable[[], Any]], repeats: int
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Each side's first call, the median of its later calls, and its last result.

    The sides take turns, so that a slow spell of the machine falls on all of them.
    """
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    results = {}
    for _ in range(repeats + 1):
        for name, side in sides.items():
            start = time.perf_counter()
            results[name] = jax.block_until_ready(side())
            seconds[name].append(time.perf_counter() - start)
    rows = {name: (s[0], statistics.median(s[1:])) for name, s in seconds.items()}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["cold_s", "warm_s"])
    return table.rename_axis("side"), results


def machine() -> str:
    """The hardware and the JAX that a timing was taken on."""
    device = jax.devices()[0].device_kind
    return f"{device}, {os.cpu_count()} {platform.machine()} cores, jax {jax.__version__}"
