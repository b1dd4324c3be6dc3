"""Build the manual, the reference and the course into a site. A warning is an error.

The pages are copied in the repository's own layout, so a link that works there works here.
"""

import argparse
import inspect
import json
import re
import runpy
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from sphinx.cmd.build import main as sphinx

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGES = ["*.md", "docs/*.md", "examples/**/*.md", "benchmarks/**/*.md", "ensembles/**/*.md"]
NOTEBOOKS = "examples/notebooks/[0-9]*.ipynb"
NEEDED = ["docs/images/*", "examples/*.py", "examples/notebooks/*"]  # by pages and notebooks
LINK = re.compile(r"(?<=\]\()(?!https?:)[\w./-]+(?=\))")


def found(*patterns: str) -> list[Path]:
    """List the matching files, from the root. A teacher's solved notebooks stay out."""
    paths = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)) if path.is_file())
    return [path.relative_to(ROOT) for path in paths if not path.stem.endswith("_solved")]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def solved(notebook: Path) -> str:
    """Give a lesson with its solutions folded away. Some pictures need them."""
    lesson = ROOT / "examples/lessons" / f"{notebook.stem}.py"
    build = runpy.run_path(str(lesson.with_name("build.py")))["notebook"]
    whole, blank = build(lesson, solved=True), build(lesson, solved=False)
    for cell, as_given in zip(whole["cells"], blank["cells"], strict=True):
        if cell != as_given:
            prompts = {"code_prompt_show": "Show a solution", "code_prompt_hide": "Hide it"}
            cell["metadata"] = {"tags": ["hide-input"], "mystnb": prompts}
    return json.dumps(whole)


def with_listings(text: str, page: Path, source: Path) -> str:
    """Let each link to a script or a folder lead to a listing of it, and write that listing."""

    def relink(link: re.Match[str]) -> str:
        target = (ROOT / page.parent / link[0]).resolve()
        if target.suffix in (".md", ".ipynb", ".png") or not target.exists():
            return link[0]
        if target.is_dir():
            content = "\n".join(sorted(path.name for path in target.glob("*.*")))
        else:
            content = target.read_text("utf-8")
        name = target.relative_to(ROOT).as_posix()
        language = "python" if target.suffix == ".py" else "text"
        heading = f"---\norphan: true\nnosearch: true\n---\n# `{name}`"
        write(source / f"{name}.listing.md", f"{heading}\n\n````{language}\n{content}\n````\n")
        return f"{link[0].rstrip('/')}.listing.md"

    return LINK.sub(relink, text)


def contents(pages: list[str], caption: str = "") -> str:
    options = ":hidden:\n" + (f":caption: {caption}\n" if caption else "")
    return "\n```{toctree}\n" + options + "\n" + "\n".join(pages) + "\n```\n"


def module_page(name: str) -> str:
    """Write a table of the module's names. Sphinx makes a page for each, from its docstring."""
    module, text = import_module(name), f"{name}\n{'=' * len(name)}\n\n.. automodule:: {name}\n"
    for title, is_class in ("Functions", False), ("Classes", True):
        names = [one for one in module.__all__ if inspect.isclass(getattr(module, one)) == is_class]
        if names:
            text += f"\n.. rubric:: {title}\n\n.. autosummary::\n"
            text += "   :toctree:\n   :template: name.rst\n   :signatures: none\n\n"
            text += "".join(f"   {one}\n" for one in sorted(names))
    return text


def add_reference(source: Path) -> None:
    """Give each module in the table of api.md its page."""
    page, row = source / "docs/api.md", re.compile(r"^\| `([\w.]+)`", re.MULTILINE)
    text = page.read_text("utf-8")
    modules = row.findall(text)
    for name in modules:
        write(source / f"docs/api/{name}.rst", module_page(name))
    linked = row.sub(r"| [`\1`](api/\1.rst)", text)
    write(page, linked + contents([f"api/{name}" for name in modules]))


def add_front_page(source: Path) -> None:
    """Make the README the front page. Its table gives the order of the manual."""
    readme = (source / "README.md").read_text("utf-8")
    rows = "\n".join(line for line in readme.splitlines() if line.startswith("|"))
    manual = list(dict.fromkeys(re.findall(r"\((docs/[\w-]+\.md)", rows)))
    course = [p.as_posix() for p in found("examples/README.md", NOTEBOOKS, "examples/**/*.md")]
    rest = [p.as_posix() for p in found(*PAGES) if p != Path("README.md")]
    parts = {
        "Manual": manual,
        "Course": list(dict.fromkeys(course)),
        "Project": [page for page in rest if page not in manual + course],
    }
    write(source / "README.md", readme + "".join(contents(v, k) for k, v in parts.items()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "build/site", help="the site's folder")
    parser.add_argument("--quick", action="store_true", help="do not run the notebooks")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        for path in found(*NEEDED):
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / path, source / path)
        for page in found(*PAGES, NOTEBOOKS):
            text = solved(page) if page.suffix == ".ipynb" else (ROOT / page).read_text("utf-8")
            write(source / page, with_listings(text, page, source))
        add_reference(source)
        add_front_page(source)
        options = ["--fail-on-warning", "--quiet", "--conf-dir", str(HERE), "-D", "root_doc=README"]
        options += ["-D", "nb_execution_mode=off"] if args.quick else []
        status = sphinx([*options, str(source), str(Path(folder, "html"))])
        if status == 0:
            shutil.copytree(
                Path(folder, "html"),
                args.out,
                ignore=shutil.ignore_patterns(".*"),
                dirs_exist_ok=True,
            )
            shutil.copyfile(args.out / "README.html", args.out / "index.html")
            print(f"wrote {args.out / 'index.html'}")
    return status


if __name__ == "__main__":
    sys.exit(main())
