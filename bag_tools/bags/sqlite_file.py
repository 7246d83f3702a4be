"""rosbag2's SQLite files, of every schema version, also cut short."""

import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from bag_tools.bags.storage import DamageError, Entries, Fetch, Topic


class SqliteFile:
    """A message is found by its row."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.whole = True
        self._names: dict[int, str] = {}
        self.topics: dict[str, Topic] = {}
        with self._database() as database:
            definitions = {}
            with suppress(sqlite3.OperationalError):  # Humble stores none.
                query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
                definitions = dict(database.execute(query))
            cursor = database.execute("SELECT * FROM topics")
            for values in cursor:
                row = dict(zip((column[0] for column in cursor.description), values, strict=True))
                self._names[row["id"]] = row["name"]
                self.topics[row["name"]] = Topic(
                    row["name"],
                    row["type"],
                    row["serialization_format"],
                    definitions.get(row["type"], ""),
                    qos=row.get("offered_qos_profiles", ""),
                )
            try:
                query = "SELECT min(timestamp) FROM messages"
                self.start_ns: int | None = database.execute(query).fetchone()[0]
            except sqlite3.DatabaseError:
                self.whole = False
                times = [time for name in self.topics for time in self.entries(name)[:1, 0]]
                self.start_ns = int(min(times)) if times else None
        with path.open("rb") as file:
            head = file.read(32)
        pages, page_size = int.from_bytes(head[28:], "big"), int.from_bytes(head[16:18], "big")
        self.whole &= path.stat().st_size >= pages * page_size

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        # `immutable` needs no write access, but would miss what a killed recorder left in its log.
        log = self.path.with_name(f"{self.path.name}-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        address = f"{self.path.absolute().as_uri()}?{mode}"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                # It lets SQLite open a file that is shorter than its header says.
                database.execute("PRAGMA writable_schema = ON")
                yield database
        except sqlite3.Error as error:
            raise DamageError(str(error)) from None

    def entries(self, topic: str) -> Entries:
        ids = [id_ for id_, name in self._names.items() if name == topic]
        # Through the table, not the index of times: what is lost of a table is only its end.
        query = (
            f"SELECT timestamp, id, 0 FROM messages WHERE topic_id IN ({','.join('?' * len(ids))})"
        )
        entries = array("q")
        with self._database() as database:
            try:
                for row in database.execute(query, ids):
                    entries.extend(row)
            except sqlite3.DatabaseError:
                self.whole = False
                # Python reads one row ahead, so the error has swallowed the last good one.
                with suppress(sqlite3.DatabaseError):
                    last = [*ids, entries[-2] if entries else 0]
                    entries.extend(*database.execute(f"{query} AND id > ? LIMIT 1", last))
        return np.array(entries, np.int64).reshape(-1, 3)

    @contextmanager
    def reading(self) -> Iterator[Fetch]:
        with self._database() as database:

            def fetch(row: int, _: int) -> bytes:
                try:
                    query = "SELECT data FROM messages WHERE id = ?"
                    data: bytes = database.execute(query, (row,)).fetchone()[0]
                except sqlite3.DatabaseError as error:
                    raise DamageError(str(error)) from None
                return data

            yield fetch
