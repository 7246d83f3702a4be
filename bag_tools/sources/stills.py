"""Image files, each on its own."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from bag_tools.bags.types import header
from bag_tools.datasets import Sample
from bag_tools.datasets.camera import camera_info
from bag_tools.sources.source import (
    FRAME_ID,
    Integers,
    Shot,
    Shots,
    Source,
    broken,
    printable,
    still_stamp_ns,
)
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.images import read_image


class Stills(Source):
    still = True

    def __init__(self, path: Path, samples: Sequence[Sample]) -> None:
        times_ns = [still_stamp_ns(index) - self.start_ns for index in range(len(samples))]
        super().__init__(path, [sample.image for sample in samples], np.array(times_ns, np.int64))
        self._samples = samples

    def names(self) -> list[str]:
        return [printable(sample.id) for sample in self._samples]

    def _read(self, indices: Integers) -> Shots:
        for index in indices.tolist():
            sample, stamp_ns = self._samples[index], still_stamp_ns(index)
            info = None
            with suppress(FrameError):
                info = camera_info(sample, header(stamp_ns, FRAME_ID)) if sample.camera else None
            time_ns = stamp_ns - self.start_ns
            decode: Callable[[], Pixels] = partial(
                read_image, sample.image, BitDepth(self.bit_depth)
            )
            if sample.read_rgb:  # A recording is read in order, so not in the decoding threads.
                try:
                    decode = sample.read_rgb().copy
                except FrameError as error:
                    decode = broken(error)
            yield Shot(index, stamp_ns, time_ns, decode, printable(sample.id), camera_info=info)
