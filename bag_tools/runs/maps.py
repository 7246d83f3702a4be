"""A run's anomaly maps: one 16-bit PNG for each frame, at the map's own resolution."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bag_tools.datasets import Dataset
from bag_tools.files import sync
from bag_tools.runs.record import FrameRecord
from ovood_ros.config import Config
from ovood_ros.errors import ConfigError, InputError

MAPS = "maps"
CERTAIN = 2**16 - 1
"""The level of probability 1."""
MAX_NAME_BYTES = 240

Levels = NDArray[np.uint16]


def to_levels(probability: ArrayLike) -> Levels:
    clipped = np.nan_to_num(np.asarray(probability, np.float32)).clip(0, 1)
    return np.asarray(np.rint(clipped * CERTAIN), np.uint16)


def gives_map(config: Config) -> bool:
    return config.segmenter.enabled


def wants_maps(asked: bool | None, config: Config, truth: Dataset | None = None) -> bool:
    """Whether to write maps. If the user did not say, they are written where they can be scored."""
    if asked and not gives_map(config):
        raise ConfigError(
            "--maps needs an anomaly map, and this config gives none; "
            "add --set segmenter.enabled=true"
        )
    if asked is not None or truth is None:
        return bool(asked)
    return gives_map(config) and truth_has_masks(truth)


def truth_has_masks(dataset: Dataset) -> bool:
    """All labelled frames of a dataset have masks or none has, so the first one tells."""
    first = next(filter(None, (sample.truth() for sample in dataset.samples)), None)
    return first is not None and first.load_mask is not None


@dataclass(frozen=True)
class MapFolder:
    path: Path
    by_source: bool
    """The run has several sources, so each has a folder of its own."""

    @classmethod
    def of_run(cls, run: Path, sources: int) -> "MapFolder | None":
        """None if the run was begun without maps."""
        return cls(run.absolute() / MAPS, sources > 1) if (run / MAPS).is_dir() else None

    def path_of(self, record: FrameRecord) -> Path:
        folder = self.path / _file_name(record.source) if self.by_source else self.path
        return folder / f"{_file_name(str(record.image_id), record.index)}.png"

    def write(self, record: FrameRecord) -> int:
        """Replaces what a broken-off run left for this frame. Returns the bytes written."""
        path, probability = self.path_of(record), record.result.anomaly_map
        if probability is None:
            path.unlink(missing_ok=True)
            return 0
        path.parent.mkdir(exist_ok=True)
        written = path.write_bytes(cv2.imencode(".png", to_levels(probability))[1].tobytes())
        sync(path)  # The next checkpoint counts this frame as done.
        return written

    def read(self, record: FrameRecord) -> Levels | None:
        """None for a failed or untrusted frame that got no map."""
        path = self.path_of(record)
        if record.status != "ok" and not path.exists():
            return None
        data = np.fromfile(path, np.uint8) if path.is_file() else ()
        levels = cv2.imdecode(np.asarray(data), cv2.IMREAD_UNCHANGED) if len(data) else None
        if levels is None or levels.dtype != np.uint16 or levels.ndim != 2:
            raise InputError(
                f"{path} is missing or no 16-bit grey PNG; "
                f"move {self.path} away to score the boxes alone"
            )
        return np.asarray(levels, np.uint16)


def _file_name(name: str, index: int = 0) -> str:
    """A name that stays in its folder, is not hidden, and differs for different frames."""
    escaped = re.sub(r"^\.|[/\\%\x00-\x1f]", lambda found: f"%{ord(found[0]):02X}", name)
    # Names that are not UTF-8 have had their odd bytes replaced, so two of them can be equal.
    if len(escaped.encode()) <= MAX_NAME_BYTES and "\N{REPLACEMENT CHARACTER}" not in name:
        return escaped
    start = escaped.encode()[: MAX_NAME_BYTES - 20].decode(errors="ignore")
    return f"{start}~{hashlib.sha256(f'{index} {name}'.encode()).hexdigest()[:12]}"
