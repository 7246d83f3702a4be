"""What a bundle says about itself: the config that it is made for, and the host's numbers."""

from typing import Any

from ovood_ros.config import Config
from ovood_ros.config.keys import to_flat
from ovood_ros.heads.correction import CorrectionParameters
from ovood_ros.parameters import Parameters
from ovood_ros.postprocess.box_voting import VotingParameters
from ovood_ros.postprocess.road_users import SuppressionParameters
from ovood_ros.scorers.listing import Listing
from ovood_ros.segmenter.fitted import SegmenterParameters

VERSION = 2
"""Raise it when the manifest changes, or the inputs or outputs of a graph, as `ScoredBoxes`."""

_FIXED_KEYS = ("detector.", "combine", "calibrate", "road_users", "names")
_FIXED_SEGMENTER_KEYS = ("segmenter.weights", "segmenter.backbone")


class DetectorEntry(Parameters):
    revision: str
    max_side_px: int
    patch_px: int
    max_tokens: int


class LearnedEntry(Parameters):
    sha256: str
    """Of the learned prompt's file."""
    replaces_shipped: bool
    corrections: list[CorrectionParameters]
    seen_frames: dict[str, list[str]]


class HeadsEntry(Parameters):
    prompts: dict[str, list[str]]
    """As `fixed_prompts` gives them."""
    groups: list[str]
    names: list[str]
    voting: VotingParameters
    suppression: SuppressionParameters


class SegmenterEntry(Parameters):
    p: SegmenterParameters
    seen_frames: dict[str, list[str]]


class Manifest(Parameters):
    version: int
    made_with: dict[str, str]
    """The versions of this package and of the libraries."""
    settings: dict[str, Any]
    """As `fixed_settings` gives them."""
    detector: DetectorEntry
    learned: dict[str, LearnedEntry]
    """By the prompt's label."""
    heads: HeadsEntry
    segmenter: SegmenterEntry | None


def fixed_settings(config: Config) -> dict[str, Any]:
    """The keys whose values are part of the graphs."""
    fixed = _FIXED_KEYS + _FIXED_SEGMENTER_KEYS * config.segmenter.enabled
    flat = to_flat(config) | {"road_users": sorted(config.road_users)}
    return {key: value for key, value in flat.items() if key.startswith(fixed)}


def fixed_prompts(listing: Listing) -> dict[str, list[str]]:
    """The labels of the prompts that are part of the graphs. Only their weights are inputs."""
    kinds = {
        "learned": listing.fitted,
        "image": listing.images,
        "background image": listing.background_images,
    }
    return {kind: [prompt.label for prompt in prompts] for kind, prompts in kinds.items()}
