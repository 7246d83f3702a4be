"""What scoring yields, and `metrics.json`, which stores it."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bag_tools.datasets.files import read_json
from bag_tools.files import atomic
from bag_tools.runs.events import Event
from bag_tools.scoring.metrics import POOLED, Metrics, plain
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import ratio
from bag_tools.scoring.table import Table, approach_table, cell, figure_tables, printable, seen_note
from ovood_ros.errors import InputError

VERSION = 1
METRICS = "metrics.json"
LABEL_FORMATS = ("COCO", "CVAT", "Label Studio", "Pascal VOC", "YOLO")


@dataclass
class Scores:
    name: str
    """The name of what was scored."""
    metrics: Metrics | None = None
    verdicts: list[tuple[Event, bool]] = field(default_factory=list)
    unlabelled: int = 0
    """The number of frames that were left out because they have no labels."""
    files: list[Path] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """Notes on what the figures cannot show, given where the detections came from."""

    @property
    def verdict_figures(self) -> dict[str, Any]:
        judged, real = len(self.verdicts), sum(real for _, real in self.verdicts)
        return {"judged": judged, "real": real, "precision": plain(ratio(real, judged))}

    @property
    def tables(self) -> list[Table]:
        tables = figure_tables(self.metrics.groups, self.metrics.protocol) if self.metrics else []
        if self.metrics and self.metrics.approaches:
            tables.append(approach_table(self.metrics.approaches))
        if self.verdicts:
            figures = self.verdict_figures
            row = [cell(figures, key) for key in figures]
            tables.append(Table("Events with a verdict", list(figures), [row], text_columns=0))
        return tables

    @property
    def notes(self) -> list[str]:
        if self.metrics is None:
            return [*self.caveats]
        pooled = self.metrics.groups[POOLED]
        counted = {
            "Labelled frames that are absent, and count as misses": pooled["frames_absent"],
            "Labelled frames that failed, and count as misses": pooled["frames_failed"],
            "Untrusted frames, left out of the false-alarm rate": pooled["frames_untrusted"],
            "Frames with no labels, left out": self.unlabelled,
        }
        notes = [f"{words}: {count}." for words, count in counted.items() if count]
        note = self.metrics.dataset.note
        return [*seen_note(pooled), *notes, *self.caveats, *([f"Note: {note}."] if note else [])]

    @property
    def subject(self) -> str:
        if self.metrics is None:
            return self.name
        pooled, dataset = self.metrics.groups[POOLED], self.metrics.dataset
        truth = dataset.name
        if truth in LABEL_FORMATS:
            truth = f"{dataset.root.resolve().name} (labels in {truth} format)"
        return f"{self.name} on {truth}: {pooled['frames']} frames, {pooled['objects']} objects"

    def print(self) -> None:
        print(printable(self.subject))
        for table in self.tables:
            table.print()
        print()
        for line in (*self.notes, *(f"Wrote {path}" for path in self.files)):
            print(printable(line))

    def store(self, folder: Path) -> str:
        """Writes the figures, and returns the suffix of their file's name. Nothing is lost.

        The first protocol is stored as `metrics.json`, and others get a suffix. If the labels have
        changed, the figures on the old ones move to another name.
        """
        about: dict[str, Any] = {"version": VERSION}
        tree: dict[str, Any] = {}
        words = ["unlabelled"]
        if metrics := self.metrics:
            about["dataset"], about["truth"] = (
                metrics.dataset.name,
                str(metrics.dataset.root.resolve()),
            )
            about["truth_digest"], about["protocol"] = metrics.digest, asdict(metrics.protocol)
            about["protocol_label"], about["notes"] = metrics.protocol.label, self.notes
            tree, words = dict(metrics.groups), metrics.protocol.changes or ["default"]
            if metrics.approaches:
                tree["approaches"] = [
                    {key: plain(value) for key, value in asdict(own).items()}
                    for own in metrics.approaches
                ]
        if self.verdicts:
            tree["verdicts"] = self.verdict_figures
        first, suffix = read_about(folder / METRICS), ""
        if first and (not metrics or first.protocol != metrics.protocol):
            suffix = "-" + re.sub(r"[^\w.]+", "-", " ".join(words))[:150]
        path = folder / f"metrics{suffix}.json"
        if metrics and (earlier := read_about(path)) and earlier.digest != metrics.digest:
            for old in (path, folder / f"report{suffix}.html"):
                if old.exists():
                    old.replace(old.with_stem(f"{old.stem}-truth-{earlier.digest}"))
        if tree:
            with atomic(path) as scratch:
                scratch.write_text(json.dumps({**tree, "about": about}, indent=1) + "\n", "utf-8")
            self.files.append(path)
        return suffix


@dataclass(frozen=True)
class About:
    """How stored figures were made."""

    truth: Path
    digest: str
    protocol: Protocol


def read_about(path: Path) -> About | None:
    """None unless the file holds figures from ground truth."""
    if not path.exists():
        return None
    try:
        about = read_json(path)["about"]
        if (version := about["version"]) > VERSION:
            raise InputError(
                f"{path} has format version {version}; this ovood reads up to {VERSION}"
            )
        if "truth" not in about:
            return None
        digest = re.sub(r"\W", "", about["truth_digest"])
        return About(Path(about["truth"]), digest, Protocol.from_dict(about["protocol"]))
    except (KeyError, TypeError):
        raise InputError(f"{path} was not written by ovood; move it away") from None
