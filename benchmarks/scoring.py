"""Time and peak memory of `ovood score` on generated runs, and of a sweep beside one prompt.

python benchmarks/scoring.py labelled 10000
python benchmarks/scoring.py report 1000000
python benchmarks/scoring.py sweep DATASET
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from bag_tools.runs.folder import CONFIG, FRAMES, MANIFEST
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.summary import Tally
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Result

PATTERNS = 500


def timed(name: str, *words: object) -> float:
    start_s = time.perf_counter()
    command = [sys.executable, "-m", "bag_tools", *map(str, words)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    wall_s, cpu_s = time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime
    assert status == 0, command
    print(f"{name}: {wall_s:.1f} s ({cpu_s:.1f} s of CPU), {usage.ru_maxrss // 1024} MiB")
    return wall_s


def pattern(random: np.random.Generator, boxes: int) -> tuple[list[list[float]], Detections]:
    """Two objects, and boxes whose best tenth lies near them. The first two are published."""
    corners = random.uniform(0, 900, (boxes + 2, 2))
    xyxy = np.hstack([corners, corners + random.uniform(10, 150, corners.shape)])
    near = boxes // 10
    xyxy[2 : 2 + near] = xyxy[np.arange(near) % 2] + random.uniform(-4, 4, (near, 4))
    found = Detections.of(xyxy[2:], np.sort(random.random(boxes))[::-1], ["object"] * boxes)
    objects_xywh = np.hstack([xyxy[:2, :2], xyxy[:2, 2:] - xyxy[:2, :2]])
    return objects_xywh.tolist(), found.marked(np.arange(boxes) >= 2, Fate.BELOW_THRESHOLD)


def generate(folder: Path, frames: int, labelled: bool) -> None:
    """Labelled: stills in five subsets, with 100 boxes each. Else a 30 Hz camera, with 5 boxes
    each and a new hazard in every frame."""
    random, tally = np.random.default_rng(0), Tally()
    patterns = [pattern(random, 100 if labelled else 5) for _ in range(PATTERNS)]
    images, annotations = [], []
    with (folder / FRAMES).open("wb") as file:
        for index in range(frames):
            objects, found = patterns[index % PATTERNS]
            tracks = np.full(len(found), index // 30)
            tracks[0] = frames + index
            result = Result(replace(found, track_ids=tracks), timings_ms={"total": 9 + index % 7})
            name = str(index) * labelled
            record = FrameRecord("s", index, name, time_ns=index * 10**9 // 30, result=result)
            file.write(replace(record, fingerprint=f"{index:064x}").to_line())
            tally.add(record)
            if labelled:
                images.append({"id": index, "file_name": name, "subset": f"part{index % 5}"})
                annotations += [{"image_id": index, "bbox": box} for box in objects]
    tally.write(folder, frames + frames // 30)
    source = {"name": "s", "path": "gone", "still": labelled, "frames": frames, "damage": []}
    (folder / MANIFEST).write_text(
        json.dumps({"version": 1, "seen_frames": {}, "sources": [source]})
    )
    (folder / CONFIG).write_text(
        yaml.safe_dump({"config": {"device": "cpu"}, "facts": {"device": "cpu"}})
    )
    (folder / "truth.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def main(kind: str, argument: str) -> None:
    if kind == "sweep":
        one_s = timed("one prompt", "sweep", argument, "--preset", "stock", "--prompt", "animals")
        all_s = timed("the paper's prompts", "sweep", argument, "--plan", "paper_prompts")
        print(f"ratio: {all_s / one_s:.2f}")
        return
    with tempfile.TemporaryDirectory() as scratch:
        generate(folder := Path(scratch), int(argument), kind == "labelled")
        truth = ["--truth", folder / "truth.json"] if kind == "labelled" else []
        timed(f"{kind}, {int(argument):,} frames", "score", folder, *truth)


if __name__ == "__main__":
    main(*sys.argv[1:])
