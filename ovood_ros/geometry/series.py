"""The last few seconds of a stamped signal, such as one transform or the odometry."""

from bisect import bisect_left
from typing import Generic, TypeVar

from ovood_ros.errors import InputError

T = TypeVar("T")

HISTORY_S = 3.0
"""Enough for an image that arrives late, beside a transform that is stamped ahead."""
MAX_SAMPLES = 4000
RESTART_S = 0.5
"""A stamp that goes back by more than this belongs to a new clock; by less, it is out of order."""


class Series(Generic[T]):
    def __init__(self, name: str) -> None:
        self.name = name
        """What errors call it."""
        self.stamps_ns: list[int] = []
        self.values: list[T] = []

    def add(self, stamp_ns: int, value: T) -> None:
        stamps, values = self.stamps_ns, self.values
        if stamps and stamp_ns < stamps[-1] - RESTART_S * 1e9:
            self.clear()
        place = bisect_left(stamps, stamp_ns)
        repeated = place < len(stamps) and stamps[place] == stamp_ns
        stamps[place : place + repeated], values[place : place + repeated] = [stamp_ns], [value]
        while len(stamps) > MAX_SAMPLES or stamps[-1] - stamps[0] > HISTORY_S * 1e9:
            del stamps[0], values[0]

    def clear(self) -> None:
        self.stamps_ns.clear()
        self.values.clear()

    def around(self, stamp_ns: int, timeout_s: float) -> tuple[int, int, float]:
        """The samples before and after the stamp, and its share of the way from one to the other.

        If only one is within `timeout_s`, it is both. If none is, this raises InputError.
        """
        stamps = self.stamps_ns
        if not stamps:
            raise InputError(f"{self.name} has not been received")
        after = bisect_left(stamps, stamp_ns)
        sides = [i for i in (after - 1, after) if 0 <= i < len(stamps)]
        near = [i for i in sides if abs(stamps[i] - stamp_ns) <= timeout_s * 1e9]
        if not near:
            ahead_s = min(((stamps[i] - stamp_ns) / 1e9 for i in sides), key=abs)
            side = "ahead of" if ahead_s > 0 else "behind"
            raise InputError(f"{self.name} is {abs(ahead_s):.1f} s {side} the image's stamp")
        if len(near) == 1 or stamps[after] == stamp_ns:
            return near[-1], near[-1], 0.0
        return (
            after - 1,
            after,
            (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1]),
        )

    def constant_at(self, stamp_ns: int) -> T | None:
        """The value of the samples before and after the stamp, if they agree."""
        after = bisect_left(self.stamps_ns, stamp_ns)
        if 0 < after < len(self.values) and self.values[after - 1] == self.values[after]:
            return self.values[after]
        return None
