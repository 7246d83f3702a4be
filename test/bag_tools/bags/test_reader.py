import pickle
import shutil
import sqlite3

import mcap.writer
import numpy as np
import pytest
from recordings import camera, drive, time_ns, write_ros1, write_rosbag2

from bag_tools.bags.reader import Bag, is_bag
from bag_tools.bags.types import typestore
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import decode_message

FRAMES = list(drive(16))
IMAGE = "sensor_msgs/msg/Image"


def write_mcap(path, **options):
    """With MCAP's reference writer."""
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start("ros2")
        text = typestore().generate_msgdef(IMAGE, ros_version=2)[0].encode()
        channel = writer.register_channel(
            "/cam/image", "cdr", writer.register_schema(IMAGE, "ros2msg", text)
        )
        for _, time, image in camera(FRAMES):
            writer.add_message(channel, time, bytes(typestore().serialize_cdr(image, IMAGE)), time)
        writer.finish()
    return path


def rosbag2(storage, compression):
    return lambda at: write_rosbag2(at / "bag #1 é", camera(FRAMES), storage, compression)


def sqlite(compression):
    # The library's writer cannot take a # in a path.
    def write(at):
        made = write_rosbag2(at / "bag", camera(FRAMES), "SQLITE3", compression)
        return made.rename(at / "bag #1 é?")

    return write


WRITERS = {
    **{f"mcap {c}": rosbag2("MCAP", c) for c in ("NONE", "STORAGE", "MESSAGE", "FILE")},
    **{f"sqlite {c}": sqlite(c) for c in ("NONE", "MESSAGE", "FILE")},
    "ros1": lambda at: write_ros1(at / "OLD.BAG", camera(FRAMES)),
    "ros1 lz4": lambda at: write_ros1(at / "old.bag", camera(FRAMES), "LZ4"),
    "ros1 bz2": lambda at: write_ros1(at / "old.bag", camera(FRAMES), "BZ2"),
    "bare lz4": lambda at: write_mcap(at / "a.mcap", compression=mcap.writer.CompressionType.LZ4),
    "bare unchunked": lambda at: write_mcap(at / "a.MCAP", use_chunking=False),
    "bare unindexed": lambda at: write_mcap(at / "a.mcap", index_types=mcap.writer.IndexType.NONE),
}


def readable(bag):
    frames = []
    for message in bag.messages(["/cam/image"]):
        try:
            frames.append((message.time_ns, decode_message(message.decode())))
        except FrameError:
            continue
    return frames


def assert_is_start_of_drive(frames):
    assert [time for time, _ in frames] == [time_ns(index) for index in range(len(frames))]
    assert all(np.array_equal(rgb, FRAMES[index]) for index, (_, rgb) in enumerate(frames))


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_bag_gives_the_same_frames_also_without_metadata(kind, tmp_path):
    path = WRITERS[kind](tmp_path)
    for _ in range(2):
        bag = pickle.loads(pickle.dumps(Bag(path)))
        assert (bag.start_ns, bag.damage) == (time_ns(0), [])
        assert_is_start_of_drive(frames := readable(bag))
        assert len(frames) == len(FRAMES)
        path = bag.files[0]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_truncated_bag_yields_its_readable_frames_and_says_so(kind, tmp_path):
    path = WRITERS[kind](tmp_path)
    (file,) = Bag(path).files
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    bag = Bag(path)
    assert_is_start_of_drive(frames := readable(bag))
    assert 7 <= len(frames) <= 9
    assert bag.damage == [f"{file} is cut short or damaged"]


@pytest.mark.parametrize("kind", ["mcap STORAGE", "mcap NONE", "sqlite NONE", "ros1", "ros1 lz4"])
def test_damage_anywhere_is_an_error_or_a_lost_frame_but_no_crash(kind, tmp_path):
    path = WRITERS[kind](tmp_path)
    (file,) = Bag(path).files
    whole, random, opened = file.read_bytes(), np.random.default_rng(0), 0
    for at in [*random.integers(0, 6000, 12), *random.integers(-2500, -8, 12)]:
        file.write_bytes(whole[:at] + random.bytes(8) + whole[at + 8 :])
        try:
            opened += len(readable(Bag(path))) > 0
        except InputError:
            continue
    assert opened >= 6


def test_a_broken_chunk_loses_its_own_frames_only(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", chunk_size=1)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 - 9000] ^= 0xFF
    path.write_bytes(data)
    assert len(readable(Bag(path))) == len(FRAMES) - 1


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_one_recording_in_the_order_of_time(storage, tmp_path):
    (folder := tmp_path / "renamed").mkdir()
    for part in range(12):
        made = write_rosbag2(tmp_path / f"a_{part}", camera([FRAMES[part]], first=part), storage)
        shutil.move(Bag(made).files[0], folder)
    (folder / "._a_0.mcap").write_bytes(b"resource fork")
    (empty := folder / f"a_12{Bag(folder).files[0].suffix}").touch()
    bag = Bag(folder)
    assert_is_start_of_drive(frames := readable(bag))
    assert len(frames) == 12
    assert str(empty) in bag.damage[0]


def test_files_of_different_recordings_in_one_folder_are_no_bag(tmp_path):
    for name in ("day_1.mcap", "day_2.mcap"):
        write_mcap(tmp_path / name)
    assert not is_bag(tmp_path)


def test_a_file_that_the_metadata_lists_is_missed(tmp_path):
    path = write_rosbag2(tmp_path / "bag", camera(FRAMES[:1]))
    text = (path / "metadata.yaml").read_text()
    (path / "metadata.yaml").write_text(text.replace("- bag.mcap", "- bag.mcap\n  - bag_1.mcap"))
    assert Bag(path).damage == [f"{path / 'bag_1.mcap'} is missing"]


def test_a_bag_from_humble_needs_no_definitions(tmp_path):
    path = write_rosbag2(tmp_path / "bag", camera(FRAMES), "SQLITE3")
    database = sqlite3.connect(path / "bag.db3")
    database.execute("DROP TABLE message_definitions")
    database.close()
    assert len(readable(Bag(path))) == len(FRAMES)


def test_messages_that_a_killed_recorder_left_in_its_log_are_read(tmp_path):
    path = write_rosbag2(tmp_path / "bag", camera(FRAMES[:1]), "SQLITE3")
    database = sqlite3.connect(path / "bag.db3", isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages SELECT 2, topic_id, timestamp + 1, data FROM messages")
    killed = shutil.copytree(path, tmp_path / "killed")
    database.close()
    assert len(readable(Bag(killed))) == 2


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd"])
@pytest.mark.parametrize("content", [b"", b"<html>not found</html>" * 50])
def test_a_file_that_is_no_bag_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        Bag(tmp_path / name)
