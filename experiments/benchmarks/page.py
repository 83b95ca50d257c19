"""The performance page and its plot, from the results of every back end that has been run."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from experiments.benchmarks.cases import CASES
from experiments.records import replacing

_TEXT = Path(__file__).with_name("page.md")
_NAMES = {"cpu": "CPU", "gpu": "GPU", "tpu": "TPU"}


def write_page(results: Path, page: Path) -> None:
    """The plot goes beside the page."""
    runs = [json.loads(path.read_text()) for path in sorted(results.glob("*.json"))]
    measured = {run["machine"]["platform"] for run in runs}
    missing = [name for platform, name in _NAMES.items() if platform not in measured]
    unmeasured = f"Unmeasured: {' and '.join(missing)}." if missing else ""
    sections = "\n".join(map(_section, runs))
    with replacing(page) as draft:
        draft.write_text(_TEXT.read_text("utf-8").format(unmeasured=unmeasured, sections=sections))
    with replacing(page.with_suffix(".png")) as draft:
        _plot(runs).savefig(draft, dpi=100)


def _section(run: dict[str, Any]) -> str:
    machine, cases = run["machine"], run["cases"]
    memory = ["host_gb"] + ["device_gb"] * (machine["platform"] != "cpu")
    header = [
        "job",
        "side",
        "cold, s",
        "warm, s",
        "÷ ours",
        *(m[:-3] + ", GB" for m in memory),
        "result",
    ]
    rows = [header, ["---"] * len(header)]
    for name, case in CASES.items():
        sides = cases.get(name, {}) if name != "bandwidth" else {}
        for side, row in sides.items():
            times = _number(_seconds(row) / _seconds(sides["ours"])) if "ours" in sides else ""
            cells = [_number(row["cold_s"]), _number(row["warm_s"]), times * (side != "ours")]
            check = f"{case.check} {_number(row['check'])}" if case.check else ""
            title = case.title * (side == next(iter(sides)))
            rows.append([title, side, *cells, *(_number(row[m]) for m in memory), check])
    lines = [
        f"## {machine['hardware'].split(',')[0]}",
        "",
        f"{machine['hardware']}; {machine['software']}. {_codes(cases)}",
        "",
    ]
    lines += [f"| {' | '.join(row)} |" for row in rows]
    if "1M" in cases and "10M" in cases:
        small, large = cases["1M"]["ours"], cases["10M"]["ours"]
        time, peak = (large[key] / small[key] for key in ("warm_s", "host_gb"))
        lines += [
            "",
            f"From 1M to 10M annotations, time grows {time:.1f}× and host memory {peak:.1f}×.",
        ]
    if len(cases.get("bandwidth", {})) == 2:
        ours, copy = (row["check"] for row in cases["bandwidth"].values())
        lines += [
            "",
            f"EM moves {ours:,.0f} GB/s, which is {ours / copy:.0%} of a large copy's {copy:,.0f}.",
        ]
    return "\n".join(lines) + "\n"


def _codes(cases: dict[str, dict[str, Any]]) -> str:
    """The code that each job was measured on, as `lfc_jax.provenance` names it."""
    jobs = defaultdict(list)
    for name, sides in cases.items():
        code = sides.get("ours", {}).get("code")
        jobs[f"`{code}`" if code else "an earlier one, not recorded"].append(name)
    each = [f"{code} for {', '.join(names)}" for code, names in jobs.items()]
    return f"Code: {'; '.join(each if len(jobs) > 1 else jobs)}."


def _plot(runs: list[dict[str, Any]]) -> Figure:
    bars = [
        [
            (
                f"{CASES[name].title.replace(chr(96), '')}\nagainst {side}",
                _seconds(row) / _seconds(sides["ours"]),
            )
            for name, sides in run["cases"].items()
            for side, row in sides.items()
            if name != "bandwidth" and "ours" in sides and not side.startswith(("ours", "release"))
        ]
        for run in runs
    ]
    heights = [0.9 + 0.42 * len(some) for some in bars]
    figure = Figure((8, sum(heights)), layout="constrained")
    panels = figure.subplots(len(runs), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, run, some in zip(panels, runs, bars, strict=True):
        labels, times = [label for label, _ in some], [ratio for _, ratio in some]
        drawn = axes.barh(labels, [t - 1 for t in times], 0.6, left=1)
        axes.bar_label(drawn, [f"{_number(t)}×" for t in times], padding=3)
        axes.axvline(1, color="0.3", linewidth=1)
        axes.set_title(run["machine"]["hardware"].split(",")[0], fontsize=10)
        axes.set(xscale="log")
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        axes.tick_params(labelsize=8)
        axes.invert_yaxis()
    axes.set_xlabel("the peer's time ÷ ours, warm")
    return figure


def _seconds(row: dict[str, float]) -> float:
    return row["warm_s"] or row["cold_s"]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
