"""Gathers what the report shows, and fills the template."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bag_tools.datasets.files import read_json
from bag_tools.files import atomic
from bag_tools.report.labelled import labelled_parts
from bag_tools.report.parts import Tile
from bag_tools.report.pictures import illustrate
from bag_tools.report.templating import environment
from bag_tools.report.timeline import Stretch, Timeline
from bag_tools.report.unlabelled import unlabelled_parts
from bag_tools.runs.events import Event
from bag_tools.runs.folder import TIMING, Run
from bag_tools.runs.summary import warnings
from bag_tools.scoring.scores import Scores
from bag_tools.scoring.table import Table
from ovood_ros.config.keys import to_flat

MAX_STRETCHES = 2000
_TEMPLATES = environment()


def write_report(
    path: Path,
    scores: Scores,
    run: Run | None = None,
    timeline: Timeline | None = None,
    events: Sequence[Event] = (),
) -> None:
    metrics = scores.metrics
    page: dict[str, Any] = {"scores": scores, "notes": scores.notes}
    if metrics:
        page |= labelled_parts(metrics, run.config.threshold if run else None)
    elif run and timeline:
        page |= unlabelled_parts(run, timeline, events)
    if run and timeline:
        timing = read_json(run.path / TIMING)
        where = f"the median, on {run.facts['device']}"
        page["tiles"].append(Tile("Time per frame", f"{timing['median_ms']:.1f} ms", where))
        page["notes"] += warnings(run)
        page["untrusted"] = _untrusted(timeline.untrusted)
        page["latency"], page["stages"] = timeline.latency(), _stages(timing)
        page["ran"], page["settings"] = _what_ran(run), _settings(run)
    cards = [card for gallery in page["galleries"] for card in gallery.cards]
    page["frames"] = illustrate(cards, run, metrics.dataset if metrics else None)
    with atomic(path) as scratch:
        scratch.write_text(_TEMPLATES.get_template("report.html").render(page), "utf-8", "replace")
    scores.files.append(path)


def _untrusted(stretches: Sequence[Stretch]) -> Table:
    rows = [
        [
            stretch.source,
            stretch.first if stretch.frames == 1 else f"{stretch.first} to {stretch.last}",
            "; ".join(f"{fault.value}: {fault.meaning}" for fault in stretch.faults),
            f"{stretch.frames:,}",
        ]
        for stretch in stretches[:MAX_STRETCHES]
    ]
    notes = ["In these frames, having found nothing does not mean that the road is clear."]
    if more := len(stretches) - len(rows):
        notes.append(f"{more:,} more stretches have their faults in frames.jsonl.")
    return Table("", ["source", "which", "why", "frames"], rows, 3, notes)


def _stages(timing: dict[str, Any]) -> Table:
    rows = [
        [stage, f"{times['median_ms']:.1f}", f"{times['p99_ms']:.1f}"]
        for stage, times in {**timing["stages"], "total": timing}.items()
    ]
    note = "Half of the frames are faster than the median, and 99% are faster than p99."
    return Table("Time by stage", ["stage", "median, ms", "p99, ms"], rows, notes=[note])


def _settings(run: Run) -> dict[str, str]:
    """The config, with what the run made of each value that it was left to choose."""
    settings = {key: str(value) for key, value in to_flat(run.config).items()}
    for key, fact in run.facts.items():
        asked = settings.get(key, str(fact))
        settings[key] = asked if asked == str(fact) else f"{fact} (asked for: {asked})"
    return settings


def _what_ran(run: Run) -> dict[str, str]:
    config = run.config
    chosen = {
        "detector": config.detector.name,
        "prompts": ", ".join(config.prompts),
        "threshold": config.threshold,
        "segmenter": config.segmenter.weights if config.segmenter.enabled else "off",
    }
    return {k.replace("_", " "): str(v) for k, v in (chosen | run.facts).items() if v != ""}
