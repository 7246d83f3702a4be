"""Keeps what nobody has checked in a dataset of `ovood export` from passing for ground truth."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import is_file, read_text
from bag_tools.datasets.truth import Truth

UNREVIEWED = "unreviewed"
"""The class of the detector's boxes that have no verdict."""
UNREVIEWED_LIST = "unreviewed.txt"
"""The stems of the frames that nobody has looked at. A labelling tool's export has no such file."""


def without_unreviewed(dataset: Dataset) -> Dataset:
    """The listed frames lose their labels, and boxes of the class become regions to ignore."""
    root = dataset.root.resolve()
    home = root.parent if root.is_file() else root
    home = home.parent if home.name in ("annotations", "images", "labels") else home
    if not is_file(file := home / UNREVIEWED_LIST):
        return dataset
    stems = set(read_text(file).splitlines())

    def checked(sample: Sample) -> Sample:
        if sample.id in stems or sample.read_labels is None:
            return replace(sample, labels=None)
        return replace(sample, read_labels=partial(_ignoring, sample.read_labels))

    samples = list(map(checked, dataset.samples))
    left_out = sum(sample.id in stems for sample in samples)
    note = f"{left_out} frames are not ground truth, since {file} lists them; delete it once "
    note += "you have checked them"
    notes = filter(None, [dataset.note, note if left_out else ""])
    return replace(dataset, samples=samples, note="; ".join(notes))


def _ignoring(read: Callable[[Path], Truth], path: Path) -> Truth:
    truth = read(path)
    unjudged = np.array([name == UNREVIEWED for name in truth.classes], bool)
    return replace(truth, crowd=truth.crowd | unjudged)
