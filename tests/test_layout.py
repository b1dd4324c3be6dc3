"""Imports point only up the layout, and the light ways in stay light."""

import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import ensembles

ROOT = Path(ensembles.__file__).parents[1]
LAYERS = [
    "stats",
    "base",
    "theta votes",
    "forest",
    "data",
    "trees",
    "engine",
    "randomizers",
    "model",
    "io",
    "inspection",
    "estimators",
    "datasets cluster exports experiments",
    "compression plot",
    "assessment",
    "cli __main__",
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
# Who may import each outside package. NumPy and the standard library are for everyone.
OUTSIDE = {
    "scipy": ("stats", "ensembles"),
    "numba": ("ensembles.engine.kernels",),
    "llvmlite": ("ensembles.engine.kernels",),
    "sklearn": ("ensembles.estimators.estimator",),
    "matplotlib": ("ensembles.plot", "ensembles.cli"),
    "onnx": ("ensembles.exports.onnx_graph",),
    "onnxruntime": ("ensembles.exports.running",),
    "pyarrow": ("ensembles.io.tables",),
    "python_calamine": ("ensembles.io.tables",),
    "distributed": ("ensembles.cluster", "ensembles.experiments"),
    "dask": ("ensembles.cluster",),
    "cloudpickle": ("ensembles.cluster",),  # comes with Dask
    "stats": ("stats", "ensembles.base.our_stats"),
}


SOURCE = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in [*ROOT.glob("stats/**/*.py"), *ROOT.glob("ensembles/**/*.py")]
}


def imports():
    """(importing module, imported name) for every import in the source, lazy ones too."""
    for module, code in SOURCE.items():
        parts = module.split(".")
        for node in ast.walk(code):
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
            level = LEVEL["exports"] if layer(name) is None else layer(name)
            assert level <= layer(by) or name == "ensembles.__version__", (by, name)
        elif package != "numpy" and package not in sys.stdlib_module_names:
            assert by.startswith(OUTSIDE.get(package, ())), (by, name)


def file_of(name):
    """The file that an imported name comes from, or None for one outside the project."""
    parent = name.rpartition(".")[0]
    options = name, f"{name}.__init__", parent, f"{parent}.__init__"
    return next((option for option in options if option in SOURCE), None)


def test_no_files_import_each_other_in_a_circle():
    graph = {}
    for by, name in imports():
        if by != "ensembles.__init__":  # it imports nothing until a name is asked for
            graph.setdefault(by, set()).add(file_of(name))
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 100


def test_the_kernels_are_reached_only_through_the_engine():
    importers = {by for by, name in imports() if name.startswith("ensembles.engine.kernels")}
    outside = {by for by in importers if not by.startswith("ensembles.engine.kernels.")}
    assert outside == {
        f"ensembles.engine.{name}" for name in ("calls", "choice", "ranking", "tuned", "walks")
    }


def test_the_shell_only_calls_what_a_python_user_can():
    insides = "model", "data", "forest", "trees", "engine", "inspection", "estimators"
    used = {
        name.split(".")[1]
        for by, name in imports()
        if by.startswith("ensembles.cli") and name.startswith("ensembles.")
    }
    assert "io" in used and used.isdisjoint(insides)


def package_of(module):
    parts = module.split(".")
    return ".".join(parts[:2]) if len(parts) > 2 else parts[0]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(source):
    """For each package, the underscore names that it defines, and those that it uses."""
    defined, used = {}, {}
    for module, code in source.items():
        own, uses = (names.setdefault(package_of(module), set()) for names in (defined, used))
        for node in ast.walk(code):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                own.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                own.add(node.id)
            elif isinstance(node, ast.Attribute):
                is_own = isinstance(node.ctx, ast.Store) or ast.unparse(node.value) == "self"
                (own if is_own else uses).add(node.attr)
    return defined, used


def foreign_private_names(source):
    defined, used = private_names(source)
    ours = set().union(*defined.values())  # the others are those of named tuples, and of numba
    return {
        (package, name)
        for package, names in used.items()
        for name in (names & ours) - defined[package]
        if is_private(name) and name not in ("_replace", "_asdict")
    }


def test_no_underscore_name_is_read_across_packages():
    assert not foreign_private_names(SOURCE)
    for by, name in imports():
        if file_of(name) and any(map(is_private, name.split("."))):
            assert package_of(by) == package_of(file_of(name)), (by, name)
    trespasser = {"ensembles.plot.peek": ast.parse("forest._fitted")}
    assert foreign_private_names(SOURCE | trespasser) == {("ensembles.plot", "_fitted")}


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
    assert {"RandomForestClassifier", "Split", "Node", "NotFittedError"} < set(ensembles.__all__)
    for name in dir(ensembles):
        assert getattr(ensembles, name).__doc__, name
