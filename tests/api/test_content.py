import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lfc_jax import InputError, aggregate
from lfc_jax.metrics import calibration_error
from tests import contents
from tests.contents import ITEMS, NAMES


def accuracy(result, truth):
    return (result.labels.to_numpy() == truth).mean()


@pytest.mark.parametrize(("answers", "method"), [(1, "auto"), (2, "auto"), (2, "ds")])
def test_content_mends_the_labels(answers, method):
    frame, x, truth = contents.classes(answers + (method == "ds"))
    result = aggregate(frame, method, features=x)
    assert "The content helps" in result.summary
    assert accuracy(result, truth) > accuracy(aggregate(frame, method), truth) + 0.05
    assert accuracy(result, truth) > 0.88
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1, atol=1e-4)


def test_with_one_answer_an_item_the_content_judges_the_workers():
    frame, x, truth = contents.classes(1)
    real = (frame["label"] == truth).groupby(frame["worker"]).mean()
    result = aggregate(frame, features=x)
    assert (aggregate(frame).workers["accuracy"] == 0.5).all()
    assert (result.workers["accuracy"] - real).abs().mean() < 0.1
    assert result.workers["accuracy"].idxmin() == 7
    wrong = (frame["label"] != truth).to_numpy()
    assert wrong[result.items["disagrees"]].mean() > 0.8
    assert "nothing checks" not in result.summary
    assert "little checks" not in result.summary


def test_lone_answers_stand_until_something_shows_that_workers_are_careless():
    frame, x, truth = contents.classes(1, apart=5, accuracy=np.full(8, 0.75))
    result = aggregate(frame, features=x)
    assert result.labels.tolist() == frame["label"].tolist()
    assert "nothing shows that their workers are careless" in result.summary
    wrong = frame["label"].to_numpy() != truth
    assert result.confidence[wrong].max() < result.confidence[~wrong].median()
    checked = aggregate(frame, features=x, gold=pd.Series(truth)[:60])
    assert accuracy(checked, truth) > 0.95


def test_weak_content_seldom_overrules_good_lone_answers():
    losses = []
    for seed in range(3):
        frame, x, truth = contents.classes(1, apart=1, accuracy=np.full(8, 0.97), seed=seed)
        result = aggregate(frame, features=x)
        assert "The content helps" in result.summary
        losses.append((frame["label"] == truth).mean() - accuracy(result, truth))
    assert np.mean(losses) < 0.02


def test_noise_changes_nothing_and_says_so():
    frame, x, _ = contents.classes(extra=10, apart=0)
    plain, result = aggregate(frame), aggregate(frame, features=x)
    assert "Warning: the content does not help" in result.summary
    assert "10 items with no answer are only guesses" in result.summary
    assert_frame_equal(result.probabilities[:ITEMS], plain.probabilities)
    assert_frame_equal(result.workers, plain.workers)
    assert result.confidence[ITEMS:].max() < 0.5
    assert not result.items["disagrees"].any()


def test_items_with_no_answer_are_labelled_marked_audited_and_sent_out(tmp_path):
    frame, x, truth = contents.classes(extra=60)
    gold = {0: NAMES[truth[0] != NAMES][0]}
    result = aggregate(frame, features=x, gold=gold, audit=pd.Series(truth)[200:], max_error=0.3)
    table = result.to_frame()
    new = table[~table["answered"]]
    assert new["item"].tolist() == list(range(ITEMS, 300))
    assert (new["annotations"] == 0).all()
    assert (new["label"] == truth[ITEMS:]).mean() > 0.85
    assert (table["label"][0], table["confidence"][0]) == (gold[0], 1)
    assert result.audited.checked == 100
    assert result.audited.accuracy == pytest.approx((table["label"] == truth)[200:].mean())
    assert result.suggest(300).index.isin(new["item"]).sum() == 60
    assert set(result.draw_audit(199)["item"]) == set(range(1, 200))
    curve = result.answers_needed()
    assert curve["items"].tolist() == [ITEMS, ITEMS]
    assert curve["accuracy"][0] > 0.8
    result.save_fit(tmp_path / "fit.json")
    assert accuracy(aggregate(frame[1:], features=x, prior=tmp_path / "fit.json"), truth) > 0.88


def test_an_item_with_no_answer_keeps_its_gold_label():
    frame, x, truth = contents.classes(extra=10)
    other = NAMES[truth[ITEMS] != NAMES][0]
    result = aggregate(frame, features=x, gold={0: truth[0], ITEMS: other, 999: "cat"})
    row = result.items.iloc[ITEMS]
    assert (row["label"], row["confidence"], row["content_label"]) == (other, 1, truth[ITEMS])
    assert "Of those, 1 took their gold label" in result.summary
    with pytest.raises(InputError, match="has no class 'owl'"):
        aggregate(frame, features=x, gold={0: truth[0], ITEMS: "owl"})
    frame, x, _ = contents.ratings(extra=2)
    items = aggregate(frame, task="regression", features=x, gold={0: 50, ITEMS: 7}).items
    assert items.iloc[ITEMS][["label", "lower", "upper"]].tolist() == [7, 7, 7]
    assert items["deviation"].iloc[-1] > 1
    frame, x, truth = contents.ticks(extra=2)
    gold = {0: "cat", ITEMS: "|".join(NAMES[~truth[ITEMS]])}
    p = aggregate(frame, task="multilabel", features=x, gold=gold).probabilities
    np.testing.assert_allclose(p.iloc[ITEMS], ~truth[ITEMS], atol=1e-6)


