"""What the pipeline asks of the networks, which run in torch or from a bundle."""

from collections.abc import Sequence
from typing import Any, Protocol

from ovood_ros.config import Config
from ovood_ros.detectors.protocol import Detector
from ovood_ros.road.finder import RoadHeads
from ovood_ros.runtime.lanes import Lane
from ovood_ros.scorers.protocol import Heads, Learned
from ovood_ros.segmenter.segmenter import Segmenter


class Models(Protocol):
    """Loaded once. `learned` is what `load_learned` gave, less what is not in force."""

    @property
    def detector(self) -> Detector: ...

    @property
    def segmenter(self) -> Segmenter | None: ...

    @property
    def lanes(self) -> tuple[Lane, Lane]:
        """Where the detector's encoder runs, and where the segmenter does."""

    @property
    def facts(self) -> dict[str, Any]:
        """As `Pipeline.facts`."""

    @property
    def captures_graphs(self) -> bool:
        """Whether each new number of cameras is slow at first."""

    def load_learned(self, config: Config) -> Sequence[Learned]:
        """The file of each learned prompt, or the shipped one if there is none."""

    def heads(self, config: Config, learned: Sequence[Any]) -> Heads: ...

    def road_heads(self, config: Config, learned: Sequence[Any]) -> RoadHeads: ...
