"""What the compiled core promises whatever the layers above it do."""

import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("order", "<>")
def test_an_array_may_name_its_byte_order(order, rng):
    X, y = rng.normal(size=(50, 2)), rng.normal(size=50)
    named = X.astype(X.dtype.newbyteorder(order))
    plain, other = (BoscageRegressor(n_estimators=3).fit(each, y) for each in (X, named))
    assert_array_equal(other.predict(named), plain.predict(X))


def test_a_text_that_no_row_holds_shares_no_token():
    def common(rows):
        return _core.common_tokens(_core.Cut.words, ("red wine", "red"), np.array(rows), 1)

    assert common([5, 1]) == ["red"]
    assert common([5, 0]) == []
