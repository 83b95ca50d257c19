from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lfc_jax import aggregate, report
from lfc_jax.report import leaderboard
from lfc_jax.report.evidence import Evidence
from lfc_jax.report.remarks import Level
from lfc_jax.report.tables import worst_first
from lfc_jax.report.verdict import judge
from lfc_jax.tasks import view_of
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
    "sound": (skilled([0.98] * 5), Level.INFO, "less than 80%", "--audit-out"),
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
    assert "labels of 2 items" in found.findings[1].text and "--audit-out" in text_of(
        found.steps[0]
    )


def test_flags_call_for_care_only_if_they_touch_many_answers():
    frame = skilled([1] * 12)
    for names, level in ((["w0"], Level.INFO), (["w0", "w1"], Level.CARE)):
        found = verdict(frame.assign(label=frame["label"].mask(frame["worker"].isin(names), "l0")))
        assert found.level == level and f"{len(names)} of 12 workers" in found.findings[0].text


def test_a_share_of_ticks_is_no_reason_for_doubt():
    frame = skilled([1] * 4, classes=8)
    other = "|l" + (frame["label"].str[1:].astype(int) ^ 1).astype(str)
    found = verdict(frame.assign(label=frame["label"] + other.where(frame["worker"] != "w0", "")))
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
    truth[:wrong] = truth[:wrong].map({"l0": "l1", "l1": "l2", "l2": "l0"})
    result = aggregate(frame, "vote", audit=truth, max_error=0.1)
    found = judge(Evidence(result))
    findings = [x for x in found.findings if not x.text.startswith("Warning")]
    assert found.level == level
    assert findings[0].level == level and findings[0].text.startswith("Audit: ")
    assert step in " ".join(text_of(x.step) for x in findings if x.step)
    assert not any("Audit the labels" in text_of(x) for x in found.steps)


def test_the_headline_gives_its_reason_and_alpha_is_explained():
    frame = skilled([0.75] * 3)
    found, raw = verdict(frame), report.agreement_table(aggregate(frame, "vote"))["value"][0]
    assert found.headline == f"{found.advice}: two workers disagree {1 - raw:.0%} of the time"
    assert "where chance would give 33%" in found.findings[0].text
    assert "from 0 for chance to 1 for perfect" in found.findings[0].text


@pytest.mark.parametrize(("skill", "level"), [(0.75, Level.CARE), (0.55, Level.POOR)])
def test_a_model_rescues_a_crowd_from_its_flagged_workers_only_if_the_rest_agree(skill, level):
    frame = skilled([skill] * 4 + [0] * 3, items=300)
    frame.loc[frame["worker"].isin(["w4", "w5"]), "label"] = ["l0", "l1"] * 300
    evidence = Evidence(aggregate(frame))
    assert evidence.alpha < 0.2 < evidence.alpha_unflagged and evidence.n_doubtful > 100
    assert judge(evidence).level == level


def test_real_crowds_of_unlike_accuracy_get_unlike_headlines(real_data):
    dog, trec = (
        judge(Evidence(aggregate(real_data("truth_inference") / name / "annotations.csv")))
        for name in ("dog", "trec")
    )
    assert (dog.level, trec.level) == (Level.CARE, Level.POOR)


def ratings(bias=0.0):
    """Simulated ratings of a truth that the workers all miss by ``bias``; and that truth."""
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(1500), 5)
    truth = rng.normal(size=300)
    label = (truth + rng.normal(0, bias, 300))[item] + rng.normal(0, 0.2, 1500)
    return pd.DataFrame({"item": item, "worker": worker, "label": label}), pd.Series(truth)


def test_without_an_audit_nothing_is_sound_and_only_agreement_gets_a_tick():
    for found in verdict(skilled([1] * 5)), verdict(ratings(bias=0.5)[0], task="regression"):
        assert found.level == Level.INFO and "sound" not in found.headline
        assert [x.section for x in found.findings if x.level == Level.GOOD] == ["agreement"]


@pytest.mark.parametrize(
    ("bias", "checked", "level"),
    [(0, 300, Level.GOOD), (0, 5, Level.CARE), (0.3, 300, Level.CARE), (2, 300, Level.POOR)],
)
def test_ratings_are_sound_only_if_enough_truths_lie_in_the_intervals(bias, checked, level):
    frame, truth = ratings(bias)
    result = aggregate(frame, task="regression", audit=truth.sample(checked, random_state=0))
    assert judge(Evidence(result)).level == level


