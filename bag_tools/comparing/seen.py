"""Finds the frames on which a fit has an advantage: those that it has seen, and their like."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from bag_tools.comparing.frames import Pair, Place, place_of

NEAR_S = 2
"""A frame this near in time to a seen one shows much the same scene."""


class Seen:
    """Takes all frames of both runs in order, and then spreads what either run's weights saw."""

    def __init__(self) -> None:
        self.counts = {"A": 0, "B": 0}
        """How many frames each run's weights were fitted on, or chose their threshold on."""
        self.favours_b = False
        """B has seen a frame that A has not."""
        self._exactly: set[Place] = set()
        self._times_ns: dict[str, dict[int, int]] = defaultdict(dict)
        self._tracks: dict[Hashable, list[Place]] = defaultdict(list)

    def add(self, pair: Pair, tracks: Iterable[Hashable]) -> None:
        """`tracks` name the objects in this frame, each as in its other frames."""
        (a, b), place = pair, place_of(pair)
        self.counts["A"] += bool(a.seen)
        self.counts["B"] += bool(b.seen)
        self.favours_b |= bool(b.seen) and not a.seen
        if a.seen or b.seen:
            self._exactly.add(place)
        if not a.name:
            self._times_ns[a.source][a.index] = a.time_ns
        for track in tracks:
            self._tracks[track].append(place)

    @cached_property
    def near(self) -> set[Place]:
        """The frames that were seen, and those just before and after them."""
        places = set(self._exactly)
        for source, times_ns in self._times_ns.items():
            seen_ns = [ns for index, ns in times_ns.items() if (source, index) in self._exactly]
            all_ns = np.fromiter(times_ns.values(), np.int64)
            starts = np.searchsorted(seen_ns, all_ns - NEAR_S * 10**9)
            ends = np.searchsorted(seen_ns, all_ns + NEAR_S * 10**9, "right")
            indices = np.fromiter(times_ns, np.int64)[starts < ends]
            places.update((source, index) for index in indices.tolist())
        return places

    @cached_property
    def tracks(self) -> set[Hashable]:
        """Those that pass through such a frame."""
        return {track for track, own in self._tracks.items() if not self.near.isdisjoint(own)}

    @cached_property
    def frames(self) -> set[Place]:
        """`near`, and every other frame of `tracks`."""
        return self.near.union(*(self._tracks[track] for track in self.tracks))
