"""One reader for rosbag2 folders, bare MCAP and SQLite files and ROS 1 bags, whole or damaged."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from rosbags.serde import SerdeError

from bag_tools.bags import foxglove
from bag_tools.bags.layout import bag_files, format_of, is_bag, layout_faults
from bag_tools.bags.mcap_file import McapFile
from bag_tools.bags.packed_file import PackedFile
from bag_tools.bags.ros1_file import Ros1File
from bag_tools.bags.sqlite_file import SqliteFile
from bag_tools.bags.storage import (
    MAX_CHUNK_BYTES,
    UNREADABLE,
    DamageError,
    Fetch,
    Storage,
    Topic,
    expand,
)
from bag_tools.bags.types import typestores_of
from ovood_ros.errors import FrameError, InputError

__all__ = ["Bag", "Message", "Topic", "is_bag"]

Index = NDArray[np.int64]
"""(N, 5), a row for each message: record time, topic, file, and where it is in that file."""


@dataclass(frozen=True)
class Message:
    kind: Topic
    time_ns: int
    """Record time."""
    data: bytes
    damage: str = ""
    """Why there is no data."""

    @property
    def topic(self) -> str:
        return self.kind.name

    def decode(self) -> Any:
        """A rosbags message. It raises FrameError if this one message is broken.

        Foxglove's images and calibrations come out as those of `sensor_msgs`.
        """
        if self.damage:
            raise FrameError(f"the bag is damaged here: {self.damage}")
        for decode in decoders_of(self.kind):
            with suppress(SerdeError, AssertionError, IndexError, *UNREADABLE):
                return foxglove.as_ros(self.kind, decode(self.data))
        raise FrameError(f"a message on {self.topic} is no {self.kind.msgtype}")


def decoders_of(topic: Topic) -> list[Callable[[bytes], Any]]:
    """One for each layout that the messages may have. It raises InputError if none is known."""
    if topic.encoding in foxglove.ENCODINGS and foxglove.ros_type(topic):
        return [foxglove.decoder_of(topic)]
    return [
        partial(
            store.deserialize_ros1 if topic.encoding == "ros1" else store.deserialize_cdr,
            typename=topic.msgtype,
        )
        for store in typestores_of(topic)
    ]


class Bag:
    """It holds no open file between calls, and can be sent to another process."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = bag_files(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not self.files:
            raise InputError(f"{path} is no bag: it has no .mcap, .db3 or .bag file")
        self._storages: dict[Path, Storage] = {}
        self._unread = layout_faults(path)
        for file in self.files:
            try:
                self._storages[file] = _open(file)
            except DamageError as error:
                reason = error if file.stat().st_size else "it is empty"
                self._unread.append(f"{file} cannot be read: {reason}")
        if not self._storages:
            raise InputError(self._unread[-1])
        storages = self._storages.values()
        self.topics = {name: topic for part in storages for name, topic in part.topics.items()}
        self.start_ns = min((s.start_ns for s in storages if s.start_ns is not None), default=0)

    @property
    def damage(self) -> list[str]:
        """One sentence for each file that is missing or not whole."""
        cut = [file for file, storage in self._storages.items() if not storage.whole]
        return self._unread + [f"{file} is cut short or damaged" for file in cut]

    def index(self, topics: Iterable[str]) -> Index:
        """Their messages in the order of record time; ties as they stand in the files."""
        numbers = {name: number for number, name in enumerate(self.topics)}
        parts = [np.empty((0, 5), np.int64)]
        for name in topics:
            for file, storage in enumerate(self._storages.values()):
                if name in storage.topics:
                    parts.append(np.insert(storage.entries(name), [1, 1], [numbers[name], file], 1))
        rows = np.concatenate(parts)
        return rows[np.lexsort((rows[:, 4], rows[:, 3], rows[:, 2], rows[:, 0]))]

    def messages(self, topics: Iterable[str]) -> Iterator[Message]:
        with self.reader() as reader:
            yield from map(reader.read, self.index(topics))

    def reader(self) -> "Reader":
        return Reader(list(self.topics.values()), list(self._storages.values()))


class Reader(ExitStack):
    """Reads the rows of an index, in any order. Use it in a `with` block."""

    def __init__(self, topics: list[Topic], storages: list[Storage]) -> None:
        super().__init__()
        self._topics, self._storages = topics, storages
        self._open: dict[int, tuple[ExitStack, Fetch]] = {}
        self.callback(self._keep_open, 0)

    def _keep_open(self, count: int) -> None:
        while len(self._open) > count:
            self._open.pop(next(iter(self._open)))[0].close()

    def read(self, row: Index) -> Message:
        time_ns, topic, file, *where = row.tolist()
        if file not in self._open:
            self._keep_open(1)  # Two neighbours may overlap in time.
            stack = ExitStack()
            self._open[file] = stack, stack.enter_context(self._storages[file].reading())
        kind = self._topics[topic]
        try:
            data = self._open[file][1](*where)
            # rosbag2 can compress each message. CDR starts with a zero, so this is never a guess.
            if kind.encoding == "cdr" and data.startswith(zstandard.FRAME_HEADER):
                size = zstandard.frame_content_size(data)
                data = expand(data, "zstd", size if size >= 0 else MAX_CHUNK_BYTES)
        except (zstandard.ZstdError, *UNREADABLE) as error:
            return Message(kind, time_ns, b"", damage=str(error))
        return Message(kind, time_ns, data)


def _open(file: Path) -> Storage:
    name, packed = format_of(file)
    plain: Any = {"mcap": McapFile, "db3": SqliteFile, "bag": Ros1File}[name]
    storage: Storage = PackedFile(file, plain) if packed else plain(file)
    return storage
