"""Estimates, audits by class and the next round, on a crowd that shares a bias."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

from lfc_jax import InputError, aggregate

N = 1500
BOUNDS = ["lower", "estimate", "upper"]


@pytest.fixture(scope="module")
def job():
    """Site a has 10% toxic items and site b 30%. Two in three of them fool every worker."""
    rng = np.random.default_rng(0)
    site = np.where(np.arange(N) % 2, "b", "a")
    toxic = rng.random(N) < np.where(site == "a", 0.1, 0.3)
    seems, item = toxic & (rng.random(N) < 0.33), np.repeat(np.arange(N), 3)
    names = np.array(["fine", "toxic"])
    label = names[1 * (seems[item] ^ (rng.random(3 * N) < 0.05))]
    columns = {"item": item, "worker": list("xyz") * N, "label": label, "site": site[item]}
    return pd.DataFrame(columns), pd.Series(names[1 * toxic]), pd.Series(site, name="site")


@pytest.fixture(scope="module")
def result(job):
    return aggregate(job[0], "vote")


@pytest.fixture(scope="module")
def checked(job, result):
    return job[1][result.draw_audit(300)["item"]]


def holds(row, truth):
    return row["lower"] <= truth <= row["upper"]


def test_checks_remove_the_bias_that_counting_keeps(job, result, checked):
    table, truth = result.estimate(checked), (job[1] == "toxic").mean()
    assert table.index.tolist() == ["fine", "toxic"] and table["estimate"].sum() == pytest.approx(1)
    assert holds(table.loc["toxic"], truth)
    assert (result.labels == "toxic").mean() < table.loc["toxic", "lower"]
    assert "for these 1,500 items" in table.attrs["summary"]
    more = result.estimate(checked, scope="more")
    assert more.loc["toxic", "upper"] > table.loc["toxic", "upper"]
    assert "for more items like" in more.attrs["summary"]
    pd.testing.assert_frame_equal(aggregate(job[0], "vote", audit=checked).estimate(), table)


def test_with_no_checks_it_is_called_an_opinion(result):
    with pytest.warns(UserWarning, match="only the crowd's opinion"):
        table = result.estimate()
    assert table[["lower", "upper"]].isna().all(axis=None)
    np.testing.assert_allclose(table["estimate"], result.probabilities.mean())


def test_groups_come_from_a_column_a_series_or_a_wide_file(job, result, checked, tmp_path, lfc):
    frame, truth, site = job
    table = result.estimate(checked, "site")
    shares = (truth == "toxic").groupby(site).mean()
    assert table.index.names == ["site", "label"]
    assert all(holds(table.loc[name, "toxic"], share) for name, share in shares.items())
    pd.testing.assert_frame_equal(result.estimate(checked, site[::-1]), table)
    gap = result.differences(checked, "site").loc["a", "b", "toxic"]
    assert holds(gap, shares["a"] - shares["b"]) and gap["upper"] < 0

    wide = frame.pivot(index="item", columns="worker", values="label").assign(site=site)
    wide.sample(frac=1, random_state=0).to_csv(tmp_path / "wide.csv")
    checked.rename_axis("item").rename("label").to_csv(tmp_path / "audit.csv")
    flags = "--audit", tmp_path / "audit.csv", "--by", "site", "--method", "vote"
    status, out, said = lfc("estimate", tmp_path / "wide.csv", *flags)
    assert status == 0 and "by 3 workers" in said and "300 checked items" in said
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))[BOUNDS], table[BOUNDS], atol=1e-5)
    assert lfc("estimate", tmp_path / "wide.csv", *flags, "--differences")[1].startswith("left,")


def test_groups_that_cannot_be_estimated_are_named(job, result, checked):
    with pytest.raises(InputError, match=r"no column 'sight'.*'site'"):
        result.estimate(checked, "sight")
    with pytest.raises(InputError, match="has both 'x' and 'z' for item '0'"):
        result.estimate(checked, "worker")
    with pytest.raises(InputError, match="two groups"):
        result.differences(checked)
    with pytest.warns(UserWarning, match="left out 500 items with no group"):
        assert result.estimate(checked, job[2][:1000])["items"].tolist() == [500] * 4
    by = pd.Series(np.where(job[1].index.isin(checked.index), "seen", "unseen"))
    with pytest.warns(UserWarning, match="nothing is checked in 1 group"):
        table = result.estimate(checked, by)
    assert table.loc[("unseen", "toxic"), ["lower", "upper"]].tolist() == [0, 1]
    assert table.loc[("seen", "toxic"), BOUNDS].tolist() == pytest.approx(
        [(checked == "toxic").mean()] * 3
    )


def test_checks_that_are_not_random_get_a_warning(job, result):
    with pytest.warns(UserWarning, match="do not look drawn at random"):
        result.estimate(job[1][result.confidence.nsmallest(200).index])


@pytest.mark.parametrize("flag", ["corrections", "gold"])
@pytest.mark.parametrize("only_mistakes", [True, False])
def test_giving_the_checks_to_the_fit_changes_no_estimate(
    job, result, checked, flag, only_mistakes
):
    given = checked[checked != result.labels[checked.index]] if only_mistakes else checked
    told = aggregate(job[0], "vote", **{flag: given})
    np.testing.assert_allclose(told.estimate(checked)[BOUNDS], result.estimate(checked)[BOUNDS])
    if flag == "corrections":
        assert told.audit(checked).accuracy == result.audit(checked).accuracy
        assert told.draw_audit().equals(result.draw_audit())
        changed = (checked != result.labels[checked.index]).sum()
        assert f"changed {changed} items" in told.audit(checked).summary
    elif only_mistakes:
        assert f"really {result.audit(checked).accuracy:.1%}" in told.audit(checked).summary


def test_a_trusted_workers_answers_are_checks(job, result, checked):
    expert = pd.DataFrame({"item": checked.index, "worker": "expert", "label": checked.array})
    both = aggregate(pd.concat([job[0], expert]), "vote", trusted="expert")
    np.testing.assert_allclose(both.estimate()[BOUNDS], result.estimate(checked)[BOUNDS])
    apart = pd.concat([job[0][~job[0]["item"].isin(checked.index)], expert])
    alone = aggregate(apart, "vote", trusted="expert").estimate()
    assert alone.loc["toxic", "estimate"] == pytest.approx((checked == "toxic").mean())


def test_a_class_that_no_worker_used_has_its_share_and_no_recall(job, checked):
    blind = aggregate(job[0].assign(label="fine"), "vote")
    with pytest.warns(UserWarning, match="no class in"):
        assert holds(blind.estimate(checked).loc["toxic"], (job[1] == "toxic").mean())
    audit = blind.audit(checked, 0.3)
    assert audit.classes.loc["toxic", ["recall", "missed"]].tolist() == [0, True]
    assert not audit.accepted.any() and not audit.beats_constant


def test_ratings_several_labels_and_tags(tmp_path):
    rng = np.random.default_rng(0)
    truth, item = pd.Series(rng.normal(5, 1, 600)), np.repeat(np.arange(600), 2)
    frame = pd.DataFrame({"item": item, "worker": list("ab") * 600})
    rated = frame.assign(label=20 * truth.to_numpy()[item] + rng.normal(30, 4, 1200))
    drawn = rng.choice(600, 100, replace=False)
    table = aggregate(rated, "vote", task="regression").estimate(truth[drawn], width=0.02)
    assert holds(mean := table.loc["mean"], truth.mean()) and mean["upper"] - mean["lower"] < 0.16
    assert 0 < mean["more_checks"] <= 500

    sets = pd.Series(rng.choice(["joy", "joy|love", "love", "[]"], 600))
    ticked = aggregate(frame.assign(label=sets.to_numpy()[item]), "vote", task="multilabel")
    true = sets.replace("love", "joy|love")
    table = ticked.estimate(true[drawn])
    assert all(holds(table.loc[x], true.str.contains(x).mean()) for x in ("joy", "love"))
    assert ticked.audit(true[drawn]).classes.loc["joy", "recall"] == pytest.approx(2 / 3, abs=0.1)

    (tags := tmp_path / "tags.conll").write_text("a B-X B-X\nb O O\n\na O O\nb O O\n\n" * 300)
    tagged = aggregate(tags, "vote", task="sequence")
    sheet = tagged.draw_audit(100)
    sheet["label"] = np.where(sheet["position"] == 0, "B-X", "O")
    assert holds(tagged.estimate(sheet).loc["B-X"], 0.5)
    assert holds(
        tagged.audit(sheet).classes.loc["B-X"].rename(lambda x: x.removeprefix("recall_")), 0.5
    )


def test_the_audit_counts_each_class_and_accepts_nothing_if_one_is_missed(result, checked):
    audit, label = result.audit(checked, 0.3), result.labels[checked.index]
    found = ((label == "toxic") & (checked == "toxic")).sum()
    row = audit.classes.loc["toxic"]
    assert row["recall"] == pytest.approx(found / (checked == "toxic").sum())
    assert row["precision"] == pytest.approx(found / (label == "toxic").sum())
    assert audit.constant_label == "fine"
    assert audit.constant_accuracy == pytest.approx((checked == "fine").mean())
    assert audit.lower > 0.8 and audit.classes["missed"].tolist() == [False, True]
    assert not audit.accepted.any() and "mostly miss 'toxic'" in audit.summary


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_favoured_sheet_keeps_its_weights_through_a_file(job, result, tmp_path, suffix):
    path = tmp_path / f"audit.{suffix}"
    sheet = result.draw_audit(400, favour="toxic", out=path)
    result.draw_audit(400, favour="toxic", out=path)  # A blank one may be drawn again.
    truth = job[1][sheet["item"]]
    assert (truth == "toxic").mean() > 1.15 * (job[1] == "toxic").mean()
    sheet["label"] = np.where(sheet.index < 300, truth, None)
    (sheet.to_csv if suffix == "csv" else sheet.to_excel)(path, index=False)
    with warnings.catch_warnings(action="error"):
        assert holds(result.estimate(path).loc["toxic"], (job[1] == "toxic").mean())
    audit = result.audit(path)
    assert audit.lower <= (result.labels == job[1]).mean() <= audit.upper
    assert "at random" not in audit.summary
    with pytest.raises(InputError, match="not those of one draw"):
        result.audit(pd.concat([sheet, result.draw_audit(5, seed=1)]))
    with pytest.raises(InputError, match="not those of one draw"):
        result.audit(sheet.assign(stratum=sheet["stratum"].where(sheet.index > 0, 3)))
    with pytest.raises(InputError, match="no class 'rude'"):
        result.draw_audit(favour="rude")


def test_the_next_round_stops_and_names_whom_not_to_ask(job, checked, tmp_path, lfc):
    lazy = job[0].query("worker == 'x'").assign(worker="lazy", label="toxic")
    frame = pd.concat([job[0].query("worker != 'z'"), lazy])
    result = aggregate(frame)
    plan = result.next_round(budget=40)
    assert plan.items.index.equals(result.suggest(40).index) and not plan.stop
    assert set(plan.items["answered_by"]) == {"lazy|x|y"} and plan.avoid.index.tolist() == ["lazy"]
    assert result.next_round(budget=0).stop
    assert (
        result.next_round(0.9).stop and "confirm it by an audit" in result.next_round(0.9).summary
    )
    close = result.next_round(result.confidence.mean() + 0.002)
    assert 0 < len(close.items) < len(result.next_round().items)
    audited = aggregate(frame, audit=checked).next_round(0.95)
    assert not audited.stop and "would not reach the target" in audited.summary
    assert aggregate(frame, gold=job[1]).next_round().stop
    with pytest.raises(InputError, match=r"such as 0\.9"):
        result.next_round(90)

    frame.to_csv(tmp_path / "a.csv", index=False)
    said = lfc("aggregate", tmp_path / "a.csv", "--budget", 40, "--suggest-out", tmp_path / "s.csv")
    assert "Do not ask 1 worker again" in said[2] and len(pd.read_csv(tmp_path / "s.csv")) == 40
