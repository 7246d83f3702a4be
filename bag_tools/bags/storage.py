"""What the three file formats of bags have in common: topics, an index, compressed chunks."""

import bz2
import functools
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Protocol

import lz4.frame
import numpy as np
import zstandard
from numpy.typing import NDArray

MAX_CHUNK_BYTES = 2**30
NO_CHUNK = 0
"""In place of a chunk's offset, for a message that stands in the file itself."""

Entries = NDArray[np.int64]
"""(N, 3): each message's record time, and two numbers by which its file finds it."""
Fetch = Callable[[int, int], bytes]


class DamageError(Exception):
    """These bytes are not what their format says."""


UNREADABLE = (DamageError, ValueError, KeyError, OverflowError, struct.error)


@dataclass(frozen=True)
class Topic:
    name: str
    msgtype: str
    """In ROS 2's spelling, such as `sensor_msgs/msg/Image`."""
    encoding: str = "cdr"
    """`cdr` or `ros1`; an MCAP file may hold others."""
    definition: str = ""
    qos: str = ""
    """The publishers' profiles, as YAML."""
    latched: bool = False
    """In ROS 1; in ROS 2 `qos` says so."""
    schema: tuple[str, str, bytes] = ("", "", b"")
    """In an MCAP file, the schema's name, encoding and data as they are stored."""


class Storage(Protocol):
    """One file of a bag. It keeps no file open, so it can be sent to another process."""

    topics: dict[str, Topic]
    start_ns: int | None
    """None for a file with no message."""
    whole: bool

    def entries(self, topic: str) -> Entries: ...

    def reading(self) -> AbstractContextManager[Fetch]: ...


@contextmanager
def reading_chunks(
    path: Path,
    read_chunk: Callable[[BinaryIO, int], bytes],
    read_message: Callable[[BinaryIO, int], bytes],
) -> Iterator[Fetch]:
    """For a format whose messages are found by their chunk's offset and their own in it."""
    with path.open("rb") as file:

        @functools.lru_cache(4)
        def holder(chunk_at: int) -> BinaryIO:
            return file if chunk_at == NO_CHUNK else BytesIO(read_chunk(file, chunk_at))

        yield lambda chunk_at, at: read_message(holder(chunk_at), at)


def expand(data: bytes, compression: str, size: int) -> bytes:
    """A chunk's records; of a chunk that was cut short, as many bytes as can be had."""
    if size > MAX_CHUNK_BYTES:
        raise DamageError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MiB")
    try:
        if compression in ("", "none"):
            return data
        if compression == "zstd":
            return (
                zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
            )
        unpacker = {"lz4": lz4.frame.LZ4FrameDecompressor, "bz2": bz2.BZ2Decompressor}[compression]
        return bytes(unpacker().decompress(data, max_length=size))
    except (zstandard.ZstdError, RuntimeError, OSError, KeyError) as error:
        raise DamageError(f"a {compression} chunk cannot be unpacked: {error}") from None
