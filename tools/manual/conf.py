"""Sphinx's settings for `make site`. The source folder is the root of the repository."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(Path(__file__).parent), str(ROOT / "python")]

project = html_title = "sphere"
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**", "test/reference/README.md"]
extensions = [
    "breathe",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_pages",
]

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_show_copyright = html_copy_source = html_use_index = False
html_math_renderer = "mathml"
# Sphinx would turn the two hyphens of an option into a dash.
smartquotes = False
copybutton_exclude = ".gp, .go"

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_use_ivar = True
default_role = "code"
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

breathe_projects = {"sphere": ROOT / "build" / "site-cache" / "xml"}
breathe_default_project = "sphere"
breathe_show_include = False
breathe_domain_by_extension = {"h": "c"}
