"""The kinds of work, and the ratio to the fastest peer that we aim for in each."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    mean: float | None = None  # geometric
    every_case: float | None = None


FIT, OTHER_FIT = "fit, the five cases", "fit, other kinds"
FIRST, OTHER_FIRST = "first batch, the five cases", "first batch, other kinds"
LATER, OTHER_LATER = "later batches, the five cases", "later batches, other kinds"
SAME_ROW, NEW_ROW = "one row, the same again", "one row, another each time"
FEW_ROWS, NAMED_ROW = "32 rows", "one row as a frame or a dict"
QUANTILES, FILES, SHELL = "quantiles", "save and load", "the shell"
ANALYSES, SCRIPT = "intervals and contributions", "a whole script"
ONNX, ONNX_SETS, EXPORTS = "our ONNX file, on numbers", "our ONNX file, with sets", "other exports"
# In these two the peer is our own: a walk, or the first batch. Equal times give about 1.
FIRST_TO_WALK, SECOND_TO_FIRST = "batch 1 beside our walk", "batch 2 beside batch 1"
OWN_PEER = FIRST_TO_WALK, SECOND_TO_FIRST

TARGETS = {
    FIT: Target(4, 3),
    OTHER_FIT: Target(3.5, 2),
    FIRST: Target(4, 2),
    OTHER_FIRST: Target(None, 2),
    LATER: Target(None, 2),
    OTHER_LATER: Target(None, 2),
    SAME_ROW: Target(1.8, 1.2),
    NEW_ROW: Target(None, 2),
    FEW_ROWS: Target(None, 2),
    NAMED_ROW: Target(None, 2),
    QUANTILES: Target(None, 2),
    ANALYSES: Target(None, 2),
    FILES: Target(None, 2),
    SHELL: Target(None, 2),
    SCRIPT: Target(None, 2),
    ONNX: Target(None, 0.8),
    ONNX_SETS: Target(None, 0.5),
    EXPORTS: Target(),
    FIRST_TO_WALK: Target(None, 0.9),  # times move by a tenth between runs
    SECOND_TO_FIRST: Target(None, 0.9),
}
