"""The names in a run folder, and reading a finished one."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.fingerprint import alike, fingerprint
from bag_tools.runs.record import FrameRecord, check_version, read_records
from bag_tools.sources import Source, decoded
from bag_tools.sources.finding import MANIFEST, reopen
from ovood_ros.config import Config
from ovood_ros.config.keys import from_flat
from ovood_ros.config.loading import read_values, read_yaml
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError

CONFIG = "config.yaml"
FRAMES = "frames.jsonl"
"""It is written last: a run that has it is finished."""
PARTS = "unfinished"
DETECTIONS = "detections.json"
HAZARDS = "hazards"
TIMING = "timing.json"
SUMMARY = "summary.json"
EVENTS = "events.csv"
CLIPS = "clips"


@dataclass(frozen=True)
class SourceInfo:
    name: str
    path: Path
    topic: str = ""
    still: bool = False
    start_ns: int = 0
    """What the frames' record times count from."""
    frames: int = 0
    """How many were selected."""
    signature: str = ""
    """It changes when one of its files does."""
    damage: tuple[str, ...] = ()


class Run:
    """A finished run. Nothing here needs the model."""

    def __init__(self, path: Path | str) -> None:
        self.path = path = Path(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} is no run folder: it has no {MANIFEST}")
        if not (path / FRAMES).is_file():
            raise InputError(f"{path} is unfinished; repeat its command with --resume")
        manifest = read_manifest(path)
        self.seen_frames: dict[str, list[str]] = manifest["seen_frames"]
        """Fingerprints of the frames that the learned prompts have used, by use."""
        self.sources = [
            SourceInfo(
                **{**source, "path": Path(source["path"]), "damage": tuple(source["damage"])}
            )
            for source in manifest["sources"]
        ]

    @functools.cached_property
    def config(self) -> Config:
        return from_flat(read_values(self.path / CONFIG))

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        """The weights' revision, the device, and so on."""
        return dict(read_yaml(self.path / CONFIG)["facts"])

    def records(self) -> Iterator[FrameRecord]:
        """Source by source, in the order of their frames."""
        return read_records(self.path / FRAMES)

    def pictures(
        self, records: Iterable[FrameRecord], reopen: Callable[[Path, str], Source] = reopen
    ) -> Iterator[tuple[FrameRecord, Pixels]]:
        """Reads these frames again, in the run's order. Those gone or changed are left out."""
        by_source: dict[str, dict[int, FrameRecord]] = {}
        for record in records:
            by_source.setdefault(record.source, {})[record.index] = record
        for info in (info for info in self.sources if info.name in by_source):
            wanted = by_source[info.name]
            try:
                source = reopen(info.path, info.topic)
            except (InputError, OSError):
                continue
            indices = sorted(index for index in wanted if index < len(source.times_ns))
            for shot, rgb in decoded(source.frames(indices)):
                record = wanted[shot.index]
                if isinstance(rgb, FrameError):
                    continue
                if not record.fingerprint or alike(record.fingerprint, fingerprint(rgb)):
                    yield record, rgb


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        check_version(manifest["version"], folder)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    return manifest
