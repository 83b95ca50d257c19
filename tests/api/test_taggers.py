"""Simulated and real taggers: their table, those who mark one type, their repeats, and gold."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from lfc_jax import aggregate, metrics
from lfc_jax.analysis.entities import entities_in
from lfc_jax.report.tables import worst_first

TYPES = ["LOC", "ORG", "PER"]
TAGS = ["O", *(f"{mark}-{name}" for name in TYPES for mark in "BI")]
WIDTH = 9


class Job:
    """Sentences of nine words, with room for three entities. Tags are codes of `TAGS`."""

    def __init__(self, folder, sentences=150, seed=0):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        shape = sentences, WIDTH // 3
        self.kind = np.where(self.rng.random(shape) < 0.4, self.rng.integers(3, size=shape), -1)
        self.is_long = self.rng.random(shape) < 0.4
        self.truth = self.tagger()
        # A word says nothing about its tag.
        self.words = np.char.add("w", self.rng.integers(500, size=self.truth.shape).astype(str))

    def tagger(self, types=TYPES, recall=1.0, slips=0.0):
        found = np.isin(self.kind, [TYPES.index(name) for name in types])
        found &= self.rng.random(found.shape) < recall
        first = found * (1 + 2 * self.kind)
        tags = np.stack([first, found * self.is_long * (first + 1), 0 * first], -1)
        stray = 1 + 2 * self.rng.integers(3, size=tags.shape)
        return np.where(self.rng.random(tags.shape) < slips, stray, tags).reshape(-1, WIDTH)

    def conll(self, taggers, rows=slice(None), name="tags.conll"):
        cells = np.stack([self.words, *(np.array(TAGS)[x] for x in taggers)], -1)[rows]
        text = "\n\n".join("\n".join(map(" ".join, sentence)) for sentence in cells)
        (path := self.folder / name).write_text(text)
        return path

    def export(self, **questions):
        """Label Studio's. Each question has a list of workers with their tags."""

        def spans(question, tags, words):
            starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
            for first, last, kind in zip(
                *entities_in(tags, np.arange(WIDTH) == 0, TAGS), strict=True
            ):
                value = {
                    "start": starts[first],
                    "end": starts[last + 1] - 1,
                    "labels": [TYPES[kind]],
                }
                yield {"from_name": question, "to_name": "text", "type": "labels", "value": value}

        tasks = []
        for i, words in enumerate(self.words):
            annotations = []
            for answers in zip(*questions.values(), strict=True):
                each = zip(questions, answers, strict=True)
                result = [x for name, (_, tags) in each for x in spans(name, tags[i], words)]
                number = 100 * i + len(annotations)
                annotations.append({"id": number, "completed_by": answers[0][0], "result": result})
            tasks.append({"id": i, "data": {"text": " ".join(words)}, "annotations": annotations})
        (path := self.folder / "export.json").write_text(json.dumps(tasks))
        return path

    def run(self, taggers, method="auto", **options):
        return aggregate(self.conll(taggers), method, task="sequence", **options)


def codes(result):
    return pd.Index(TAGS).get_indexer(result.labels).reshape(-1, WIDTH)


def scores(tags, truth):
    return np.array(metrics.span_scores(tags, truth, TAGS))


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.mark.parametrize("tags", [TAGS, ["O", "B-X", "I-X", "E-X", "S-X", "U-Y", "L-Y"]])
def test_entities_are_those_of_the_metric(tags):
    said, true = np.random.default_rng(0).integers(len(tags), size=(2, 150, WIDTH))
    begins = np.arange(said.size) % WIDTH == 0
    ours, theirs = (set(entities_in(x.ravel(), begins, tags).keys(x.size)) for x in (said, true))
    expected = [int(x.sum()) for x in metrics.span_counts(said, true, tags)]
    assert [len(ours & theirs), len(ours), len(theirs)] == expected


