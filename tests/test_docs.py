"""The manual is true: its snippets run, its links lead somewhere, its reference is whole."""

import re
from pathlib import Path

import pytest

import ensembles
from ensembles.cli import main
from tests.release.cases import MODULES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/README.md"))]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if snippets(p)], ids=lambda page: page.name)
@pytest.mark.slow
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    for number, snippet in enumerate(snippets(page), 1):
        exec(compile(snippet, f"{page.name}, snippet {number}", "exec"), namespace)


def test_the_readme_shows_what_its_first_commands_print(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    readme = PAGES[0].read_text("utf-8")
    fit, predict = re.findall(r"^\.venv/bin/ensembles (.*)", readme, re.MULTILINE)
    for command in fit, predict:
        capsys.readouterr()
        words = [str(tmp_path / word) if ".npz" in word else word for word in command.split()]
        assert main(words) == 0
    assert f"```text\n{capsys.readouterr().out}```" in readme


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), (page.name, target)
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_reference_lists_every_public_module():
    listed = re.findall(r"^\| `([\w.]+)`", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert set(listed) >= {*MODULES, *(f"ensembles.{name}" for name in ensembles._SUBPACKAGES)}


def test_the_page_on_benchmarks_lists_the_scripts_that_there_are():
    folder = ROOT / "benchmarks"
    scripts = {path.name for path in folder.glob("*.py") if "__main__" in path.read_text("utf-8")}
    page = (folder / "README.md").read_text("utf-8")
    assert set(re.findall(r"\| `(\w+\.py)` \|", page)) == scripts


def test_the_citation_has_the_version():
    assert f"\nversion: {ensembles.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
