"""Every usual way to store or copy a model gives it back, and none ends the process."""

import copy
import gzip
import io
import os
import pickle
import stat

import boscage
import joblib
import numpy as np
import pytest
from boscage import BoscageClassifier, BoscageRegressor, _core
from boscage._model import model_file
from numpy.testing import assert_array_equal
from samples import assert_same_model, regression
from sklearn.linear_model import LinearRegression

X, y = regression()


@pytest.fixture(scope="module", params=[None, LinearRegression()], ids=["alone", "with init"])
def model(request):
    return BoscageRegressor(n_estimators=3, init=request.param).fit(X, y)


@pytest.fixture(scope="module")
def classifier():
    return BoscageClassifier(n_estimators=3).fit(X, np.where(y > 0, "high", "low"))


def test_pickles_and_copies(model, tmp_path):
    joblib.dump(model, tmp_path / "model")
    copies = [pickle.loads(pickle.dumps(model, protocol)) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    copies += [copy.copy(model), copy.deepcopy(model), joblib.load(tmp_path / "model")]
    copies += [pickle.loads(pytest.importorskip("cloudpickle").dumps(model))]
    for each in copies:
        assert_array_equal(each.predict(X), model.predict(X))
        assert_array_equal(each.train_score_, model.train_score_)


def test_skops_must_trust_only_the_estimator(model):
    skops = pytest.importorskip("skops.io")
    data = skops.dumps(model)
    assert skops.get_untrusted_types(data=data) == ["boscage.BoscageRegressor"]
    assert_array_equal(skops.loads(data, trusted=["boscage.BoscageRegressor"]).predict(X), model.predict(X))


def test_mlflow(classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flavor = pytest.importorskip("mlflow.sklearn")
    flavor.save_model(
        classifier, "model", skops_trusted_types=["boscage.BoscageClassifier"], pip_requirements=[]
    )
    assert_array_equal(flavor.load_model("model").predict(X), classifier.predict(X))


def test_objects_of_the_core_refuse_pickling_and_use_before_initialisation(classifier):
    forest = classifier._model.forest
    kinds = [kind for kind in vars(_core).values() if type(kind) is type(_core.Forest)]
    unmade = [kind.__new__(kind) for kind in kinds]
    for each in (forest, *unmade):
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            with pytest.raises(TypeError):
                pickle.dumps(each, protocol)
    for each in unmade:
        for name, member in vars(type(each)).items():
            if type(member) is property and name != "name":  # which only looks an enum up
                with pytest.raises(TypeError, match="never initialised"):
                    member.fget(each)
    assert pickle.loads(pickle.dumps(_core.Isa.baseline, 0)) == _core.Isa.baseline


class Trickle(io.BytesIO):
    """Moves a few bytes at a time, as a pipe may."""

    def read(self, size):
        return super().read(min(size, 13))

    def write(self, data):
        return super().write(data[:13])


@pytest.mark.parametrize("kind", [io.BytesIO, Trickle])
def test_file_objects_hold_one_model_after_another(classifier, kind):
    models, file = [classifier, BoscageRegressor(n_estimators=2).fit(X, y)], kind()
    for each in models:
        each.save(file)
    file.seek(0)
    for each in models:
        assert_same_model(boscage.load(file), each)
    with pytest.raises(ValueError, match="damaged"):
        boscage.load(kind(file.getvalue()[:200]))
    with pytest.raises(ValueError, match="not a Boscage model"):
        boscage.load(file)


def test_a_parameter_of_a_later_release_is_named(classifier):
    classifier.save(file := io.BytesIO())
    header, arrays = model_file.loads(file.getvalue())
    header["parameters"]["novelty"] = 1
    with pytest.raises(ValueError, match=r"'novelty'.*upgrade"):
        boscage.load(io.BytesIO(model_file.dumps(header, arrays)))


def test_a_compressed_file_and_a_text_file(classifier, tmp_path):
    with gzip.open(tmp_path / "model.gz", "wb") as file:
        classifier.save(file)
    with gzip.open(tmp_path / "model.gz") as file:
        assert_same_model(boscage.load(file), classifier)
    for call in (classifier.save, boscage.load):
        with pytest.raises(TypeError, match="binary mode"):
            call(io.StringIO())


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot open a directory")
def test_the_directory_is_synced_after_the_rename(classifier, tmp_path, monkeypatch):
    synced, path = [], tmp_path / "model"
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((stat.S_ISDIR(os.fstat(file).st_mode), path.exists()))
    )
    classifier.save(path)
    assert synced == [(False, False), (True, True)]
