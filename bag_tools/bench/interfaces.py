"""Milliseconds for each frame through the offline tool and through the node."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.runs.engines import PipelineEngine
from bag_tools.runs.part import Part
from bag_tools.sources import find_sources, still_stamp_ns
from ovood_ros.config import Config
from ovood_ros.detections import Pixels
from ovood_ros.node.measure import measure_node
from ovood_ros.wire.images import encode_jpeg


def measure_offline(config: Config, frames: Sequence[Pixels], count: int) -> list[float]:
    """From one record to the next on a bag of JPEG frames: reading, decoding, writing included."""
    jpegs = [np.frombuffer(encode_jpeg(rgb), np.uint8) for rgb in frames]
    ends_s: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        with BagWriter(path := Path(folder) / "bag") as bag:
            for index in range(count + 1):
                image = message(
                    "sensor_msgs/msg/CompressedImage",
                    header=header(still_stamp_ns(index), "camera"),
                    format="jpeg",
                    data=jpegs[index % len(jpegs)],
                )
                bag.write("/image/compressed", still_stamp_ns(index), image)
        part = Part(find_sources([path])[0], Path(folder) / "frames.jsonl")
        part.run(PipelineEngine(config), lambda *_: ends_s.append(time.perf_counter()))
    return list(1e3 * np.diff(ends_s))


MEASURES = {"offline": measure_offline, "node": measure_node}
