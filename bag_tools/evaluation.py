"""Scores a run, or another program's detections, and writes the report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bag_tools.bags.reader import is_bag
from bag_tools.datasets import Dataset
from bag_tools.report.page import write_report
from bag_tools.report.timeline import Timeline
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.exports import coco_results
from bag_tools.runs.folder import DETECTIONS, Run
from bag_tools.runs.maps import MapFolder
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts import read_verdicts
from bag_tools.scoring import foreign
from bag_tools.scoring.metrics import measure
from bag_tools.scoring.pairing import Pairing, open_truth
from bag_tools.scoring.protocol import DEFAULT, Protocol
from bag_tools.scoring.scores import Scores
from bag_tools.sources.finding import find_sources, is_video
from bag_tools.sources.labelled import recordings_beside, with_frames
from ovood_ros.errors import InputError

__all__ = ["is_foreign", "open_truth", "score_foreign", "score_records", "score_run"]

UNKNOWN_ORIGIN = "These detections do not say whether their model was fitted on these frames."
PUBLISHED_ONLY = "A bag holds no boxes under the threshold, which cuts AP and AR short."


def score_records(
    name: str,
    records: Iterable[FrameRecord],
    truth: Dataset,
    protocol: Protocol,
    maps: MapFolder | None = None,
    sources: Sequence[str] = (),
) -> Scores:
    pairing = Pairing(truth, protocol, sources)
    for record in records:
        pairing.add(record)
    return Scores(
        name, measure(truth, pairing.frames(), protocol, maps), unlabelled=pairing.unlabelled
    )


def score_run(path: Path, truth: Dataset | None, protocol: Protocol = DEFAULT) -> Scores:
    """Adds the metrics and the report. With no truth, the report shows the events."""
    run, timeline = Run(path), Timeline()
    verdicts, seen = read_verdicts(run), Counter[bool]()

    def records() -> Iterator[FrameRecord]:
        for record in run.records():
            timeline.add(record)
            seen[bool(record.seen)] += 1
            yield record

    events: list[Event] = []
    if truth is None:
        scores, events = Scores(path.resolve().name), find_events(records())
        if seen[True]:
            scores.caveats = [
                f"Too good: a fit has seen {seen[True]} of these {seen.total()} frames, "
                "so expect more errors on other recordings."
            ]
    else:
        maps = MapFolder.of_run(path, len(run.sources))
        names = [source.name for source in run.sources]
        scores = score_records(path.resolve().name, records(), truth, protocol, maps, names)
        _rank_labelled_frames(run, scores)
    scores.verdicts = verdicts
    write_report(path / f"report{scores.store(path)}.html", scores, run, timeline, events)
    return scores


def _rank_labelled_frames(run: Run, scores: Scores) -> None:
    """Of a sequence, `detections.json` held only what was published, which would cut AP short."""
    frames = scores.metrics.ranking.frames if scores.metrics else ()
    labelled = {(f.record.source, f.record.index) for f in frames if f.record and not f.record.name}

    def in_full(record: FrameRecord) -> bool:
        return bool(record.name) or (record.source, record.index) in labelled

    if labelled:
        with coco_results(run.path / DETECTIONS, run.sources, in_full) as add:
            for record in run.records():
                add(record)


def is_foreign(path: Path) -> bool:
    return is_bag(path) or path.is_file()


def score_foreign(
    path: Path, truth: Dataset, protocol: Protocol, topic: str = "", out: Path | None = None
) -> Scores:
    """A bag of `Detection2DArray`, or a COCO results file. Only `out` is written to."""
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already; nothing was overwritten")
    bag = is_bag(path)
    in_shares = any(labels.in_shares for sample in truth.samples[:1] if (labels := sample.truth()))
    if in_shares and (videos := list(filter(is_video, recordings_beside(truth)))):
        truth = with_frames(truth, find_sources(videos))  # It gives the frames' size.
    records = (
        foreign.recorded_arrays(path, truth, topic) if bag else foreign.coco_results(path, truth)
    )
    scores = score_records(path.resolve().name, records, truth, protocol)
    scores.caveats = [UNKNOWN_ORIGIN, PUBLISHED_ONLY] if bag else [UNKNOWN_ORIGIN]
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_report(out / f"report{scores.store(out)}.html", scores)
    return scores
