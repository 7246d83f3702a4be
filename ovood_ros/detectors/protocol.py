"""What the pipeline asks of a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from ovood_ros.detections import Floats
from ovood_ros.frames import View

if TYPE_CHECKING:
    from torch import Tensor

    from ovood_ros.runtime.device import Runtime


@dataclass(frozen=True)
class Proposals:
    """What a model makes of one view for P prompts: float32, on the host, with no threshold."""

    boxes_xyxy: Floats
    """(P, N, 4), or (1, N, 4) where the prompts share their boxes; 0..1 spans the view's region."""
    scores: Floats
    """(P, N) in 0..1."""


class Detector(Protocol):
    """A model in three steps, so that each result can be kept for as long as it holds."""

    runtime: Runtime
    revision: str
    """Identifies the weights: a commit, or a digest of the file."""

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Any:
        """One pass for each text, or with `joint` one for all. Too long a text: ConfigError."""

    def encode_views(self, views: Sequence[View]) -> Sequence[Any]:
        """Features for each view, whatever the prompts. They stay valid after later calls."""

    def detect(self, features: Sequence[Any], prompts: Any) -> list[Proposals]:
        """Proposals for each view."""

    def set_runtime(self, runtime: Runtime) -> None:
        """Run on this device, in this precision, from now on. Earlier encodings are void.

        A detector is loaded plain. The warm-up check makes it fast, and plain again if they differ.
        """


@dataclass(frozen=True)
class Patches:
    """A view as N = rows x columns patches, row by row, each with a box; float32, on the device."""

    grid_hw: tuple[int, int]
    boxes_xyxy: Tensor
    """(N, 4); 0..1 spans the view's region."""
    embeddings: Tensor
    """(N, D) of unit length, in the space of the prompts."""
    logit_shift: Tensor
    """(N,)"""
    logit_scale: Tensor
    """(N,) A prompt's logit is (embedding . prompt + shift) * scale."""
    hidden: Tensor
    """(N, H) what the model's own heads read."""


@runtime_checkable
class EmbeddingDetector(Detector, Protocol):
    """A detector whose prompts are vectors. Learned prompts and the road head stand on this."""

    max_side_px: int
    """The longest side of a view that keeps the model's position table valid."""

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Tensor:
        """(P, D) of unit length."""

    def encode_views(self, views: Sequence[View]) -> Sequence[Patches]: ...
