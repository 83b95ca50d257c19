"""Each batch counts once in a saved fit, however often it is run, and whatever runs beside it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lfc_jax import InputError, aggregate
from lfc_jax.cli import aggregate as command
from lfc_jax.tasks import batches
from tests.toy import crowd_table

# The days have the same ids, as numbered rows would, and differ only in their answers.
DAYS = [crowd_table(seed)[0] for seed in range(6)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def add(frame, path, method="ds", **options):
    result = aggregate(frame, method, prior=path if path.exists() else None, **options)
    result.save_fit(path)
    return result


def days_in(path):
    stored = json.loads(path.read_text())
    assert sum(stored["weight"]) == pytest.approx(4 * stored["items"], rel=0.01)
    return stored["items"] / 200


@pytest.mark.parametrize(("method", "task"), [("ds", "classification"), ("gaussian", "regression")])
def test_a_rerun_gives_the_same_labels_and_the_same_fit(path, method, task):
    for day in DAYS[:3]:
        first, saved = add(day, path, method, task=task), path.read_text()
        again = add(day[::-1], path, method, task=task)
        assert "is in" in again.summary and "already" not in first.summary
        assert_frame_equal(again.to_frame(), first.to_frame(), check_exact=True)
        assert path.read_text() == saved
    assert days_in(path) == 3


def test_an_older_batch_has_all_the_others_as_its_history(path, tmp_path):
    for day in DAYS[:3]:
        add(day, path)
    DAYS[1].to_csv(tmp_path / "again.csv", index=False)
    again = add(tmp_path / "again.csv", path, corrections={0: "1", 1: "2", 2: "3"})
    assert "learned on 400 items" in again.summary
    assert days_in(path) == 3


def test_a_history_that_gave_way_stays_so_and_a_rerun_finds_the_same_change(path):
    changed = DAYS[1].assign(label=(DAYS[1]["label"] + (DAYS[1]["worker"] == 7)) % 3)
    add(DAYS[0], path, "auto")
    first, saved = add(changed, path, "auto"), path.read_text()
    assert "no longer answers as in the prior: '7'" in first.summary
    stored = json.loads(saved)
    length = np.bincount(stored["worker"], stored["weight"])[stored["workers"].index(7)]
    assert length == pytest.approx((changed["worker"] == 7).sum(), abs=3)
    assert_frame_equal(add(changed, path, "auto").to_frame(), first.to_frame())
    assert path.read_text() == saved


def test_old_batches_are_added_up_and_still_count_once(path, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_APART", 2)
    for day in DAYS[:5]:
        add(day, path)
    assert (len(json.loads(saved := path.read_text())["batches"]), days_in(path)) == (3, 5)
    summary = add(DAYS[0], path).summary
    assert "the 2 that were added up with it" in summary and "learned on 400 items" in summary
    assert path.read_text() == saved


def test_runs_that_save_at_once_are_all_counted(path):
    add(DAYS[0], path)
    results = [aggregate(day, "ds", prior=path) for day in (*DAYS[1:4], DAYS[1])]
    results.append(aggregate(DAYS[4], "ds", prior=aggregate(DAYS[5], "ds", prior=path)))
    start = Barrier(len(results))
    with ThreadPoolExecutor(len(results)) as pool:
        list(pool.map(lambda result: (start.wait(), result.save_fit(path)), results))
    assert days_in(path) == 6


def test_the_command_keeps_a_batch_that_was_saved_while_it_ran(lfc, write, path, monkeypatch):
    flags = "aggregate", write(DAYS[0].to_csv(index=False)), "--method", "ds", "--save-fit", path
    with monkeypatch.context() as patch:
        patch.setattr(command, "say", lambda _: add(DAYS[1], path))
        assert (lfc(*flags)[0], days_in(path)) == (0, 2)
    assert (lfc(*flags)[0], days_in(path)) == (0, 1)  # With no --prior, it starts a new fit.


def test_a_backup_as_the_prior_undoes_a_batch(path, tmp_path):
    add(DAYS[0], path)
    backup = shutil.copy(path, tmp_path / "backup.json")
    add(DAYS[1], path)
    aggregate(DAYS[2], "ds", prior=backup).save_fit(path)
    assert days_in(path) == 2


def test_another_tasks_fit_that_was_saved_meanwhile_is_left_alone(path):
    add(DAYS[0], path)
    result = aggregate(DAYS[1], "ds", prior=path)
    aggregate(DAYS[2], "vote", task="regression").save_fit(path)
    with pytest.raises(InputError, match="cannot be added"):
        result.save_fit(path)
    assert json.loads(path.read_text())["classes"] == []


@pytest.mark.parametrize("version", [1, 2])
def test_runs_share_a_fit_of_an_earlier_format(path, version):
    shutil.copy(Path(__file__).parents[1] / "stored" / f"fit-v{version}.json", path)
    items = json.loads(path.read_text())["items"]
    frames = [pd.DataFrame({"item": [x], "worker": "good", "label": "dog"}) for x in "aba"]
    for result in [aggregate(frame, "ds", prior=path) for frame in frames]:
        result.save_fit(path)
    assert json.loads(path.read_text())["items"] == items + 2


@pytest.mark.parametrize(
    ("label", "task", "expected"),
    [
        (["cat", "dog"], "classification", "51b1b36f01124345"),
        (["cat", "dog|cat"], "classification", "e3555845b9df7358"),
        ([1.5, 2.0], "regression", "8d78c12cdef60dcd"),
    ],
)
def test_the_ids_that_saved_fits_hold_do_not_change(label, task, expected):
    frame = pd.DataFrame({"item": [1, 2], "worker": ["ann", "Zoë"], "label": label})
    assert batches.batch_id(aggregate(frame, "vote", task=task).crowd) == expected
