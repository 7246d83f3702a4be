"""Reads the `verdict` column of `events.csv` as spreadsheets save it.

Only the event's number and its verdict are read: a spreadsheet may have rewritten all else.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import EVENTS, Run
from ovood_ros.detections import Floats, Pixels
from ovood_ros.errors import InputError

# With what a spreadsheet in another language makes of TRUE and FALSE.
YES = "yes y true 1 hazard real correct tp ja oui si wahr vrai verdadero vero waar"
NO = "no n false 0 wrong fp nein non nee falsch faux falso onwaar"
_VERDICTS = {
    **dict.fromkeys(YES.split(), True),
    **dict.fromkeys([*NO.split(), "false alarm", "false positive"], False),
    **dict.fromkeys(["", "?", "-", "unsure", "n/a"], None),
}
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Example:
    """The frame of an event's peak score. Nothing is known about the rest of the frame."""

    rgb: Pixels
    hazards_xyxy: Floats
    false_alarms_xyxy: Floats
    source: str


def read_verdicts(run: Run) -> list[tuple[Event, bool]]:
    """The events that have a verdict: True for a real hazard."""
    path = run.path / EVENTS
    verdicts = parse_verdicts(path) if path.exists() else {}
    events = find_events(run.records()) if verdicts else []
    if strangers := [number for number in verdicts if not 1 <= number <= len(events)]:
        raise InputError(f"{path} judges event {strangers[0]}, but the run has {len(events)}")
    return [(events[number - 1], verdicts[number]) for number in sorted(verdicts)]


def verdict_examples(run: Run) -> Iterator[Example]:
    boxes: dict[tuple[str, int], dict[bool, list[tuple[float, ...]]]]
    boxes = defaultdict(lambda: {True: [], False: []})
    for event, real in read_verdicts(run):
        boxes[event.source, event.peak_index][real].append(event.box_xyxy)
    judged = [record for record in run.records() if (record.source, record.index) in boxes]
    for record, rgb in run.pictures(judged):
        kinds = boxes.pop((record.source, record.index))
        real_xyxy, false_xyxy = (np.array(k, np.float32).reshape(-1, 4) for k in kinds.values())
        yield Example(rgb, real_xyxy, false_xyxy, record.source)
    if boxes:
        source, index = next(iter(boxes))
        raise InputError(f"frame {index} of {source}, which has a verdict, is gone or has changed")


def parse_verdicts(path: Path) -> dict[int, bool]:
    verdicts: dict[int, bool] = {}
    for line, number, word in _cells(path):
        key = re.sub(r"[.,]0+$", "", " ".join(word.casefold().split()))
        if key not in _VERDICTS:
            raise InputError(
                f"{path}, line {line}: '{word:.40}' is no verdict; write yes or no, or nothing"
            )
        if (verdict := _VERDICTS[key]) is None:
            continue
        # As in 12, 12.00 or 1,200. A number has no fraction, so three digits are thousands.
        whole = re.fullmatch(r"(\d{1,9}|\d{1,3}(?:\W\d{3}){1,2})(?:[.,]0{1,2})?", number.strip())
        if not whole:
            raise InputError(f"{path}, line {line}: '{number:.40}' is no event's number")
        if verdicts.setdefault(event := int(re.sub(r"\D", "", whole[1])), verdict) != verdict:
            raise InputError(f"{path}, line {line}: event {event} has two verdicts")
    return verdicts


def _cells(path: Path) -> Iterator[tuple[int, str, str]]:
    """Line number, event and verdict, of each row below the header."""
    # Both columns are ASCII, so the text in other columns may be in any 8-bit encoding.
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            for header_line, text in enumerate(file, 1):  # noqa: B007
                if found := _header(text):
                    break
            else:
                raise InputError(
                    f"{path} has no header with 'event' and 'verdict'; save it as CSV UTF-8"
                )
            separator, columns = found
            table = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
            for row in table:
                number, word = (row[column] if column < len(row) else "" for column in columns)
                if word.strip().casefold() != "verdict":
                    yield header_line + table.line_num, number, word
        except csv.Error as error:
            raise InputError(f"{path} is not valid CSV: {error}") from None


def _header(text: str) -> tuple[str, list[int]] | None:
    for separator in _SEPARATORS:
        row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
        names = [name.strip().casefold() for name in row]
        if names.count("event") == names.count("verdict") == 1:
            return separator, [names.index("event"), names.index("verdict")]
    return None