def audited(true, labelled):
    """Three workers agree on every item, and the audit checks them all."""
    order = np.random.default_rng(0).permutation(len(true))
    item, worker = np.divmod(np.arange(3 * len(true)), 3)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": np.array(labelled)[order][item]})
    return verdict(frame, audit=pd.Series(np.array(true)[order]))


@pytest.mark.parametrize(
    ("true", "labelled", "level", "reason"),
    [
        ("n" * 360 + "y" * 40, "n" * 362 + "y" * 38, Level.GOOD, "finds >99% of 400"),
        ("n" * 380 + "y" * 20, "n" * 355 + "y" * 45, Level.POOR, "no better than giving every"),
        ("n" * 380 + "y" * 20, "n" * 362 + "y" * 38, Level.CARE, "not shown to beat"),
        ("a" * 190 + "b" * 190 + "y" * 20, "a" * 190 + "b" * 208 + "yy", Level.POOR, "they miss"),
        ("a" * 190 + "b" * 207 + "yyy", "a" * 190 + "b" * 209 + "y", Level.CARE, "may miss most"),
    ],
    ids=["sound", "worse than a constant", "like a constant", "missed", "perhaps missed"],
)
def test_accuracy_does_not_hide_a_missed_class_or_a_constant_answer(true, labelled, level, reason):
    found = audited(list(true), list(labelled))
    assert found.level == level and reason in found.headline
    assert ("sound" in found.headline) == (level == Level.GOOD)
    # The summary's own lines on these are not said a second time.
    texts = [x.text for x in found.findings]
    assert sum("always answering" in x for x in texts) == 1 and sum("miss" in x for x in texts) <= 1
    assert not any(x.startswith("Class") for x in texts)
    assert ("--audit-favour y" in " ".join(map(text_of, found.steps))) == ("may" in reason)


def test_a_class_that_labels_nothing_is_named():
    frame = skilled([1] * 5, items=60)
    frame.loc[frame.index[::10], "label"] = "jaguar"
    result = aggregate(frame, "vote", classes="l0,l1,l2,jaguar,puma")
    found = judge(Evidence(result))
    assert found.headline == "Use these labels with care: no item is labelled 'jaguar'"
    assert "'jaguar', 'puma', though 'jaguar' is in 30 answers" in found.findings[0].text
    bars = report.plot_labels(result).axes[0].patches
    assert [bar.get_width() for bar in bars] == [20, 20, 20, 0, 0]
    assert verdict(skilled([1] * 5), classes="l0,l1,l2,puma").level == Level.INFO


def test_who_matches_the_trusted_is_in_the_verdict_and_the_rest_do_not_lower_it():
    found = verdict(skilled([0.98] * 4 + [0.3] * 2, items=400), trusted="w0,w1,w2")
    said = [x.text for x in found.findings if x.section == "matches"]
    assert "as well" in said[0] and "'w3'" in said[0] and "worse" in said[1] and "'w5'" in said[1]
    assert found.level == Level.INFO


def test_workers_whose_intervals_all_reach_1_are_ordered_by_their_accuracy():
    result = aggregate(skilled([1, 0.93, 1, 0.96, 0.99], items=300), "vote")
    workers = result.workers.iloc[worst_first(result)]
    assert (workers["accuracy_upper"] == 1).all() and workers.index[0] == "w1"
    assert workers["accuracy"].is_monotonic_increasing


@pytest.mark.usefixtures("no_plots")
def test_a_ranking_states_first_against_second_and_is_judged_by_any_gold():
    votes = {"ab": 30, "ba": 12, "ac": 40, "bc": 35, "cb": 5, "cd": 40, "de": 40}
    rows = [(*pair, pair[0]) for pair, n in votes.items() for _ in range(n)] + [("b", "a", "tie")]
    frame = pd.DataFrame(rows, columns=["left", "right", "label"])

    def of(**options):
        result = aggregate(frame, task="pairwise", **options)
        return leaderboard.contents(view_of(result))["verdict"]

    found = of()
    text = (
        "'a' is first and 'b' second. Of the 43 votes between them, 'a' won 30 and lost 12, with 1"
    )
    assert any(x.text.startswith(text) for x in found.findings) and "sound" not in found.headline
    wrong = of(gold=pd.DataFrame({"item": list("abcde"), "score": range(5)}))
    assert wrong.level == Level.POOR and "0% of the gold pairs" in wrong.headline
