"""The Python side of the small kernels: it allocates, and fixes each argument's type.

Each function takes and gives what its namesake in NumPy does; `__init__.py` pairs them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.arrays import Array, aligned_zeros, as_floats, read_only
from ..base.checks import infinite_value_error
from ..base.parallel import check_stop, slices
from ..base.sparse import SparseTable
from ..forest import shapley
from ..forest.forest import Forest
from ..forest.quantiles import LeafRows, Queries
from ..forest.rotations import Rotation
from ..forest.walker import StoppingTables
from .costs import LEAVES, VALUES, VOTES, quicker_program
from .kernels import columns, random
from .kernels.compiling import machine_code
from .kernels.lanes import WIDTH
from .kernels.predict import (
    contributions,
    one_row,
    programs,
    quantiles,
    row_sets,
    sparse_rows,
    walking,
)
from .kernels.predict.contributions import OBEYS, Path, Trees
from .program import BATCH, STEP, Codes, Program, tests_of
from .walks import ROOM, WALKERS, arrangement

_NO_SKIPS = np.zeros((0, 0), bool)
_NO_VOTES = read_only(np.zeros(0, np.uint32))
_DRAWS_UNINTERRUPTED = 2**26
_ROWS = 128
_PATH_CELLS = 2**22
_WORK_UNINTERRUPTED = 2**28


def digest_table(X: Array) -> tuple[int, bool, bool]:
    bits = read_only(X.reshape(-1).view(np.uint64))
    digest, any_missing, any_infinite = columns.digest_table(bits)
    return int(digest), bool(any_missing), bool(any_infinite)


def digest_zeros(n_cells: int) -> int:
    return int(columns.digest_zeros(n_cells))


def count_bootstraps(keys: Array, size: int, n_rows: int) -> Array:
    counts = np.zeros((len(keys), n_rows), np.uint32)
    for some in slices(len(keys), max(1, _DRAWS_UNINTERRUPTED // size)):
        check_stop()
        random.count_bootstraps(keys[some], size, counts[some])
    return counts


def count_subsamples(keys: Array, size: int, n_rows: int) -> Array:
    counts, heap = np.empty((len(keys), n_rows), np.uint32), np.empty(size + 1, np.uint64)
    random.count_subsamples(keys, heap, counts)
    return counts


def mark_below(key: np.uint64, of_rows: Array, of_columns: Array, share: float) -> Array:
    marks = np.empty((len(of_rows), len(of_columns)), bool)
    of_rows, of_columns = np.array(of_rows, np.uint64), np.array(of_columns, np.uint64)
    random.mark_below(np.uint64(key), of_rows, of_columns, float(share), marks)
    return marks


def rotate(Z: Array, rotation: Rotation) -> Array:
    rotated = np.zeros((len(Z), rotation.width or Z.shape[1]))
    columns.rotate(as_floats(Z), rotation.sources, rotation.targets, rotation.values, rotated)
    return rotated


def find_leaves(forest: Forest, X: Array) -> Array:
    out = np.empty((len(forest), len(X)), np.uint32)
    if program := quicker_program(forest, len(X), LEAVES):
        return _run(row_sets.find_leaves, forest, program, None, program.leaves, X, out)
    return _walk(walking.find_leaves, forest, None, X, out)


def add_votes(forest: Forest, X: Array, output: int, out: Array) -> None:
    if program := quicker_program(forest, len(X), VOTES):
        _run(row_sets.add_votes, forest, program, output, len(forest), X, out)
    else:
        _walk(walking.add_votes, forest, _votes(forest, output), X, out)


def add_values(forest: Forest, X: Array, out: Array, skip: Array | None) -> None:
    skip = _NO_SKIPS if skip is None else np.require(skip, requirements=["C", "W"])
    if program := quicker_program(forest, len(X), VALUES):
        lines = program.values(forest), skip, len(forest)
        _run(row_sets.add_values, forest, program, None, lines, X, out)
    else:
        _walk(walking.add_values, forest, _answers(forest, skip), X, out)


def _votes(forest: Forest, output: int) -> tuple[Array, Array]:
    if forest.one_class_a_leaf:  # then no table by node need be made
        return forest.first_entry, forest.out_columns
    return _NO_VOTES, forest.votes(output)


def _answers(forest: Forest, skip: Array) -> tuple[Array, ...]:
    return forest.first_entry, forest.out_columns, forest.values, skip


def find_leaves_sparse(forest: Forest, X: SparseTable) -> Array:
    out = np.empty((len(forest), len(X)), np.uint32)
    return _walk_sparse(sparse_rows.find_leaves, forest, None, X, out)


def add_votes_sparse(forest: Forest, X: SparseTable, output: int, out: Array) -> None:
    _walk_sparse(sparse_rows.add_votes, forest, _votes(forest, output), X, out)


def add_values_sparse(forest: Forest, X: SparseTable, out: Array, skip: Array | None) -> None:
    skip = _NO_SKIPS if skip is None else np.require(skip, requirements=["C", "W"])
    _walk_sparse(sparse_rows.add_values, forest, _answers(forest, skip), X, out)


def one_row_kernels(to_walk: tuple[Any, ...], to_weigh: tuple[Any, ...]) -> tuple[Any, Any]:
    """Give the machine code of the short way's two kernels, for arguments like these."""
    walk = machine_code(one_row.means_of_row, *to_walk)
    return walk, machine_code(one_row.weigh_row, *to_weigh)


