from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lfc_jax import aggregate
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.remarks import Level
from lfc_jax.report.tables import worst_first
from lfc_jax.report.verdict import judge
from tests.report.crowds import crowd, one_dissent, skilled


def verdict(frame, **options):
    return judge(Evidence(aggregate(frame, "vote", **options)))


def text_of(step):
    return " ".join(step.parts)


def unconfirmed():
    """One answer in twenty is rare, and is given at random."""
    frame = skilled([1] * 3, items=1000, classes=1)
    return frame.assign(
        label=np.random.default_rng(0).choice(["ok", "fault"], 3000, p=[0.95, 0.05])
    )


CASES = {
    "sound": (skilled([0.98] * 5), Level.INFO, "workers share cannot be seen", "--audit-out"),
    "few answers": (skilled([0.75] * 3), Level.CARE, "Agreement is low", "--suggest-out"),
    "many answers": (skilled([0.6] * 12), Level.CARE, "Agreement is low", "Read the least"),
    "chance": (skilled([0.2] * 5), Level.POOR, "near chance", "Read the least"),
    "no overlap": (skilled([1] * 3).iloc[::4], Level.POOR, "cannot check", "second worker"),
    "little overlap": (skilled([1] * 2).drop(range(0, 200, 2)), Level.CARE, "100 of", "second"),
    "few items": (crowd(t="a a", u="b b"), Level.CARE, "only 4 answers", "more items"),
    "one dissent": (one_dissent(), Level.CARE, "93.75% of the time", "collect more like"),
    "never confirmed": (unconfirmed(), Level.POOR, "“ok” is rare", "the instructions"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gravest_finding_leads_and_an_audit_ends_the_steps(case):
    frame, level, reason, step = CASES[case]
    found = verdict(frame)
    assert (
        found.level == level
        and reason in found.findings[0].text
        and step in text_of(found.steps[0])
    )
    assert "--audit audit.csv" in found.steps[-1].parts[-1] and len(found.steps) <= 3


def test_gold_that_went_into_the_result_is_no_audit():
    found = verdict(skilled([0.98] * 5), gold={"i0": "l0", "i1": "l1"})
    assert "labels of 2 items" in found.findings[0].text and "--audit-out" in text_of(
        found.steps[0]
    )


def test_flags_call_for_care_only_if_they_touch_many_answers():
    frame = skilled([1] * 12)
    for names, level in ((["w0"], Level.INFO), (["w0", "w1"], Level.CARE)):
        found = verdict(frame.assign(label=frame["label"].mask(frame["worker"].isin(names), "l0")))
        assert found.level == level and f"{len(names)} of 12 workers" in found.findings[0].text


def test_a_share_of_ticks_is_no_reason_for_doubt():
    frame = skilled([1] * 4, classes=8)
    found = verdict(frame.assign(label=frame["label"] + "|x" + frame["label"]))
    assert found.level == Level.INFO and "share of the ticks" in found.findings[0].text


@pytest.mark.parametrize(("noise", "level"), [(0.2, Level.INFO), (1.2, Level.CARE)])
def test_ratings_are_judged_by_their_intervals_beside_their_spread(noise, level):
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(900), 3)
    label = rng.normal(size=300)[item] + rng.normal(0, noise, 900)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": label})
    found = verdict(frame, task="regression")
    assert found.level == level and ("--suggest-out" in " ".join(map(text_of, found.steps))) == (
        level == Level.CARE
    )


def test_the_worst_come_first_but_not_for_one_wrong_answer():
    frame = skilled([0.95, 0.5, 0.9, 0.3, 0.95])
    frame.loc[len(frame)] = "i0", "newcomer", "l1"
    result = aggregate(frame, "vote")
    assert result.workers.index[worst_first(result)[:2]].tolist() == ["w3", "w1"]
    workers = result.workers.assign(flag=np.where(result.workers.index == "w0", "a reason", ""))
    assert workers.index[worst_first(replace(result, workers=workers))[0]] == "w0"


@pytest.mark.parametrize(
    ("wrong", "level", "step"),
    [(0, Level.GOOD, "accepted"), (30, Level.CARE, ""), (100, Level.POOR, "instructions")],
)
def test_an_audit_decides_between_sound_and_poor(wrong, level, step):
    frame = skilled([0.98] * 5)
    truth = aggregate(frame, "vote").labels.sample(frac=1, random_state=0)
    truth[:wrong] = "something else"
    result = aggregate(frame, "vote", audit=truth, max_error=0.1)
    found = judge(Evidence(result))
    findings = [x for x in found.findings if not x.text.startswith("Warning")]
    assert found.level == level
    assert findings[0].level == level and findings[0].text.startswith("Audit: ")
    assert step in " ".join(text_of(x.step) for x in findings if x.step)
    assert not any("Audit the labels" in text_of(x) for x in found.steps)