def test_taggers_are_scored_ranked_and_flagged_by_entities(job, tmp_path):
    taggers = [job.tagger(recall=0.95) for _ in range(3)]
    taggers += [job.tagger(recall=1 / 8), job.tagger(["PER"]), job.tagger(recall=0, slips=0.2)]
    taggers.append(job.tagger(slips=0.25))
    result = job.run(taggers)
    workers = result.workers
    expected = [scores(tags, codes(result)) for tags in taggers]
    assert_allclose(workers[["precision", "recall", "f1"]], expected, atol=1e-6)
    assert workers["accuracy"][3] > 0.8 > 0.3 > workers["f1"][3]
    assert workers["flag"].tolist() == [
        *[""] * 3,
        "misses most entities",
        "",
        "no better than guessing",
        "",
    ]
    assert workers["accuracy"][4] > workers["accuracy"][6] and worst_first(result)[:2].tolist() == [
        5,
        3,
    ]
    result.report(page := tmp_path / "report.html")
    assert 'data-columns="f1_lower f1_upper"' in page.read_text("utf-8")


def test_against_gold_the_interval_is_that_of_drawing_sentences(job):
    """The tagger does a sentence wholly or not at all, so its entities are not independent."""
    tags = job.tagger() * (job.rng.random((150, 1)) < 0.5)
    gold = job.conll([job.truth], name="gold.conll")
    found = job.run([tags], "vote", gold=gold).workers.loc[0, ["f1_lower", "f1_upper"]]
    counts = np.array(metrics.span_counts(tags, job.truth, TAGS))
    right, said, true = counts[:, job.rng.integers(150, size=(4000, 150))].sum(-1)
    assert_allclose(
        found.tolist(), np.quantile(2 * right / (said + true), [0.05, 0.95]), atol=0.012
    )


def test_parts_of_speech_are_still_scored_by_tokens(write):
    path = write("the DET DET\ndog NOUN VERB\n\n" * 3, "tags.conll")
    assert "f1" not in aggregate(path, "vote", task="sequence").workers


def test_questions_are_pooled_by_their_entities(job):
    good = [(name, job.truth) for name in "abc"]
    first, second = job.tagger(recall=0.9), job.tagger(recall=0.2, slips=0.02)
    path = job.export(one=[*good, ("d", first)], two=[*good, ("d", second)])
    workers = aggregate(path, "vote", task="sequence", question="all").workers
    expected = scores(np.vstack([first, second]), np.vstack([job.truth] * 2))
    assert_allclose(workers.loc["d", ["precision", "recall", "f1"]].tolist(), expected, atol=1e-6)


def test_the_match_with_the_trusted_is_by_entities(job):
    taggers = [job.tagger(recall=0.9, slips=0.1) for _ in range(3)]
    taggers += [0 * job.truth, job.tagger(recall=1 / 8), job.truth]
    workers = job.run(taggers, trusted="0,1,2").workers
    among = scores(*map(np.vstack, zip(*permutations(taggers[:3], 2), strict=True)))[2]
    match = [scores(np.vstack([x] * 3), np.vstack(taggers[:3]))[2] for x in taggers[3:]]
    assert_allclose(workers["match_gap"][3:], np.array(match) - among, atol=1e-6)
    assert workers["matches"][3:].tolist() == ["worse", "worse", "better"]


def test_real_taggers_against_gold(real_data):
    folder = real_data("ner_mturk")
    estimated = aggregate(folder / "answers.txt", task="sequence", max_iter=4).workers
    gold = folder / "ground_truth.txt"
    true = aggregate(folder / "answers.txt", "vote", task="sequence", gold=gold).workers["f1"]
    assert estimated["f1"].corr(true, method="spearman") > 0.9
    assert true.between(estimated["f1_lower"], estimated["f1_upper"]).mean() > 0.8
    assert (estimated["flag"] != "").tolist() == (true < 0.25).tolist()


