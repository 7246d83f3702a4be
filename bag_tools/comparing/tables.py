"""Puts a comparison's tree into tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from bag_tools.comparing.seen import NEAR_S
from bag_tools.report.timeline import clock
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.table import SEEN_MARK, Table, cell, heading, titled

Tree = dict[str, Any]

MAX_ROWS_SHOWN = 15
SEEN_MEANS = f"in or within {NEAR_S} s of a frame that a fit has seen, or on a track through one"
_KINDS = {"hazards": "real hazards found", "false_alarms": "false alarms raised"}


def config_table(changes: dict[str, list[Any]]) -> Table:
    rows = [[key, *map(str, values)] for key, values in changes.items()]
    return Table("Config" if rows else "The configs are the same", ["key", "A", "B"], rows, 3)


def figure_tables(tree: Tree, dataset: str, protocol: Protocol) -> Iterator[Table]:
    def table(title: str, figures: Tree, sides: Sequence[str], notes: Sequence[str]) -> Table:
        rows = [[heading(key, protocol), *_difference(key, row)] for key, row in figures.items()]
        headings = ["figure", *sides, "B - A", "95% interval"]
        return Table(titled(title, protocol), headings, rows, notes=notes)

    sides = [_marked(side, tree["seen"][side]) for side in "AB"]
    yield table(f"{dataset}, {tree['frames']} frames", tree["figures"], sides, tree["notes"])
    if (unseen := tree.get("unseen")) and unseen["frames"]:
        title = f"The {unseen['frames']} of them that are new to both runs"
        yield table(title, unseen["figures"], "AB", [f"Left out: all that is {SEEN_MEANS}."])
    yield _listed("Frames that changed", tree["changed_frames"], 1)


def _difference(key: str, row: Tree) -> Iterator[str]:
    yield from (
        cell({key: row[name]}, key, name == "difference") for name in ("A", "B", "difference")
    )
    yield "" if row["low"] is None else f"{row['low']:+.3f} to {row['high']:+.3f}"


def event_tables(tree: Tree) -> Iterator[Table]:
    events, seen = tree["events"], tree["seen"]
    rows = [
        [
            _marked(side, seen[side]),
            cell(events[side], "events"),
            "-" if (rate := events[side]["events_per_hour"]) is None else f"{rate:.1f}",
        ]
        for side in "AB"
    ]
    notes = [
        f"{SEEN_MARK} Too good: {side} was fitted on, or chose its threshold on, {seen[side]} of "
        "these frames."
        for side in "AB"
        if seen[side]
    ]
    hours = events["hours"]
    title = f"Events in {clock(3600 * hours)} of recordings" if hours else "Events"
    yield Table(title, ["run", "events", "per hour"], rows, notes=notes)
    for side in "AB":
        yield _listed(f"Events that only {side} has", events[side]["only"], 5)


def verdict_tables(verdicts: Tree) -> Iterator[Table]:
    whole, unseen = verdicts["all"], verdicts["unseen"]
    seen = {kind: {k: n - unseen[kind][k] for k, n in whole[kind].items()} for kind in _KINDS}
    parts = [(unseen, False), (seen, True)] if whole != unseen else [(unseen, False)]
    rows = [
        [_marked(words, mark), *map(str, counts[kind].values())]
        for counts, mark in parts
        for kind, words in _KINDS.items()
    ]
    rows.append(["events with no verdict", "", *map(str, verdicts["unjudged_events"].values())])
    notes = [f"{SEEN_MARK} Too good: these are {SEEN_MEANS}."] if whole != unseen else []
    if count := verdicts["contradictory"]:
        notes.append(f"Left out, since they were judged both yes and no: {count}.")
    yield Table("The verdicts of both runs", ["", "of", "A", "B"], rows, notes=notes)
    yield _listed("Judged objects that only one run raises", verdicts["changed"], 5)


def _marked(text: str, seen: object) -> str:
    return f"{text} {SEEN_MARK}" if seen else text


def _listed(title: str, entries: Sequence[Tree], text_columns: int) -> Table:
    rows = [[_shown(entry, key) for key in entry] for entry in entries[:MAX_ROWS_SHOWN]]
    more = len(entries) - len(rows)
    notes = [f"and {more} more; --out writes them all"] if more else []
    headings = [key.replace("_", " ") for key in entries[0]] if entries else []
    return Table(f"{title}: {len(entries)}", headings, rows, text_columns, notes)


def _shown(entry: Tree, key: str) -> str:
    if isinstance(value := entry[key], bool):
        return SEEN_MARK * value
    return value if isinstance(value, str) else cell(entry, key)
