"""Compiled vectors do what their NumPy definitions do, bit for bit."""

import math

import numpy as np
import pytest
from numba import njit

from ensembles.engine.kernels import lanes as L
from ensembles.engine.kernels import words as W
from ensembles.engine.kernels.compiling import INTERPRETED, U
from ensembles.engine.kernels.grow.criteria import x_log_x


def every_operation(table, rows, out):
    a, b = L.load(table, 0, 1), L.load(table, 1, 0)
    L.store(out, 0, 0, (a + b) * (a - 2) / (3.0 * b))
    L.store(out, 1, 0, L.where((a < b) | (a == 0.5), a, 7))
    L.store(out, 2, 0, L.where((a >= b) & (b > 0) & (a <= 4.0), L.full(1.0), b))
    L.store(out, 3, 0, L.running_sum(L.load(table, 2, 0)))
    L.store(out, 4, 0, L.repeat_last(b) + L.largest(b))
    L.store(out, 5, 0, L.pick(table, 1, L.load(table, 2, 0)))
    L.store(out, 6, 0, L.exponent(b * b) + L.mantissa(b * b))
    L.store(out, 7, 0, x_log_x(b * b))
    L.store(out, 8, 0, L.halves_swapped(a) - L.lower_half_twice(b) * L.smallest(b))
    L.store(out, 9, 0, L.added_to(0.1, b) + L.widened(L.narrowed(b)))
    L.store(out, 10, 0, L.of_rows(table[1], rows, 0) + L.total_of(L.of_rows(rows, rows, 3)))
    return L.any_of(a > 4.0), W.count_ones(np.uint64(2**63 + 5))


def test_compiled_equals_interpreted():
    compiled = njit(every_operation)
    rng = np.random.default_rng(0)
    for _ in range(200):
        table = np.array([rng.normal(0, 3, 9), rng.normal(0, 3, 9), rng.integers(9, size=9)])
        table[0, rng.integers(9, size=2)] = np.nan, 0.5
        found, expected = np.zeros((2, 11, L.WIDTH))
        rows = rng.permutation(rng.integers(1, 10)).astype(np.uint32)
        assert compiled(table, rows, found) == every_operation(table, rows, expected)
        np.testing.assert_array_equal(found, expected)
    assert every_operation(table, rows, expected)[1] == 3


def every_operation_on_words(table, values, flags, pairs, out):
    a, b = L.load(table, 0, 1), L.load(table, 1, 0)
    L.store(out, 0, 0, (a + b) * (a - U(2)) >> U(3) ^ b << (a & U(63)))
    L.store(out, 1, 0, L.where((a < b) | (a & U(1) != U(0)), a, L.words(U(7))))
    found = L.listed(values, table, 2, 1)
    L.store(out, 2, 0, L.where(found != found, a, L.as_bits(found * L.as_floats(b >> U(2)))))
    L.store(out, 3, 0, L.listed(flags, table, 2, 0) + L.listed(table[0], table, 2, 0))
    first, second = L.listed_pairs(pairs, table, 2, 1)
    L.store(out, 4, 0, first - second - second)
    L.store(out, 5, 0, L.marked(a, W.above(values, 3, 0.25), 200))


def test_so_do_words_and_listed_cells():
    compiled = njit(every_operation_on_words)
    rng = np.random.default_rng(0)
    for _ in range(200):
        table = rng.integers(2**64, size=(3, 9), dtype=np.uint64)
        table[2] = table[2] << U(32) | rng.integers(9, size=9, dtype=np.uint64)
        values = rng.choice([np.nan, 0.25, -1.0, 0.3], 67)
        arguments = table, values, rng.random(9) < 0.5, rng.permutation(18).view("u8,u8")
        found, expected = np.zeros((2, 6, L.WIDTH), np.uint64)
        compiled(*arguments, found)
        every_operation_on_words(*arguments, expected)
        np.testing.assert_array_equal(found, expected)


def on_bytes(cells, low, high):
    W.rescale(cells, 2, low, high & 3)
    return W.extremes(cells, 1), W.between(cells, 3, low, high)


def test_so_do_bytes():
    compiled = njit(on_bytes)
    rng = np.random.default_rng(0)
    for _ in range(200):
        cells, ends = rng.integers(256, size=67, dtype=np.uint8), sorted(rng.integers(256, size=2))
        expected = cells.copy()
        assert compiled(cells, *ends) == on_bytes(expected, *ends)
        assert (cells == expected).all()


def test_our_logarithm_is_good_to_the_last_digits():
    values = np.concatenate([np.arange(1.0, 801), np.geomspace(1e-30, 1e30, 800)])
    found = np.concatenate([x_log_x(eight) for eight in values.reshape(-1, L.WIDTH)])
    np.testing.assert_allclose(found, [x * math.log2(x) for x in values], rtol=1e-15)
    assert not x_log_x(np.zeros(L.WIDTH)).any()


@pytest.mark.skipif(INTERPRETED, reason="about compiled code")
def test_bounds_checks_see_the_last_lane():
    last_of = njit(boundscheck=True)(lambda table, at: L.largest(L.load(table, 0, at)))
    assert last_of(np.arange(9.0)[None], 1) == 8
    with pytest.raises(IndexError):
        last_of(np.arange(9.0)[None], 2)
