"""The time, memory and disk of `ovood export`, on a recording that is repeated to any length.

Run: python benchmarks/export.py VIDEO FRAMES...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from offline import DETECT, write_bag

from bag_tools.sources import decoded, find_sources
from ovood_ros.wire.images import encode_jpeg

OUTPUTS = {"coco": "coco", "yolo": "yolo", "foxglove": "run.mcap"}


def measure(folder: Path, jpegs: list[bytes], count: int) -> None:
    bag, run = write_bag(folder / "drive", jpegs, count), folder / "run"
    subprocess.run(
        [sys.executable, "-c", DETECT, bag, "--out", run], check=True, capture_output=True
    )
    for form, name in OUTPUTS.items():
        words = "export", run, "--format", form, "--frames", "all", "--out", (out := folder / name)
        child = subprocess.Popen(
            [sys.executable, "-m", "bag_tools", *words], stdout=subprocess.PIPE
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        size_kb = sum(f.stat().st_size for f in (out, *out.rglob("*")) if f.is_file()) / 1000
        print(
            f"{form}, {count} frames: {usage.ru_utime + usage.ru_stime:.1f} s of processor time, "
            f"{usage.ru_maxrss / 1024:.0f} MiB, {size_kb / count:.0f} kB a frame"
        )


if __name__ == "__main__":
    (source,) = find_sources([Path(sys.argv[1])])
    frames = [encode_jpeg(rgb) for _, rgb in decoded(source.frames(range(20)))]
    print("x".join(map(str, source.size_wh())))
    for length in map(int, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), frames, length)
