import os
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import ensembles
from ensembles.base import atomic
from ensembles.base.atomic import atomic_write

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_the_old_content_stays_until_the_block_ends(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with atomic_write(path) as file:
        file.write("θ\r\n")
        file.flush()
        assert path.read_text() == "old"
    assert path.read_bytes() == "θ\r\n".encode()
    assert os.listdir(tmp_path) == ["out.txt"]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("name", ["old.txt", "new.txt"])
def test_a_failed_write_changes_nothing(tmp_path, name, error):
    (tmp_path / "old.txt").write_text("old")
    with pytest.raises(error), atomic_write(tmp_path / name) as file:
        file.write("half")
        raise error
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.txt": "old"}


def test_a_zip_file_can_be_written_under_the_longest_name(tmp_path):
    path = tmp_path / ("n" * 255)
    with atomic_write(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", "b")
    assert zipfile.Path(path, "a").read_text() == "b"


@posix
def test_permissions_are_those_of_an_ordinary_write(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        with atomic_write(tmp_path / name) as file:
            file.write("x")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


@posix
def test_a_link_stays_a_link_and_a_loop_is_refused(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_write(tmp_path / "link") as file:
        file.write("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(ValueError, match="loop"), atomic_write(tmp_path / "loop"):
        pass


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(tmp_path / "pipe") as file:
        file.write("through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)


@posix
def test_standard_output_redirected_to_a_file_is_appended_to(tmp_path):
    script = (
        "from ensembles.base.atomic import atomic_write\nprint('b')\n"
        "with atomic_write('/dev/stdout') as file: file.write('c\\n')\nprint('d')"
    )
    (tmp_path / "log").write_text("a\n")
    with open(tmp_path / "log", "a") as log:
        root = Path(ensembles.__file__).parents[1]
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True, cwd=root)
    assert (tmp_path / "log").read_text() == "a\nb\nc\nd\n"


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is a folder"), ("new/", "is a folder"), ("no/out", "does not exist")]
)
def test_bad_places_are_named(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause), atomic_write(f"{tmp_path}/{name}"):
        pass
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("step", ["open", "replace", "fsync"])
def test_an_error_names_the_target_and_not_the_temporary_file(tmp_path, monkeypatch, step):
    """On Windows, a file that is open elsewhere can be neither replaced nor deleted."""

    def refuse(first, *_, **__):
        files = [] if step == "fsync" else [os.fspath(first)]
        raise PermissionError(13, "Access is denied", *files)

    path = tmp_path / "out.txt"
    with monkeypatch.context() as patch, pytest.raises(PermissionError) as caught:
        patch.setattr(atomic if step == "open" else os, step, refuse, raising=False)
        patch.setattr(Path, "unlink", refuse)
        with atomic_write(path) as file:
            file.write("new")
    assert str(caught.value) == f"[Errno 13] Access is denied: {str(path)!r}"
