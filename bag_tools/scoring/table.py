"""Figures as tables of text, for the terminal, Markdown and the report alike."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from bag_tools.scoring.metrics import MEAN, POOLED, UNSEEN, Figures
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranges import Approach
from bag_tools.scoring.sizes import BANDS

SEEN_MARK = "*"
MAX_APPROACHES = 15
IN_PERCENT = ("mAP_b", "AR_n", "WI")
BY_SIZE = tuple(f"recall_{band.key}" for band in BANDS)
COLUMNS = {
    "Average precision": ("AP", "interval", "AP50", "AP75", "APS", "APM", "APL", "AR10"),
    "At loose overlaps, and at the threshold": (
        *("AP10", "AP10_75", "AP20_75", "TP", "FP", "FN"),
        *("false_alarms_per_frame", "recall_at_rate"),
    ),
    "Recall by size": BY_SIZE,
    "Range at first detection, as the median over the labelled tracks": (
        *("tracks", "tracks_published", "first_published_m"),
        *("tracks_confirmed", "first_confirmed_m"),
    ),
    "Range of the labelled objects": ("median_found_m", "farthest_found_m", "nearest_missed_m"),
    "Anomaly map": ("pixel_AP", "FPR95", "sIoU", "PPV", "mean_F1", "pixel_threshold"),
    "Open set": ("mAP_b", "AR_n", "WI", "AOSE"),
}
HEADINGS = {"interval": "95% interval", "false_alarms_per_frame": "FP/frame"}
HEADINGS |= {"pixel_AP": "pixel AP", "mean_F1": "mean F1", "pixel_threshold": "cut at"}
HEADINGS |= {"tracks_published": "published", "first_published_m": "first published at"}
HEADINGS |= {"tracks_confirmed": "confirmed", "first_confirmed_m": "first confirmed at"}
HEADINGS |= {"median_found_m": "median found", "farthest_found_m": "farthest found"}
HEADINGS |= {"nearest_missed_m": "nearest missed"}
HEADINGS |= {f"recall_{band.key}": band.words for band in BANDS}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """The first columns hold words, and the rest numbers."""
    notes: Sequence[str] = ()

    def print(self) -> None:
        """Prints the table, wider than the terminal if its figures would otherwise be cut."""
        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for index, heading in enumerate(self.headings):
            words = index < self.text_columns
            table.add_column(
                Text(heading), justify="left" if words else "right", max_width=44, overflow="fold"
            )
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        print(f"\n{printable(self.title)}")
        if self.rows:
            Console(width=400).print(table)
        for note in self.notes:
            print(printable(note))

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(map(_escaped, cells))} |\n"

        rule = "".join(
            "---|" if n < self.text_columns else "--:|" for n in range(len(self.headings))
        )
        notes = "".join(f"\n{_escaped(note)}\n" for note in self.notes)
        body = "".join(map(line, self.rows))
        return f"### {_escaped(self.title)}\n\n{line(self.headings)}|{rule}\n{body}{notes}"


def printable(text: str) -> str:
    """Makes text safe to print. Names come from files, and could hold terminal control codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def cell(figures: Mapping[str, Any], key: str, signed: bool = False) -> str:
    if key == "interval":
        low, high = figures.get("AP_low"), figures.get("AP_high")
        return "-" if low is None else f"{low:.3f} to {high:.3f}"
    value, sign = figures.get(key), "+" if signed else ""
    if value is None:
        return "-"
    if key == "FPR95":  # A good map has so few false positives that three digits would show 0.
        return f"{value:{sign}.5f}"
    if key.endswith("_m"):
        return f"{value:{sign}.1f} m"
    digits = 0 if isinstance(value, int) else 2 if key in IN_PERCENT else 3
    return f"{value:{sign}.{digits}f}"


def _cell_with_count(figures: Figures, key: str) -> str:
    """A recall by size says how many objects it was taken over, as a band may have very few."""
    count = figures.get(key.replace("recall_", "objects_")) if key in BY_SIZE else 0
    return f"{cell(figures, key)} of {count}" if count else cell(figures, key)


def heading(key: str, protocol: Protocol) -> str:
    if key == "recall_at_rate":
        return f"recall at {protocol.false_alarms:g}"
    return HEADINGS.get(key, key)


def seen_mark(figures: Figures) -> str:
    seen = figures["frames_seen_in_fit"] or figures["frames_seen_in_threshold"]
    return f" {SEEN_MARK}" if seen else ""


def seen_note(figures: Figures) -> list[str]:
    uses = {"fit": "fit the prompt", "threshold": "choose its threshold"}
    return [
        f"{SEEN_MARK} Too good: {count} of these {figures['frames']} frames were used to {purpose}."
        for use, purpose in uses.items()
        if (count := figures[f"frames_seen_in_{use}"])
    ]


def titled(title: str, protocol: Protocol) -> str:
    return f"{title} [{protocol.label}]" if protocol.label else title


def approach_table(approaches: Sequence[Approach]) -> Table:
    """The objects that were found last come first."""

    def first(frame: int | None, range_m: float) -> str:
        metres = f"{range_m:.1f} m, " if math.isfinite(range_m) else ""
        return "never" if frame is None else f"{metres}frame {frame}"

    def earliness(own: Approach) -> tuple[bool, bool, float]:
        found = own.published_frame is not None, own.confirmed_frame is not None
        return *found, own.confirmed_m if math.isfinite(own.confirmed_m) else math.inf

    rows = [
        [
            *(own.source, str(own.track), own.name),
            first(own.labelled_frame, own.labelled_m),
            first(own.published_frame, own.published_m),
            first(own.confirmed_frame, own.confirmed_m),
        ]
        for own in sorted(approaches, key=earliness)[:MAX_APPROACHES]
    ]
    more = len(approaches) - len(rows)
    headings = ["source", "track", "class", "first labelled", "first published", "first confirmed"]
    notes = [f"and {more} more in metrics.json"] if more else []
    return Table("Each labelled track, the latest found first", headings, rows, 3, notes)


def figure_tables(groups: Mapping[str, Figures], protocol: Protocol) -> list[Table]:
    """Returns tables with the subsets first. A lone subset would only repeat the pooled row."""
    totals = [name for name in (MEAN, UNSEEN, POOLED) if name in groups]
    names = [n for n in groups if n not in totals and groups[n] is not groups[POOLED]] + totals
    return [
        Table(
            titled(title, protocol),
            ["subset", *(heading(key, protocol) for key in keys)],
            [
                [n + seen_mark(groups[n]), *(_cell_with_count(groups[n], key) for key in keys)]
                for n in names
            ],
        )
        for title, keys in COLUMNS.items()
        if keys[0] in groups[POOLED]
    ]
