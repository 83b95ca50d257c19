"""``--task text``. The crowds are simulated, but for those that `real_data` gives."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from experiments.transcripts import error_rates
from lfc_jax import InputError, aggregate, report
from lfc_jax.io.transcripts import MAX_WORDS, words_of


def crowd(*items):
    rows = [(i, w, text) for i, texts in enumerate(items) for w, text in enumerate(texts)]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def transcribe(rates, answers, items=150, words=12, stock=2000):
    rng, rows = np.random.default_rng(0), []
    truth = pd.Series(
        [" ".join(f"w{k}" for k in x) for x in rng.integers(stock, size=(items, words))]
    )
    for item, text in truth.items():
        for worker in rng.choice(len(rates), answers, replace=False):
            fate = rng.random(words) / rates[worker]
            said = [
                word if u > 1 else f"w{rng.integers(stock)}"
                for word, u in zip(text.split(), fate, strict=True)
                if u > 0.3
            ]
            rows.append((item, worker, " ".join(said) or "um"))
    return pd.DataFrame(rows, columns=["item", "worker", "label"]), truth


RATES = [*np.linspace(0.03, 0.35, 9), 1.0]


@pytest.fixture(scope="module")
def job():
    frame, truth = transcribe(RATES, 4)
    return frame, truth, aggregate(frame, task="text")


@pytest.mark.parametrize(
    ("answers", "label"),
    [
        (
            [
                "The bed boat left, at noon.",
                "The red goat left, at noon.",
                "the red boat left at moon",
            ],
            "The red boat left, at noon.",
        ),
        (["我今天去学校。", "我明天去学习。", "他今天去学校", "我今天取学校。"], "我今天去学校。"),
        (["ฉันกินขาว", "ฉันกนข้าว", "ฉนกินข้าว"], "ฉันกินข้าว"),
        (["वह घर गया था।", "वह घर गई थी।", "यह घर गया थी।"], "वह घर गया थी।"),
        (
            ["ذهب الولد إلى السوق", "ذهب البلد إلى البيت", "وهب الولد إلى البيت"],
            "ذهب الولد إلى البيت",
        ),
        (
            ["it is -3.5 out there", "it is 3.5 out here", "it was -3.5 out here"],
            "it is -3.5 out here",
        ),
        (
            ["Um, we left early", "So we left early", "we left early", "we left early"],
            "we left early",
        ),
        (["Paris", "paris", "Paris", "Lyon"], "Paris"),
        (["007", "007", "7"], "007"),
        (["None", "NA", "None"], "None"),
        (["a|b", "a|b", "[1]"], "a|b"),
        (["?", "?", "..."], "?"),
    ],
)
def test_words_are_voted_on_in_any_script_and_keep_their_form(answers, label, write):
    path = write(crowd(answers).to_csv(index=False))
    assert aggregate(path, task="text").labels.tolist() == [label]


def test_what_is_compared():
    assert words_of("CAFE\u0301, Ｓtraße!") == words_of("café strasse") == ("café", "strasse")
    assert len({words_of(x) for x in ("5", "-5", ".5", "$5", "5%", "5+", "1.5", "1 5")}) == 8


def test_the_command_and_the_medoid(lfc, write):
    frame = crowd(["x b c d", "a x c d", "a b x d", "a b x x"]).rename(
        columns={"label": "transcript"}
    )
    path = write(frame.to_csv(index=False))
    for method, label in ("vote", "a b x d"), ("whole", "a b x d"):
        status, out, _ = lfc("aggregate", path, "--task", "text", "--method", method)
        table = pd.read_csv(io.StringIO(out))
        assert status == 0 and [*table][:3] == ["item", "label", "confidence"]
        assert table["label"].item() == label
    assert aggregate(path, "vote", task="text").confidence.item() == pytest.approx(1 - 5 / 16)


def test_the_default_beats_the_medoid_and_knows_its_workers(job):
    frame, truth, result = job
    errors, workers = error_rates(result.labels, truth), result.workers
    assert (
        errors.mean()
        < 0.7 * error_rates(aggregate(frame, "vote", task="text").labels, truth).mean()
    )
    assert result.confidence[errors > 0].mean() < result.confidence[errors == 0].mean() - 0.02
    real = (
        1
        - pd.Series(error_rates(frame["label"], truth[frame["item"]]))
        .groupby(frame["worker"])
        .mean()
    )
    assert workers["accuracy"].corr(real, "spearman") > 0.95
    assert (
        real[:9].between(workers["accuracy_lower"][:9], workers["accuracy_upper"][:9]).mean() > 0.85
    )
    assert workers.index[workers["flag"] != ""].tolist() == [9]
    assert result.confidence[result.suggest(10).index].max() < result.confidence.median()
    shuffled = aggregate(frame.sample(frac=1, random_state=0), task="text")
    assert shuffled.items.equals(result.items)


def test_the_best_of_three_workers_does_not_take_over():
    frame, truth = transcribe([0.05, 0.15, 0.3], 3, items=300)
    best = error_rates(frame["label"][frame["worker"] == 0], truth).mean()
    assert error_rates(aggregate(frame, task="text").labels, truth).mean() < 0.7 * best


@pytest.mark.parametrize("design", [{"stock": 10}, {"items": 1, "words": 3000}])
def test_words_that_recur_by_chance_make_no_paraphrase(design):
    frame, truth = transcribe([0.15] * 5, 5, **{"items": 60} | design)
    result = aggregate(frame, task="text")
    assert "Voted word by word" in result.summary
    assert error_rates(result.labels, truth).mean() < 0.04


def test_paraphrases_are_never_spliced():
    forms = [
        "yesterday {0} gave the book to {1}",
        "{0} gave {1} that volume yesterday",
        "{1} got the volume from {0} yesterday",
        "{0} handed the book over to {1}",
        "it was {0} who gave the volume to {1} yesterday",
    ]
    frame = crowd(*([form.format(f"a{i}", f"b{i}") for form in forms] for i in range(8)))
    result = aggregate(frame, task="text")
    assert result.labels.isin(frame["label"]).all() and "paraphrases" in result.summary
    assert not aggregate(frame, "words", task="text").labels.isin(frame["label"]).any()


def test_one_endless_answer_spoils_neither_the_confidence_nor_the_other_workers():
    result = aggregate(crowd(["a b c d"] * 3 + ["spam " * 2000]), task="text")
    assert result.confidence.item() > 0.8 and result.workers["accuracy"][:3].min() > 0.8


def test_two_workers_share_the_blame():
    frame, _ = transcribe([0.05, 0.3], 2)
    result = aggregate(frame, task="text")
    assert result.labels.isin(frame["label"]).all() and result.workers["accuracy"].max() < 0.9


def test_alpha_is_that_of_the_word_distance():
    result = aggregate(crowd(["a b", "A c."], ["x y", "x y"]), task="text")
    # Within the items the distances are 1/2 and 0. The four pairs across them are 1 apart.
    assert report.agreement(result) == pytest.approx(1 - (2 * 0.5 / 4) / (2 * 4.5 / 12))


def test_gold_corrections_and_the_audit(job):
    frame, truth, result = job
    told = aggregate(frame, task="text", gold=truth[:100].str.upper())
    assert told.labels[:100].tolist() == truth[:100].str.upper().tolist()
    assert (told.confidence[:100] == 1).all() and not told.workers.equals(result.workers)
    fixed = aggregate(frame, task="text", corrections={3: "Other words."})
    assert fixed.labels[3] == "Other words." and fixed.items.drop(3).equals(result.items.drop(3))
    sheet = result.draw_audit(100)
    audit = result.audit(sheet.assign(label=truth[sheet["item"]].str.title().to_numpy()))
    errors = error_rates(result.labels, truth)[sheet["item"]]
    assert audit.accuracy == (errors == 0).mean() < 1
    assert audit.score == pytest.approx(1 - errors.mean()) and "word error rate is" in audit.summary
    plan = aggregate(frame, task="text", audit=truth[sheet["item"]]).next_round(target=0.9)
    assert plan.summary.startswith("Stop: the accuracy in words is 96")


def test_exports_wide_tables_and_prose_with_commas(write):
    texts = ["We left, at last.\nIt was late, cold, and dark.", "We left, at last", "he left"]
    texts[1:] = texts[0], texts[2]
    annotations = [
        {
            "completed_by": k,
            "result": [{"from_name": "t", "type": "textarea", "value": {"text": x.split("\n")}}],
        }
        for k, x in enumerate(texts)
    ]
    tasks = [{"id": 1, "data": {"audio": "a.wav"}, "annotations": annotations}]
    wide = pd.DataFrame([["u", *texts]], columns=["item", "worker1", "worker2", "worker3"])
    sources = write(json.dumps(tasks), "a.json"), wide, write(crowd(texts).to_csv(index=False))
    for source in sources:
        assert aggregate(source, task="text").labels.item() == texts[0]
    unnamed = aggregate(crowd(texts).drop(columns="worker"), task="text", anonymous=True)
    assert unnamed.labels.item() == texts[0] and unnamed.workers.empty


def test_a_text_stays_text_in_the_page_and_the_workbook(tmp_path):
    result = aggregate(
        crowd(["=A1 <b>one</b> two", "=A1 <b>one</b> two", "=A1 <b>one</b> too"]), task="text"
    )
    result.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<b>one" not in page and "<mark>too</mark>" in page and "<mark>two</mark>" in page
    result.write(tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["B2"].data_type == "s"


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        (["a " * (MAX_WORDS + 1), "a"], {}, "has 20,001 words, and the most is 20,000"),
        (["", " "], {}, "every label is blank"),
        (["a", "b"], {"classes": "a,b"}, "--classes is for classes"),
        (["a", "b"], {"box_format": "xywh"}, "is for --task boxes"),
    ],
)
def test_refusals(answers, options, message):
    with pytest.raises(InputError, match=message):
        aggregate(crowd(answers), task="text", **options)


def test_real_translations_are_chosen_whole(real_data):
    folder = real_data("translations")
    frame, gold = (
        pd.read_csv(folder / "annotations.csv"),
        pd.read_csv(folder / "gold.csv", index_col=0),
    )
    ours, medoid = (aggregate(frame, method, task="text").labels for method in ("auto", "vote"))
    assert ours.isin(frame["label"].str.strip()).all()
    truth = gold["label"][ours.index]
    assert error_rates(ours, truth).mean() <= error_rates(medoid, truth).mean()
