"""Reads and changes a run's labels.

`events.csv` has the last word on an event's verdict, so an edit by hand always counts. The journal
holds all other labels, and says when and where each verdict was given.
"""

import fcntl
import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bag_tools.runs.events import Event, find_events, write_events
from bag_tools.runs.folder import EVENTS, Run
from bag_tools.runs.verdicts.journal import Decision, Journal, Subject, event_key
from bag_tools.runs.verdicts.sheet import Sheet
from ovood_ros.errors import InputError


class Store:
    def __init__(self, run: Run, events: Sequence[Event] | None = None) -> None:
        """Without `events`, they are found in the records when first needed."""
        self.run, self._events, self._table = run, events, run.path / EVENTS
        self._journal = Journal(run.path)

    @functools.cached_property
    def events(self) -> Sequence[Event]:
        return find_events(self.run.records()) if self._events is None else self._events

    def decisions(self) -> dict[str, Decision]:
        """The last decision on each subject, by its key."""
        _, logged, by_hand = self._read()
        return logged | by_hand

    def logged(self) -> dict[str, Decision]:
        """The same without the table's latest edits, which concern only events."""
        return self._journal.read()

    def stamp(self) -> str:
        """It changes whenever the decisions may have."""
        stats = (path.stat() for path in (self._table, self._journal.path) if path.exists())
        return "-".join(f"{stat.st_ino}.{stat.st_size}.{stat.st_ctime_ns}" for stat in stats)

    @contextmanager
    def changing(self) -> Iterator[dict[str, Decision]]:
        """Yields the decisions, and saves those that the block sets. Other writers wait for it."""
        folder = os.open(self.run.path, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            sheet, logged, by_hand = self._read()
            before = logged | by_hand
            yield (after := dict(before))
            if changed := [new for key, new in after.items() if new is not before.get(key)]:
                # The table comes first: without its line in the journal, it is an edit by hand.
                self._save(sheet, changed, logged)
                self._journal.append([*by_hand.values(), *changed])
        finally:
            os.close(folder)

    def _save(
        self, sheet: Sheet | None, changed: list[Decision], logged: dict[str, Decision]
    ) -> None:
        if sheet is None:
            write_events(self._table, self.events)
            sheet, changed = Sheet(self._table), [*logged.values(), *changed]
        if verdicts := {new.event: new.real for new in changed if new.event is not None}:
            sheet.save(verdicts)

    def _read(self) -> tuple[Sheet | None, dict[str, Decision], dict[str, Decision]]:
        """The table, the journal's decisions, and the table's edits that the journal lacks."""
        logged = self.logged()
        if not self._table.exists():
            return None, logged, {}
        sheet, saved_ns = Sheet(self._table), self._table.stat().st_mtime_ns
        known = {old.event: old.real for old in logged.values() if old.event is not None}
        by_hand = {}
        for number in sorted(known.keys() | sheet.verdicts.keys()):
            if (real := sheet.verdicts.get(number)) != known.get(number):
                erased = known[number] if real is None else None
                subject = Subject.of(self.event(number))
                by_hand[event_key(number)] = subject.judged(real, saved_ns, erased=erased)
        return sheet, logged, by_hand

    def event(self, number: int) -> Event:
        if not 1 <= number <= len(self.events):
            count = len(self.events)
            raise InputError(f"{self._table} judges event {number}, but the run has {count}")
        return self.events[number - 1]
