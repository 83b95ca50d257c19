"""Time ``lfc review`` on 1M annotations: ``python -m experiments.benchmarks.review``.

The clock runs in headless Chromium, from a key to the frame that shows the next item. That includes
saving the answer to the disk, and the new figures. The processor time that the server and the
browser spend on an answer depends less on what else the machine is doing.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from experiments.benchmarks.crowds import write_crowd
from experiments.records import RESULTS, save
from experiments.timing import machine

ANNOTATIONS, ITEMS, CLASSES, WORKERS = 1_000_000, 200_000, 10, 1000
JOBS = {
    "classes, texts": ["--features", "texts.csv"],
    "classes, images": ["--features", "images.csv"],
    "ratings, texts": ["--features", "texts.csv", "--task", "regression"],
}
_PICTURES, _PIXELS = 20, (1024, 768)
_PAUSE_S = 0.15

_WATCH = """() => {
  window.shown = new Promise((resolve) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
      });
      observer.observe(document.getElementById("name"), { childList: true });
    }, { once: true, capture: true });
  });
}"""


def write_job(folder: Path) -> Path:
    """The annotations, with a text and one of a few pictures for each item."""
    write_crowd(crowd := folder / f"{ANNOTATIONS}-{CLASSES}-{WORKERS}.csv")
    rng, items = np.random.default_rng(0), pd.RangeIndex(ITEMS, name="item")
    texts = [f"Text {item}. {'It has a few more words. ' * 12}" for item in items]
    pd.DataFrame({"text": texts}, items).to_csv(folder / "texts.csv")
    for number in range(_PICTURES):
        noise = Image.fromarray(rng.integers(256, size=(96, 128, 3), dtype=np.uint8))
        noise.resize(_PIXELS).save(folder / f"{number}.jpg")
    paths = [f"{item % _PICTURES}.jpg" for item in items]
    pd.DataFrame({"image": paths}, items).to_csv(folder / "images.csv")
    return crowd


def milliseconds(page: Page, queue: str, answers: int) -> np.ndarray:
    """How long the next item took after each answer."""
    page.click(f"[data-queue={queue}]")
    page.wait_for_selector(f"[data-queue={queue}][aria-pressed=true]")
    times = []
    for number in range(answers):
        time.sleep(_PAUSE_S)
        page.evaluate(_WATCH)
        page.keyboard.press(str(number % CLASSES))
        times.append(page.evaluate("shown"))
    return np.array(times)


def cpu_seconds(server: int) -> np.ndarray:
    """Of the server, and of the browser's processes."""
    browser = [x for x in psutil.Process().children(recursive=True) if "chrom" in x.name()]
    sides = [psutil.Process(server)], browser
    return np.array([sum(sum(x.cpu_times()[:2]) for x in side) for side in sides])


def time_job(page: Page, crowd: Path, options: list[str], answers: int) -> dict[str, dict]:
    files = ["--audit", "audit.csv", "--corrections", "corrections.csv"]
    for name in files[1::2]:
        crowd.with_name(name).unlink(missing_ok=True)
    command = [sys.executable, "-m", "lfc_jax", "review", crowd.name, *files, *options]
    command += ["--audit-size", str(answers)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    began, rows = time.perf_counter(), {}
    with subprocess.Popen(
        command, cwd=crowd.parent, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = server.stdout.readline()
            start = time.perf_counter() - began
            page.goto(link)
            page.wait_for_selector("main[aria-busy=false]")
            for queue in "audit", "doubtful":
                before = cpu_seconds(server.pid)
                times = milliseconds(page, queue, answers - (queue == "audit"))
                median, high, most = np.percentile(times, [50, 95, 100])
                rows[queue] = {"median_ms": median, "p95_ms": high, "max_ms": most}
                spent = 1000 * (cpu_seconds(server.pid) - before) / len(times)
                rows[queue] |= {"server_cpu_ms": spent[0], "browser_cpu_ms": spent[1]}
                rows[queue] |= {"start_s": start, "load": os.getloadavg()[0]}
        finally:
            server.terminate()
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=200, help="in each queue")
    settings = parser.parse_args()
    path = shutil.which(os.environ.get("LFC_JAX_CHROMIUM", "chromium"))
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        crowd = write_job(Path(folder))
        page = playwright.chromium.launch(executable_path=path).new_page()
        rows = {
            (job, queue): row
            for job, options in JOBS.items()
            for queue, row in time_job(page, crowd, options, settings.answers).items()
        }
    table = pd.DataFrame(rows).T.rename_axis(["job", "queue"]).round(1)
    save(table.assign(machine=machine()), RESULTS / "review_speed.csv", settings)


if __name__ == "__main__":
    main()
