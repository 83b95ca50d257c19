from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import lfc_jax
from lfc_jax import Comparison, DivergedError, InputError
from lfc_jax.analysis.paired import paired_interval
from lfc_jax.backbones import MLP
from lfc_jax.objectives import Consensus, TraceRegulariser
from lfc_jax.training import Data, Hyper, Trainer, examples, predict, train

compare = partial(lfc_jax.compare, progress=False)

TRUTH = pd.Series(np.array(["cat", "dog", "fox"])[np.arange(90) % 3])
VALID, TEST = TRUTH[:30], TRUTH[30:]


@pytest.fixture(scope="module")
def frame():
    """Simulated workers, of whom three are nearly guessing."""
    rng, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(450), 5)
    right = rng.random(450) < np.array([0.9, 0.8, 0.1, 0.1, 0.1])[worker]
    label = np.where(right, TRUTH[item], rng.choice(TRUTH.unique(), 450))
    return pd.DataFrame({"item": item, "worker": worker, "label": label})


def test_aggregators_are_paired_over_the_test_items(frame, tmp_path):
    TEST.str.upper().rename("label").rename_axis("item").to_csv(gold := tmp_path / "gold.csv")
    found = compare(["vote", "ds"], frame, test=gold, level=0.9)
    ds = (lfc_jax.aggregate(frame, "ds").labels[30:] == TEST) * 1.0
    votes = pd.crosstab(frame["item"], frame["label"])[30:]
    leaders = votes.eq(votes.max(axis=1), axis=0)
    vote = (leaders & pd.get_dummies(TEST)).sum(axis=1) / leaders.sum(axis=1)
    row = found.table.set_index("method").loc["ds"]
    assert found.table["mean"].tolist() == pytest.approx([vote.mean(), ds.mean()])
    interval = stats.ttest_rel(ds, vote).confidence_interval(0.9)
    assert_allclose([row["lower"], row["upper"]], interval)
    assert (row["seeds"], row["items"], row["code"]) == (1, 60, lfc_jax.provenance()["code"])
    assert "90% interval paired over the test items" in repr(found)


def test_settings_are_chosen_on_validation_items_and_never_on_the_test():
    def method(_, seed, right_on):
        return TRUTH.where(TRUTH.index.isin({"valid": VALID, "test": TEST}[right_on].index), "cat")

    grids = {"m": {"right_on": ["test", "valid"]}}
    found = compare({"m": method}, None, valid=VALID, test=TEST, grids=grids, seeds=2)
    assert found.table.loc[0, ["settings", "mean"]].tolist() == ["right_on=valid", 1 / 3]
    assert found.runs["chosen"].tolist() == [False, False, True, True]
    assert found.runs["accuracy"].tolist() == [1, 1, 1 / 3, 1 / 3]


def test_trainers_equal_their_lone_runs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 4)).astype(np.float32)
    y = x[:, :3].argmax(1)
    data = Data(examples(x[:64], y[:64], batch_size=32), examples(x[64:100], y[64:100]))
    trainer = Trainer(MLP(3, ()), TraceRegulariser(), epochs=8)
    grids = {"trace": {"learning_rate": [1e-4, 0.1], "strength": 0.5}}
    found = compare({"trace": trainer}, data, test=(x[100:], y[100:]), seeds=[3, 5], grids=grids)
    assert found.table.loc[0, "settings"] == "learning_rate=0.1, strength=0.5"
    run = train(trainer, jax.random.key(5), data, Hyper(learning_rate=0.1, extra={"strength": 0.5}))
    right = (predict(trainer.module, run.variables, x[100:]).argmax(1) == y[100:]).mean()
    row = found.runs.query("chosen and seed == 5").iloc[0]
    assert [row["accuracy"], row["score"], row["epoch"]] == pytest.approx(
        [right, float(run.score), int(run.epoch)]
    )
    assert "TraceRegulariser" in found.provenance["methods"]["trace"]
    with pytest.raises(InputError, match="classes, from 0 to 2"):
        compare({"trace": trainer}, data, test=(x[100:], y[100:] + 1), seeds=[3, 5], grids=grids)


def test_models_and_ratings():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    y, item = x @ [1, 2], np.arange(180) // 3
    frame = pd.DataFrame({"item": item, "worker": np.arange(180) % 3, "label": y[item]})
    frame["label"] += rng.normal(size=180)
    found = compare(["vote"], frame, test=pd.Series(y[:60]), task="regression")
    error = frame.groupby("item")["label"].mean() - y[:60]
    assert found.table["mean"].tolist() == pytest.approx([(error**2).mean(), error.abs().mean()])
    options = {"features": x[:60], "method": "ridge", "task": "regression", "progress": False}
    models = []
    found = compare(
        {"ridge": partial(lfc_jax.train, **options)},
        frame,
        test=(x[60:], y[60:]),
        evaluate=lambda name, model: models.append(model) or {"members": len(model.members)},
    )
    error = models[0].predict(x[60:])["label"] - y[60:]
    assert found.table["mean"].tolist() == pytest.approx([(error**2).mean(), error.abs().mean(), 1])


