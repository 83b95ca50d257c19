import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, aggregate, report
from tests.report.crowds import crowd, one_dissent

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Three raters of eight items, whose ordinal alpha is .869.
RATED = ["1 1 2", "2 2 2", "2 3 3", "3 3 -", "5 4 5", "4 4 3", "1 2 1", "5 5 4"]
WORDS = dict(zip("12345", ["none", "low", "fair", "high", "all"], strict=True))

# The usual worked example of Fleiss' kappa: 14 raters put 10 subjects in 5 categories.
FLEISS = [
    [0, 0, 0, 0, 14],
    [0, 2, 6, 4, 2],
    [0, 0, 3, 5, 6],
    [0, 3, 9, 2, 0],
    [2, 2, 8, 1, 1],
    [7, 7, 0, 0, 0],
    [3, 2, 6, 3, 0],
    [2, 5, 3, 2, 2],
    [6, 5, 2, 1, 0],
    [0, 2, 2, 3, 7],
]


def rated():
    return crowd(**{f"s{i}": row for i, row in enumerate(RATED)})


def overall(frame, order=None, **options):
    table = report.agreement_table(aggregate(frame, "vote", **options), order=order)
    return table[table["label"].isna()].set_index("measure")["value"].to_dict()


def test_the_worked_example_of_kappa():
    rows = {f"s{i}": " ".join(np.repeat(list("abcde"), row)) for i, row in enumerate(FLEISS)}
    found = overall(crowd(**rows))
    assert list(found) == ["raw", "kappa", "alpha", "ac1"]
    assert_allclose([found["raw"], found["kappa"]], [0.378, 0.210], atol=5e-4)


def test_ordinal_alpha_wherever_an_order_is_known():
    frame = rated().dropna()
    words = frame.assign(label=frame["label"].map(WORDS))
    scale = pd.CategoricalDtype(WORDS.values(), ordered=True)
    for found in (
        overall(frame),
        overall(frame.assign(label=frame["label"].astype(int) ** 3 - 9)),
        overall(frame, task="regression"),
        overall(words, order="none,low,fair,unused,high,all"),
        overall(words, task="regression", classes=list(WORDS.values())),
        overall(words, classes=list(WORDS.values())),
        overall(words, classes="None,low,fair,unused,high,all"),
        overall(words.astype({"label": scale})),
    ):
        assert found["ordinal_alpha"] == pytest.approx(0.869, abs=5e-4)
    assert "ordinal_alpha" not in overall(words)


def test_an_order_must_suit_the_labels():
    with pytest.raises(InputError, match="each class once: '2', '5'"):
        overall(rated(), order=[1, 2, 2, 3, 4])
    with pytest.raises(InputError, match="single classes"):
        overall(rated(), order=[1, 2], task="regression")


def test_each_kind_of_label_has_the_measures_that_suit_it():
    iccs = ["icc1", "icc1k", "icc2", "icc2k", "icc3", "icc3k"]
    assert list(overall(rated(), task="regression")) == ["raw", "alpha", "ordinal_alpha", *iccs]
    nameless = overall(rated().drop(columns="worker"), task="regression", anonymous=True)
    assert list(nameless)[3:] == iccs[:2]
    fine = rated().assign(label=np.arange(24) / 7)
    assert list(overall(fine, task="regression")) == ["alpha", "ordinal_alpha", *iccs]
    sets = overall(crowd(t="1|2 1", u="3 3"))
    assert list(sets) == ["raw", "alpha"] and sets["raw"] == 0.75


def test_one_dissent_on_a_rare_class():
    result = aggregate(one_dissent(), "vote")
    table = report.agreement_table(result)
    assert list(table) == ["measure", "label", "value", "lower", "upper", "answers"]
    assert table["label"].tolist() == [*[None] * 4, "fault", "fault", "ok", "ok"]
    assert_allclose(table["value"], [0.9375, -1 / 31, 0, 449 / 481, 0, 0, 30 / 31, 0], atol=1e-12)
    assert table["answers"].tolist() == [32, 32, 32, 32, 1, 1, 31, 31]
    assert table["value"][2] == report.agreement(result) and table["upper"][2] > 0.5


def test_no_overlap_gives_no_rows_and_no_variety_only_raw_agreement():
    table = report.agreement_table(aggregate(crowd(t="x", u="y"), "vote"))
    assert table.empty and "upper" in table
    assert_allclose(list(overall(crowd(t="x x", u="x x")).values()), [1, *[np.nan] * 3])
    same = overall(crowd(t="0.1 0.1 0.1", u="0.1 0.1"), task="regression")
    assert_allclose(list(same.values()), [1, np.nan, np.nan])


def test_a_sentence_is_one_draw_however_many_tokens_repeat_it(write):
    tags = ["O O", "B-X B-X", "O B-X", "O O", "B-X B-X", "B-X O", "O O", "O O"]

    def raw(tokens):
        path = write("\n".join(f"word {pair}\n" * tokens for pair in tags), "tags.txt")
        table = report.agreement_table(aggregate(path, "vote", task="sequence"))
        return table.loc[0, ["value", "lower", "upper"]].tolist()

    assert_allclose(raw(9), raw(1))
