"""An estimator given as `init`, read on the scale of raw scores."""

import numpy as np
from boscage import BoscageClassifier
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier


def test_several_labels_start_from_their_own_probabilities():
    rows = np.arange(40)
    X, labels = rows[:, None], np.column_stack([rows < 10, rows < 30]).astype(int)
    model = BoscageClassifier(n_estimators=1, learning_rate=1e-9, init=DummyClassifier()).fit(X, labels)
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], rtol=1e-6)
