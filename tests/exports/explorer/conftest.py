import pytest

from ensembles.datasets import make_moons
from tests.exports.explorer.browsers import started
from tests.exports.explorer.cases import PHONE, PROJECTOR, Case, woods_case
from tests.exports.explorer.pages import Page


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp(request.param)) as browser:
        yield browser


@pytest.fixture(scope="package")
def moons(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("moons"), *make_moons(80, noise=0.3))


@pytest.fixture(scope="package")
def woods(tmp_path_factory):
    return woods_case(tmp_path_factory.mktemp("woods"))


@pytest.fixture
def opened(browser):
    """Opens a case's page, which must neither complain nor ask for anything but itself."""
    pages = []

    def opened(case, screen=PROJECTOR, scale=1):
        pages.append(Page(browser, case.path, screen, scale))
        return pages[-1]

    yield opened
    assert pages[-1].run("[...complaints, ...performance.getEntriesByType('resource')]") == []


@pytest.fixture(params=[PHONE, PROJECTOR], ids=["phone", "projector"])
def page(request, opened, woods):
    """The eight woods, zoomed in once, which leaves out their outlier."""
    page = opened(woods, request.param)
    page.each("#zoom-in", "button => button.click()")
    return page
