"""ROS 1 bags. Without an index, as after a crash, the chunks are walked."""

import functools
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from rosbags.rosbag1.reader import Header, ReaderError, RecordType, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from bag_tools.bags.storage import (
    MAX_CHUNK_BYTES,
    NO_CHUNK,
    UNREADABLE,
    DamageError,
    Entries,
    Fetch,
    Topic,
    expand,
    reading_chunks,
)

MAGIC = b"#ROSBAG V2.0\n"


class Ros1File:
    """A message is found by its chunk's offset in the file and its own in the chunk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connections: dict[int, Topic] = {}
        self._entries: dict[int, array[int]] = defaultdict(functools.partial(array, "q"))
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamageError("it does not start as a ROS 1 bag of version 2.0 does")
            self.whole = self._read_index(file)
            if not self.whole:
                self._entries.clear()
                file.seek(len(MAGIC))
                self._walk(file, NO_CHUNK)
        self.topics = {topic.name: topic for topic in self._connections.values()}
        self.start_ns = min((min(a[::3]) for a in self._entries.values() if a), default=None)

    def _read_index(self, file: BinaryIO) -> bool:
        chunk_at = chunks_to_come = None
        try:
            for at, header, size in _records(file):
                kind = header.get_uint8("op")
                if kind == RecordType.BAGHEADER and header.get_uint64("index_pos"):
                    chunks_to_come = header.get_uint32("chunk_count")
                elif chunks_to_come is None:
                    return False
                elif kind == RecordType.CHUNK:
                    chunk_at = at
                elif kind == RecordType.IDXDATA and chunk_at:
                    rows = np.frombuffer(read_bytes(file, size), "<u4").reshape(-1, 3)
                    sec, nanosec, offsets = rows.astype(np.int64).T
                    entries = np.stack([sec * 10**9 + nanosec, 0 * sec + chunk_at, offsets], 1)
                    self._entries[header.get_uint32("conn")].frombytes(entries.tobytes())
                elif kind == RecordType.CONNECTION:
                    self._add_connection(header, file, size)
                elif kind == RecordType.CHUNK_INFO:
                    chunks_to_come -= 1
        except (ReaderError, *UNREADABLE):
            return False
        return chunks_to_come == 0

    def _walk(self, file: BinaryIO, chunk_at: int) -> None:
        """The chunk that a recorder was writing has size 0, so its records count as outside."""
        for at, header, size in _records(file):
            try:
                kind = header.get_uint8("op")
                if kind == RecordType.CHUNK and chunk_at == NO_CHUNK:
                    self._walk(BytesIO(_read_chunk(file, at)), at)
                elif kind == RecordType.CONNECTION:
                    self._add_connection(header, file, size)
                elif kind == RecordType.MSGDATA and len(file.read(size)) == size:
                    entry = (header.get_time("time"), chunk_at, at)
                    self._entries[header.get_uint32("conn")].extend(entry)
            except (ReaderError, *UNREADABLE):
                continue

    def _add_connection(self, header: Header, file: BinaryIO, size: int) -> None:
        fields = Header.read(BytesIO(size.to_bytes(4, "little") + file.read(size)))
        self._connections[header.get_uint32("conn")] = Topic(
            header.get_string("topic"),
            normalize_msgtype(fields.get_string("type")),
            "ros1",
            fields["message_definition"].decode(errors="replace"),
            latched=fields.get("latching") == b"1",
        )

    def entries(self, topic: str) -> Entries:
        ids = [id_ for id_, known in self._connections.items() if known.name == topic]
        return np.concatenate([np.array(self._entries[id_], np.int64) for id_ in ids]).reshape(
            -1, 3
        )

    def reading(self) -> AbstractContextManager[Fetch]:
        return reading_chunks(self.path, _read_chunk, _read_message)


def _read_message(holder: BinaryIO, at: int) -> bytes:
    holder.seek(at)
    # The index may point at a connection that stands before its first message.
    for _, header, size in _records(holder):
        if "time" in header:
            return holder.read(size)
    raise DamageError("the index points at no message")


def _records(file: BinaryIO) -> Iterator[tuple[int, Header, int]]:
    """Each record's offset, header and size, with the file at its data; up to the first damage."""
    at = file.tell()
    while True:
        try:
            file.seek(at)
            if read_uint32(file) > MAX_CHUNK_BYTES:
                return
            file.seek(at)
            header, size = Header.read(file), read_uint32(file)
        except (ReaderError, ValueError):
            return
        if not header or size > MAX_CHUNK_BYTES:
            return
        after = file.tell() + size
        yield at, header, size
        at = after


def _read_chunk(file: BinaryIO, at: int) -> bytes:
    file.seek(at)
    for _, header, size in _records(file):
        unpacked_size = int.from_bytes(header["size"], "little")
        return expand(file.read(size), header["compression"].decode(), unpacked_size)
    raise DamageError("the index points at no chunk")
