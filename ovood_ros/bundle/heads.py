"""The heads of a bundle. Text prompts and all weights are inputs of their graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ovood_ros.bundle.detector import BundledDetector
from ovood_ros.bundle.folder import Bundle
from ovood_ros.bundle.graph import RANKED_OUTPUT, Graph
from ovood_ros.bundle.manifest import fixed_prompts
from ovood_ros.config import Config
from ovood_ros.detections import Floats
from ovood_ros.detectors.protocol import Patches
from ovood_ros.errors import ConfigError
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.scorers.listing import Listing
from ovood_ros.scorers.protocol import Labels

_NO_TEXT = Prompt("text", "", weight=0)
_NO_DEFAULT = Prompt("learned", "default", weight=0)
"""The graph has a head for each kind of prompt. Where there is none, these stand in for it."""


class BundledRoadHeads:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def estimate(self, views: Sequence[Patches]) -> list[Floats]:
        return [self._run(view)["roads"][0] for view in views]

    def shows_road(self, whole: Patches) -> Any:
        return self._run(whole)["any_road"]

    def _run(self, view: Patches) -> dict[str, Any]:
        return self._graph(hidden=view.hidden.reshape(1, *view.grid_hw, -1))


class BundledHeads:
    def __init__(
        self,
        bundle: Bundle,
        graph: Graph,
        detector: BundledDetector,
        config: Config,
        listing: Listing,
    ) -> None:
        entry = bundle.manifest.heads
        absent = {"learned": not listing.fitted, "text": not listing.texts}
        # Under `mean` all prompts share the first group.
        unused = [kind for kind in absent if absent[kind] and config.combine != "mean"]
        self.groups = [group for group in entry.groups if group not in unused]
        self._rows = [entry.groups.index(group) for group in self.groups]

        listing = replace(
            listing,
            fitted=listing.fitted or [_NO_DEFAULT],
            texts=listing.texts or [_NO_TEXT],
            background_texts=listing.background_texts or [_NO_TEXT],
        )
        for kind, labels in fixed_prompts(listing).items():
            if labels != entry.prompts[kind]:
                raise ConfigError(
                    f"the bundle holds the {kind} prompts {entry.prompts[kind]}, not {labels}; "
                    "list its own in prompts, or make another with 'ovood bundle'"
                )
        self.labels = Labels.of(listing.wanted, sorted(config.road_users), entry.names)
        self.voting, self.suppression, self._graph = entry.voting, entry.suppression, graph

        # Any embedding will do for a weight of 0, and this one spares loading the text encoder.
        known = {"": bundle.arrays("heads/inputs")["texts"][0]}
        if texts := [own.value for own in listing.texts + listing.background_texts if own.value]:
            known.update(zip(texts, detector.encode_prompts(texts), strict=True))
        self._inputs = {
            "texts": np.stack([known[own.value] for own in listing.texts]),
            "background_texts": np.stack([known[own.value] for own in listing.background_texts]),
            "weights": np.array(listing.weights, np.float32),
            "background_weights": np.array(listing.background_weights, np.float32),
        }

    def __call__(self, views: Sequence[Patches], maps: Sequence[RoadMaps]) -> list[Floats]:
        return [self._table(view, own) for view, own in zip(views, maps, strict=True)]

    def _table(self, view: Patches, maps: RoadMaps) -> Floats:
        outputs = self._graph(
            boxes_xyxy=view.boxes_xyxy[None],
            embeddings=view.embeddings[None],
            logit_shift=view.logit_shift[None],
            logit_scale=view.logit_scale[None],
            road=maps.road[None],
            surface=maps.surface[None],
            **self._inputs,
        )
        return np.asarray(outputs[RANKED_OUTPUT][0, self._rows])
