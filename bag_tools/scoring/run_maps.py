"""Reads a run's anomaly maps beside the masks of its labelled frames, and scores them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bag_tools.datasets import Dataset
from bag_tools.runs.maps import MapFolder, truth_has_masks
from bag_tools.scoring.frame import Judged
from bag_tools.scoring.pixels import (
    NO_MAP,
    LabelledMap,
    PixelFigures,
    pixel_figures,
    pixel_labels,
    track_of,
)
from bag_tools.scoring.protocol import Protocol


def map_figures(
    maps: MapFolder,
    dataset: Dataset,
    frames: Sequence[Judged],
    members: Mapping[str, Sequence[int]],
    protocol: Protocol,
) -> dict[str, PixelFigures]:
    """The figures for each group of rows in `members`. A truth without masks gives none."""
    groups = defaultdict(list)
    for name, rows in members.items():
        for row in rows:
            groups[row].append(name)

    def read() -> Iterator[LabelledMap]:
        for row, frame in enumerate(frames):
            # A judged frame has let go of its mask, so the labels are read again.
            labels = pixel_labels(frame.sample.truth() or frame.truth, protocol)
            levels = maps.read(frame.record) if frame.record and frame.status != "failed" else None
            yield LabelledMap(NO_MAP if levels is None else levels, labels, groups[row])

    return pixel_figures(read, track_of(dataset.name)) if truth_has_masks(dataset) else {}
