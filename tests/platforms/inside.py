"""The plugin that takes the place of `conftest.py` where pytest runs inside Pyodide."""

import pytest


@pytest.fixture
def engine():
    return "numpy"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name not in ("scipy.sparse", "pandas", "sklearn"):
            raise
        pytest.skip(f"needs {error.name}")
