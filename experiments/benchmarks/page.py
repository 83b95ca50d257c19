"""The performance page and its plot, from the results of every back end that has been run."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from experiments.benchmarks.cases import CASES, RELEASED
from experiments.records import replacing

_TEXT = Path(__file__).with_name("page.md")
_NAMES = {"cpu": "CPU", "gpu": "GPU", "tpu": "TPU"}

Sides = dict[str, dict[str, Any]]


def write_page(results: Path, page: Path) -> None:
    """The plot goes beside the page."""
    runs = [_current(json.loads(path.read_text())) for path in sorted(results.glob("*.json"))]
    runs = [run for run in runs if run["cases"]]
    measured = {run["machine"]["platform"] for run in runs}
    missing = [name for platform, name in _NAMES.items() if platform not in measured]
    unmeasured = f"There are no current figures for a {' or a '.join(missing)}." if missing else ""
    sections = "\n".join(map(_section, runs))
    with replacing(page) as draft:
        text = _TEXT.read_text("utf-8").format(unmeasured=unmeasured, sections=sections)
        draft.write_text(text, "utf-8")
    with replacing(page.with_suffix(".png")) as draft:
        _plot(runs).savefig(draft, dpi=100)


def against_release(results: Path) -> str:
    """How many times as fast as the last release each job is, which the page leaves out."""
    lines = []
    for path in sorted(results.glob("*.json")):
        for name, sides in json.loads(path.read_text())["cases"].items():
            if RELEASED in sides and "ours" in sides:
                old, new = sides[RELEASED], sides["ours"]
                cold, warm = (_seconds(old, x) / _seconds(new, x) for x in ("cold", "warm"))
                lines.append(f"{path.stem}, {name}: {cold:.2f}× cold, {warm:.2f}× warm")
    return "\n".join(lines)


def _current(run: dict[str, Any]) -> dict[str, Any]:
    """The rows that name their code, in the cases' order. A release's rows are for developers."""
    cases = {
        name: {
            side: row
            for side, row in run["cases"].get(name, {}).items()
            if row.get("code") and side != RELEASED
        }
        for name in CASES
    }
    return run | {"cases": {name: sides for name, sides in cases.items() if "ours" in sides}}


def _section(run: dict[str, Any]) -> str:
    machine, cases = run["machine"], run["cases"]
    on_device = machine["platform"] != "cpu"
    memory = ["host_gb", "device_gb"][: 1 + on_device]
    header = ["job", "cold (s)", "warm (s)", "GB (host/device)" if on_device else "GB", "result"]
    rows = []
    for name, sides in cases.items():
        for side, row in sides.items() if name != "bandwidth" else ():
            job = f"**{CASES[name].title}**" if side == "ours" else side
            peak = "/".join(_number(row[kind]) for kind in memory if row[kind])
            check = f"{CASES[name].check} {_number(row['check'])}" if CASES[name].check else ""
            rows.append([job, _number(row["cold_s"]), _number(row["warm_s"]), peak, check])
    lines = [
        f"## {machine['hardware']}",
        "",
        f"Measured with {machine['software']}, on code {_codes(cases)}.",
        "",
        f"| {' | '.join(header)} |",
        "|---" * len(header) + "|",
        *(f"| {' | '.join(row)} |" for row in rows),
    ]
    if len(cases.get("bandwidth", {})) == 2:
        ours, copy = (row["check"] for row in cases["bandwidth"].values())
        lines += [
            "",
            f"EM moves {ours:,.0f} GB/s, where a large copy moves {copy:,.0f}. That counts two "
            "index reads, a row read and a row update for each annotation and iteration.",
        ]
    return "\n".join(lines) + "\n"


def _codes(cases: dict[str, Sides]) -> str:
    """The code that each job was measured on, as `lfc_jax.provenance` names it."""
    jobs = defaultdict(list)
    for name, sides in cases.items():
        jobs[f"`{sides['ours']['code']}`"].append(name)
    each = [f"{code} for {', '.join(names)}" for code, names in jobs.items()]
    return "; ".join(each if len(jobs) > 1 else jobs)


def _plot(runs: list[dict[str, Any]]) -> Figure:
    peers = [
        {
            f"{CASES[name].title.replace('`', '')}\nagainst {side}": (row, sides["ours"])
            for name, sides in run["cases"].items()
            for side, row in sides.items()
            if name != "bandwidth" and not side.startswith("ours")
        }
        for run in runs
    ]
    heights = [1.1 + 0.48 * len(some) for some in peers]
    figure = Figure((8, sum(heights)), layout="constrained")
    panels = figure.subplots(len(runs), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, run, some in zip(panels, runs, peers, strict=True):
        for call, shift, colour in (("cold", -0.2, "0.7"), ("warm", 0.2, "C0")):
            each = [
                (i, row[f"{call}_s"], ours[f"{call}_s"])
                for i, (row, ours) in enumerate(some.values())
            ]
            ratios = {i + shift: theirs / own for i, theirs, own in each if theirs and own}
            places, times = list(ratios), list(ratios.values())
            lengths = [t - 1 for t in times]
            bars = axes.barh(places, lengths, 0.38, left=1, color=colour, label=call)
            labels = [f"{t:,.0f}×" if t >= 10 else f"{t:.1f}×" for t in times]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
        axes.axvline(1, color="0.3", linewidth=1)
        axes.set_title(run["machine"]["hardware"].split(",")[0], fontsize=10)
        axes.set_yticks(range(len(some)), list(some))
        axes.set(xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.use_sticky_edges = False
        axes.margins(x=0.12, y=0.02)
        axes.tick_params(labelsize=8)
        axes.invert_yaxis()
    panels[0].legend(loc="center right", fontsize=8)
    axes.set_xlabel("the peer's time ÷ ours (above 1, lfc-jax is faster)")
    return figure


def _seconds(row: dict[str, float], call: str) -> float:
    """A job that ran only once has no warm time."""
    return row[f"{call}_s"] or row["cold_s"]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
