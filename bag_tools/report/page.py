"""Gathers what the page shows, and fills the template."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from bag_tools.datasets.files import read_json
from bag_tools.files import atomic
from bag_tools.report.cards import event_cards, false_alarm_cards, miss_cards
from bag_tools.report.curves import curves, misses_by_step, recall_by_size
from bag_tools.report.pictures import illustrate
from bag_tools.report.timeline import Timeline
from bag_tools.runs.events import Event
from bag_tools.runs.folder import SUMMARY, TIMING, Run
from bag_tools.runs.summary import warnings
from bag_tools.scoring.metrics import POOLED, Metrics
from bag_tools.scoring.scores import Scores
from bag_tools.scoring.table import Table, cell, seen_mark
from ovood_ros.config.keys import to_flat

Tile = tuple[str, str, str]
"""A name, a figure, and a remark."""

_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(
    path: Path,
    scores: Scores,
    run: Run | None = None,
    timeline: Timeline | None = None,
    events: Sequence[Event] = (),
) -> None:
    metrics = scores.metrics
    page: dict[str, Any] = {"scores": scores, "tiles": [], "galleries": [], "notes": scores.notes}
    if metrics:
        page |= _labelled(metrics)
    elif timeline:
        cards = event_cards(
            events, {event.number: real for event, real in scores.verdicts}, timeline
        )
        page["galleries"] = [("Events", len(events), "highest score first", cards)]
        page["timelines"] = timeline.charts()
    if run and timeline:
        timing, summary = read_json(run.path / TIMING), read_json(run.path / SUMMARY)
        page["tiles"] += [] if metrics else _event_tiles(scores, summary)
        page["tiles"].append(
            ("Time per frame", f"{timing['median_ms']:.1f} ms", f"median, on {run.facts['device']}")
        )
        page["notes"] += warnings(run)
        page["latency"] = timeline.latency(), _stages(timing)
        page["sources"] = len(run.sources)
        page["settings"] = {**run.facts, **to_flat(run.config)}
    cards = [card for *_, own in page["galleries"] for card in own]
    illustrate(cards, run, metrics.dataset if metrics else None)
    with atomic(path) as scratch:
        scratch.write_text(_PAGES.get_template("page.html").render(page), "utf-8", "replace")
    scores.files.append(path)


def _labelled(metrics: Metrics) -> dict[str, Any]:
    pooled, ranking = metrics.groups[POOLED], metrics.ranking
    mark, rate = seen_mark(pooled), f"at {metrics.protocol.false_alarms:g} false alarms a frame"
    remarks = {
        "AP": ("AP", f"95%: {cell(pooled, 'interval')}"),
        "AP50": ("AP50", "at IoU 0.5"),
        "recall": ("Recall", f"{pooled['TP']} of {pooled['objects']} objects published"),
        "false_alarms_per_frame": ("False alarms a frame", f"{pooled['FP']} in all"),
        "recall_at_rate": ("Recall", f"{rate}, threshold {cell(pooled, 'threshold_at_rate')}"),
    }
    if pooled.get("pixel_AP") is not None:
        remarks["pixel_AP"] = ("Pixel AP", f"FPR95 {cell(pooled, 'FPR95')}")
        remarks["mean_F1"] = ("Component F1", "mean over sIoU 0.25 to 0.75")
    return {
        "protocol": metrics.protocol.label,
        "tiles": [(name, cell(pooled, key) + mark, text) for key, (name, text) in remarks.items()],
        "curves": curves(metrics),
        "bars": {
            "Recall by size": recall_by_size(pooled),
            "Misses by step": misses_by_step(ranking),
        },
        "galleries": [
            ("Misses", pooled["FN"], "largest first", miss_cards(ranking)),
            ("False alarms", pooled["FP"], "highest score first", false_alarm_cards(ranking)),
        ],
    }


def _event_tiles(scores: Scores, summary: dict[str, Any]) -> list[Tile]:
    bad = summary["frames"] - summary["ok"]
    tiles = [
        ("Frames", f"{summary['frames']:,}", f"{bad:,} failed or not trusted"),
        ("Events", f"{summary['events']:,}", "all are in events.csv"),
    ]
    if scores.verdicts:
        figures = scores.verdict_figures
        tiles.append(("Precision", cell(figures, "precision"), f"of {figures['judged']} verdicts"))
    return tiles


def _stages(timing: dict[str, Any]) -> Table:
    rows = [
        [stage, f"{times['median_ms']:.1f}", f"{times['p99_ms']:.1f}"]
        for stage, times in {**timing["stages"], "total": timing}.items()
    ]
    return Table("By stage", ["stage", "median, ms", "p99, ms"], rows)
