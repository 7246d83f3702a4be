"""A run's timings and counts, in `timing.json` and `summary.json` and on the terminal."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bag_tools.bags.reader import is_bag
from bag_tools.files import atomic
from bag_tools.runs.folder import SUMMARY, TIMING, Run, SourceInfo
from bag_tools.runs.record import FrameRecord
from bag_tools.sources.finding import SKIPPED
from ovood_ros.frames import Notice
from ovood_ros.wire.vehicle import NO_ODOMETRY, NO_TF

MAX_ERRORS = 5


class Tally:
    def __init__(self) -> None:
        self._stages_ms: dict[str, array[float]] = defaultdict(lambda: array("f"))
        self._statuses = Counter(ok=0, untrusted=0, failed=0)
        self._faults: Counter[str] = Counter()
        self._notices: Counter[str] = Counter()
        self._errors: list[str] = []
        self._inputs = Counter(with_mount=0, with_odometry=0)

    def add(self, record: FrameRecord) -> None:
        self._statuses[record.status] += 1
        self._inputs.update(with_mount=bool(record.mount), with_odometry=bool(record.odometry))
        self._faults.update(fault.value for fault in record.result.faults)
        self._notices.update(notice.value for notice in record.result.notices)
        if record.error and len(self._errors) < MAX_ERRORS:
            self._errors.append(f"{record.source}, frame {record.image_id}: {record.error}")
        for stage, time_ms in record.result.timings_ms.items():
            self._stages_ms[stage].append(time_ms)

    def write(self, folder: Path, events: int, sources: Sequence[SourceInfo] = ()) -> None:
        stages = {stage: _spread(times_ms) for stage, times_ms in self._stages_ms.items()}
        timing = {**stages.pop("total", _spread([])), "stages": stages}
        counts = {"frames": self._statuses.total(), **self._statuses, "faults": self._faults}
        summary = {
            **counts,
            "notices": self._notices,
            **self._inputs,
            "first_errors": self._errors,
            "events": events,
            "skipped": _skipped(sources),
        }
        for name, content in ((TIMING, timing), (SUMMARY, summary)):
            with atomic(folder / name) as path:
                path.write_text(json.dumps(content, indent=1) + "\n")


def _skipped(sources: Sequence[SourceInfo]) -> list[str]:
    """For each input that did not run, a sentence that names it and the cause."""
    sentences = (text for source in sources for text in source.damage)
    return [text.removeprefix(SKIPPED) for text in sentences if text.startswith(SKIPPED)]


def _spread(times_ms: Sequence[float]) -> dict[str, float]:
    median_ms, p99_ms = (
        np.percentile(np.asarray(times_ms or [0], float), [50, 99]).round(3).tolist()
    )
    return {"frames": len(times_ms), "median_ms": median_ms, "p99_ms": p99_ms}


def headline(run: Run) -> str:
    timing, summary = (json.loads((run.path / name).read_bytes()) for name in (TIMING, SUMMARY))
    skipped = len(_skipped(run.sources))
    remarks = skipped and f"{counted(skipped, 'input')} skipped", _lacking(run, summary)
    return (
        f"{counted(summary['frames'], 'frame')} of {counted(len(run.sources), 'source')}, "
        f"{timing['median_ms']:.1f} ms each on {run.facts['device']} (p99 {timing['p99_ms']:.1f}); "
        f"{counted(summary['events'], 'event')}"
    ) + "".join(f"; {text}" for text in remarks if text)


def _lacking(run: Run, summary: dict[str, Any]) -> str:
    """What a drive's bags do not hold at all. That is no fault, and so no warning."""
    if not (summary["ok"] and any(is_bag(s.path) and not s.still for s in run.sources)):
        return ""
    notices = summary.get("notices", {})
    if summary.get("with_mount") == 0:
        return "" if Notice.NO_MOUNT.value in notices else NO_TF
    quiet = Notice.NO_ODOMETRY.value not in notices
    return NO_ODOMETRY if summary.get("with_odometry") == 0 and quiet else ""


def warnings(run: Run) -> list[str]:
    summary = json.loads((run.path / SUMMARY).read_bytes())
    lines = list(dict.fromkeys(damage for source in run.sources for damage in source.damage))
    lines += [f"no frame of {s.name} was selected" for s in run.sources if not s.frames]
    if run.facts.get("fallback"):
        lines.append(f"a slower path ran: {run.facts['fallback']}")
    if summary["faults"]:
        faults = ", ".join(f"{count:,} {fault}" for fault, count in summary["faults"].items())
        bad = counted(summary["frames"] - summary["ok"], "frame")
        lines.append(f"{bad} failed or cannot be trusted ({faults})")
    notices = summary.get("notices", {})
    for notice in (Notice.NO_CALIBRATION, Notice.NO_MOUNT, Notice.NO_ODOMETRY, Notice.NO_MASK):
        if count := notices.get(notice.value):
            lines.append(f"in {counted(count, 'frame')}, {notice.meaning}")
    return [*lines, *summary["first_errors"]]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
