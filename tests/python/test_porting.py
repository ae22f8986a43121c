"""Other libraries' spellings are refused with Boscage's."""

import inspect
import re

import pytest
from boscage import BoscageClassifier, BoscageRanker, BoscageRegressor
from boscage._parameters import validate
from boscage._porting import PARAMETERS, VALUES
from samples import classification
from sklearn.base import clone

KINDS = (BoscageRegressor, BoscageClassifier, BoscageRanker)


@pytest.mark.parametrize("kind", KINDS)
def test_one_error_spells_every_unknown_name(kind):
    theirs = {"num_leaves": 31, "reg_lambda": 1, "learning_rat": 0.1, "nonsense": 0}
    message = r"(?s)'num_leaves'.*`max_leaf_nodes`.*`l2_regularization`.*mean `learning_rate`.*'nonsense'\.$"
    with pytest.raises(TypeError, match=message):
        kind(**theirs)
    model = kind()
    with pytest.raises(ValueError, match=message):
        model.set_params(max_depth=3, **theirs)
    assert model.max_depth == "auto"
    with pytest.raises(TypeError, match=r"(?s)fit.*X_val=.*qid=.*'verbose'.*constructor"):
        model.fit(*classification(), eval_set=[], group=[600], verbose=False)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [({"verbose": -1}, "verbose=0"), ({"max_depth": -1}, "max_depth=None"), ({"loss": "binary"}, "log_loss")],
)
def test_a_refused_value_is_spelled(theirs, ours):
    with pytest.raises(ValueError, match=f"spells it .*{ours}"):
        BoscageClassifier(**theirs).fit(*classification())


def test_the_advice_names_only_what_exists():
    parameters = {name for kind in KINDS for name in kind().get_params()}
    keywords = {name for kind in KINDS for name in inspect.signature(kind.fit).parameters}
    for each in PARAMETERS:
        assert not parameters & {name for names in each.theirs for name in names}
        for code in re.findall("`(.*?)`", each.ours):
            names = re.findall(r"(\w+)=", code) if "fit(" in code else [code.split("=")[0]]
            assert set(names) <= (keywords if "fit(" in code else parameters), code
    for each in VALUES:
        code = each.ours.strip("`")
        kind = "BoscageRegressor" if "loss" in code.split("=")[0] else "BoscageClassifier"
        validate(eval(code if code.startswith("Boscage") else f"{kind}({code})"))


def test_a_subclass_may_take_their_names():
    class Ported(BoscageRegressor):
        def __init__(self, num_leaves=31):
            super().__init__(max_leaf_nodes=num_leaves)
            self.num_leaves = num_leaves

    assert clone(Ported(7).set_params(num_leaves=9)).max_leaf_nodes == 9


def test_another_librarys_callback_is_told_what_to_use():
    lightgbm = pytest.importorskip("lightgbm")
    for callback, error in (lightgbm.early_stopping(5), AttributeError), (object(), TypeError):
        with pytest.raises(error, match="use n_iter_no_change"):
            BoscageRegressor(n_estimators=2).fit([[0], [1]], [0, 1], callbacks=[callback])


def test_a_bare_column_name_is_told_to_go_in_a_list():
    with pytest.raises(ValueError, match=r"pass \['shop'\]"):
        BoscageRegressor(categorical_features="shop").fit({"shop": [0, 1]}, [0, 1])
