"""Keeps stray record times, such as the 0 of a clock that was not yet set, out of a timeline."""

import numpy as np
from numpy.typing import NDArray

from bag_tools.bags.reader import Bag, Index
from bag_tools.sources.source import Integers

SILENCE_NS = 60 * 10**9
"""One or two frames this far from all others have a stray time."""
OTHER_CLOCK_NS = 30 * 86_400 * 10**9
"""So have any number of frames this far from the majority."""


def strays(times_ns: Integers) -> NDArray[np.bool_]:
    """Which of these rising times lie apart from the recording, before or after it."""
    stray = np.zeros(len(times_ns), bool)
    if len(times_ns) < 3:
        return stray
    gaps_ns, middle = np.diff(times_ns.astype(float)), len(times_ns) // 2
    usual_ns = np.sort(gaps_ns)[(len(gaps_ns) - 1) // 2]
    for before in np.flatnonzero(gaps_ns > max(SILENCE_NS, 100 * usual_ns)) + 1:
        side = slice(before) if before <= middle else slice(before, None)
        count = len(stray[side])
        if gaps_ns[before - 1] > OTHER_CLOCK_NS or count <= min(2, len(stray) // 3):
            stray[side] = True
    return stray if (~stray).sum() >= 2 else np.zeros_like(stray)


def mended(rows: Index) -> tuple[Index, int]:
    """A topic's index, and how many stray times in it were replaced by their place in the file."""
    if not (stray := strays(rows[:, 0])).any():
        return rows, 0
    first_ns, step_ns = rows[~stray, 0][0], np.median(np.diff(rows[~stray, 0]))
    order = np.lexsort((rows[:, 4], rows[:, 3], rows[:, 2]))
    rows, stray = rows[order], stray[order]
    good, bad = np.flatnonzero(~stray), np.flatnonzero(stray)
    beyond_the_ends = bad - bad.clip(good[0], good[-1])
    times_ns = np.interp(bad, good, rows[good, 0] - first_ns) + beyond_the_ends * step_ns
    rows[bad, 0] = np.maximum(first_ns + times_ns.astype(np.int64), 0)
    return rows[np.argsort(rows[:, 0], kind="stable")], len(bad)


def recording_start(bag: Bag, first_frame_ns: int) -> int:
    """The bag's first record time, or the end of the last long silence before its first frame."""
    if first_frame_ns - bag.start_ns <= SILENCE_NS:
        return min(bag.start_ns, first_frame_ns)
    times = (bag.index([topic])[:, 0] for topic in bag.topics)
    earlier = np.sort(np.concatenate([[first_frame_ns], *(t[t < first_frame_ns] for t in times)]))
    silences = np.flatnonzero(np.diff(earlier.astype(float)) > SILENCE_NS)
    return int(earlier[silences[-1] + 1 if len(silences) else 0])
