"""Write the students' notebooks from the lessons in this folder; with --solved, the solutions.

A lesson is a Python file. A line "# %%" starts a cell of code, and "# %% [markdown]" one of text.
Students get a blank for the lines from "# solution" to the end of their cell.
"""

import argparse
import json
import re
import runpy
from pathlib import Path

import numpy as np

LESSONS = sorted(Path(__file__).parent.glob("[0-9]*.py"))
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebook(lesson, solved):
    _, *parts = re.split(r"^# %%(.*)\n", lesson.read_text("utf-8"), flags=re.MULTILINE)
    cells = []
    for kind, text in zip(parts[::2], parts[1::2], strict=True):
        if kind.strip() == "[markdown]":
            cell = {"cell_type": "markdown"}
            text = re.sub(r"^# ?", "", text, flags=re.MULTILINE)
        else:
            cell = {"cell_type": "code", "execution_count": None, "outputs": []}
            if not solved:
                text = re.sub(r"# solution\n.*", "...  # your code", text, flags=re.DOTALL)
        lines = text.strip().splitlines(keepends=True)
        cells.append(cell | {"id": f"cell-{len(cells)}", "metadata": {}, "source": lines})
    return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def literal(value):
    """Turn arrays into lists, and round off the last bits, in which machines may differ."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return type(value)(map(literal, value))
    return round(value, 12) + 0.0 if isinstance(value, float) else value


def cases_text():
    """Record each solution's results for `checks.py`, so that students need not have its code."""
    arguments_for = runpy.run_path(str(Path(__file__).with_name("cases.py")))["arguments_for"]
    lines = ["{"]
    for lesson in LESSONS:
        cells = notebook(lesson, solved=True)["cells"]
        imports, *codes = ("".join(cell["source"]) for cell in cells if "outputs" in cell)
        variables = {}
        exec(imports.replace("import checks\n", ""), variables)
        for code in (code for code in codes if "# solution" in code):
            exec(code, variables)
            name = re.match(r"\w+ (\w+)", code)[1]
            if cases := [(own, variables[name](*own)) for own in arguments_for(name)]:
                lines += [f"{name!r}: [", *(f"  {literal(case)}," for case in cases), "],"]
    return "\n".join([*lines, "}", ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solved", action="store_true", help="write NAME_solved.ipynb")
    parser.add_argument("--replace", action="store_true", help="also write over changed notebooks")
    args = parser.parse_args()
    (NOTEBOOKS / "cases.txt").write_text(cases_text(), "utf-8")
    for lesson in LESSONS:
        path = NOTEBOOKS / (lesson.stem + ("_solved.ipynb" if args.solved else ".ipynb"))
        text = json.dumps(notebook(lesson, args.solved), indent=1, ensure_ascii=False) + "\n"
        if path.exists() and path.read_text("utf-8") != text and not args.replace:
            print(f"kept {path.name}, which may hold your work; --replace writes over it")
        else:
            path.write_text(text, "utf-8")
            print(f"wrote {path.name}")


if __name__ == "__main__":
    main()