def program_of(forest: Forest, most_cuts: int) -> Program | None:
    """Make the forest's program, unless it has more than so many distinct cuts."""
    first_step = (forest.starts + np.arange(len(forest) + 1)) // 2
    steps = np.empty(first_step[-1], STEP)
    (leaves, boundaries) = np.empty((2, first_step[-1]), np.uint32)
    notes = np.zeros((np.diff(forest.starts).max(), 7), np.uint32)
    table = np.zeros(2 << (most_cuts + 1).bit_length(), np.uint32)
    cuts, bits = np.empty((most_cuts + 2, 2), np.uint64), forest.nodes.view(np.uint64)
    arrays = forest.links, bits, forest.starts, notes, table, cuts
    n_cuts, n_places = programs.lay_out(*arrays, (steps, leaves, boundaries))
    if not n_places:
        return None
    tests, *numbers = tests_of(forest, cuts, n_cuts)
    programs.renumber(steps, *numbers)
    n_tests = 1 + len(tests.cuts) + int(np.diff(tests.first_set).max())
    return Program(tests, steps, first_step, leaves, boundaries, n_places, n_tests)


def _codes(forest: Forest, program: Program, output: int | None) -> Codes:
    """Make the codes of the votes on one output, or with None of the leaves' numbers."""
    if output not in program.codes:
        votes = _NO_VOTES if output is None else forest.votes(output)
        n_codes = (
            int(np.diff(program.first_step).max()) if output is None else max(forest.class_counts)
        )
        patterns, numbers = np.zeros((2, 1 << n_codes.bit_length()), np.uint16)
        flips = np.empty(len(program.steps), np.uint16)
        arrays = votes, program.leaves, program.boundaries, program.first_step, numbers
        n_patterns = programs.find_flips(*arrays, (patterns, flips))
        program.codes[output] = Codes(patterns[:n_patterns], flips)
    return program.codes[output]


def run_example(forest: Forest, X: Array) -> None:
    """Have each of the programs' kernels compiled or loaded."""
    program = program_of(forest, 1)
    assert program is not None
    leaves, sums = np.empty((1, 1), np.uint32), np.zeros((1, 1))
    _run(row_sets.find_leaves, forest, program, None, program.leaves, X, leaves)
    _run(row_sets.add_votes, forest, program, 0, 1, X, sums)
    _run(
        row_sets.add_values, forest, program, None, (program.values(forest), _NO_SKIPS, 1), X, sums
    )


def vote_early(forest: Forest, X: Array, rule: StoppingTables) -> Array:
    tables = read_only(rule.needed), read_only(rule.risk), rule.limit
    answers = forest.votes(), *tables, np.empty(WALKERS, np.int64)
    cells, counts = read_only(X.ravel()), np.zeros((len(X), rule.n_classes), np.int64)
    if not walking.vote_early(forest.links, answers, cells, len(X), ROOM.table, counts):
        raise infinite_value_error()
    return counts


def _walk(kernel: Callable[..., bool], forest: Forest, answers: Any, X: Array, out: Array) -> Array:
    cells, (sizes, crowns) = X.ravel(), arrangement(forest, *X.shape)
    cells.setflags(write=False)
    if not kernel(forest.links, answers, cells, len(X), sizes, crowns, ROOM.table, out):
        raise infinite_value_error()
    return out


