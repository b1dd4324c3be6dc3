"""What Windows spells in its own way."""

from types import SimpleNamespace

import pytest

from ensembles.exports import running

GCC, SPACED = r"C:\mingw\bin\gcc.exe", r"C:\Program Files\LLVM\bin\clang.exe"


@pytest.mark.parametrize(
    ("platform", "named", "command"),
    [
        ("win32", GCC, [GCC]),
        ("win32", rf"{GCC} -O2 -IC:\include", [GCC, "-O2", r"-IC:\include"]),
        ("win32", SPACED, [SPACED]),
        ("win32", f'"{SPACED}" -O2', [SPACED, "-O2"]),
        ("linux", r"/my\ tools/gcc '-DA=b c'", ["/my tools/gcc", "-DA=b c"]),
        ("linux", "/my tools/gcc", ["/my tools/gcc"]),
    ],
)
def test_cc_is_read_as_its_platform_writes_it(platform, named, command, monkeypatch):
    installed = GCC, SPACED, "/my tools/gcc"
    monkeypatch.setattr(running, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(running, "shutil", SimpleNamespace(which=installed.__contains__))
    monkeypatch.setenv("CC", named)
    assert running._compiler() == command
