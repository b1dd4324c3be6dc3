"""Imports point only up the layout, and the light ways in stay light."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import ensembles

ROOT = Path(ensembles.__file__).parents[1]
LAYERS = [
    "stats",
    "theta votes roster checks parallel progress",
    "kernels",
    "trees",
    "randomizers",
    "estimators",
    "io datasets cluster",
    "exports experiments plot",
    "cli __main__",
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
# Who may import each outside package. NumPy and the standard library are for everyone.
OUTSIDE = {
    "scipy": ("stats", "ensembles"),
    "numba": ("ensembles.kernels",),
    "llvmlite": ("ensembles.kernels",),
    "sklearn": ("ensembles.estimators.scikit_learn",),
    "matplotlib": ("ensembles.plot", "ensembles.cli"),
    "distributed": ("ensembles.cluster",),
    "cloudpickle": ("ensembles.cluster",),  # comes with Dask
    "stats": (
        "stats",
        *(f"ensembles.{part}" for part in ("exports", "experiments", "plot", "cli")),
    ),
}


def imports():
    """(importing module, imported name) for every import in the source, lazy ones too."""
    for path in [*ROOT.glob("stats/**/*.py"), *ROOT.glob("ensembles/**/*.py")]:
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((".".join(parts), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = "." * node.level + (node.module or "")
                base = importlib.util.resolve_name(base, ".".join(parts[:-1]))
                yield from ((".".join(parts), f"{base}.{alias.name}") for alias in node.names)


def layer(name):
    package, _, rest = name.partition(".")
    return 0 if package == "stats" else LEVEL.get(rest.partition(".")[0])


def test_imports_point_only_up():
    pairs = [(by, name) for by, name in imports() if by != "ensembles.__init__"]
    assert len(pairs) > 500
    for by, name in pairs:
        package = name.partition(".")[0]
        assert layer(by) is not None, f"{by} has no place in the layout"
        if package == "ensembles":
            # A public name of the package itself may come from any layer below the last two.
            level = LEVEL["io"] if layer(name) is None else layer(name)
            assert level <= layer(by) or name == "ensembles.__version__", (by, name)
        elif package != "numpy" and package not in sys.stdlib_module_names:
            assert by.startswith(OUTSIDE.get(package, ())), (by, name)


HELP = "from ensembles.cli import main\ntry: main(['--help'])\nexcept SystemExit: pass"
FIT = "import ensembles; ensembles.RandomForestClassifier(2).fit([[0], [1]], [0, 1]).votes([[0]])"


@pytest.mark.parametrize(
    ("script", "absent"),
    [
        ("import ensembles", "numba scipy numpy"),
        (HELP, "numba scipy"),
        ("import stats", "numba ensembles"),
        (FIT, "stats sklearn pandas polars matplotlib distributed"),
    ],
    ids=["import", "help", "stats", "fit"],
)
def test_what_is_not_needed_is_not_imported(script, absent):
    script += "\nimport sys; print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = set(output.stdout.splitlines()[-1].split())
    assert "sys" in loaded and not loaded & set(absent.split())


def test_every_public_name_loads():
    assert sorted(ensembles._HOME_OF) == sorted(ensembles.__all__)
    for name in dir(ensembles):
        assert getattr(ensembles, name).__doc__, name
