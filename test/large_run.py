"""A run with very many events, made without a model."""

import json
from dataclasses import asdict, replace

import numpy as np
import yaml
from recordings import drive, write_video

from bag_tools.runs.events import find_events, write_events
from bag_tools.runs.folder import CONFIG, EVENTS, FRAMES, MANIFEST
from bag_tools.runs.plan import describe
from bag_tools.runs.record import VERSION, FrameRecord
from bag_tools.runs.summary import Tally
from bag_tools.sources import find_sources
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Result


def write_large_run(folder, events, video=None, frames=100):
    """The events are spread over the video's frames, each of which also has 20 faint boxes."""
    folder.mkdir()
    (source,) = find_sources([video or write_video(folder.with_suffix(".mp4"), drive(frames))])
    random, size_wh, tally, records = np.random.default_rng(0), source.size_wh(), Tally(), []
    for index, tracks in enumerate(np.array_split(np.arange(events), len(source.times_ns))):
        corners = random.uniform(0, 0.9, (len(tracks) + 20, 2)) * size_wh
        scores = np.r_[random.uniform(0.5, 1, len(tracks)), 0.1 * random.random(20) ** 8]
        boxes = np.hstack([corners, corners + np.divide(size_wh, 20)])
        found = Detections.of(boxes, scores, ["crate"] * len(scores))
        found = found.marked(scores < 0.5, Fate.BELOW_THRESHOLD)
        result = Result(replace(found, track_ids=np.r_[tracks, [-1] * 20]))
        time_ns = int(source.times_ns[index])
        own = {"time_ns": time_ns, "size_wh": size_wh, "result": result, "tracked": True}
        records.append(FrameRecord(source.name, index, **own))
        tally.add(records[-1])
    (folder / FRAMES).write_bytes(b"".join(record.to_line() for record in records))
    write_events(folder / EVENTS, find_events(records))
    tally.write(folder, events)
    manifest = {"version": VERSION, "seen_frames": {}, "sources": [asdict(describe(source))]}
    (folder / MANIFEST).write_text(json.dumps(manifest, default=str))
    settings = {"version": VERSION, "config": {}, "facts": {"device": "cpu"}}
    (folder / CONFIG).write_text(yaml.safe_dump(settings))
    return folder
