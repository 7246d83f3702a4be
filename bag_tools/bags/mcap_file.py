"""MCAP files of either profile. Without an index, as after a crash, the records are walked."""

import functools
import struct
import zlib
from array import array
from collections import defaultdict
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, ChunkIndex, Schema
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

MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
_CHUNK = struct.Struct("<QQQII")


class McapFile:
    """A message is found by its chunk's offset in the file and its own in the chunk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._chunks: list[ChunkIndex] = []
        self._walked: dict[int, array[int]] = defaultdict(functools.partial(array, "q"))
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DamageError("it does not start as an MCAP file does")
            file.seek(-len(MAGIC), 2)
            self.whole = file.read() == MAGIC
            if not (self.whole and self._read_summary(file)):
                file.seek(len(MAGIC))
                self._walk(file, NO_CHUNK)
        self.topics = {channel.topic: self._topic(channel) for channel in self._channels.values()}
        starts = [chunk.message_start_time for chunk in self._chunks if chunk.message_index_offsets]
        self.start_ns = min(starts or [min(a[::3]) for a in self._walked.values()], default=None)

    def _read_summary(self, file: BinaryIO) -> bool:
        file.seek(0)
        try:
            summary = SeekingReader(file, record_size_limit=MAX_CHUNK_BYTES).get_summary()
        except (McapError, OSError, *UNREADABLE):
            self.whole = False
            return False
        if not (summary and summary.channels and summary.schemas):
            return False
        if not any(chunk.message_index_offsets for chunk in summary.chunk_indexes):
            return False
        self._schemas, self._channels = summary.schemas, summary.channels
        self._chunks = summary.chunk_indexes
        return True

    def _walk(self, file: BinaryIO, chunk_at: int) -> None:
        at = file.tell()
        end = file.seek(0, 2)
        while at + _RECORD.size <= end:
            file.seek(at)
            opcode, size = _RECORD.unpack(file.read(_RECORD.size))
            after = at + _RECORD.size + size
            if opcode in (0, Opcode.DATA_END) or (after > end and opcode != Opcode.CHUNK):
                return
            try:
                if opcode == Opcode.MESSAGE:
                    channel_id, _, time_ns, _ = _MESSAGE.unpack(file.read(_MESSAGE.size))
                    self._walked[channel_id].extend(array("q", (time_ns, chunk_at, at)))
                elif opcode == Opcode.SCHEMA:
                    schema = Schema.read(ReadDataStream(file))
                    self._schemas[schema.id] = schema
                elif opcode == Opcode.CHANNEL:
                    channel = Channel.read(ReadDataStream(file))
                    self._channels[channel.id] = channel
                elif opcode == Opcode.CHUNK and chunk_at == NO_CHUNK:
                    self._walk(BytesIO(_read_chunk(file, at)), at)
            except (McapError, *UNREADABLE):
                self.whole = False
            at = after

    def _topic(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id) or Schema(0, b"", "", "")
        return Topic(
            channel.topic,
            normalize_msgtype(schema.name) if schema.name.count("/") == 1 else schema.name,
            channel.message_encoding,
            schema.data.decode(errors="replace"),
            qos=channel.metadata.get("offered_qos_profiles", ""),
            latched=channel.metadata.get("latching") in ("1", "true"),
            schema=(schema.name, schema.encoding, schema.data),
        )

    def entries(self, topic: str) -> Entries:
        ids = [channel.id for channel in self._channels.values() if channel.topic == topic]
        parts = [np.array(self._walked.get(id_, ()), np.int64).reshape(-1, 3) for id_ in ids]
        with self.path.open("rb") as file:
            for chunk in self._chunks:
                for id_ in chunk.message_index_offsets.keys() & ids:
                    try:
                        body = _read_record(
                            file, chunk.message_index_offsets[id_], Opcode.MESSAGE_INDEX
                        )
                        pairs = np.frombuffer(body, "<i8", offset=6).reshape(-1, 2)
                        parts.append(np.insert(pairs, 1, chunk.chunk_start_offset, axis=1))
                    except UNREADABLE:
                        self.whole = False
        return np.concatenate(parts)

    def reading(self) -> AbstractContextManager[Fetch]:
        return reading_chunks(self.path, _read_chunk, _read_message)


def _read_message(holder: BinaryIO, at: int) -> bytes:
    return _read_record(holder, at, Opcode.MESSAGE, skip=_MESSAGE.size)


def _read_record(file: BinaryIO, at: int, expected: Opcode, skip: int = 0) -> bytes:
    file.seek(at)
    opcode, size = _RECORD.unpack(file.read(_RECORD.size))
    if opcode != expected or not skip <= size <= MAX_CHUNK_BYTES:
        raise DamageError("the index points at no record")
    file.seek(skip, 1)
    return file.read(size - skip)


def _read_chunk(file: BinaryIO, at: int) -> bytes:
    file.seek(at + _RECORD.size)
    _, _, size, crc, name_size = _CHUNK.unpack(file.read(_CHUNK.size))
    compression = file.read(min(name_size, 16)).decode()
    packed_size = min(int.from_bytes(file.read(8), "little"), MAX_CHUNK_BYTES)
    records = expand(file.read(packed_size), compression, size)
    if crc and len(records) == size and zlib.crc32(records) != crc:
        raise DamageError("a chunk fails its checksum")
    return records
