"""`labels.jsonl`: a line for each decision, which is only ever added to."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, FiniteFloat, NonNegativeInt, ValidationError

from bag_tools.files import sync
from bag_tools.runs.events import Event
from ovood_ros.errors import InputError

JOURNAL = "labels.jsonl"
Origin = Literal["event", "near_miss", "drawn"]


class Subject(BaseModel):
    """A box in a frame, which a person can judge."""

    model_config = ConfigDict(frozen=True)

    origin: Origin
    event: int | None = None
    """Its number in this run. None for a box that is no event here, even if it was elsewhere."""
    source: str
    index: NonNegativeInt
    box_xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]

    @classmethod
    def of(cls, event: Event) -> "Subject":
        return cls(
            origin="event",
            event=event.number,
            source=event.source,
            index=event.peak_index,
            box_xyxy=event.box_xyxy,
        )

    @property
    def key(self) -> str:
        """Names the subject within its run."""
        if self.event is not None:
            return event_key(self.event)
        corners = ",".join(f"{value:.0f}" for value in self.box_xyxy)
        return f"{self.origin}-{self.index}-{corners}-{self.source}"

    def judged(
        self, real: bool | None, time_ns: int, carried_from: str = "", erased: bool | None = None
    ) -> "Decision":
        own = {name: getattr(self, name) for name in Subject.model_fields}
        return Decision(**own, real=real, time_ns=time_ns, carried_from=carried_from, erased=erased)


class Decision(Subject):
    version: Literal[1] = 1
    real: bool | None
    """None takes a verdict back, or removes a drawn box."""
    time_ns: int
    """When a person decided, as Unix time. Carrying it over to another run keeps it."""
    carried_from: str = ""
    """The folder of the run in which it was decided, if that is another."""
    erased: bool | None = None
    """The verdict that stood here until a spreadsheet saved an empty cell over it."""


def event_key(number: int) -> str:
    return f"event-{number}"


class Journal:
    """An unfinished last line was never confirmed: it is left out, and then written over."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self._known: tuple[bytes, dict[str, Decision]] = b"", {}

    def read(self) -> dict[str, Decision]:
        """The last decision on each subject, by its key. Only new lines are parsed."""
        text, (old, decisions) = self._whole_lines(), self._known
        if not text.startswith(old):
            old, decisions = b"", {}
        lines = enumerate(text[len(old) :].splitlines(), old.count(b"\n") + 1)
        added = (self._parse(line, number) for number, line in lines if line.strip())
        self._known = text, (decisions := decisions | {new.key: new for new in added})
        return dict(decisions)

    def append(self, decisions: Iterable[Decision]) -> None:
        with self.path.open("ab") as file:
            file.truncate(len(self._whole_lines()))
            file.writelines(decision.model_dump_json().encode() + b"\n" for decision in decisions)
            file.flush()
            os.fsync(file.fileno())
        sync(self.path.parent)

    def _whole_lines(self) -> bytes:
        text = self.path.read_bytes() if self.path.exists() else b""
        return text[: text.rfind(b"\n") + 1]

    def _parse(self, line: bytes, number: int) -> Decision:
        try:
            return Decision.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise InputError(f"{self.path}, line {number}, cannot be read: {cause}") from None
