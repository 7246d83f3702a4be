"""What the node adds to the pipeline's time, for raw 1080p frames from another process.

scripts/isolated python benchmarks/node_latency.py
"""

import sys
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from fakes import blob_config, scene
from node.rig import BLOB_NODE

from ovood_ros.config import load_config
from ovood_ros.node.measure import Timing, time_node
from ovood_ros.node.session import COMMAND

FRAMES = [scene(((900, 600, 1000, 680), 0.9), size_wh=(1920, 1080), seed=n) for n in range(4)]


def columns(timings: list[Timing]) -> Any:
    return np.array([astuple(timing) for timing in timings]).T


def main() -> None:
    print(
        "| Detector | Pipeline | Node adds | With transport | Results a second at 30 Hz | Age p99 |"
    )
    print("|---|---|---|---|---|---|")
    for name, config, command, count in (
        ("colour blobs", blob_config(), BLOB_NODE, 150),
        ("`default`", load_config(), COMMAND, 30),
    ):
        # A model that outruns the camera is idle when a frame comes, as it is in lockstep.
        _, age, node, pipeline = columns(time_node(config, FRAMES, count, 0, command))
        cells = [f"{np.median(ms):.1f} ms" for ms in (pipeline, node - pipeline, age - pipeline)]
        sent, age, _, pipeline = columns(time_node(config, FRAMES, count, 30, command))
        p99 = np.percentile(age, 99)
        cells.append(f"{1e3 / np.diff(sent + age).mean():.1f} (pipeline {pipeline.mean():.1f} ms)")
        cells.append(f"{p99:.1f} ms, {p99 / np.median(pipeline):.2f} inferences")
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
