"""The manual's code runs, and its parameter reference is current."""

import re
import runpy
from pathlib import Path

import pytest
from manual import prepare_for

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())
]


def write_salaries(shared_data):
    """A part of the table that the tutorial's reader downloads."""
    table = pytest.importorskip("pandas").read_parquet(
        shared_data / "raw_tables" / "employee_salaries.parquet"
    )
    table = table[::6].drop(columns="fold").rename(columns={"target": "current_annual_salary"})
    table.to_csv("salaries.csv", index=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, request):
    """The blocks of a page share their names."""
    text = page.read_text()
    prepare_for("".join(BLOCK.findall(text)), request)
    if page.name == "tutorial.md":
        write_salaries(request.getfixturevalue("shared_data"))
    names = {}
    for block in BLOCK.finditer(text):
        # The blank lines make a traceback show the line of the page.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)


def test_the_parameter_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs" / "make_parameters.py"))["page"]()
    assert (ROOT / "docs" / "parameters.md").read_text().strip() == made


def test_the_tables_of_other_libraries_names_are_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_migrating.py"))
    assert maker["PAGE"].read_text() == maker["page"]()
    assert "`num_leaves`" in maker["page"]()
