"""On the jobs of `snapshots`, a named method gives what the last release gave.

The default may get better, and keeps only its columns.
"""

import csv
import json
from pathlib import Path

import pytest

from tests.printed import assert_prints
from tests.stored import snapshots

RELEASED = json.loads(Path(__file__).with_name("snapshots-2.json").read_text())
DEFAULTS = "guarded", "robust"


@pytest.mark.parametrize("job", RELEASED)
def test_the_result_is_the_released_one(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = RELEASED[job]
    columns = {
        name: next(csv.reader([released[name].partition("\n")[0]], delimiter=" "))
        for name in ("items", "workers")
    }
    found = snapshots.snapshot(snapshots.JOBS[job](), columns)
    assert found["method"] == released["method"]
    if found["method"] not in DEFAULTS and job != "regression auto, alone":
        # The verdicts beside the trusted workers have been corrected since.
        for name in ["items"] if "trusted" in job else columns:
            assert_prints(found[name], released[name], tolerance=2e-4)


@pytest.mark.parametrize(
    "changed", ["cat 0.912 on 1,200", "dog 0.910 on 1,200", "cat 0.910 on 1,201", "cat 0.910"]
)
def test_a_changed_word_or_number_is_noticed(changed):
    assert_prints("cat  0.911 on 1,200", "cat 0.910 on 1,200", tolerance=2e-4)
    with pytest.raises(AssertionError):
        assert_prints(changed, "cat 0.910 on 1,200", tolerance=2e-4)