def _walk_sparse(
    kernel: Callable[..., bool], forest: Forest, answers: Any, X: SparseTable, out: Array
) -> Array:
    rows = sparse_rows.Rows(X.row_starts.astype(np.uint32), X.columns.astype(np.uint32), X.values)
    most_entries = min(len(X.values), BATCH * int(np.diff(X.row_starts).max()))  # of a batch
    n_slots = min(X.shape[1], most_entries) + 2
    by_column = sparse_rows.Columns(
        slots=np.zeros(X.shape[1], np.uint32),
        rows=aligned_zeros(1, WIDTH * n_slots, np.uint64),
        least=np.empty(n_slots),
        ends=np.empty(n_slots, np.uint32),
        values=np.empty(most_entries),
    )
    queue = sparse_rows.Queue(
        nodes=np.empty(sparse_rows.QUEUE, np.uint32),
        rows=aligned_zeros(1, WIDTH * sparse_rows.QUEUE, np.uint64),
        leaves=np.empty(BATCH, np.uint32),
    )
    if not kernel(forest.links, answers, rows, by_column, queue, out):
        raise infinite_value_error()
    return out


def _run(
    kernel: Callable[..., bool],
    forest: Forest,
    program: Program,
    output: int | None,
    answers: Any,
    X: Array,
    out: Array,
) -> Array:
    codes, workspace = _codes(forest, program, output), program.workspace(forest)
    arrays = program.tests, program.steps, program.first_step, codes
    is_finite = kernel(arrays, answers, read_only(X.ravel()), len(X), workspace, out)
    program.idle_workspaces.append(workspace)
    if not is_finite:
        raise infinite_value_error()
    return out


def sum_contributions(forest: Forest, X: Array, quadrature: shapley.Quadrature) -> Array:
    links = forest.links
    trees = Trees(links, forest.weight, forest.first_entry, forest.out_columns, forest.values)
    n_depths, n_points, n_out_columns = (
        quadrature.depth + 1,
        len(quadrature.points),
        forest.n_out_columns,
    )
    batch = max(1, min(_ROWS, _PATH_CELLS // (n_depths * n_points * n_out_columns)))
    work_a_tree = forest.n_nodes // len(forest) * n_points * batch
    out = np.empty((*X.shape, n_out_columns))
    for rows in slices(len(X), batch):
        values = X[rows].T.copy()
        n_features, n_rows = values.shape
        path = Path(
            node=np.zeros(n_depths, np.int64),
            earlier=np.zeros(n_depths, np.int64),
            cover=np.ones(n_depths),
            goes_right=np.empty((n_depths, n_rows), bool),
            standing=np.full((n_depths, n_rows), OBEYS),
            mass=np.ones((n_depths, n_points, n_rows)),
            gain=np.empty((n_depths, n_points, 3)),
            below=np.empty((n_depths, n_out_columns, n_points, n_rows)),
            has_column=np.zeros((n_depths, n_out_columns), bool),
            latest=np.zeros(n_features, np.int64),
            credit=np.empty(n_rows),
        )
        sums = np.zeros((n_features, n_out_columns, n_rows))
        for some in slices(len(forest), max(1, _WORK_UNINTERRUPTED // work_a_tree)):
            check_stop()
            roots, points = forest.roots[some], quadrature.points
            contributions.sum_contributions(
                trees, roots, values, points, quadrature.weights, path, sums
            )
        out[rows] = sums.transpose(2, 0, 1)
    return out


def quantile_ranks(rows: LeafRows, queries: Queries, levels: Array) -> Array:
    shift = rows.n_rows.bit_length() // 2  # so there are about as many runs as ranks in each
    sums = np.zeros(rows.n_rows, np.int64), np.zeros((rows.n_rows >> shift) + 1, np.int64)
    out = np.empty((len(queries.leaves), len(levels)), np.int64)
    most_work = len(levels) * 2**shift + queries.leaves.shape[1] * int(np.diff(rows.starts).max())
    for some in slices(len(out), max(1, _WORK_UNINTERRUPTED // most_work)):
        check_stop()
        own = Queries(*(part[some] for part in queries))
        quantiles.quantile_ranks(rows, own, levels, shift, *sums, out[some])
    return out
