"""The tracker beside the ByteTrack of Roboflow's `trackers`, on the same boxes.

pip install --no-deps trackers supervision pydeprecate defusedxml
python benchmarks/bytetrack.py DATA WORK [--tuning]

WORK is that of drives.py. Every third frame alone gives the rate of a CPU.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import supervision
from drive_sets import drives, outputs, replay
from drives import false_tracks, measure_ids, report
from trackers import ByteTrackTracker
from trackers.utils.iou import BIoU, IoU

from bag_tools.synthetic.rendering import frames
from ovood_ros.config import load_config

CONFIG = load_config()
LEAST_SCORE = 0.03
"""That of our own faintest boxes."""


def ours(inputs):
    def follow(rendered, cached):
        return [(own.hazards, moment) for own, moment in replay(rendered, cached, inputs, CONFIG)]

    return follow


def theirs(overlap):
    def follow(rendered, cached):
        tracker = ByteTrackTracker(
            lost_track_buffer=round(30 * CONFIG.tracking.memory_s),
            frame_rate=1 / (rendered[1][1].time_s - rendered[0][1].time_s),
            track_activation_threshold=CONFIG.threshold,
            high_conf_det_threshold=CONFIG.threshold,
            iou=overlap,
        )
        published = []
        for (_, moment), (found, *_) in zip(rendered, cached, strict=True):
            found = found[found.scores > LEAST_SCORE]
            rows = {"row": np.arange(len(found))}
            boxes = supervision.Detections(found.boxes_xyxy, confidence=found.scores, data=rows)
            tracked = tracker.update(boxes)
            rows = np.asarray(tracked.data.get("row", []), int)
            found = replace(found[rows], track_ids=tracked.tracker_id)
            found = found[(found.track_ids >= 0) | (found.scores >= CONFIG.threshold)]
            published.append((found.best_first(), moment))
        return published

    return follow


TRACKERS = {
    "ours, with odometry": ours("planar odometry"),
    "ours, without": ours("no odometry"),
    "ByteTrack": theirs(IoU()),
    "ByteTrack, boxes buffered by half their size": theirs(BIoU(0.5)),
    "ByteTrack, boxes buffered by twice their size": theirs(BIoU(2.0)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tuning", action="store_true")
    options, tables = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    for name, drive in drives(options.data, options.tuning).items():
        cached, rendered = outputs(drive, options.work / f"{name}.pkl"), list(frames(drive))
        for stride in 1, 3:
            kept = slice((len(cached) - 1) % stride, None, stride)
            for tracker, follow in TRACKERS.items():
                figures = tables[f"{tracker}, at {drive.rate_hz / stride:.1f} Hz"]
                published = follow(rendered[kept], cached[kept])
                figures["false tracks"] += [name] * len(false_tracks(published))
                if drive.obstacles:
                    measure_ids(published, CONFIG.threshold, figures)
    for title, figures in tables.items():
        print(f"{title}:")
        report(defaultdict(list), figures)


if __name__ == "__main__":
    main()
