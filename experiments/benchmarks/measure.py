"""The benchmarks' child process. It prints one line of JSON."""

import compileall
import json
import os
import platform
import resource
import statistics
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from experiments.benchmarks import release
from experiments.benchmarks.cases import CASES, RELEASED, Setting


def machine() -> dict[str, Any]:
    """The hardware, the JAX and the code that the timings are taken on."""
    import jax

    import lfc_jax

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    host = f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}"
    device = jax.devices()[0]
    return {
        "platform": device.platform,
        "hardware": host if device.platform == "cpu" else f"{device.device_kind}, with {host}",
        "software": f"Python {platform.python_version()}, jax {jax.__version__}",
        "code": lfc_jax.provenance(Path(__file__).parent)["code"],
    }


def prepare(case: str, scratch: str) -> dict[str, Any]:
    """Write the case's simulated file, unless it is there, and our bytecode, as pip would."""
    from experiments.benchmarks.crowds import write_crowd, write_sentences, write_studio_export

    compileall.compile_dir(Path(__file__).parents[2] / "lfc_jax", quiet=1)
    if CASES[case].crowd and not (path := Path(scratch, CASES[case].crowd)).exists():
        {".conll": write_sentences, ".json": write_studio_export}.get(path.suffix, write_crowd)(
            path
        )
    return {}


def measure(case: str, scratch: str, side: str, device: str, data_dir: str) -> dict[str, Any]:
    """The first call, the median of the later ones, and the peak memory."""
    module, name = CASES[case].sides[side].split(".")
    code = release.source() if side == RELEASED else str(Path(__file__).parents[2])
    sys.path.insert(0, code)
    os.environ["PYTHONPATH"] = code
    build = getattr(import_module(f"experiments.benchmarks.{module}"), name)
    run = build(Setting(Path(scratch, CASES[case].crowd), device, data_dir or None))
    seconds = []
    while len(seconds) <= min(CASES[case].repeats, 1 if sum(seconds) > 30 else 9):
        start = time.perf_counter()
        check = run()
        seconds.append(time.perf_counter() - start)
    whose = resource.RUSAGE_CHILDREN if module == "commands" else resource.RUSAGE_SELF
    peak = resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    row = {
        "cold_s": seconds[0],
        "warm_s": statistics.median(seconds[1:]) if seconds[1:] else None,
        "host_gb": peak / 1e9,
        "device_gb": _device_peak(side) if device != "cpu" and module != "commands" else None,
        "check": check() if callable(check) else check,
    }
    return {key: None if value is None else float(f"{value:.4g}") for key, value in row.items()}


def _device_peak(side: str) -> float | None:
    if side.startswith("PyTorch"):
        return sys.modules["torch"].cuda.max_memory_allocated() / 1e9 or None
    if side.startswith("ours"):
        return sys.modules["jax"].local_devices()[0].memory_stats()["peak_bytes_in_use"] / 1e9
    return None


if __name__ == "__main__":
    # A cache from an earlier run would make a cold call warm, and a pool would hide the peak.
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    action = {"machine": machine, "prepare": prepare, "time": measure}[sys.argv[1]]
    try:
        print(json.dumps(action(*sys.argv[2:])))
    except (ImportError, ValueError) as error:
        sys.exit(f"{error}")
