"""The package's imports run one way, and its top level stays small."""

import ast
from enum import EnumType
from graphlib import TopologicalSorter
from pathlib import Path

import boscage
from boscage import _core

PACKAGE = Path(boscage.__file__).parent
# Each may import from the lines below its own.
LAYERS = [
    "dask plot",
    "__init__",
    "_loading _old_pickles",
    "_classifier _ranker _regressor",
    "_estimator",
    "_fitting",
    "_auto",
    "_training",
    "interop _inspect",
    "_model",
    "_tables",
    "_parameters",
    "_docstrings _extras _porting _core",
]
DEPTHS = {name: depth for depth, line in enumerate(LAYERS) for name in line.split()}
SOURCES = {
    path.relative_to(PACKAGE).with_suffix("").as_posix().removesuffix("/__init__").replace("/", "."): path
    for path in [*PACKAGE.rglob("*.py"), PACKAGE / "_core.pyi"]
}


def imported_by(node):
    """The package's own modules that this code imports when it runs, even within a function."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        assert not getattr(node, "level", 0), "imports are absolute"
        for alias in node.names:
            top, *parts = ".".join(filter(None, [getattr(node, "module", None), alias.name])).split(".")
            names = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
            if top == "boscage":
                yield next((name for name in names if name in SOURCES), "__init__")
    for child in ast.iter_child_nodes(node):
        yield from imported_by(child)


IMPORTS = {name: set(imported_by(ast.parse(path.read_bytes()))) for name, path in SOURCES.items()}


def layer_of(module):
    return module.partition(".")[0]


def test_imports_run_down_the_layers():
    steps = {(layer_of(module), layer_of(other)) for module, others in IMPORTS.items() for other in others}
    assert {name for step in steps for name in step} == DEPTHS.keys()
    assert [(one, other) for one, other in steps if one != other and DEPTHS[one] >= DEPTHS[other]] == []


def test_no_modules_import_each_other():
    assert len([*TopologicalSorter(IMPORTS).static_order()]) == len(SOURCES)


def test_the_top_level_has_few_modules():
    assert len([*PACKAGE.glob("*.py"), PACKAGE / "_core.pyi"]) <= 14


def test_the_stubs_name_each_member_of_the_cores_enums():
    declared = {
        call.args[0].value: list(enumerate(call.args[1].value.split()))
        for call in ast.walk(ast.parse(SOURCES["_core"].read_bytes()))
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "IntEnum"
    }
    assert declared == {
        name: [(member.value, member.name) for member in kind]
        for name, kind in vars(_core).items()
        if isinstance(kind, EnumType)
    }
