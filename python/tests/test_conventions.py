"""scikit-learn's own rules for estimators."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from perc import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::perc.DataWarning")

REPEATS = "A weight scales a row's loss. Repeating the row also changes the batches, the scales and the held-out rows."
EXPECTED_TO_FAIL = {
    "check_sample_weight_equivalence_on_dense_data": REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": REPEATS,
}


@parametrize_with_checks(
    [MLPClassifier(max_iter=20), MLPRegressor(max_iter=20), MLPClassifier(32)],
    expected_failed_checks=lambda estimator: EXPECTED_TO_FAIL,
)
def test_the_rules(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_pipeline_in_a_grid_search(blobs, n_jobs):
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(16, max_iter=20, early_stopping=False))
    search = GridSearchCV(pipeline, {"mlpclassifier__learning_rate_init": [1e-7, 0.01]}, cv=3, n_jobs=n_jobs).fit(
        *blobs
    )
    assert search.best_params_ == {"mlpclassifier__learning_rate_init": 0.01} and search.best_score_ > 0.95


def test_cross_validation_of_a_frame(houses):
    scores = cross_val_score(MLPRegressor(32), houses.drop(columns=["price"]), houses["price"], cv=3)
    assert np.min(scores) > 0.8
