"""File names for exported pictures, which every tool takes and which stay in their folder."""

import re
from collections.abc import Sequence

from bag_tools.datasets.names import SPLITS, frame_name
from bag_tools.runs.exports import plain_names
from bag_tools.runs.folder import SourceInfo
from bag_tools.runs.record import FrameRecord

MAX_BYTES = 120
_SPECIAL = re.compile(
    "|".join([*SPLITS, "classes", "readme.*", "con|prn|aux|nul|com.|lpt.", ""]), re.IGNORECASE
)
"""Stems that mean something to a reader of YOLO, or to Windows."""


class Stems:
    """A still keeps its name where it can, so that `ovood score` pairs it with the run's frame."""

    def __init__(self, sources: Sequence[SourceInfo]) -> None:
        self._prefixes = plain_names(sources)
        self._taken: set[str] = set()

    def new(self, record: FrameRecord) -> str:
        prefix = self._prefixes[record.source]
        if record.name:
            stem = re.sub(r"[^\w.-]", "_", record.name).lstrip("._-")
            stem = stem.encode()[:MAX_BYTES].decode(errors="ignore")
        else:
            stem = f"{prefix}_" * (len(self._prefixes) > 1) + frame_name(record.index)
        while stem.casefold() in self._taken or _SPECIAL.fullmatch(stem):
            stem = f"{prefix.partition('_')[0]}_{record.index}_{stem}"
        self._taken.add(stem.casefold())
        return stem
