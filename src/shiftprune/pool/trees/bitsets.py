"""Predict thousands of rows at once, with one bit for each row.

Small trees share few distinct tests, so each test is made once for a block of rows. Number a tree's leaves
from left to right. A split then marks "the rows in my right subtree or any later leaf" with two bitwise
operations. Those sets are nested, and neighbouring Gray codes differ in one bit, so flipping one bit plane
for each set leaves every row holding the Gray code of its leaf.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding.compact import CompactRows, Layout
from shiftprune.pool.trees.outputs import Outputs, write_outputs
from shiftprune.runtime.kernel import borrowing_kernel

ROWS_PER_BLOCK = 8192
MAX_DEPTH = 250

# Bit b of word w is row b * words + w, so that packing and unpacking are plain vector loops.
_BITS = 32
_STEP = np.dtype([("test", "<u4"), ("here", "u1"), ("later", "u1"), ("marked", "u1"), ("plane", "u1")])
_LARGEST = np.finfo(np.float32).max
_word = np.uint32


class Program(NamedTuple):
    """Trees as straight-line code. Tree `t` runs `steps[step_starts[t]:step_starts[t + 1]]`."""

    test_inputs: np.ndarray
    test_thresholds: np.ndarray
    steps: np.ndarray
    step_starts: np.ndarray
    n_planes: np.ndarray
    code_starts: np.ndarray
    leaf_of_code: np.ndarray


def compile_trees(nodes: np.ndarray, starts: np.ndarray) -> Program:
    """`nodes` must be proper binary trees no deeper than `MAX_DEPTH`."""
    n_splits = np.diff(starts) // 2
    n_planes = np.frexp(n_splits)[1].astype(np.int64)
    step_starts, code_starts = np.append(0, np.cumsum(n_splits)), np.append(0, np.cumsum(1 << n_planes))
    steps, split_nodes = np.empty(step_starts[-1], _STEP), np.empty(step_starts[-1], np.int64)
    leaf_of_code = np.zeros(code_starts[-1], np.uint32)
    stack = np.empty((MAX_DEPTH + 1, 4), np.int64)
    _write_steps(nodes, starts, steps, split_nodes, code_starts, leaf_of_code, stack)
    # A node's first eight bytes are its test: the input and the threshold.
    tests, distinct = pd.factorize(nodes.view("<u8")[::2][split_nodes])
    inputs, thresholds = distinct.view("<u4")[::2], distinct.view("<f4")[1::2]
    order = np.argsort(inputs, kind="stable")
    steps["test"] = np.argsort(order)[tests]
    return Program(inputs[order], thresholds[order], steps, step_starts, n_planes, code_starts, leaf_of_code)


def predict(
    program: Program, rows: np.ndarray | CompactRows, outputs: Outputs, start: int, stop: int
) -> None:
    """The tables of `outputs` must be in the order of `leaf_of_code`."""
    n_words = -(-(stop - start) // (32 * _BITS)) * 32
    passed = np.zeros((len(program.test_inputs), n_words), _word)
    codes = np.empty(n_words * _BITS, _word)
    if isinstance(rows, CompactRows):
        _run_tests(_tests(program, rows.layout), rows.variables, start, stop, codes.view(np.float32), passed)
    else:
        columns = _transposed(rows[start:stop])
        _run_tests(_tests(program, None), columns, 0, stop - start, codes.view(np.float32), passed)
    sets, planes = np.zeros((MAX_DEPTH + 2, n_words), _word), np.zeros((_BITS, n_words), _word)
    sets[0] = 0xFFFFFFFF
    code = (program.steps, program.step_starts, program.n_planes, program.code_starts)
    _run_trees(code, passed, sets, planes, codes, outputs, start, stop - start)


def _tests(program: Program, layout: Layout | None) -> tuple[np.ndarray, ...]:
    """Each test's variable, the two ends of the range that passes, and whether a missing value passes."""
    features, thresholds = (program.test_inputs >> 1).astype(np.intp), program.test_thresholds
    low, high, nan_passes = thresholds, np.full_like(thresholds, np.inf), program.test_inputs & 1 == 1
    if layout:
        is_level = layout.is_level[features]
        parts = is_level & (thresholds >= 0) & (thresholds < 1)
        low = np.where(parts, layout.low[features], np.where(is_level & (thresholds >= 1), np.inf, low))
        high, features = np.where(parts, layout.high[features], high), layout.variable[features]
        nan_passes &= ~is_level
    return features, np.ascontiguousarray(low), high, nan_passes


def _transposed(features: np.ndarray) -> np.ndarray:
    # The padding keeps the columns out of one another's cache sets while they are filled.
    columns = np.empty((features.shape[1], len(features) + 16), np.float32)
    for start in range(0, len(features), 256):
        rows = features[start : start + 256]
        columns[:, start : start + len(rows)] = rows.T
    return columns