def test_candidate_sets_need_no_worker():
    _, x, truth = contents.classes()
    other = np.random.default_rng(1).choice(NAMES, ITEMS)
    frame = pd.DataFrame(
        {"item": range(ITEMS), "label": np.char.add(truth, np.char.add("|", other))}
    )
    result = aggregate(frame, features=x)
    assert accuracy(result, truth) > 0.92
    assert all(label in ticks for label, ticks in zip(result.labels, frame["label"], strict=True))
    assert result.workers.empty
    with pytest.raises(InputError, match="worker"):
        aggregate(pd.concat([frame, frame[:5]]).assign(by=1), features=x)


def test_the_trusted_are_never_overruled():
    frame, x, truth = contents.classes()
    result, theirs = aggregate(frame, features=x, trusted=[6]), frame.query("worker == 6")
    assert result.labels[theirs["item"]].tolist() == theirs["label"].tolist()
    assert accuracy(result, truth) > accuracy(aggregate(frame, trusted=[6]), truth)


def test_teams_with_their_own_batches_are_not_taken_for_biased():
    rng, team = np.random.default_rng(0), np.arange(ITEMS) // 60
    truth = (team % 2) ^ (rng.random(ITEMS) < 0.1)
    item = np.repeat(np.arange(ITEMS), 3)
    label = truth[item] ^ (rng.random(len(item)) < 0.15)
    frame = pd.DataFrame(
        {"item": item, "worker": 3 * team[item] + np.arange(len(item)) % 3, "label": label}
    )
    result = aggregate(frame, features=1.3 * truth[:, None] + rng.normal(size=(ITEMS, 2)))
    assert "The content helps" in result.summary
    assert accuracy(result, truth) >= accuracy(aggregate(frame, "vote"), truth)


@pytest.mark.parametrize("answers", [1, 2])
def test_ratings(answers):
    frame, x, truth = contents.ratings(answers, extra=60)
    options = {"task": "regression", "gold": {3: 99.0}}
    items, plain = (aggregate(frame, features=f, **options).items for f in (x, None))
    error = (items["label"] - truth).drop(3) ** 2
    assert error[: ITEMS - 1].mean() < 0.7 * ((plain["label"] - truth[:ITEMS]).drop(3) ** 2).mean()
    assert error[ITEMS:].mean() < 0.3 * truth.var()
    assert ((items["lower"] < truth) & (truth < items["upper"])).mean() > 0.85
    assert (items["label"][3], items["deviation"][3]) == (99, 0)
    assert items["answered"].sum() == ITEMS


def test_several_labels():
    frame, x, truth = contents.ticks(extra=60)
    result = aggregate(frame, task="multilabel", features=x, gold={0: "cat|dog|fox"})
    right = (result.probabilities.to_numpy() > 0.5) == truth
    plain = aggregate(frame, task="multilabel").probabilities.to_numpy() > 0.5
    assert right[:ITEMS].mean() > (plain == truth[:ITEMS]).mean() + 0.08
    assert right[ITEMS:].mean() > 0.85
    assert result.probabilities.loc[0].tolist() == [1, 1, 1]
    assert result.items["content_label"][ITEMS:].equals(result.labels[ITEMS:])
    assert len(result.suggest()) == 300


def test_tags_from_their_own_words_and_from_features_of_each(tmp_path):
    truth = contents.conll(path := tmp_path / "crowd.conll", extra=3)
    result = aggregate(path, task="sequence", features="text")
    new = ~result.items["answered"].to_numpy()
    assert new.sum() == 3 * 7
    assert accuracy(result, truth) > 0.97
    assert (result.labels[new] == truth[new]).all()
    assert len(result.draw_audit(99)) == len(truth)
    table = result.items[["token"]].reset_index().assign(place=(truth != "O") * 1.0)
    assert accuracy(aggregate(path, task="sequence", features=table), truth) > 0.97
    with pytest.raises(InputError, match=r"is for .* where .*crowd.conll has"):
        aggregate(path, task="sequence", features=table[::-1])
    with pytest.raises(InputError, match="needs numbers for each of its 341 tokens"):
        aggregate(path, task="sequence", features=np.ones((83, 2)))


def test_the_command_reads_texts_in_any_order(lfc, tmp_path):
    frame, _, truth = contents.classes(extra=5)
    frame.to_csv(tmp_path / "crowd.csv", index=False)
    texts = pd.DataFrame({"item": range(len(truth)), "text": contents.texts(truth)})
    texts[::-1].to_csv(tmp_path / "texts.csv", index=False)
    status, out, summary = lfc(
        "aggregate", tmp_path / "crowd.csv", "--features", tmp_path / "texts.csv"
    )
    table = pd.read_csv(io.StringIO(out))
    assert status == 0
    assert "n-grams" in summary
    assert (table["label"] == truth[table["item"]]).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": np.ones((200, 2))}, "no features for 40 items"),
        ({"features": np.ones((ITEMS, 2)), "encoder": "any"}, "holds numbers, and --encoder"),
        ({"encoder": "any"}, "give --features"),
        ({"features": np.ones((ITEMS, 2)), "method": "vote"}, "vote reads only the answers"),
        ({"features": np.ones((ITEMS, 2)), "task": "pairwise"}, "cannot take --features"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        aggregate(contents.classes()[0], **options)


def test_labelme_gains_and_is_better_calibrated(real_data):
    folder, truth = (
        real_data("labelme"),
        pd.read_csv(real_data("labelme") / "gold_train.csv")["label"],
    )
    results = [
        aggregate(folder / "annotations.csv", features=x)
        for x in (None, folder / "dino384_train.npy")
    ]
    right = [result.labels.to_numpy(str) == truth.to_numpy(str) for result in results]
    errors = [
        calibration_error(x.confidence.to_numpy(), y) for x, y in zip(results, right, strict=True)
    ]
    assert right[1].mean() > 0.855
    assert errors[1] < errors[0]
