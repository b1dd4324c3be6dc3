"""What mypy believes of the user's program is so when it runs."""

import typing

import numpy as np
from numpy.typing import NDArray

from tests import user_program


def test_each_result_has_the_type_that_mypy_sees(tmp_path, monkeypatch):
    checked = []

    def assert_type(value, expected):
        kind, parts = typing.get_origin(expected), typing.get_args(expected)
        if kind is list:
            assert all(isinstance(item, parts) for item in value)
        elif isinstance(value, np.ndarray):
            assert expected in (NDArray[value.dtype.type], NDArray[np.generic])
        else:
            assert isinstance(value, expected)
        checked.append(value)
        return value

    monkeypatch.setattr(user_program, "assert_type", assert_type)
    user_program.classify(tmp_path / "model.npz")
    user_program.regress()
    assert len(checked) > 15
