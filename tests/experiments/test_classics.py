"""Each of the four classic results runs, and shows what its text says."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.plot.looking import assert_fit_for_a_slide, pyplot

pytestmark = pytest.mark.slow

CLASSICS = Path(__file__).parents[2] / "examples" / "classics"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name):
        source = (CLASSICS / f"{name}.py").read_text(encoding="utf-8")
        assert len(source.splitlines()) < 60 and not re.search(r"\b_\w|ensembles\.", source)
        variables = runpy.run_path(str(CLASSICS / f"{name}.py"))
        assert Path(f"{name}.png").exists()
        assert_fit_for_a_slide(plt.gcf())
        return SimpleNamespace(**variables).summaries

    monkeypatch.chdir(tmp_path)
    with pyplot() as plt:
        yield run


def test_strength_levels_off_while_correlation_rises(run):
    strength, correlation, error = run("strength_and_correlation").values()
    assert strength.interval[0, 1] < 0 and not strength.differs[4:].any()
    assert (np.diff(correlation.mean) > 0).all() and correlation.interval[-1, 0] > 0
    assert error.mean.argmax() == 6 and not error.differs.any()


def test_the_best_strength_of_randomization_depends_on_the_problem(run):
    clouds, friedman, ionosphere = run("strength_of_randomization")
    assert clouds.interval[-1, 0] > 0
    assert (np.diff(friedman.mean) < 0).all() and friedman.differs[1:].all()
    assert not ionosphere.differs.any()


def test_a_high_switching_rate_needs_many_members(run):
    clouds, cancer = run("switching_rate")
    for summary in clouds, cancer:
        errors = summary.mean.reshape(5, 3)
        assert errors[4, 0] > errors[0, 0] > errors[4, 2]
    errors = clouds.mean.reshape(5, 3)
    assert errors.argmin(axis=0)[[0, 2]].tolist() == [1, 3] and errors[3, 2] < errors[0, 2] / 5
    assert not cancer.differs.any()


def test_the_best_number_of_candidates_rises_with_the_signal(run):
    weak, medium, strong = run("randomization_as_regularization").values()
    assert weak.mean.argmin() == 0 and weak.interval[0, 1] < 0 < medium.interval[0, 0]
    assert weak.mean.min() > 0.99
    assert medium.mean.argmin() == 3 and medium.interval[3, 1] < 0
    assert (strong.interval[:, 1] >= 0).all()
