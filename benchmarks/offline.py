"""The offline tool's own cost, with no model: start-up, decoding, and growth with a run's length.

Run: python benchmarks/offline.py
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.sources import decoded, find_sources
from ovood_ros.wire.images import encode_jpeg

TESTS = Path(__file__).resolve().parents[1] / "test"
DETECT = f"""
import json, resource, sys, time
sys.path.insert(0, {str(TESTS)!r})
import recordings, ovood_ros.pipeline
from bag_tools.cli import main
ovood_ros.pipeline.load_detector = recordings.load_blobs
start_s = time.perf_counter()
assert main(["detect", *sys.argv[1:], *recordings.BLOBS]) == 0
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps([time.perf_counter() - start_s, peak_mb]))
"""


def jpegs(width: int, height: int) -> Iterator[bytes]:
    """Grainy frames, the size of a street scene's; a red crate shows in every other second."""
    random = np.random.default_rng(0)
    for index in range(20):
        coarse = random.integers(40, 200, (height // 12, width // 12), np.uint8)
        grey = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_NEAREST)
        rgb = np.dstack([grey + random.integers(0, 8, grey.shape, np.uint8)] * 3)
        if index < 10:
            rgb[100:140, 40 + index : 80 + index] = 230, 0, 0
        yield encode_jpeg(rgb)


def write_bag(path: Path, frames: list[bytes], count: int) -> Path:
    with BagWriter(path) as bag:
        for index in range(count):
            stamp_ns = 10**9 + index * 10**8
            data = np.frombuffer(frames[index % len(frames)], np.uint8)
            kind, head = "sensor_msgs/msg/CompressedImage", header(stamp_ns, "camera")
            bag.write("/image", stamp_ns, message(kind, header=head, format="jpeg", data=data))
    return path


def help_s() -> float:
    start_s = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bag_tools", "--help"], check=True, capture_output=True)
    return time.perf_counter() - start_s


def main(folder: Path) -> None:
    print(f"ovood --help: {statistics.median(help_s() for _ in range(9)):.2f} s")
    frames = list(jpegs(1920, 1080))
    bag = write_bag(folder / "full_hd", frames, 500)
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    count = sum(1 for _ in decoded(find_sources([bag])[0].frames()))
    print(
        f"Reading and decoding 1080p JPEG of {len(frames[0]) // 1000} kB: "
        f"{count / (time.perf_counter() - start_s):.0f} frames/s, "
        f"{1e3 * (time.process_time() - start_cpu_s) / count:.1f} ms of CPU each"
    )
    for count in (1_000, 10_000):
        bag = write_bag(folder / f"bag_{count}", list(jpegs(320, 180)), count)
        command = [sys.executable, "-c", DETECT, str(bag), "--out", str(folder / f"run_{count}")]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        spent_s, peak_mb = json.loads(output.splitlines()[-1])
        print(f"ovood detect, {count:,} frames: {spent_s:.1f} s, at most {peak_mb:.0f} MB resident")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
