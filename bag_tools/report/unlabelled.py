"""The report's parts for a run with no ground truth."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bag_tools.report.cards import event_cards, strongest
from bag_tools.report.footage import Footage
from bag_tools.report.parts import Gallery, Tile
from bag_tools.report.timeline import Timeline
from bag_tools.runs.events import Event
from bag_tools.runs.folder import Run
from bag_tools.runs.summary import counted
from bag_tools.runs.verdicts.journal import Decision
from bag_tools.runs.verdicts.store import Store

MAX_TIMELINES = 24


def unlabelled_parts(run: Run, timeline: Timeline, events: Sequence[Event]) -> dict[str, Any]:
    decisions, threshold = Store(run, events).decisions(), run.config.threshold
    series, listed = timeline.series, strongest(events)
    frames = sum(len(own.at) for own in series.values())
    blind = sum(stretch.frames for stretch in timeline.untrusted)
    top = sorted(series, key=lambda name: -max(series[name].peak))[:MAX_TIMELINES]
    order = "the highest score first"
    if len(listed) < len(events):
        order = f"the strongest of {len(events):,}; events.csv and ovood review have all"
    return {
        "sentence": (
            f"At its threshold of {threshold:g}, the run reported {counted(len(events), 'event')} "
            f"in {counted(frames, 'frame')} of {counted(len(series), 'source')}."
        ),
        "terms": (
            "A box is published if it passes the threshold and the filters, so that the vehicle is "
            "told of it. An event is one object that was published and tracked over several "
            "frames; where nothing is tracked, it is one published box."
        ),
        "tiles": [
            Tile("Events", f"{len(events):,}", "judge them with ovood review"),
            *_verdict_tiles(decisions),
            Tile("Frames", f"{frames:,}", f"{blind:,} of them cannot be trusted"),
        ],
        "timelines": [timeline.chart(name, threshold, listed) for name in series if name in top],
        "sources": len(series),
        "carried": carried_notes(decisions.values()),
        "galleries": [
            Gallery("Events", event_cards(listed, decisions, Footage(run, timeline)), order)
        ],
    }


def carried_notes(decisions: Iterable[Decision]) -> list[str]:
    runs = Counter(d.carried_from for d in decisions if d.carried_from and d.real is not None)
    return [f"Carried over from {Path(r).name}: {counted(n, 'label')}." for r, n in runs.items()]


def _verdict_tiles(decisions: Mapping[str, Decision]) -> Iterable[Tile]:
    judged = [d.real for d in decisions.values() if d.event is not None and d.real is not None]
    if judged:
        words = f"{sum(judged):,} of {counted(len(judged), 'judged event')} were real"
        yield Tile("Precision", f"{sum(judged) / len(judged):.3f}", words)
    if others := sum(d.event is None and d.real is True for d in decisions.values()):
        yield Tile("Marked by hand", f"{others:,}", "boxes on hazards that are no event's")
