"""Sphinx settings for the API reference: `sphinx-build -W docs/reference reference`."""

import shiftprune

project = "shiftprune"
release = shiftprune.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
autodoc_typehints = "none"
napoleon_custom_sections = [("Options", "params_style")]
napoleon_use_ivar = True
html_theme_options = {"page_width": "1100px", "sidebar_width": "280px"}
html_sidebars = {"**": ["localtoc.html", "searchfield.html"]}
html_show_copyright = html_show_sourcelink = False
strip_signature_backslash = True
