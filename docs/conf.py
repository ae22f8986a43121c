"""Settings for Sphinx, which `make docs` runs."""

import boscage

project = "Boscage"
release = boscage.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_copybutton"]

# Headings get GitHub's anchors, and backticks mean code in docstrings too.
myst_heading_anchors = 3
default_role = "literal"
smartquotes = False

autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autodoc_default_options = {
    "members": True,
    # These are scikit-learn's, and its own manual describes them.
    "exclude-members": "get_metadata_routing, "
    + ", ".join(name for name in dir(boscage.BoscageClassifier) if name.endswith("_request")),
}
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
maximum_signature_line_length = 110
toc_object_entries_show_parents = "hide"

html_theme = "furo"
pygments_dark_style = "github-dark"  # the default makes module names look like links
html_title = f"Boscage {release}"
html_show_copyright = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
copybutton_exclude = ".gp, .go"
