"""Sphinx's settings. `build.py` gathers the pages."""

import sys
import typing
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.addnodes import pending_xref
from sphinx.util.inspect import TypeAliasForwardRef

import ensembles

project = html_title = "theta-ensembles"
release = ensembles.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_show_copyright = html_show_sourcelink = html_copy_source = False
toc_object_entries_show_parents = "hide"
highlight_language = "text"
smartquotes_action = "D"  # dashes only: a quoted value must stay as Python takes it
html_math_renderer = "mathml"

myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = myst_dmath_allow_digits = False  # so that money is no formula

nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_output_stderr = "remove"  # progress, and the note on compiling

templates_path = [str(Path(__file__).with_name("templates"))]
default_role = "code"  # docstrings put code in single backticks, as Markdown does
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_preserve_defaults = True
# An alias such as ArrayLike keeps its name. `build.py` has imported the modules by now.
autodoc_type_aliases = {
    name: name
    for home, module in list(sys.modules.items())
    if home.partition(".")[0] in ("ensembles", "stats")
    for name, value in vars(module).items()
    if name[0].isupper() and typing.get_origin(value) and not hasattr(typing, name)
}
TypeAliasForwardRef.__repr__ = lambda alias: alias.name  # Sphinx prints this inside another type
napoleon_use_ivar = True
napoleon_use_rtype = False


def as_mathml(writer, formula):
    """Browsers show MathML by themselves, so a class needs no network for the formulas."""
    writer.body.append(tex2mathml(formula.astext(), isinstance(formula, nodes.math_block)))
    raise nodes.SkipNode


def link_only_classes(app, page):
    """In a type such as "array of shape (rows, classes)", no word is an attribute's name."""
    for link in page.findall(pending_xref):
        if link.get("refdomain") == "py" and link["reftarget"].islower():
            link.attributes.pop("refspecific", None)


def replacing(old, new):
    def replace(app, kind, name, thing, options, lines):
        if kind == "property":
            lines[:] = [line.replace(old, new) for line in lines]

    return replace


def setup(app):
    # Napoleon, at priority 500, would take a property's words before a colon for its type.
    app.connect("autodoc-process-docstring", replacing(":", "\N{RATIO}"), priority=400)
    app.connect("autodoc-process-docstring", replacing("\N{RATIO}", ":"), priority=600)
    app.connect("doctree-read", link_only_classes)
    app.add_html_math_renderer("mathml", (as_mathml, None), (as_mathml, None))
