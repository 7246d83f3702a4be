"""Decides how two runs can be compared, and puts the outcome into tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.comparing.events import compare_events
from bag_tools.comparing.frames import paired_frames
from bag_tools.comparing.labelled import changed_frames, differences
from bag_tools.report.timeline import clock
from bag_tools.runs.folder import Run
from bag_tools.scoring.metrics import POOLED, measure
from bag_tools.scoring.pairing import Pairing, open_truth
from bag_tools.scoring.protocol import DEFAULT, Protocol
from bag_tools.scoring.scores import METRICS, read_about
from bag_tools.scoring.table import Table, cell, heading, seen_mark, seen_note, titled
from ovood_ros.config.keys import to_flat
from ovood_ros.errors import InputError

VERSION = 1
MAX_ROWS_SHOWN = 15


@dataclass(frozen=True)
class Comparison:
    tree: dict[str, Any]
    """The whole comparison, for JSON."""
    tables: list[Table]


def compare(a: Run, b: Run, truth: Path | None = None) -> Comparison:
    """Compares run B with run A. Nothing is written to either."""
    truth, digest, protocol = _truth_and_protocol(a, b, truth)
    outcome = _with_labels(a, b, truth, digest, protocol) if truth else _without_labels(a, b)
    one, other = (
        {**to_flat(run.config), **{f"ran with {k}": v for k, v in run.facts.items()}}
        for run in (a, b)
    )
    config = {
        key: [one.get(key), other.get(key)] for key in one | other if one.get(key) != other.get(key)
    }
    rows = [[key, *map(str, values)] for key, values in config.items()]
    table = Table("Config" if rows else "The configs are the same", ["key", "A", "B"], rows, 3)
    tree = {"version": VERSION, "A": str(a.path), "B": str(b.path), "config": config}
    return Comparison(tree | outcome.tree, [table, *outcome.tables])


def _truth_and_protocol(a: Run, b: Run, truth: Path | None) -> tuple[Path | None, str, Protocol]:
    """The truth, its digest if it must be the stored one, and the protocol."""
    one, other = (read_about(run.path / METRICS) for run in (a, b))
    if one and other and one.protocol != other.protocol:
        labels = [about.protocol.label or "the default" for about in (one, other)]
        raise InputError(f"the runs were scored under different protocols: {' and '.join(labels)}")
    if not (stored := other or one):
        return truth, "", DEFAULT
    if truth:
        return truth, "", stored.protocol
    if one and other and one.digest != other.digest:
        raise InputError("the runs were scored on different labels; name one set with --truth")
    places = [about.truth for about in (other, one) if about and about.truth.exists()]
    if not places:
        raise InputError(f"{stored.truth} is gone; say with --truth where the labels are now")
    return places[0], stored.digest, stored.protocol


def _with_labels(a: Run, b: Run, truth: Path, digest: str, protocol: Protocol) -> Comparison:
    dataset = open_truth(truth)
    pairings = Pairing(dataset, protocol), Pairing(dataset, protocol)
    for pair in paired_frames(a, b):
        for pairing, record in zip(pairings, pair, strict=True):
            pairing.add(record)
    one, other = (measure(dataset, pairing.frames(), protocol) for pairing in pairings)
    if digest and digest != one.digest:
        raise InputError(f"{truth} has changed since the runs were scored; give it with --truth")
    figures, frames = differences(one, other), changed_frames(one.ranking, other.ranking)
    pooled = {"A": one.groups[POOLED], "B": other.groups[POOLED]}
    notes = [f"{side}: {note}" for side, own in pooled.items() for note in seen_note(own)]
    table = Table(
        titled(f"{dataset.name}, {len(one.ranking.frames)} frames", protocol),
        [
            "figure",
            *(side + seen_mark(own) for side, own in pooled.items()),
            "B - A",
            "95% interval",
        ],
        [[heading(key, protocol), *_difference(key, row)] for key, row in figures.items()],
        notes=notes,
    )
    tree = {
        "protocol": protocol.label,
        "notes": notes,
        "figures": figures,
        "changed_frames": frames,
    }
    return Comparison(tree, [table, _listed("Frames that changed", frames, 1)])


def _difference(key: str, row: dict[str, Any]) -> Iterator[str]:
    yield from (
        cell({key: row[name]}, key, name == "difference") for name in ("A", "B", "difference")
    )
    yield "" if row["low"] is None else f"{row['low']:+.3f} to {row['high']:+.3f}"


def _without_labels(a: Run, b: Run) -> Comparison:
    events = compare_events(a, b)
    rows = [
        [
            side,
            cell(own, "events"),
            f"{rate:.1f}" if (rate := own["events_per_hour"]) is not None else "-",
        ]
        for side in "AB"
        for own in [events[side]]
    ]
    title = (
        f"Events in {clock(3600 * events['hours'])} of recordings" if events["hours"] else "Events"
    )
    only = [_listed(f"Events that only {side} has", events[side]["only"], 3) for side in "AB"]
    return Comparison(
        {"events": events}, [Table(title, ["run", "events", "per hour"], rows), *only]
    )


def _listed(title: str, entries: Sequence[dict[str, Any]], text_columns: int) -> Table:
    rows = [
        [value if isinstance(value, str) else cell(entry, key) for key, value in entry.items()]
        for entry in entries[:MAX_ROWS_SHOWN]
    ]
    more = len(entries) - len(rows)
    notes = [f"and {more} more; --out writes them all"] if more else []
    headings = [key.replace("_", " ") for key in entries[0]] if entries else []
    return Table(f"{title}: {len(entries)}", headings, rows, text_columns, notes)
