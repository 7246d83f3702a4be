"""One odd message or file does not spoil the rest."""

import errno
import json
import shutil

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from recordings import camera, crate_x, drive, time_ns, write_rosbag2, write_video

from bag_tools.bags.types import message, typestore
from bag_tools.sources import Selection, find_sources

TEXT = message("std_msgs/msg/String", data="hello")


@pytest.mark.parametrize("stray_ns", [0, time_ns(-36_000)])
def test_another_topics_stray_record_time_does_not_move_the_clock(stray_ns, tmp_path):
    entries = [("/log", stray_ns, TEXT), ("/log", time_ns(-5), TEXT), *camera(drive(10))]
    (source,) = find_sources([write_rosbag2(tmp_path / "bag", entries)], Selection(start_s=1))
    assert source.chosen.tolist() == [5, 6, 7, 8, 9] and "before the rest" in source.damage[0]


def test_a_camera_that_starts_late_keeps_the_bags_clock(tmp_path):
    entries = [("/log", time_ns(-n), TEXT) for n in range(3000, 0, -100)] + camera(drive(3))
    (source,) = find_sources([write_rosbag2(tmp_path / "bag", entries)])
    assert source.times_ns[0] == 300e9 and not source.damage


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("stray_ns", [0, time_ns(36_000), 4 * 10**18])
@pytest.mark.parametrize("place", [0, 4, 9])
def test_a_frame_with_a_stray_record_time_keeps_its_place(place, stray_ns, storage, tmp_path):
    entries = camera(drive(10))
    entries[place] = entries[place][0], stray_ns, entries[place][2]
    (source,) = find_sources([write_rosbag2(tmp_path / "bag", entries, storage)])
    assert [crate_x(shot.decode()) for shot in source.frames()] == list(range(10))
    assert source.times_ns == pytest.approx(np.arange(10) * 1e8) and "stray" in source.damage[0]


def test_a_pause_in_a_recording_is_kept(tmp_path):
    entries = camera(drive(5)) + camera(drive(5), first=36_000)
    (source,) = find_sources([write_rosbag2(tmp_path / "bag", entries)])
    assert source.times_ns[5] == 3600e9 and not source.damage


def test_a_file_that_the_metadata_does_not_list_is_left_out_with_a_warning(ovood, tmp_path):
    bag = write_rosbag2(tmp_path / "bag", camera(drive(3)))
    shutil.copy(bag / "bag.mcap", bag / "recovered.mcap")
    printed = ovood("detect", "bag", "--out", "run")
    assert "3 frames" in printed and "recovered.mcap is not listed in metadata.yaml" in printed


def test_bad_recordings_in_a_folder_are_named_and_the_others_run(ovood, tmp_path):
    write_rosbag2(tmp_path / "day/good", camera(drive(3)))
    write_rosbag2(tmp_path / "day/lidar", [("/log", time_ns(0), TEXT)])
    whole = write_video(tmp_path / "day/whole.mp4", drive(4)).read_bytes()
    for name, data in {"cut.mp4": whole[:2000], "empty.mcap": b"", "a.heic": b""}.items():
        (tmp_path / "day" / name).write_bytes(data)
    (tmp_path / "day/labels.json").write_text('{"images": [')
    printed = ovood("detect", "day", "--out", "run")
    assert "7 frames of 2 sources" in printed and "5 inputs skipped" in printed
    skipped = json.loads((tmp_path / "run/summary.json").read_text())["skipped"]
    causes = ["not valid JSON", "HEIC", "its index is missing", "is empty", "holds std_msgs/msg"]
    assert all(cause in text for cause, text in zip(causes, skipped, strict=True))
    assert "cut.mp4" in ovood("detect", "day/cut.mp4", "--out", "other", code=2)


def test_a_clip_keeps_the_type_of_a_services_events(ovood, tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        kinds = {"/cam": "sensor_msgs/msg/Image", "/set/_service_event": "pkg/srv/Set_Event"}
        image, event = (
            writer.register_channel(topic, "cdr", writer.register_schema(kind, "ros2msg", b""))
            for topic, kind in kinds.items()
        )
        for _, time, entry in camera(drive(5)):
            data = bytes(typestore().serialize_cdr(entry, entry.__msgtype__))
            writer.add_message(image, time, data, time)
            writer.add_message(event, time, b"\0\1\0\0", time)
        writer.finish()
    ovood("detect", "a.mcap", "--clips", "--out", "run")
    with (tmp_path / "run/clips/event_1/event_1.mcap").open("rb") as file:
        schemas = make_reader(file).get_summary().schemas.values()
    assert {schema.name for schema in schemas} == set(kinds.values())


@pytest.mark.parametrize("name", ["config.yaml", "manifest.json"])
def test_a_run_resumes_after_the_disk_was_full_at_its_start(name, ovood, tmp_path, monkeypatch):
    def sync(path):
        if path.name == name:
            raise OSError(errno.ENOSPC, "No space left on device")

    write_rosbag2(tmp_path / "bag", camera(drive(3)))
    with monkeypatch.context() as full:
        full.setattr("bag_tools.files.sync", sync)
        assert "No space left on device; go on" in ovood("detect", "bag", "--out", "run", code=2)
    assert "add --resume" in ovood("detect", "bag", "--out", "run", code=2)
    assert "3 frames" in ovood("detect", "bag", "--out", "run", "--resume")
