"""Sphinx's settings. `build.py` gathers the pages."""

import ensembles

project = html_title = "theta-ensembles"
release = ensembles.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_show_copyright = html_show_sourcelink = html_copy_source = False
toc_object_entries_show_parents = "hide"
highlight_language = "text"
smartquotes = False  # it would turn the -- of a flag into a dash

myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = myst_dmath_allow_digits = False  # so that money is no formula

nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_output_stderr = "remove"  # progress, and the note on compiling

templates_path = ["templates"]
default_role = "code"  # docstrings put code in single backticks, as Markdown does
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
napoleon_use_rtype = False
