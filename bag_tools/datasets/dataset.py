"""A dataset is a list of samples, whose pixels and labels are read when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bag_tools.datasets.files import by_name, is_file
from bag_tools.datasets.truth import Truth
from bag_tools.files import natural_order
from ovood_ros.detections import Pixels
from ovood_ros.errors import FrameError, InputError
from ovood_ros.wire.images import image_size, read_image


@dataclass(frozen=True)
class Sample:
    id: str
    """The image file's stem, after its split or folder if another image has the same stem."""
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
    video: str = ""
    """The name of the video that it is a frame of, where the labels tell."""
    rate_hz: float = 0
    """The rate at which the labels count that video's frames, if it may not be the video's own."""
    read_rgb: Callable[[], Pixels] | None = None
    """For a frame that is in a recording, and not in `image`."""

    @property
    def labelled(self) -> bool:
        return self.labels is not None

    @property
    def has_image(self) -> bool:
        return self.read_rgb is not None or is_file(self.image)

    def rgb(self) -> Pixels:
        return self.read_rgb() if self.read_rgb else read_image(self.image)

    def truth(self, size_wh: tuple[int, int] | None = None, frame: str = "") -> Truth | None:
        """In pixels of the sample's image or, if it has none, of a `frame` of this size."""
        if self.labels is None or self.read_labels is None:
            return None
        truth = self.read_labels(self.labels)
        if self.stamp_ns is None and is_file(self.image):
            with suppress(FrameError):  # A broken image is a failed frame; its labels still count.
                own_wh = image_size(self.image)
                self.check_size(truth := truth.in_pixels(own_wh), own_wh, self.image)
        if size_wh:
            self.check_size(truth := truth.in_pixels(size_wh), size_wh, frame)
        return truth

    def check_size(self, truth: Truth, size_wh: tuple[int, int], image: object) -> None:
        if all(truth.size_wh) and all(size_wh) and truth.size_wh != size_wh:
            advice = "use the pictures that were labelled"
            if truth.size_wh == size_wh[::-1]:
                advice = (
                    "the tool may have ignored the camera's orientation tag: remove the tag, or "
                    "export with the pictures turned upright"
                )
            raise InputError(
                f"{self.labels} is for {'x'.join(map(str, truth.size_wh))} pixels, "
                f"but {image} has {'x'.join(map(str, size_wh))}; {advice}"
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
