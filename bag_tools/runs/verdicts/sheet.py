"""Reads and changes the `verdict` column of `events.csv`, as spreadsheets save it.

Only the event's number and its verdict are read: a spreadsheet may have rewritten all else.
"""

import csv
import io
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bag_tools.files import atomic
from ovood_ros.errors import InputError

# With what a spreadsheet in another language makes of TRUE and FALSE.
YES = "yes y true 1 hazard real correct tp ja oui si wahr vrai verdadero vero waar"
NO = "no n false 0 wrong fp nein non nee falsch faux falso onwaar"
_VERDICTS = {
    **dict.fromkeys(YES.split(), True),
    **dict.fromkeys([*NO.split(), "false alarm", "false positive"], False),
    **dict.fromkeys(["", "?", "-", "unsure", "n/a", "verdict"], None),
}
_WORDS = {True: "yes", False: "no", None: ""}
_SEPARATORS = ",;\t|"
_MARK = "\ufeff"
# As in 12, 12.00 or 1,200. A number has no fraction, so three digits are thousands.
_NUMBER = re.compile(r"(\d{1,9}|\d{1,3}(?:\W\d{3}){1,2})(?:[.,]0{1,2})?")
_ZEROS = re.compile(r"[.,]0+$")


class _Row(NamedTuple):
    text: str
    """As it stands in the file, with its line ending."""
    cells: list[str]
    event: int | None


class Sheet:
    """The file as it is now. Saving changes no byte outside the rows whose verdict is set."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Both columns are ASCII, so the text in other columns may be in any 8-bit encoding.
        with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            lines = file.readlines()
        self.verdicts: dict[int, bool] = {}
        self._rows: list[_Row] = []
        try:
            start = self._find_header(lines)
            self._head, body = "".join(lines[:start]), lines[start:]
            self._newline = _ending(self._head) or "\r\n"
            table = csv.reader(body, delimiter=self._separator, skipinitialspace=True, strict=True)
            first = 0
            for cells in table:
                event = self._read(cells, start + table.line_num)
                self._rows.append(_Row("".join(body[first : table.line_num]), cells, event))
                first = table.line_num
        except csv.Error as error:
            raise InputError(f"{path} is not valid CSV: {error}") from None

    def save(self, changes: Mapping[int, bool | None]) -> None:
        """Sets these verdicts. An event whose row was deleted gets a new one."""
        texts = [self._head]
        texts += [
            self._line(row.cells, row.event, changes[row.event])
            if row.event is not None and row.event in changes
            else row.text
            for row in self._rows
        ]
        if absent := sorted(changes.keys() - {row.event for row in self._rows}):
            texts.append("" if _ending(texts[-1]) else self._newline)
            texts += [self._line([], event, changes[event]) for event in absent]
        with atomic(self.path) as scratch:
            scratch.write_bytes("".join(texts).encode(errors="surrogateescape"))
            shutil.copymode(self.path, scratch)

    def _find_header(self, lines: list[str]) -> int:
        """Notes the separator and the two columns, and returns the header's line number."""
        for number, line in enumerate(lines, 1):
            for separator in _SEPARATORS:
                table = csv.reader([line.lstrip(_MARK)], delimiter=separator, skipinitialspace=True)
                names = [name.strip().casefold() for name in next(table, [])]
                if names.count("event") == names.count("verdict") == 1:
                    self._separator, self._width = separator, len(names)
                    self._columns = names.index("event"), names.index("verdict")
                    return number
        raise InputError(
            f"{self.path} has no header with 'event' and 'verdict'; save it as CSV UTF-8"
        )

    def _read(self, cells: list[str], line: int) -> int | None:
        """Notes the row's verdict, and returns its event."""
        number, word = (cells[column] if column < len(cells) else "" for column in self._columns)
        whole = _NUMBER.fullmatch(number.strip())
        event = int("".join(filter(str.isdecimal, whole[1]))) if whole else None
        key = _ZEROS.sub("", " ".join(word.casefold().split()))
        if key not in _VERDICTS:
            problem = f"'{_short(word)}' is no verdict; write yes or no, or nothing"
        elif (verdict := _VERDICTS[key]) is None:
            return event
        elif event is None:
            problem = f"'{_short(number)}' is no event's number"
        elif self.verdicts.setdefault(event, verdict) != verdict:
            problem = f"event {event} has two verdicts"
        else:
            return event
        raise InputError(f"{self.path}, line {line}: {problem}")

    def _line(self, cells: list[str], event: int, verdict: bool | None) -> str:
        cells = cells + [""] * (self._width - len(cells))
        for column, cell in zip(self._columns, (str(event), _WORDS[verdict]), strict=True):
            cells[column] = cell
        # Only a cell that holds a character of the writer's own line ending gets its quotes.
        csv.writer(line := io.StringIO(), delimiter=self._separator).writerow(cells)
        return line.getvalue().removesuffix("\r\n") + self._newline


def parse_verdicts(path: Path) -> dict[int, bool]:
    return Sheet(path).verdicts


def _ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _short(cell: str) -> str:
    return cell[:40].encode(errors="surrogateescape").decode(errors="replace")
