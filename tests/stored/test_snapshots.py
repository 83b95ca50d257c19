"""Every task gives what the last release gave, on the jobs of `snapshots`."""

import json
from pathlib import Path

import pytest

from tests.printed import assert_prints
from tests.stored import snapshots

RELEASED = json.loads(Path(__file__).with_name("snapshots-2.json").read_text())


@pytest.mark.parametrize("job", RELEASED)
def test_the_result_is_the_released_one(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part, text in snapshots.snapshot(snapshots.JOBS[job]()).items():
        assert_prints(text, RELEASED[job][part], tolerance=2e-4)


@pytest.mark.parametrize(
    "changed", ["cat 0.912 on 1,200", "dog 0.910 on 1,200", "cat 0.910 on 1,201", "cat 0.910"]
)
def test_a_changed_word_or_number_is_noticed(changed):
    assert_prints("cat  0.911 on 1,200", "cat 0.910 on 1,200", tolerance=2e-4)
    with pytest.raises(AssertionError):
        assert_prints(changed, "cat 0.910 on 1,200", tolerance=2e-4)