def test_a_run_that_diverges_is_counted_and_left_out_of_its_pair():
    def method(gain, _, seed, rate=0):
        if rate and seed == 1:
            raise DivergedError("diverged")
        return seed + gain * seed**2

    methods = {"base": partial(method, 0), "new": partial(method, 1)}
    options = {"evaluate": lambda name, x: {"x": x}, "seeds": 4, "grids": {"new": {"rate": 1}}}
    found = compare(methods, None, **options)
    row = found.table.iloc[1]
    assert row[["runs", "diverged", "seeds", "mean"]].tolist() == [3, 1, 3, 6]
    assert_allclose(
        [row["lower"], row["upper"]], stats.ttest_1samp([0, 4, 9], 0).confidence_interval()
    )
    assert "| new | rate=1 | 1 | 6.000 ± 6.000 | +4.333 (−6.868, +15.535) |" in found.to_markdown()


def test_intervals_cover_where_both_seeds_and_items_vary():
    rng = np.random.default_rng(0)
    for by_seed, by_item, noise in [(0.3, 1, 1), (0, 1, 3), (1, 0, 1)]:
        shapes = (by_seed, (600, 6, 1)), (by_item, (600, 1, 40)), (noise, (600, 6, 40))
        draws = sum(rng.normal(0, deviation, shape) for deviation, shape in shapes)
        lower, upper = np.transpose([paired_interval(x, 0.9) for x in draws])
        assert 0.86 < ((lower < 0) & (upper > 0)).mean() < 0.96


def test_an_item_with_no_label_is_named_and_counts_as_wrong():
    methods = {"all": lambda _, seed: TRUTH, "some": lambda _, seed: TRUTH[:-2]}
    with pytest.warns(UserWarning, match="some has no label for 2 test items.*'88', '89'"):
        assert compare(methods, None, test=TEST).table["mean"].tolist() == [1, 58 / 60]


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        (["ds"], {"test": None}, "nothing to compare on"),
        (["ds", "dz"], {}, "got 'dz'"),
        ([], {}, "no methods"),
        (["ds"], {"baseline": "vote"}, "baseline must be one of ds"),
        (["ds"], {"grids": {"ds": {"smoothing": [0, 1]}}}, "nothing to choose on"),
        (["ds"], {"grids": {"vote": {}}}, "grids names 'vote'"),
        (["ds"], {"valid": TRUTH[:31]}, "share 1 item"),
        (["ds"], {"seeds": [1, 1]}, "none twice"),
        (["ds"], {"test": {"x": "cat"}}, "labels none of"),
        (["ds"], {"test": {1: "wolf"}}, "is a class in test"),
        (["ds"], {"evaluate": lambda *_: {"seed": 1}}, "is taken"),
        (["vote"], {"task": "multilabel"}, "no default measure"),
        ({"m": lambda _, seed: [1]}, {}, "gives list"),
        ({"m": Trainer(MLP(3), Consensus())}, {}, "must be a lfc_jax.training.Data"),
    ],
)
def test_an_unfair_or_impossible_comparison_is_refused(frame, methods, options, message):
    with pytest.raises(InputError, match=message):
        compare(methods, frame, **{"test": TEST} | options)


def test_saved_runs_join_and_names_stay_text(tmp_path):
    name = r"a_b|<i>$50%$\x"
    runs = pd.DataFrame({"method": ["base", name] * 3, "seed": [0, 0, 1, 1, 2, 2]})
    runs.assign(f1=[1, 2, 2, 4, 3, 6], code="abc").to_csv(tmp_path / "runs.csv", index=False)
    found = Comparison(pd.read_csv(tmp_path / "runs.csv"))
    for suffix in ("md", "tex", "png", "csv"):
        found.write(tmp_path / f"table.{suffix}")
    markdown, latex = ((tmp_path / f"table.{x}").read_text("utf-8") for x in ("md", "tex"))
    assert r"| a\_b\|\<i\>\$50%\$\\x | 4.000 ± 2.000 | +2.000 (−0.484, +4.484) |" in markdown
    assert r"a\_b$|$$<$i$>$\$50\%\$\textbackslash{}x & 4.000 $\pm$ 2.000 & +2.000 ($-$0" in latex
    assert "Code abc." in markdown and latex.isascii()
    assert pd.read_csv(tmp_path / "table.csv")["difference"][1] == 2
    assert [x.get_text() for x in found.plot().axes[0].get_yticklabels()] == ["base", name]
    with pytest.raises(InputError, match="two runs with seed 0"):
        Comparison(pd.concat([found.runs, found.runs]))


