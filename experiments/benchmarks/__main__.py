"""Run the benchmarks on this back end, and write docs/performance.md with its plot.

``python -m experiments.benchmarks``. Each side runs in a process of its own, so that its first call
is cold and its peak memory is its own. A side whose peer or data is missing is skipped.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.benchmarks.cases import CASES

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--data-dir")
    parser.add_argument("--scratch", type=Path, help="keeps the simulated files, about 1 GB")
    parser.add_argument("--results", type=Path, default=ROOT / "experiments/results/benchmarks")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    args = parser.parse_args()

    def child(*arguments: object) -> dict | None:
        command = [sys.executable, "-m", "experiments.benchmarks.measure", *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=ROOT)
        return None if done.returncode else json.loads(done.stdout.splitlines()[-1])

    machine = child("machine") if args.only else {}
    code = machine.pop("code", None)
    if args.only and set(args.only) != set(CASES):
        path = args.results / f"{machine['platform']}.json"
        if path.exists() and json.loads(path.read_text())["machine"] != machine:
            parser.error(
                f"{path} is another machine's: run every case, or give --results and --page"
            )
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (args.scratch or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        for name in args.only:
            child("prepare", name, scratch)
            for side in CASES[name].sides:
                row = child("time", name, scratch, side, machine["platform"], args.data_dir or "")
                print(f"{name}, {side}: {row or 'skipped'}", flush=True)
                if row:
                    _record(args.results, machine, name, side, row | {"code": code})

    from experiments.benchmarks.page import against_release, write_page

    print(against_release(args.results))
    write_page(args.results, args.page)


def _record(results: Path, machine: dict, case: str, side: str, row: dict) -> None:
    """One file for each back end. A run replaces the rows that it measured."""
    path = results / f"{machine['platform']}.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    cases = stored["cases"] if stored.get("machine") == machine else {}
    cases.setdefault(case, {})[side] = row
    results.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps({"machine": machine, "cases": cases}, indent=1) + "\n")
    draft.replace(path)


if __name__ == "__main__":
    main()
