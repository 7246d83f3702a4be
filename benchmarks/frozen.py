"""Frozen and live feeds through several codecs: `python benchmarks/frozen.py PICTURE...`

For each codec it prints the share of frames, after the first second, that are called frozen.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from feeds import CODECS, frozen_feeds, standing, through

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.frames import Fault
from ovood_ros.health import find_faults
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.wire.images import read_image

SIZE_WH, SECONDS = (1280, 720), 2


def feeds(rgb, rate_hz):
    count = SECONDS * rate_hz
    yield from (("frozen", frames) for frames in frozen_feeds(rgb, count, rate_hz).values())
    yield from ((f"live, noise {sigma}", standing(rgb, count, sigma)) for sigma in (1, 2, 4))


def main(paths):
    verdicts = defaultdict(lambda: defaultdict(list))
    for number, path in enumerate(paths):
        rate_hz = (10, 25)[number % 2]
        rgb = cv2.resize(read_image(path), SIZE_WH, interpolation=cv2.INTER_AREA)
        for kind, frames in feeds(rgb, rate_hz):
            for codec in CODECS:
                freeze = FreezeDetector(HealthConfig().frozen_after_s)
                faults = [
                    find_faults(f, 1 / rate_hz, freeze) for f in through(codec, frames, rate_hz)
                ]
                verdicts[codec][kind] += [Fault.FROZEN in found for found in faults[-rate_hz:]]
    for codec, kinds in verdicts.items():
        print(codec, "|", " | ".join(f"{kind}: {np.mean(v):.1%}" for kind, v in kinds.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
