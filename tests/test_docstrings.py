"""Each public docstring describes its parameters and its result, and its examples are true."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

import ensembles

MODULES = (
    "cluster datasets experiments experiments.paper exports.explorer io.tables plot randomizers"
)
MODULES = ["ensembles", "stats", *(f"ensembles.{name}" for name in MODULES.split())]
MAIN_METHODS = (
    "fit predict predict_proba predict_sets predict_interval predict_early score score_samples "
    "transform votes predictions oob_votes oob_predictions"
)
# Users do not make these, nor results. So they describe what they hold, and not what they take.
HANDED_OUT = "Data", "Node", "Split", "Table"


def public():
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found.setdefault(thing, f"{module.__name__}.{name}")
            for method in MAIN_METHODS.split() if hasattr(thing, "fit") else []:
                if hasattr(thing, method):
                    found.setdefault(getattr(thing, method), f"{name}.{method}")
    return {name: thing for thing, name in found.items()}


PUBLIC = public()


def entries(docstring, title):
    """The headings in one numpydoc section that have a description below them."""
    section = re.search(rf"^{title}\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)", docstring, re.M | re.S)
    return re.findall(r"^(\S.*)\n    \S", section[1], re.M) if section else []


def described(thing, title):
    headings = entries(inspect.getdoc(thing), title)
    return {name for heading in headings for name in heading.split(" : ")[0].split(", ")}


def faults_of(thing):
    docstring = inspect.getdoc(thing)
    signature = inspect.signature(thing)
    taken = {name for name in signature.parameters if name != "self"}
    faults = sorted(taken ^ described(thing, "Parameters"))
    has_result = inspect.isfunction(thing) and signature.return_annotation not in (None, "None")
    return faults + ["the result"] * (has_result and not entries(docstring, "Returns"))


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_and_results_are_described(name):
    thing = PUBLIC[name]
    if not inspect.isclass(thing):
        assert not faults_of(thing)
    elif issubclass(thing, Exception) or getattr(thing, "_is_protocol", False):
        assert thing.__doc__
    elif name.startswith(("stats.", "ensembles.experiments.")) or thing.__name__ in HANDED_OUT:
        attributes = described(thing, "Attributes")
        fields = getattr(thing, "__dataclass_fields__", None) or getattr(thing, "_fields", ())
        assert attributes and {one for one in fields if not one.startswith("_")} <= attributes
    else:
        assert not faults_of(thing)


def test_an_incomplete_docstring_is_noticed():
    def grow(rows, depth, seed) -> int:
        """Grow to `depth`.

        Parameters
        ----------
        seed
        rows, width
            The size.
        """

    assert faults_of(grow) == ["depth", "seed", "width", "the result"]


EXAMPLES = {name: thing for name, thing in PUBLIC.items() if ">>>" in (thing.__doc__ or "")}


def test_the_main_names_have_examples():
    main = ensembles.RandomForestClassifier, ensembles.Theta, ensembles.load, ensembles.tune
    assert set(main) <= set(EXAMPLES.values())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_is_true(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(EXAMPLES[name]), {}, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
