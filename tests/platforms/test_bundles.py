"""The package as a freezer bundles it: compiled modules, with no source and no other file."""

import ast
import modulefinder
import zipfile
from pathlib import Path

import ensembles
from tests.processes import finish, start

PACKAGE = Path(ensembles.__file__).parent

PROGRAM = """
import ensembles
assert "bundle.zip" in ensembles.__file__
X, y = {"town": list("abc") * 9}, [0, 1, 1] * 9
ensembles.save(ensembles.RandomForestClassifier(5, random_state=0).fit(X, y), "model.npz")
print(ensembles.load("model.npz").score(X, y))
print(*(getattr(ensembles, name).__name__ for name in ensembles.__all__))
"""


def test_the_modules_that_a_freezer_finds_are_enough(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    finder = modulefinder.ModuleFinder([str(PACKAGE.parent)])
    finder.run_script(str(tmp_path / "program.py"))
    with zipfile.PyZipFile(tmp_path / "bundle.zip", "w") as bundle:
        for name, module in finder.modules.items():
            if name != "__main__" and module.__file__:
                path = Path(module.__file__)
                bundle.writepy(path, path.parent.relative_to(PACKAGE.parent).as_posix())
        assert all(name.endswith(".pyc") for name in bundle.namelist())
    printed = finish(start(PROGRAM, tmp_path, PYTHONPATH=str(tmp_path / "bundle.zip")))
    assert printed == ["1.0", *ensembles.__all__]


def test_type_checkers_and_freezers_see_the_names_that_python_does():
    code = ast.parse((PACKAGE / "__init__.py").read_text("utf-8"))
    block = next(node for node in code.body if isinstance(node, ast.If))
    seen = {alias.asname: line.module for line in block.body for alias in line.names}
    assert seen == ensembles._HOME_OF | dict.fromkeys(ensembles._SUBPACKAGES)
