"""What every source of frames offers."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.vehicle import Channel

Integers = NDArray[np.int64]
Shots = Generator["Shot", None, None]

FIRST_STAMP_NS = 10**9
"""Of a source with no clock of its own. To ROS, a stamp of 0 means that there is none."""
FRAME_ID = "camera"


def still_stamp_ns(index: int) -> int:
    return FIRST_STAMP_NS + index * 10**8


def printable(name: str) -> str:
    """A file's name need not be UTF-8, but JSON and messages must."""
    return os.fsencode(name).decode(errors="replace")


@dataclass(frozen=True)
class Shot:
    """One frame, not yet decoded."""

    index: int
    stamp_ns: int
    time_ns: int
    """Record time, since the start of the recording."""
    decode: Callable[[], Pixels]
    """It raises FrameError, and may be called from another thread."""
    name: str = ""
    frame_id: str = FRAME_ID
    message: Any = None
    """The bag's own `Image` or `CompressedImage`."""
    camera_info: Any = None
    road_mask: Any = None
    """These two are the messages that a node would have held on this frame's arrival."""
    mask_age_s: float = 0.0
    """How long before the frame that mask was recorded."""
    depth: BitDepth | None = None
    """What `decode` uses for the message. Shots are decoded in any order, so each has its own."""
    vehicle_messages: Sequence[tuple[Channel, Any]] = ()
    """The tf and odometry since the shot before, for a `VehicleReader`. Only a source that was
    opened with a config has them."""


def broken(reason: object) -> Callable[[], Pixels]:
    """The `decode` of a frame that is known to be lost."""
    text = str(reason)

    def decode() -> Pixels:
        raise FrameError(text)

    return decode


class Source(ABC):
    """One camera of one recording, or one set of stills. It can be sent to another process."""

    topic = ""
    """In a bag; of a video with several cameras, the track."""
    camera = ""
    """Its name among the config's `cameras`."""
    bit_depth = 0
    """That camera's `bit_depth`."""
    still = False
    """The frames are independent images, not a sequence."""
    start_ns = FIRST_STAMP_NS
    damage: Sequence[str] = ()
    """Sentences on what of it cannot be read."""

    def __init__(self, path: Path, files: Sequence[Path], times_ns: Integers) -> None:
        self.path, self.files = path, files
        self.name = printable(path.name)
        self.times_ns = times_ns
        """Every frame's record time since `start_ns`, in order."""
        self.chosen: Integers = np.arange(len(times_ns))
        """The indices of the frames that were selected."""

    def frames(self, indices: Sequence[int] | Integers | None = None) -> Shots:
        """Exactly one shot for each of these rising indices; by default for the chosen ones."""
        wanted = self.chosen if indices is None else np.asarray(indices, np.int64)
        if len(wanted):
            yield from self._read(wanted)

    def names(self) -> list[str]:
        """Of all frames, without decoding them. Those of a sequence are empty."""
        return [""] * len(self.times_ns)

    def size_wh(self) -> tuple[int, int] | None:
        """Of the first chosen frame that can be decoded."""
        for shot in self.frames():
            with suppress(FrameError):
                height, width, _ = shot.decode().shape
                return width, height
        return None

    @abstractmethod
    def _read(self, indices: Integers) -> Shots: ...
