import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfc_jax import InputError, datasets, metrics
from lfc_jax._numerics.ragged import padded
from lfc_jax.aggregation import vote_shares
from lfc_jax.io.tags.conll import read_conll

LOADERS = [
    datasets.load_labelme,
    datasets.load_movie_reviews,
    datasets.load_ner,
    datasets.load_music,
]


def test_the_authors_labelme_archive(tmp_path):
    folder = tmp_path / "LabelMe" / "prepared"
    folder.mkdir(parents=True)
    for part in ("train", "valid", "test"):
        np.save(folder / f"data_{part}_vgg16.npy", np.ones((3, 4, 4, 512)))
        np.save(folder / f"labels_{part}.npy", np.array([7, 0, 2]))
    np.save(folder / "answers.npy", np.array([[7.0, -1], [-1, -1], [1, 0]]))
    data = datasets.load_labelme("vgg16", tmp_path)
    a = data.annotations
    assert np.stack([a.item, a.worker, a.label]).T.tolist() == [[0, 0, 7], [2, 0, 1], [2, 1, 0]]
    assert (data.valid.inputs.shape, a.n_classes, a.n_items) == ((3, 4, 4, 512), 8, 3)
    np.save(folder / "labels_test.npy", np.array([1]))
    with pytest.raises(InputError, match=r"labels_test\.npy: has 1 labels for 3 items"):
        datasets.load_labelme("vgg16", tmp_path)


def test_the_authors_reviews_archive(tmp_path):
    folder = tmp_path / "MovieReviews"
    folder.mkdir()
    for part in ("train", "test"):
        (folder / f"texts_{part}.txt").write_bytes(b"Good film\r\nbad\r\n")
        (folder / f"ratings_{part}.txt").write_text("0.9\n0.1\n")
    (folder / "answers.txt").write_text("1.2 -1\n-1 -0.1 \n")
    data = datasets.load_movie_reviews(tmp_path)
    assert_allclose(data.annotations.label, [12, -1])
    assert data.train.inputs == [["good", "film"], ["bad"]]
    assert_allclose(data.test.truth, [9, 1])
    (folder / "answers.txt").write_text("1.2 -1\n-1\n")
    with pytest.raises(InputError, match=r"answers\.txt, line 2: expected 2"):
        datasets.load_movie_reviews(tmp_path)


def test_the_authors_ner_archive(tmp_path):
    folder = tmp_path / "ner-mturk"
    folder.mkdir()
    (folder / "answers.txt").write_text("hm ? ?\n\nRome B-LOC O\nfell O O\n")
    (folder / "ground_truth.txt").write_text("hm O\n\nRome B-LOC\nfell O\n")
    (folder / "testset.txt").write_text("\nOslo B-LOC\n")
    data = datasets.load_ner(tmp_path)
    assert data.annotations.item.tolist() == [1, 1]
    assert data.train.truth[1].tolist() == [0, 1]
    assert data.test.inputs == [["Oslo"]]


@pytest.mark.parametrize("load", LOADERS)
def test_missing_data_says_where_to_get_it_and_where_to_put_it(load, tmp_path):
    with pytest.raises(InputError, match=r"fprodrigues\.com") as error:
        load(data_dir=tmp_path)
    assert str(tmp_path) in str(error.value)


@pytest.mark.parametrize(
    ("name", "load", "voting"), [("labelme", LOADERS[0], 0.766), ("music", LOADERS[3], 0.704)]
)
def test_real_votes_line_up_with_the_gold(real_data, name, load, voting):
    real_data(name)
    data = load()
    shares = np.asarray(vote_shares(data.annotations))
    leaders = shares > shares.max(1, keepdims=True) - 1e-6
    credit = leaders[np.arange(len(shares)), data.train.truth] / leaders.sum(1)
    assert round(credit.mean(), 3) == voting


def test_the_span_scores_of_the_published_votes(real_data):
    votes = read_conll(real_data("ner_mturk") / "mv.txt")
    data = datasets.load_ner()
    assert tuple(votes.crowd().classes) == data.classes
    real = np.arange(data.train.truth.shape[1]) < votes.lengths[:, None]
    scores = metrics.span_scores(
        padded(votes.crowd().label, real.shape[1]), data.train.truth, data.classes, real
    )
    assert [round(float(x), 3) for x in scores] == [0.791, 0.585, 0.673]
