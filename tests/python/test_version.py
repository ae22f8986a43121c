"""The package and its metadata name the same version."""

import tomllib
from pathlib import Path

import boscage


def test_the_version_is_that_of_the_project():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert boscage.__version__ == project["version"]
