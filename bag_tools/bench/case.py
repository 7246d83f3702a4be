"""What to time, and on which frames."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ovood_ros.config import Config
from ovood_ros.detections import Pixels
from ovood_ros.errors import InputError
from ovood_ros.prompts.parsing import parse_prompts

FRAMES = 12
"""The number of frames that are used in turn, so that none is still in the processor's cache."""
PERIOD_NS = 10**8


@dataclass(frozen=True)
class Case:
    name: str
    config: Config
    seconds: float = 6.0
    """How long the pipeline is timed, and the stock library too."""
    cameras: int = 1
    still: bool = False
    size_wh: tuple[int, int] = (1920, 1080)
    source: Path | None = None
    """Its first frames take the place of generated ones."""
    interfaces: tuple[str, ...] = ()
    """The interfaces to time besides Python: `offline`, `node`."""

    @property
    def texts(self) -> list[str]:
        """The prompts for the stock library, which knows neither learned nor background ones."""
        prompts = parse_prompts(self.config.prompts)
        texts = [p.value for p in prompts if p.kind == "text" and p.weight > 0]
        return texts or ["objects on road"]

    def frames(self) -> list[Pixels]:
        if self.source is not None:
            return _first_frames(self.source)
        from ovood_ros.detectors.check import probe_picture

        rgb = probe_picture(self.size_wh)
        return [np.roll(rgb, 2 * shift, axis=1) for shift in range(FRAMES)]


def _first_frames(path: Path) -> list[Pixels]:
    from bag_tools.sources import decoded, find_sources

    source = find_sources([path])[0]
    pictures = decoded(source.frames(source.chosen[:FRAMES]))
    frames = [rgb for _, rgb in pictures if isinstance(rgb, np.ndarray)]
    if not frames:
        raise InputError(f"none of the first {FRAMES} frames of {path} can be decoded")
    return frames
