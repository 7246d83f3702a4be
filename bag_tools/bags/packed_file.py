"""A file of a bag that rosbag2 compressed as a whole. It is unpacked only while it is read."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zstandard

from bag_tools.bags.storage import Entries, Fetch, Storage


class PackedFile:
    def __init__(self, path: Path, open_plain: Callable[[Path], Storage]) -> None:
        self.path, self._open_plain = path, open_plain
        with self._unpacked() as plain:
            self._entries = {name: plain.entries(name) for name in plain.topics}
            self.topics, self.start_ns, self.whole = plain.topics, plain.start_ns, plain.whole

    @contextmanager
    def _unpacked(self) -> Iterator[Storage]:
        with tempfile.TemporaryDirectory(prefix="ovood-") as folder:
            plain = Path(folder, self.path.stem)
            # After damage the plain file ends early, which its own reader notices.
            with (
                self.path.open("rb") as packed,
                plain.open("wb") as file,
                suppress(zstandard.ZstdError),
            ):
                zstandard.ZstdDecompressor().copy_stream(packed, file)
            yield self._open_plain(plain)

    def entries(self, topic: str) -> Entries:
        return self._entries[topic]

    @contextmanager
    def reading(self) -> Iterator[Fetch]:
        with self._unpacked() as plain, plain.reading() as fetch:
            yield fetch
