"""The interface between the pipeline and a model."""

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
    """A model's boxes in one view for P prompts: float32, on the host, with no threshold."""

    boxes_xyxy: Floats
    """(P, N, 4), or (1, N, 4) where the prompts share their boxes; 0..1 spans the view's region."""
    scores: Floats
    """(P, N) in 0..1."""


class Detector(Protocol):
    """A model in three steps, so that encoded prompts and encoded views can each be reused."""

    runtime: Runtime
    revision: str
    """Identifies the weights: a commit, or a digest of the file."""

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Any:
        """Encodes each text as a pass of its own, or with `joint` all as one pass.

        Raises ConfigError for a text that is too long.
        """

    def encode_views(self, views: Sequence[View]) -> Sequence[Any]:
        """Returns each view's features, which depend on no prompt and outlast later calls."""

    def detect(self, features: Sequence[Any], prompts: Any) -> list[Proposals]:
        """Returns the proposals for each view, from the outputs of the two methods above."""

    def set_runtime(self, runtime: Runtime) -> None:
        """Moves the model to this device and precision. Earlier encodings become invalid.

        A detector is loaded with its library's plain layers. The warm-up check switches it to the
        fast path, and back again if the two disagree.
        """


@dataclass(frozen=True)
class Patches:
    """A view as N = rows x columns patches, row by row, each with a box; float32, on the device.

    From a bundle, the tensors are NumPy arrays.
    """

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
    """(N, H) the image encoder's output, which the model's own heads read."""

    def logits(self, prompts: Tensor) -> Tensor:
        """(P, N) for the embeddings (P, D) of prompts."""
        return (prompts @ self.embeddings.T + self.logit_shift) * self.logit_scale


@runtime_checkable
class EmbeddingDetector(Detector, Protocol):
    """A detector whose prompts are vectors. Learned prompts and the road head need one."""

    max_side_px: int
    """The longest side of a view that keeps the model's position table valid."""

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Tensor:
        """(P, D) of unit length."""

    def encode_views(self, views: Sequence[View]) -> Sequence[Patches]: ...