def test_the_gain_over_voting_does_not_depend_on_the_classes_names(frame):
    names = {"cat": "z", "dog": "y", "fox": "x"}
    first = compare(["vote", "ds"], frame, test=TEST).table
    again = compare(["vote", "ds"], frame.replace(names), test=TEST.replace(names)).table
    assert lfc_jax.aggregate(frame, "vote").items["tie"].sum() > 5
    assert_allclose(first[["mean", "lower"]], again[["mean", "lower"]])


def test_a_method_that_changes_its_data_harms_no_other(frame):
    def vandal(data, seed):
        data["label"] = "cat"
        return TRUTH

    before = frame.copy()
    found = compare({"vandal": vandal, "ds": "ds"}, frame, test=TEST)
    assert frame.equals(before) and found.table["mean"][1] > 0.8


def test_to_label_few_items_wins_no_grid_and_is_shown():
    def picky(_, seed, every):
        return (TRUTH if every > 1 else TRUTH.where(TRUTH.index % 5 > 0, "cat"))[::every]

    with pytest.warns(UserWarning, match="count against it"):
        grids = {"picky": {"every": [10, 1]}}
        found = compare({"picky": picky}, None, valid=VALID, test=TEST, grids=grids)
    assert found.table["settings"].tolist() == ["every=1"]
    with pytest.warns(UserWarning, match="no method has a label for 54 test items"):
        alone = compare({"picky": partial(picky, every=10)}, None, test=TEST)
    assert r"10\%" in alone.to_latex() and "labelled" in alone.to_latex()


def test_a_grid_sets_a_methods_own_options_and_no_others(frame):
    on = partial(compare, ["mace"], frame, valid=VALID, test=TEST, measures=["log_loss"])
    assert on(grids={"mace": {"alpha": [0.5, 200]}}).runs["log_loss"].diff()[1] > 0.01
    with pytest.raises(InputError, match="mace has no option 'smoothing'; it has 'alpha'"):
        on(grids={"mace": {"smoothing": [0.1, 1]}})


def test_probabilities_are_scored_by_hand():
    frame = pd.DataFrame({"item": [1] * 4 + [2] * 4, "worker": list("abcd") * 2})
    measures = ["accuracy", "log_loss", "brier", "calibration_error"]
    found = compare(
        "vote", frame.assign(label=list("xxxyxxyy")), test={1: "y", 2: "y"}, measures=measures
    )
    expected = 0.25, np.log(8) / 2, (1.125 + 0.5) / 2, (0.75 + 0) / 2
    assert_allclose(found.table["mean"], expected, 1e-6)


def test_several_data_sets_get_ranks_and_an_interval_over_them(tmp_path):
    right = {"a": [60, 30, 45], "b": [60, 50, 20], "c": [40, 50, 40]}

    def method(place, counts, seed):
        return TEST.where(np.arange(60) < counts[place], "owl")

    methods = {name: partial(method, place) for place, name in enumerate("xyz")}
    found = compare(methods, right, test=dict.fromkeys(right, TEST))
    means = pd.DataFrame(right, list("xyz")).T / 60
    assert found.overall["rank"].tolist() == pytest.approx([4.5 / 3, 6 / 3, 7.5 / 3])
    interval = stats.ttest_rel(means["y"], means["x"]).confidence_interval()
    assert_allclose(found.overall.loc[1, ["lower", "upper"]].astype(float), interval)
    assert "mean rank & 1.50 & 2.00 & 2.50" in found.to_latex()
    assert_allclose(Comparison(found.runs).overall["rank"], found.overall["rank"])
    found.write(tmp_path / "sets.png")
    with pytest.raises(InputError, match="test must be a dict with the names of data"):
        compare(methods, right, test={"a": TEST})


def test_each_seed_may_draw_its_own_crowd_of_annotations():
    truth = np.arange(60) % 3

    def crowd(seed):
        label = np.where(np.arange(60) < 10 * seed, (truth + 1) % 3, truth)
        return lfc_jax.Annotations.create(np.arange(60), np.zeros(60, int), label)

    assert compare("vote", crowd, test=truth, seeds=3).runs["accuracy"].tolist() == pytest.approx(
        [1, 5 / 6, 4 / 6]
    )


def test_trainers_by_name_are_the_commands(frame):
    x = pd.get_dummies(TRUTH).to_numpy(float) + np.random.default_rng(0).normal(0, 0.5, (90, 3))
    test = x[30:], TEST.to_numpy(str)
    found = compare("ridge", frame, features=x, test=test, measures=["accuracy", "brier"])
    predicted = lfc_jax.train(frame, x, "ridge", progress=False).predict(x[30:])
    assert found.table["mean"][0] == pytest.approx((predicted["label"] == test[1]).mean())
    assert 0 < found.table["mean"][1] < 2 / 3
