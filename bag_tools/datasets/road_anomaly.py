"""RoadAnomaly (Lis et al. 2019), in its JPEG and WebP editions."""

from pathlib import Path

from bag_tools.datasets.dataset import Dataset, Sample
from bag_tools.datasets.files import child, ending_in, entries, images_in, read_values
from bag_tools.datasets.truth import Truth, components

LAYOUT = "RoadAnomaly (frames/<id>.jpg, frames/<id>.labels/)"


def find(root: Path) -> Dataset | None:
    frames = child(root, "frames")
    folders = ending_in(entries(frames), ".labels")
    if not folders:
        return None
    images = images_in(frames)
    samples = (
        Sample(
            name,
            images.get(name, root / "frames" / name),
            labels=child(folders.get(name), "labels_semantic.png"),
            read_labels=read_truth,
        )
        for name in images | folders
    )
    return Dataset.of("RoadAnomaly", root, samples)


def read_truth(path: Path) -> Truth:
    """Only some frames have instance labels, so all are split into connected regions alike."""
    return Truth.of_masks(components(read_values(path, (0, 1, 2)) == 2), min_pixels=100)
