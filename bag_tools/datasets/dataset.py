"""A dataset is a list of samples, whose pixels and labels are read when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bag_tools.datasets.files import by_name
from bag_tools.datasets.truth import Truth
from bag_tools.files import natural_order
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import image_size, read_image


@dataclass(frozen=True)
class Sample:
    id: str
    """The image file's stem."""
    image: Path
    """It need not exist: labels without their image count as misses."""
    subset: str = ""
    labels: Path | None = None
    read_labels: Callable[[Path], Truth] | None = None
    camera: Path | None = None
    """A camera file in the format of Cityscapes."""
    coco_id: int | str | None = None
    stamp_ns: int | None = None
    """In a bag."""

    @property
    def labelled(self) -> bool:
        return self.labels is not None

    def rgb(self) -> Pixels:
        return read_image(self.image)

    def truth(self) -> Truth | None:
        if self.labels is None or self.read_labels is None:
            return None
        truth = self.read_labels(self.labels)
        if self.stamp_ns is None and self.image.is_file():
            with suppress(FrameError):  # A broken image is a failed frame; its labels still count.
                self.check_size(truth, image_size(self.image), self.image)
        return truth

    def check_size(self, truth: Truth, size_wh: tuple[int, int], image: object) -> None:
        if all(truth.size_wh) and all(size_wh) and truth.size_wh != size_wh:
            raise InputError(
                f"{self.labels} is for {'x'.join(map(str, truth.size_wh))} pixels, "
                f"but {image} has {'x'.join(map(str, size_wh))}"
            )


@dataclass(frozen=True)
class Dataset:
    name: str
    root: Path
    samples: list[Sample]
    note: str = ""
    """What the user should know about how the folder was read."""

    def __post_init__(self) -> None:
        by_name((sample.id, sample.image) for sample in self.samples)

    @classmethod
    def of(cls, name: str, root: Path, samples: Iterable[Sample], note: str = "") -> Dataset:
        """In natural order."""
        return cls(name, root, sorted(samples, key=lambda sample: natural_order(sample.id)), note)
