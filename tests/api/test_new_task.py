"""A new task is a kind of label, a name, and one row. This one's answers are compass bearings."""

import io

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError, aggregate, report
from lfc_jax.data.kind import LabelKind, Labels
from lfc_jax.tasks import TASKS
from lfc_jax.tasks.by_distance import ByDistance


class Bearing(LabelKind):
    def parse(self, table):
        cell, written = pd.factorize(table.columns["label"])
        return Labels(cell, np.array([float(x.removesuffix("°")) for x in written]), pd.Index([]))

    def distance(self, one, other):
        return abs((one - other + 180) % 360 - 180)

    def write(self, label, classes):
        return [f"{x:g}°" for x in label]


class Bearings(ByDistance):
    name, kind = "bearing", Bearing()


@pytest.fixture(autouse=True)
def one_row(monkeypatch):
    monkeypatch.setitem(TASKS, "bearing", f"{__name__}:Bearings")


@pytest.fixture
def job():
    """Five workers, from steady to lost, give three bearings for each of 200 items."""
    rng = np.random.default_rng(0)
    truth, worker = rng.uniform(0, 360, 200), rng.random((200, 5)).argsort(1)[:, :3]
    said = (truth[:, None] + rng.normal(0, np.array([2, 8, 20, 45, 120])[worker])).round() % 360
    columns = {"item": np.repeat(range(200), 3), "worker": worker.ravel(), "label": said.ravel()}
    return pd.DataFrame(columns).assign(label=lambda x: x["label"].map("{:g}°".format)), truth


def test_the_medoid_and_agreement_follow_from_the_distance(lfc, write):
    path = write("item,worker,label\nt,a,350°\nt,b,0°\nt,c,20°\nu,a,90°\nu,b,90°\n")
    status, out, summary = lfc("aggregate", path, "--task", "bearing", "--method", "vote")
    assert status == 0 and "Read 5 annotations of 2 items by 3 workers" in summary
    assert pd.read_csv(io.StringIO(out))["label"].tolist() == ["0°", "90°"]
    # Within t the three distances are 10, 20 and 30. All ten pairs add up to 580.
    observed, expected = 2 * 60 / 2 / 5, 2 * 580 / (5 * 4)
    alpha = report.agreement(aggregate(path, task="bearing"))
    assert alpha == pytest.approx(1 - observed / expected)


def test_workers_are_scored_and_weighed(job):
    frame, truth = job

    def error(result):
        return Bearing().distance(result.labels.str[:-1].astype(float), truth).mean()

    result = aggregate(frame, task="bearing")
    assert result.workers["accuracy"].is_monotonic_decreasing
    assert error(result) < 0.9 * error(aggregate(frame, "vote", task="bearing"))


def test_it_is_reported(job, tmp_path):
    result = aggregate(job[0], task="bearing")
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Two answers differ by their distance" in page and "--audit" not in page
    assert f"<bdi>{next(iter(report.least_certain(result)['answers'].iloc[0]))}</bdi>" in page
    assert f"{result.workers['accuracy'].min():.0%}" in page


def test_what_it_lacks_is_refused(job):
    with pytest.raises(InputError, match="--task bearing cannot take --trusted"):
        aggregate(job[0], task="bearing", trusted="0")
