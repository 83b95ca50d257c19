import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from lfc_jax import CrowdClassifier, DivergedError, InputError
from lfc_jax.backbones import MLP
from tests import toy

X, TRUTH, CROWD = toy.blobs()
NAMES = np.array(["cat", "dog", "fox"])
WIDE = np.full((150, 4), None)
WIDE[CROWD.item, CROWD.worker] = NAMES[CROWD.label]
TICKS = WIDE[..., None] == NAMES


@pytest.mark.parametrize(
    ("method", "classifier"),
    [
        ("raykar", "logistic"),
        ("jlc", "knn"),
        ("ds", "forest"),
        ("raykar", GaussianNB()),
        ("slc", MLP(3)),
    ],
    ids=str,
)
def test_each_route_learns(method, classifier):
    model = CrowdClassifier(method, classifier, restarts=1).fit(X, WIDE)
    new, truth, _ = toy.blobs(seed=1)
    assert model.score(new, NAMES[truth]) > 0.93
    assert np.trace(model.worker_params_, axis1=1, axis2=2).argmin() == 3


def test_every_form_of_y_gives_the_same_fit():
    items = pd.Index([f"item {i}" for i in range(150)])
    columns = items[np.asarray(CROWD.item)], np.asarray(CROWD.worker), NAMES[CROWD.label]
    long = pd.DataFrame(dict(zip(["item", "worker", "label"], columns, strict=True)))
    expected = CrowdClassifier("jlc").fit(X, CROWD).posterior_
    for x, y in [
        (X, WIDE),
        (X, pd.DataFrame(WIDE)),
        (X, TICKS),
        (pd.DataFrame(X, items), long[::-1]),
    ]:
        assert_allclose(CrowdClassifier("jlc").fit(x, y).posterior_, expected, atol=1e-3)


def test_it_works_in_a_pipeline_under_cross_validation_and_between_processes():
    pipeline = make_pipeline(StandardScaler(), CrowdClassifier())
    assert (cross_val_predict(pipeline, X * 100, WIDE, cv=KFold(2)) == NAMES[TRUTH]).mean() > 0.93
    pipeline.fit(X, WIDE)
    assert (pickle.loads(pickle.dumps(pipeline)).predict(X) == pipeline.predict(X)).all()


@pytest.mark.parametrize("nested", [False, True])
def test_a_long_table_follows_the_index_through_a_pipeline(nested):
    long = pd.DataFrame({"item": CROWD.item, "worker": CROWD.worker, "label": NAMES[CROWD.label]})
    shuffled = pd.DataFrame(X).sample(frac=1, random_state=0)
    last = make_pipeline(StandardScaler(), CrowdClassifier()) if nested else CrowdClassifier()
    pipeline = make_pipeline(StandardScaler(), last)
    with pytest.raises(InputError, match=r"X has no index.*set_output"):
        pipeline.fit(shuffled, long)
    for part in (pipeline, last) if nested else (pipeline,):
        part.set_output(transform="pandas")
    pipeline.fit(shuffled, long)
    assert (pipeline.predict(shuffled) == NAMES[TRUTH[shuffled.index]]).mean() > 0.95
    assert pipeline.score(shuffled, long) == pipeline.score(X, WIDE)
    assert pipeline.fit(pd.DataFrame(X), long).score(X, NAMES[TRUTH]) > 0.95


def test_a_wide_frame_that_names_its_items_is_matched_by_them():
    items = pd.Index([f"item {i}" for i in range(150)])
    x, y = pd.DataFrame(X, items), pd.DataFrame(WIDE, items)
    assert CrowdClassifier().fit(x, y.sort_index()).score(x, NAMES[TRUTH]) > 0.95
    with pytest.raises(InputError, match="name different items"):
        CrowdClassifier().fit(x[:100], y[50:])


def test_integer_ids_are_matched_only_where_both_sides_have_them():
    y = pd.DataFrame(WIDE).rename_axis("item")
    x = pd.DataFrame(X).rename_axis("item").sample(frac=1, random_state=0)
    for features in (x.to_numpy(), x.reset_index(drop=True)):
        model = CrowdClassifier().fit(features, y.loc[x.index])
        assert model.score(features, pd.Series(NAMES[TRUTH], y.index)[x.index]) > 0.95
    with pytest.raises(InputError, match="name different items"):
        cross_val_score(CrowdClassifier(), x, y, cv=KFold(2), error_score="raise")
    with pytest.warns(UserWarning, match="matched by position"):
        CrowdClassifier().fit(x.rename_axis(None)[:75], y[:75])


def test_true_is_one_in_the_score():
    for fitted, scored in ((TRUTH == 0, 1 * (TRUTH == 0)), (1 * (TRUTH == 0), TRUTH == 0)):
        assert CrowdClassifier().fit(X, fitted).score(X, scored) > 0.95


def test_the_score_is_agreement_with_the_answers():
    model = CrowdClassifier().fit(X, WIDE)
    x = 5 * np.eye(6)[:2]
    assert model.predict(x).tolist() == ["cat", "dog"]
    assert model.score(x, [["cat", "owl", None], ["dog", "dog", "cat"]]) == 3 / 5
    assert model.score(x, [["cat|fox"], ["fox"]], sample_weight=[3, 1]) == 1.5 / 4
    assert model.score(x, ["dog", "dog"]) == 0.5
    assert model.score(X, TICKS) == model.score(X, CROWD) == model.score(X, WIDE)


NUMBERS = pd.DataFrame(WIDE).map({"cat": 0, "dog": 1, "fox": 2}.get).astype(float)


# For a number of folds, scikit-learn sorts y to see whether to stratify, and cannot sort a blank.
@pytest.mark.parametrize(
    ("y", "cv"),
    [(WIDE, KFold(2)), (pd.DataFrame(WIDE), KFold(2)), (NUMBERS, KFold(2)), (TICKS, 2)],
    ids=["words", "frame", "NaN", "ticks"],
)
def test_model_selection_scores_a_wide_y(y, cv):
    scores = cross_val_score(CrowdClassifier(), X, y, cv=cv, error_score="raise")
    assert_allclose(scores, (TRUTH[CROWD.item] == CROWD.label).mean(), atol=0.06)
    search = GridSearchCV(CrowdClassifier(), {"classifier_options": [{"l2": 1e9}, None]}, cv=cv)
    assert search.fit(X, y).best_index_ == 1


def test_a_feature_that_was_constant_is_ignored():
    x = np.where(np.arange(6) == 5, 0, X)
    model = CrowdClassifier("vote", MLP(3)).fit(x, WIDE)
    assert (model.predict_proba(x + 500 * np.eye(6)[5]) == model.predict_proba(x)).all()
    assert model.score(x, NAMES[TRUTH]) > 0.9


def test_the_default_aggregator_can_be_named():
    x, truth, crowd = toy.blobs()
    assert CrowdClassifier("guarded").fit(x, crowd).score(x, truth) > 0.95


@parametrize_with_checks([CrowdClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_refusals():
    with pytest.raises(NotFittedError):
        CrowdClassifier().predict(X)
    for model, y, message in [
        (CrowdClassifier("ds"), TICKS, "single labels"),
        (CrowdClassifier(), WIDE[:9], "a row for each"),
        (CrowdClassifier(classifier="svm"), WIDE, "classifier must be"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(X, y)
    with pytest.raises(DivergedError):
        CrowdClassifier("raykar", MLP(3), classifier_options={"learning_rate": 1e9}).fit(X, WIDE)
