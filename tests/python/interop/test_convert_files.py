"""Models that several releases of XGBoost saved, against their own predictions."""

import json
from pathlib import Path

import pandas as pd
import pytest
from boscage import BoscageRegressor, convert
from numpy.testing import assert_allclose

SAVED = Path(__file__).parent / "saved_by_xgboost"


@pytest.mark.parametrize("path", sorted(SAVED.glob("[0-9]*/*.*")), ids=lambda path: "/".join(path.parts[-2:]))
def test_a_saved_model_predicts_as_its_release_did(path):
    expected = json.loads((path.parent / "expected").read_text())
    model = convert(path)
    X = pd.DataFrame(expected["X"])[model.feature_names_in_]
    predict = getattr(model, "predict_proba", model.predict)
    assert_allclose(predict(X), expected["predictions"][path.name], rtol=2e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":[2,1,', '"version":[3,99,', r"XGBoost 3\.99.*upgrade Boscage"),
        ('"version":[2,1,', '"version":[1,7,', r"XGBoost 1\.7.*load and save it"),
        ('"feature_types":["float"', '"feature_types":["q"', "pass the training frame"),
        ('"weight_drop"', '"weights"', "field: 'weight_drop'"),
        ('"default_left"', '"other"', "field: 'default_left'"),
        ('"left_children":[1,', '"left_children":[0,', "do not form a tree"),
    ],
)
def test_a_changed_file_is_refused(old, new, cause, tmp_path):
    (tmp_path / "model").write_text((SAVED / "2.1/dart.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        convert(tmp_path / "model")


def test_other_files_are_refused(tmp_path):
    BoscageRegressor(n_estimators=1).fit([[0], [1]], [0, 1]).save(path := tmp_path / "model")
    whole = [(SAVED / "3.4" / name).read_bytes() for name in ("dart.json", "towns.ubj")]
    cut = [data[:end] for data in whole for end in range(0, len(data), 97)]
    for data in path.read_bytes(), b"[]", b"{}", *cut:
        path.write_bytes(data)
        with pytest.raises(ValueError, match="is not a whole XGBoost"):
            convert(path)
