"""The pictures of chosen samples, from a dataset's files or from its bag."""

from collections.abc import Iterator

from bag_tools.bags.reader import is_bag
from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.sources import decoded, find_sources
from bag_tools.sources.stills import Stills
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError


def pictures_of(dataset: Dataset, ids: set[str]) -> Iterator[tuple[Sample, Pixels | FrameError]]:
    """Each of these samples once, with its pixels or the reason why it has none."""
    left = {sample.id: sample for sample in dataset.samples if sample.id in ids}
    if is_bag(dataset.root):
        shots = (shot for shot in find_sources([dataset.root])[0].frames() if shot.name in ids)
    else:
        shots = Stills(dataset.root, list(left.values())).frames()
    for shot, rgb in decoded(shots):
        if shot.name in left:
            yield left.pop(shot.name), rgb
    for sample in left.values():
        yield sample, FrameError("it has no image")
