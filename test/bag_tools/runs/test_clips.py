import sqlite3
from pathlib import Path

import pytest
from recordings import (
    camera,
    compressed,
    crate_x,
    drive,
    packets,
    time_ns,
    write_ros1,
    write_rosbag2,
    write_video,
)
from rosbags.highlevel import AnyReader

from bag_tools.bags.reader import Bag
from bag_tools.bags.types import message
from bag_tools.sources import find_sources

CLIP = ["--out", "run", "--clips", "--clip-margin", "0.3"]
FRAMES = list(drive(50, visible=range(15, 20)))
OTHERS = [("/tf_static", time_ns(0), message("std_msgs/msg/String", data="once"))] + [
    ("/speed", time_ns(i), message("std_msgs/msg/Float32", data=float(i))) for i in range(50)
]


def pictures(path):
    return [shot.decode() for shot in find_sources([Path(path)])[0].frames()]


@pytest.mark.parametrize(
    ("write", "name", "clip"),
    [(write_rosbag2, "bag", "event_1"), (write_ros1, "old.bag", "event_1.bag")],
)
def test_a_clip_keeps_every_topic_and_what_was_latched(write, name, clip, detect):
    detect(write(Path(name), OTHERS + camera(FRAMES)), *CLIP)
    with AnyReader([Path("run/clips", clip)]) as reader:
        messages = [(c.topic, reader.deserialize(d, c.msgtype)) for c, _, d in reader.messages()]
    assert [entry.data for topic, entry in messages if topic == "/speed"] == list(range(12, 23))
    assert [entry.data for topic, entry in messages if topic == "/tf_static"] == ["once"]
    assert sum(topic == "/cam/image" for topic, _ in messages) == 11


def test_a_topic_that_nothing_defines_is_kept_too(detect):
    path = write_rosbag2(Path("bag"), OTHERS + camera(FRAMES), "SQLITE3")
    database = sqlite3.connect(path / "bag.db3", isolation_level=None)
    database.execute("DROP TABLE message_definitions")
    database.execute("UPDATE topics SET type = 'acme_msgs/msg/Speed' WHERE name = '/speed'")
    database.close()
    detect(path, *CLIP)
    kept = [entry.data for entry in Bag(Path("run/clips/event_1")).messages(["/speed"])]
    assert kept == [entry.data for entry in Bag(path).messages(["/speed"])][12:23]


def test_a_clip_of_a_video_topic_starts_at_a_key_frame(detect):
    entries = [("/v", time_ns(i), compressed(data, i, "h264")) for i, data in packets(FRAMES)]
    detect(write_rosbag2(Path("bag"), entries), *CLIP)
    frames = pictures("run/clips/event_1")
    assert (len(frames), crate_x(frames[5])) == (13, 15)


def test_a_video_is_cut_into_bags_and_overlapping_events_share_one(detect):
    write_video(Path("dash.mp4"), drive(80, visible=[*range(5, 10), *range(40, 45)]))
    detect("dash.mp4", *CLIP)
    assert crate_x(pictures("run/clips/event_2")[3]) == 40
    detect("dash.mp4", "--out", "wide", "--clips")
    assert [path.name for path in Path("wide/clips").iterdir()] == ["events_1-2"]
