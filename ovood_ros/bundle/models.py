"""The networks from a bundle, as the pipeline asks for them."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from ovood_ros.bundle.detector import BundledDetector
from ovood_ros.bundle.fitted import BundledPrompt, BundledSegmenterWeights, bundled_prompt
from ovood_ros.bundle.folder import Bundle
from ovood_ros.bundle.graph import Graph
from ovood_ros.bundle.heads import BundledHeads, BundledRoadHeads
from ovood_ros.bundle.manifest import fixed_settings
from ovood_ros.bundle.pixels import picture_of
from ovood_ros.bundle.providers import Target, choose_target, next_best
from ovood_ros.config import Config
from ovood_ros.detectors.protocol import Detector
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.frames import View
from ovood_ros.prompts.parsing import Prompt, parse_prompts
from ovood_ros.runtime.collector import trim_heap
from ovood_ros.runtime.lanes import Lane, ThreadLane, threads_per_lane
from ovood_ros.runtime.threads import limit_threads
from ovood_ros.scorers.listing import Listing
from ovood_ros.segmenter.segmenter import Segmenter
from ovood_ros.segmenter.views import ViewMaps, in_windows

logger = logging.getLogger(__name__)


class BundledModels:
    captures_graphs = False
    segmenter: Segmenter | None = None

    def __init__(self, config: Config) -> None:
        target, fallbacks = choose_target(config.device, config.precision), []
        threads = limit_threads(config.threads)
        self._bundle = bundle = Bundle(config.bundle, threads)
        self._check_settings(config)
        while True:
            try:
                self._open(config, target, threads)
                break
            except ModelError as error:
                if not (spare := next_best(target, config.device, config.precision)):
                    raise
                target = spare
                fallbacks.append(f"the CPU runs in {spare.precision}, because {error}")
                logger.warning("%s", fallbacks[-1])
        trim_heap()
        self.facts: dict[str, Any] = {
            "weights_revision": bundle.manifest.detector.revision,
            "bundle_sha256": bundle.revision,
            "device": target.device,
            "precision": target.precision,
            "fast": False,
            "fallback": "; ".join(fallbacks),
        }

    def _open(self, config: Config, target: Target, threads: int) -> None:
        bundle = self._bundle
        each = threads_per_lane(config, threads) if target.kind == "cpu" else 0
        self.lanes = (ThreadLane(), ThreadLane()) if each else (Lane(), Lane())
        self._detector = BundledDetector(bundle, target, each or threads)
        self._road = Graph(bundle, "road", target.for_heads(), threads)
        self._heads = Graph(bundle, "heads", target.for_heads(), threads)
        if config.segmenter.enabled and (entry := bundle.manifest.segmenter):
            network = partial(_map_views, Graph(bundle, "segmenter", target, each or threads))
            weights = BundledSegmenterWeights(bundle, entry)
            self.segmenter = Segmenter(config, weights, network)

    @property
    def detector(self) -> Detector:
        """It lacks only what moves a torch model between devices."""
        return cast(Detector, self._detector)

    def load_learned(self, config: Config) -> list[BundledPrompt]:
        prompts = [prompt for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
        shipped = Prompt("learned", "default")
        return [bundled_prompt(self._bundle, prompt) for prompt in prompts or [shipped]]

    def heads(self, config: Config, learned: Sequence[BundledPrompt]) -> BundledHeads:
        self._check_settings(config)  # A variant of the pipeline has a config of its own.
        listing = Listing.of(config, learned)
        return BundledHeads(self._bundle, self._heads, self._detector, config, listing)

    def road_heads(self, config: Config, learned: Sequence[BundledPrompt]) -> BundledRoadHeads:
        return BundledRoadHeads(self._road)

    def _check_settings(self, config: Config) -> None:
        manifest = self._bundle.manifest
        if config.segmenter.enabled and not manifest.segmenter:
            raise ConfigError("the bundle was made without the segmenter; unset segmenter.enabled")
        for key, value in fixed_settings(config).items():
            if value != (own := manifest.settings.get(key)):
                raise ConfigError(
                    f"the bundle was made with {key}={own!r}, not {value!r}; set that, or make "
                    "another with 'ovood bundle'"
                )


def _map_views(graph: Graph, views: Sequence[View], windows: int) -> list[ViewMaps]:
    maps = []
    for view in views:
        assert view.size_wh
        outputs = graph(pixels=in_windows(picture_of(view, view.size_wh), windows))
        maps.append(ViewMaps(view, **{name: logits[0, 0] for name, logits in outputs.items()}))
    return maps
