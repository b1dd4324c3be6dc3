import shutil
from pathlib import Path

import pytest

import ensembles


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A folder with a copy of the package, which a script that runs there imports."""
    source, skip = Path(ensembles.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, tmp_path / "ensembles", ignore=skip)
    for variable in "XDG_CACHE_HOME", "LOCALAPPDATA":
        monkeypatch.setenv(variable, str(tmp_path / "user cache"))
    return tmp_path
