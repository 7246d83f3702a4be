"""What the node adds to the pipeline's time, for raw 1080p frames from another process.

scripts/isolated python benchmarks/node_latency.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from fakes import blob_config, scene
from node.rig import BLOB_NODE

from ovood_ros.config import load_config
from ovood_ros.node.measure import Timing, time_node
from ovood_ros.node.session import COMMAND

FRAMES = [scene(((900, 600, 1000, 680), 0.9), size_wh=(1920, 1080), seed=n) for n in range(4)]


def row(name: str, timings: list[Timing]) -> str:
    age, node, pipeline = np.array([(t.age_ms, t.node_ms, t.pipeline_ms) for t in timings]).T
    figures = [np.nanmedian(v) for v in (pipeline, node - pipeline, age - pipeline, age)]
    cells = [f"{value:.1f}" for value in (*figures, np.nanpercentile(age, 99))]
    return f"| {name} | {' | '.join(cells)} | {np.nanpercentile(age / pipeline, 99):.2f} |"


def main() -> None:
    print(
        "| Detector, input | Pipeline | Node adds | With transport | Age | Age p99 | Inferences |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, config, command, count in (
        ("colour blobs", blob_config(), BLOB_NODE, 150),
        ("`default`", load_config(), COMMAND, 30),
    ):
        for pace, rate_hz in ("lockstep", 0), ("30 Hz", 30):
            print(row(f"{name}, {pace}", time_node(config, FRAMES, count, rate_hz, command)))


if __name__ == "__main__":
    main()
