import numpy as np
import pytest
from scipy import io, sparse

from lfc_jax import InputError
from lfc_jax.datasets import STUDY_SETS, load_study_set

SIZES = [
    (366, 34, 6),
    (214, 9, 6),
    (2310, 19, 7),
    (612, 10, 6),
    (846, 18, 4),
    (990, 10, 11),
    (4998, 38, 13),
    (1122, 108, 14),
    (1758, 48, 23),
]


@pytest.mark.parametrize(("name", "size"), list(zip(STUDY_SETS, SIZES, strict=True)))
def test_the_nine_sets(real_data, name, size):
    data = load_study_set(name, real_data("uci").parent)
    assert (*data.features.shape, len(data.classes)) == size
    assert np.isnan(data.features).any() == (name == "dermatology")
    assert data.partial is None or data.partial[np.arange(size[0]), data.truth].all()


def test_a_class_that_is_never_true_leaves_the_sets(tmp_path):
    (tmp_path / "partial_label").mkdir()
    stored = {"target": [[1, 0], [0, 0], [0, 1]], "partial_target": [[1, 1], [1, 0], [0, 1]]}
    stored = {name: sparse.csc_array(np.array(rows, float)) for name, rows in stored.items()}
    io.savemat(tmp_path / "partial_label/lost.mat", stored | {"data": np.eye(2)})
    data = load_study_set("lost", tmp_path)
    assert (data.truth.tolist(), data.partial.tolist()) == ([0, 1], [[True, False], [True, True]])


def test_missing_and_damaged_files(tmp_path):
    (tmp_path / "uci").mkdir()
    (tmp_path / "uci/glass.arff").write_text("<html>")
    for name, message in [
        ("lost", "no such folder"),
        ("vowel", "is missing; put"),
        ("glass", "ARFF"),
    ]:
        with pytest.raises(InputError, match=message):
            load_study_set(name, tmp_path)
