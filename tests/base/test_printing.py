"""Printed results are ASCII, since a pipe on Windows cannot encode much else."""

from tests.release import cases


def test_every_kind_of_result_prints_in_ascii():
    texts = {name: f"{one}{one!r}" for name, one in cases.records().items()}
    assert [name for name, text in texts.items() if not text.isascii()] == []
