"""Every option of a model, with others beside it, meets everything that takes a model.

`options.py` and `uses.py` are the two lists. COMBINATIONS=20 tries more examples of each pair.
"""

import inspect
import os
import re
from collections import Counter
from functools import cached_property
from importlib import import_module

import pytest
from distributed import Client
from hypothesis import Phase, given, note, settings

import ensembles as en
from tests.combinations.options import METHODS, OPTIONS, drafts
from tests.combinations.uses import USES

N_EXAMPLES = int(os.environ.get("COMBINATIONS", "2"))

# What `fit` may say of options that do not go together.
REFUSED_FITS = (
    "Monotonicity constraints are not supported with multiple outputs",
    "takes one output",
    "needs a classifier with one output",
    "a rotated member splits on mixtures of columns",
    "draws single rows",
    "samples single rows",
    "too few to draw",
    "max_samples times the weights' total",
    "given by hand",
    "has no split there",
    "did not draw that column",
    "a rotation that is not square",
    "honest leaves answer means",
)
# Public names that take no model, or only tell its shape.
NO_MODEL = {
    *("n_features_in_", "feature_names_in_", "n_outputs_", "max_features_", "estimator_"),
    *("get_metadata_routing", "Node", "Split", "NotFittedError"),
    *("plot.error_by_margin", "plot.error_factorization", "plot.factorization", "plot.intervals"),
    *("plot.error_curve", "plot.kappa_error", "plot.margins", "plot.vote_convergence"),
    *("plot.bias_variance", "plot.fits", "plot.variance_sources", "plot.sweep"),
    *("plot.contributions", "plot.importances", "plot.reliability"),
    "plot.critical_difference",
}


class Tools:
    """What the uses share."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch

    def search_briefly(self):
        for name, value in {"_SIZES_TRIED": 1, "_POOL_SIZES": (4, 4), "_MOST_TREES": 3}.items():
            self._monkeypatch.setattr(f"ensembles.compression.building.{name}", value)
        self._monkeypatch.setattr("ensembles.compression.search._ENOUGH_HELD_OUT", 1)

    @cached_property
    def client(self):
        options = {"host": "tcp://127.0.0.1", "dashboard_address": None, "set_as_default": False}
        return Client(processes=False, n_workers=1, **options)

    def make_programs_at_once(self):
        from ensembles.engine.costs import Costs

        self._monkeypatch.setattr(
            Costs, "worth_of_program", lambda costs, *_: costs.program is None
        )
        self._monkeypatch.setattr("ensembles.engine.costs._EARLY_BATCHES", 0)
        self._monkeypatch.setattr(Costs, "saving", lambda *_: 1.0)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    tools = Tools(tmp_path, monkeypatch)
    yield tools
    if "client" in vars(tools):
        tools.client.close()


def is_listed(error, refusals):
    return any(words in str(error) for words in refusals)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [pytest.param(name, marks=USES[name].marks) for name in USES])
@pytest.mark.slow
def test_the_answer_is_right_or_a_listed_refusal(name, tools):
    use, outcomes = USES[name], Counter()

    def check(draft):
        note(repr(draft))
        refusals = REFUSED_FITS
        try:
            model = draft.fit()
            refusals = use.refusals
            use.check(draft, model, tools)
            outcomes["answered"] += 1
        except (TypeError, ValueError) as error:
            if not is_listed(error, refusals):
                raise
            outcomes["refused"] += 1

    for option in OPTIONS:
        strategy = drafts(option, lambda kind: all(hasattr(kind, one) for one in use.needs), name)
        if strategy is not None:
            rules = settings(max_examples=N_EXAMPLES, phases=[Phase.generate])
            rules(given(strategy)(check))()
    assert outcomes["answered"] > outcomes["refused"] / 2


def public_names():
    """Functions, classes, parameters, methods and attributes that have to do with a model."""
    names = {name for name in en.__all__ if name not in METHODS} | set(en.randomizers.__all__)
    for kind in (getattr(en, method) for method in METHODS):
        names |= {name for name in dir(kind) if not name.startswith("_")}
        names |= {*inspect.signature(kind).parameters, *inspect.signature(kind.fit).parameters}
    for home in "cluster", "experiments", "experiments.paper", "plot":
        module, prefix = import_module(f"ensembles.{home}"), re.sub(r".*\.", "", home)
        names |= {f"{prefix}.{n}" for n in module.__all__ if inspect.isfunction(getattr(module, n))}
    return names - {"self", "X", "y", "check_input"}


def test_every_public_name_is_on_a_list():
    covered = {name for _, covers in OPTIONS.values() for name in covers}
    covered |= {name for use in USES.values() for name in use.covers}
    assert public_names() == covered | NO_MODEL


def test_whatever_fits_a_model_takes_all_that_fit_takes():
    functions = [
        en.cluster.fit,
        en.choose_sample_size,
        en.tune,
        import_module("ensembles.experiments.paper").half_splits,
    ]
    functions += filter(inspect.isfunction, vars(en.experiments).values())
    functions.remove(en.experiments.read_store)
    for function in [*functions, en.compress]:
        assert {"sample_weight", "groups", "ids"} <= set(inspect.signature(function).parameters)
