"""The fitted parts of a bundle that run on the host: the corrections, and the fusion."""

from dataclasses import dataclass
from pathlib import Path

from ovood_ros.bundle.folder import Bundle, sha256_of
from ovood_ros.bundle.manifest import SegmenterEntry
from ovood_ros.errors import ConfigError
from ovood_ros.heads.correction import Correction
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.segmenter.fitted import FittedSegmenter
from ovood_ros.segmenter.fusion import FusionNetwork


@dataclass(frozen=True)
class BundledPrompt:
    replaces_shipped: bool
    corrections: list[Correction]
    seen_frames: dict[str, list[str]]


def bundled_prompt(bundle: Bundle, prompt: Prompt) -> BundledPrompt:
    """Found by its label. The prompt's own file need not exist, but must not have changed."""
    entries, file = bundle.manifest.learned, Path(prompt.value).expanduser()
    if not (entry := entries.get(prompt.label)):
        raise ConfigError(
            f"the bundle holds {', '.join(entries)}, and not {prompt.label}; list its own in "
            "prompts, or make another with 'ovood bundle'"
        )
    if not prompt.is_shipped and file.is_file() and sha256_of(file) != entry.sha256:
        raise ConfigError(f"{file} is not the file that was bundled; run 'ovood bundle' again")
    corrections = [
        Correction(**bundle.arrays(f"{prompt.label}/{number}"), p=p)
        for number, p in enumerate(entry.corrections)
    ]
    return BundledPrompt(entry.replaces_shipped, corrections, entry.seen_frames)


class BundledSegmenterWeights(FittedSegmenter):
    def __init__(self, bundle: Bundle, entry: SegmenterEntry) -> None:
        self.network = FusionNetwork(**bundle.arrays("fusion"))
        self.p, self.seen_frames = entry.p, entry.seen_frames
