import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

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