@borrowing_kernel
def _write_steps(
    nodes: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    split_nodes: np.ndarray,
    code_starts: np.ndarray,
    leaf_of_code: np.ndarray,
    stack: np.ndarray,
) -> None:
    n_steps = 0
    for tree in range(len(starts) - 1):
        # Set 0 is every row and set 1 is none; a split at depth d marks set d + 2.
        index, depth, here, later, height, n_leaves = 0, 0, 0, 1, 0, 0
        while True:
            left = nodes[starts[tree] + index]["left"] + 0
            if left != index:
                step, split_nodes[n_steps] = steps[n_steps], starts[tree] + index
                step["here"], step["later"], step["marked"] = here, later, depth + 2
                right = stack[height]
                right[0], right[1], right[2], right[3] = left + 1, depth + 1, later, n_steps
                index, depth, later, height, n_steps = left, depth + 1, depth + 2, height + 1, n_steps + 1
                continue
            leaf_of_code[code_starts[tree] + (n_leaves ^ (n_leaves >> 1))] = starts[tree] + index
            if not height:
                break
            n_leaves, height, plane = n_leaves + 1, height - 1, 0
            right = stack[height]
            index, depth, here, later = right[0], right[1], right[1] + 1, right[2]
            while not (n_leaves >> plane) & 1:
                plane += 1
            steps[right[3]]["plane"] = plane


@borrowing_kernel
def _run_tests(
    tests: tuple, variables: np.ndarray, start: int, stop: int, values: np.ndarray, passed: np.ndarray
) -> None:
    variable, lows, highs, nan_passes = tests
    n_words = passed.shape[1]
    for test in range(len(passed)):
        if not test or variable[test] != variable[test - 1] or nan_passes[test] != nan_passes[test - 1]:
            # With a missing value as the highest or lowest value, a test need not ask for it.
            column, if_missing = (
                variables[variable[test], start:stop],
                np.float32(np.inf if nan_passes[test] else -np.inf),
            )
            for row in range(len(column)):
                present = _LARGEST if column[row] > _LARGEST else column[row]
                values[row] = if_missing if np.isnan(column[row]) else present
        words, low, high = passed[test], lows[test], highs[test]
        for bit in range(0, len(values) // n_words, 4):
            a, b = values[bit * n_words :], values[(bit + 1) * n_words :]
            c, d = values[(bit + 2) * n_words :], values[(bit + 3) * n_words :]
            none, first, second = _word(0), _word(1 << bit), _word(2 << bit)
            third, fourth = _word(4 << bit), _word(8 << bit)
            for word in range(n_words):
                words[word] |= (
                    (first if (a[word] > low) & (a[word] <= high) else none)
                    | (second if (b[word] > low) & (b[word] <= high) else none)
                    | (third if (c[word] > low) & (c[word] <= high) else none)
                    | (fourth if (d[word] > low) & (d[word] <= high) else none)
                )


@borrowing_kernel
def _run_trees(
    code: tuple,
    passed: np.ndarray,
    sets: np.ndarray,
    planes: np.ndarray,
    codes: np.ndarray,
    outputs: Outputs,
    first_row: int,
    n_rows: int,
) -> None:
    steps, step_starts, n_planes, code_starts = code
    n_words, woven, every_fourth = np.uint64(planes.shape[1]), sets[2], _word(0x11111111)
    # Loops of a length that the compiler knew would be unrolled, and take it several times as long.
    n_phases, n_nibbles = len(planes) // 8, len(planes) // 4
    for tree in range(len(n_planes)):
        n_used = n_planes[tree] + (n_planes[tree] == 0)
        for plane in range((n_used + 3) // 4 * 4):
            for word in range(n_words):
                planes[plane, word] = 0
        for index in range(step_starts[tree], step_starts[tree + 1]):
            step = steps[index]
            here, later, test = sets[step["here"]], sets[step["later"]], passed[step["test"]]
            marked, flipped = sets[step["marked"]], planes[step["plane"]]
            for word in range(n_words):
                rows = later[word] | (here[word] & test[word])
                marked[word] = rows
                flipped[word] ^= rows

        # Four planes at a time are woven into nibbles, which then move to their rows whole.
        for first in range(0, n_used, 4):
            a, b, c, d = planes[first], planes[first + 1], planes[first + 2], planes[first + 3]
            earlier, up = _word((1 << first) - 1), _word(first & 31)
            for phase in range(n_phases):
                down = _word(phase & 31)
                for word in range(n_words):
                    woven[word] = (
                        (_word(a[word] >> down) & every_fourth)
                        | _word((_word(b[word] >> down) & every_fourth) << _word(1))
                        | _word((_word(c[word] >> down) & every_fourth) << _word(2))
                        | _word((_word(d[word] >> down) & every_fourth) << _word(3))
                    )
                for nibble in range(n_nibbles):
                    row_codes, shift = codes[(4 * nibble + phase) * planes.shape[1] :], _word(4 * nibble & 31)
                    for word in range(n_words):
                        row_codes[word] = (row_codes[word] & earlier) | _word(
                            (_word(woven[word] >> shift) & _word(15)) << up
                        )
        write_outputs(outputs, tree, code_starts[tree], codes, first_row, n_rows)
