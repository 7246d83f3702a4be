"""Writes rosbag2, as MCAP."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from bag_tools.bags.types import typestore
from bag_tools.files import atomic
from ovood_ros.errors import InputError


@contextmanager
def new_rosbag2(path: Path, version: Literal[8, 9] = 8) -> Iterator[Writer]:
    """The bag appears when it is whole. Humble cannot read the metadata of version 9."""
    if path.exists():
        raise InputError(f"{path} exists already; nothing was overwritten")
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        atomic(path) as scratch,
        Writer(scratch, version=version, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        yield writer


class BagWriter:
    """Takes messages made by `types.message`. Use it in a `with` block."""

    def __init__(self, path: Path, version: Literal[8, 9] = 8) -> None:
        self._bag = new_rosbag2(path, version)
        self._connections: dict[str, Connection] = {}

    def __enter__(self) -> BagWriter:
        self._writer = self._bag.__enter__()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._bag.__exit__(*failure)

    def declare(self, topic: str, msgtype: str) -> Connection:
        """Needed only for a topic that may stay without messages."""
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, msgtype, typestore=typestore())
            self._connections[topic] = connection
        return self._connections[topic]

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        data = typestore().serialize_cdr(message, message.__msgtype__)
        self._writer.write(self.declare(topic, message.__msgtype__), time_ns, data)
