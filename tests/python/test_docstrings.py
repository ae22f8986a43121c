"""Every public name has a docstring that covers its arguments, and an example that runs."""

import doctest
import inspect
from importlib import import_module

import boscage
import pytest
from manual import prepare_for


def public_objects():
    """Each once, under the first name that reaches it. scikit-learn documents its own methods."""
    found = {}
    for module_name in ("boscage", "boscage.plot", "boscage.dask"):
        try:
            module = import_module(module_name)
        except ImportError:
            continue
        for name in module.__all__:
            owner = getattr(module, name)
            found[owner] = f"{module_name}.{name}"
            for base in getattr(owner, "__mro__", ()):
                for key, member in vars(base).items():
                    module_of = getattr(getattr(member, "fget", member), "__module__", "")
                    if not key.startswith("_") and module_of.startswith("boscage"):
                        found.setdefault(member, f"{module_name}.{name}.{key}")
    return [pytest.param(each, id=name) for each, name in found.items()]


@pytest.mark.parametrize("public", public_objects())
def test_a_docstring_names_each_argument_and_its_example_runs(public, request):
    text = public.__doc__
    inherited = "\n".join(each.__doc__ or "" for each in getattr(public, "__mro__", [public]))
    entries = [line.partition(" : ")[0] for line in inherited.splitlines() if " : " in line]
    described = {name.strip(" *") for entry in entries for name in entry.split(",")}
    if callable(public):
        assert inspect.signature(public).parameters.keys() - {"self"} <= described
    example = doctest.DocTestParser().get_doctest(text, {}, request.node.name, None, 0)
    assert example.examples
    prepare_for("".join(each.source for each in example.examples), request)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


def test_a_class_lists_its_attributes():
    listed = boscage.BoscageClassifier.__doc__.partition("Attributes\n")[2]
    assert "classes_ : ndarray of shape (n_classes,)\n    The class labels" in listed
    assert "n_estimators_ : int\n" in listed
