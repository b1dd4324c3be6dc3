"""What all commands share: starting quickly, and failing in one line."""

import io
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import ensembles
from ensembles.cli import main
from ensembles.cli.methods import METHODS

ROOT = str(Path(ensembles.__file__).parent.parent)


def python(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    environment = os.environ | {"PYTHONPATH": ROOT}
    return subprocess.run([sys.executable, *arguments], text=True, env=environment, **streams)


def test_help_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "ensembles", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "predict" in done.stdout and "ensembles.cli" in imported
    assert not imported & {"numba", "scipy", "numpy", "matplotlib"}


@pytest.mark.parametrize("command", ["fit", "predict", "export", "explore", "paper"])
def test_the_manual_names_every_flag(run, command):
    outcome = run(f"{command} --help")
    flags = {word.rstrip(",") for word in outcome.out.split() if word.startswith("--")} - {"--help"}
    pages = [
        Path(ROOT, "docs", f"{name}.md") for name in ("command-line", "tables", "paper", "explore")
    ]
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert outcome.status == 0 and outcome.out.isascii()
    assert [flag for flag in flags if flag.rstrip("]") not in manual] == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "required"),
        ("train", "invalid choice"),
        ("fit classes.csv", "--out"),
        ("fit classes.csv --out m --trees 0", "--trees"),
        ("fit classes.csv --out m --seed -1", "--seed"),
        ("fit classes.csv --out m --method boosting", "random-forest"),
        ("fit classes.csv --out m --method tree --trees 5", "one tree"),
        ("fit classes.csv --out m --target nothing", "'label'"),
        ("fit absent.csv --out m", "absent.csv"),
        ("fit . --out m", "is a folder"),
        ("fit absent.csv --out absent/m", "does not exist"),
        ("fit classes.csv --out .", "folder"),
        ("fit classes.csv --out -", "file name"),
        ("fit classes.csv --out ./classes.csv", "overwrite"),
        ("fit classes.csv --out numbers.csv", "a model, not a text table"),
        ("fit classes.csv --out m.h", "in .npz"),
        ("fit --drop noise classes.csv --out m", "before the flags"),
        ("predict m.npz classes.csv --out p.XLSX", "not a workbook"),
        ("predict m.npz classes.csv --out p.csv.gz", "in .csv"),
        ("explore --out p.png", "in .html"),
        ("export m.npz --out m.h", "ensembles export --help"),
        ("predict absent.npz classes.csv", "absent.npz"),
        ("predict classes.csv classes.csv", "not a model"),
        ("predict numbers.csv classes.csv --out classes.csv", "overwrite"),
        ("predict numbers.csv classes.csv --out numbers.csv", "overwrite"),
        ("export absent.npz m.h", "absent.npz"),
        ("export classes.csv classes.csv", "overwrite"),
        ("explore classes.csv --out classes.csv", "overwrite"),
        ("explore classes.csv --out p.html --problem moons", "not both"),
        ("explore --out p.html --columns a b", "needs a TABLE"),
        ("explore classes.csv --out p.html --columns noise colour", "'colour'"),
        ("explore classes.csv --out p.html --columns noise 1", "twice"),
        ("explore classes.csv --out p.html --drop noise", "two number columns"),
        ("explore numbers.csv --out p.html", "needs classes"),
        ("paper --drop noise classes.csv", "needs a TABLE"),
        ("paper --out classes.csv", "no folder"),
        ("paper --out figures --trees 1", "pairs"),
        ("paper --method tree", "ensemble"),
        ("paper classes.csv numbers.csv", "needs classes"),
        ("paper classes.csv classes.csv", "twice"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, data, command, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(command).refusal
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_table_gives_a_result_or_a_refusal(run, data, seed):
    draw = random.Random(seed)
    content = Path(draw.choice(["classes.csv", "numbers.csv"])).read_bytes()[
        : draw.randint(30, 600)
    ]
    content = content[: content.rfind(b"\n") + 1]
    Path("clean.csv").write_bytes(content)
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(content))
        scrap = draw.choice([*b'" , ; e300 e-320 NA \xff \0 = 9'.split(), b"\n", b""])
        content = content[:at] + scrap + content[at + draw.choice([0, 1, 5]) :]
    Path("damaged.csv").write_bytes(content)
    for command in [
        "fit clean.csv --out m.npz --trees 3",
        f"fit damaged.csv --out m.npz --trees 3 --json --method {draw.choice(list(METHODS)[:8])}",
        "predict m.npz damaged.csv",
    ]:
        outcome = run(command)
        assert outcome.status in (0, 2) and "encountered" not in outcome.err, outcome.err
        assert bool(outcome.out) == (outcome.status == 0)


def test_a_link_to_the_input_is_the_input(run, data):
    os.link("classes.csv", "other.csv")
    assert "overwrite" in run("fit classes.csv --out other.csv").refusal


@pytest.mark.parametrize(
    ("fault", "status", "word"),
    [
        (KeyboardInterrupt, 130, "interrupted"),
        (MemoryError, 2, "memory"),
        (KeyError, 1, "internal"),
    ],
)
def test_a_fit_that_is_cut_short_keeps_the_old_file(run, data, monkeypatch, fault, status, word):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr("ensembles.assess", fail)
    Path("m.npz").write_text("old")
    outcome = run("fit classes.csv --out m.npz --trees 2")
    assert outcome.status == status and word in outcome.err.splitlines()[-1]
    assert Path("m.npz").read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe otherwise")
def test_a_closed_pipe_ends_quietly_even_beside_a_users_own_stats_module(run, data):
    run("fit classes.csv --out m.npz --trees 9")
    Path("stats.py").write_text("raise SystemExit('the wrong stats')")
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-m", "ensembles", "predict", "m.npz", "classes.csv", stdout=writer)
    os.close(writer)
    assert done.returncode == 141
    assert "Error" not in done.stderr and "Exception" not in done.stderr


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("paper t.csv --trees 9 --splits 2", b"+/-"),
        ("fit t.csv --out m.npz --trees 9", rb"gr\xf6\xdfe\x1b"),
        ("predict m.npz t.csv", "votes_é".encode()),
    ],
)
def test_a_console_that_knows_only_ascii(run, write, monkeypatch, command, shown):
    write("t.csv", **{"größe\x1b": [0.5, 1.5] * 10, "y": ["é", "ü"] * 10})
    run("fit t.csv --out m.npz --trees 9")
    out, err = (io.TextIOWrapper(io.BytesIO(), "ascii") for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        assert main(command.split()) == 0
    assert shown in out.buffer.getvalue()


def test_flags_cannot_be_shortened(run):
    assert "unrecognized arguments: --tre" in run("paper --tre 5").refusal


UNUSED_PARTS = """
import sys
from ensembles.cli import main
assert main() == 0
print(*sys.modules, file=sys.stderr)
import numpy.testing
numpy.testing.assert_equal(1, 1)
"""


def test_fit_imports_no_parts_that_it_does_not_use(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("a,y\n" + "".join(f"{k % 7},{'pq'[k % 2]}\n" for k in range(40)))
    arguments = "fit", table, "--target", "y", "--trees", "40", "--out", tmp_path / "model.npz"
    done = python("-c", UNUSED_PARTS, *arguments)
    imported = set(done.stderr.splitlines()[-1].split())
    assert done.returncode == 0 and "scipy.special" in imported
    assert not imported & {"ensembles.exports", "numpy.f2py.f2py2e", "numpy.testing._private"}
