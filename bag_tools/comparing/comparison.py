"""Decides how two runs can be compared, and compares them in one pass over their frames."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.comparing.events import EventTally
from bag_tools.comparing.frames import paired_frames
from bag_tools.comparing.judged import Judging, verdict_outcome, verdicts_by_event
from bag_tools.comparing.labelled import Labelled
from bag_tools.comparing.seen import Seen
from bag_tools.comparing.sides import Side
from bag_tools.comparing.tables import config_table, event_tables, figure_tables, verdict_tables
from bag_tools.runs.folder import Run
from bag_tools.scoring.pairing import open_truth
from bag_tools.scoring.protocol import DEFAULT, Protocol
from bag_tools.scoring.scores import METRICS, read_about
from bag_tools.scoring.table import Table
from ovood_ros.config.keys import to_flat
from ovood_ros.errors import InputError

VERSION = 1


@dataclass(frozen=True)
class Comparison:
    tree: dict[str, Any]
    """The whole comparison, for JSON."""
    tables: list[Table]


def compare(a: Run, b: Run, truth: Path | None = None) -> Comparison:
    """Compares run B with run A. Nothing is written to either."""
    truth, digest, protocol = _truth_and_protocol(a, b, truth)
    labelled = Labelled(open_truth(truth), protocol, a, b) if truth else None
    sides = Side.of("A", a), Side.of("B", b)
    seen, judging, events = Seen(), Judging(sides), EventTally(sides)
    for pair in paired_frames(a, b):
        boxes = sides[0].boxes_in(pair[0]) | sides[1].boxes_in(pair[1])
        seen.add(pair, [*boxes, *(labelled.add(pair) if labelled else ())])
        judging.add(pair, boxes)
        events.add(pair, boxes)

    tree: dict[str, Any] = {"version": VERSION, "A": str(a.path), "B": str(b.path)}
    tree["config"] = _config_changes(a, b)
    tree["seen"] = {**seen.counts, "favours_B": seen.favours_b}
    tables, things = [config_table(tree["config"])], judging.things()
    if labelled:
        tree |= labelled.outcome(seen, digest)
        tables += figure_tables(tree, labelled.dataset.name, protocol)
    else:
        tree["events"] = events.outcome(seen, verdicts_by_event(things))
        tables += event_tables(tree)
    if things:
        tree["verdicts"] = verdict_outcome(things, sides, seen)
        tables += verdict_tables(tree["verdicts"])
    return Comparison(tree, tables)


def _config_changes(a: Run, b: Run) -> dict[str, list[Any]]:
    one, other = (
        {**to_flat(run.config), **{f"ran with {k}": v for k, v in run.facts.items()}}
        for run in (a, b)
    )
    return {
        key: [one.get(key), other.get(key)] for key in one | other if one.get(key) != other.get(key)
    }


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