@pytest.mark.parametrize("sentences", [20, 150])
@pytest.mark.parametrize(
    "types",
    [
        [TYPES, TYPES, *[["PER"]] * 6],
        [TYPES, ["PER"], ["PER"]],
        [["LOC"], ["ORG"], ["PER"]],
        [["LOC"], ["ORG"], ["PER"]] * 2,
    ],
    ids=["most", "all but one", "one each", "two each"],
)
def test_a_tagger_of_one_type_does_not_vote_against_the_others(tmp_path, types, sentences):
    job = Job(tmp_path, sentences)
    taggers = [job.tagger(own) for own in types]
    result = job.run(taggers)
    assert (codes(result) == job.truth).all()
    assert "An O is no vote" in result.summary and "copy each other" not in result.summary
    assert (result.workers["flag"] == "").all()
    assert not job.run(taggers, "vote").labels.isin(["B-LOC", "B-ORG"]).any()


def test_a_few_slips_do_not_make_such_taggers_vote(job):
    taggers = [job.tagger(types, 0.9, 0.005) for types in [TYPES, TYPES, *[["PER"]] * 5]]
    assert scores(codes(job.run(taggers)), job.truth)[2] > 0.9


@pytest.mark.parametrize("types", [["LOC", "PER"], ["PER"]])
def test_a_type_that_one_tagger_invents_is_outvoted(job, types):
    careful = job.tagger(types)
    invented = np.where((careful == 0) & (job.rng.random(careful.shape) < 0.1), 3, careful)
    fourth = invented if types[1:] else job.tagger(recall=0, slips=0.3)
    assert (codes(job.run([careful] * 3 + [fourth])) == careful).all()


def test_a_tagger_who_answers_five_times_has_one_vote(job):
    crowd = [(name, job.tagger(recall=0.8, slips=0.05)) for name in "abc"]
    once, repeated = (
        aggregate(job.export(names=x), task="sequence", repeats="keep")
        for x in (crowd, crowd + crowd[2:] * 4)
    )
    assert repeated.items["annotations"].min() == 7
    assert_frame_equal(repeated.probabilities, once.probabilities, atol=1e-4)


@pytest.mark.parametrize(("share", "content"), [(0.05, False), (0.5, True), (1, False)])
def test_gold_for_the_defaults_mistakes_moves_no_other_sentence(job, share, content):
    taggers = [job.tagger(recall=0.7, slips=0.3) for _ in range(5)]
    if content:
        job.words = np.char.add(job.words, np.array(TAGS)[job.truth])
    options = {"features": job.conll(taggers), "progress": False} if content else {}
    plain = job.run(taggers, **options)
    wrong = (codes(plain) != job.truth).any(1) & (job.rng.random(150) < share)
    result = job.run(taggers, gold=job.conll([job.truth], wrong, "gold.conll"), **options)
    assert (codes(result) == np.where(wrong[:, None], job.truth, codes(plain))).all()
    rest = np.repeat(~wrong, WIDTH)
    assert_allclose(result.confidence[rest], plain.confidence[rest], atol=1e-6)
    assert "not a random sample" in result.summary
    assert ("The content helps" in result.summary) == content


def test_random_gold_still_teaches(job):
    """Two of three taggers take places for organisations."""
    taggers = [job.tagger(slips=0.01) for _ in range(3)]
    taggers[1:] = [np.where(np.isin(x, [1, 2]), x + 2, x) for x in taggers[1:]]
    taggers[1][::7], taggers[2][::5] = job.truth[::7], job.truth[::5]
    result = job.run(taggers, gold=job.conll([job.truth], slice(60), "gold.conll"))
    assert "not a random sample" not in result.summary
    before, after = (scores(codes(x)[60:], job.truth[60:])[2] for x in (job.run(taggers), result))
    assert after > before + 0.05


@pytest.mark.parametrize("others", [0, 1])
def test_entities_that_nothing_checks_are_kept(tmp_path, others):
    job = Job(tmp_path, 30)
    careful = job.tagger(recall=0.95)
    result = job.run([careful, *(job.tagger(recall=0.95) for _ in range(others))])
    assert scores(codes(result), careful)[2] > 0.9
