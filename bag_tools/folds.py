"""How streets and cut-outs are split into folds, so that a test can use what a fit never saw."""

import zlib

FOLDS = 4
LEFT_OUT = FOLDS - 1
"""The fold of streets and of cut-outs that the segmenter's decoder never sees."""
RUNS_PER_FOLD = 2
"""Neighbouring stills are often of one drive, so a fold takes whole runs of them."""


def street_fold(row: int, count: int) -> int:
    """Of the still at `row`, among the `count` of its folder."""
    return row * FOLDS * RUNS_PER_FOLD // count % FOLDS


def cut_out_fold(name: str) -> int:
    """`name` is the column `file` of the cut-outs' `index.csv`."""
    return zlib.crc32(name.encode()) % FOLDS
