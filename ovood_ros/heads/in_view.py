"""Whether a view shows a road at all.

The road head labels each patch on its own, and takes a grey wall or a dark screen for asphalt. This
classifier judges the view as a whole. `bag_tools.training.in_view` fits it.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.heads.weights import SHIPPED, read_learned

WEIGHTS_PATH = Path(__file__).with_name("in_view.safetensors")


def pooled(hidden: Tensor) -> Tensor:
    """(B, rows, columns, H) to (B, 2 H): the mean patch of the upper and of the lower half."""
    rows = hidden.shape[1]
    halves = hidden[:, : (rows + 1) // 2], hidden[:, rows // 2 :]
    return torch.cat([half.mean((1, 2)) for half in halves], dim=-1)


class RoadInView(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight, requires_grad=False)
        self.bias = nn.Parameter(bias, requires_grad=False)

    def forward(self, hidden: Tensor) -> Tensor:
        """(B, rows, columns, H) to (B,) logits, which are positive for a view with a road."""
        return pooled(hidden) @ self.weight + self.bias


def load_road_in_view(detector: EmbeddingDetector) -> RoadInView | None:
    """None for other weights than those of the shipped prompt, on which it was fitted too."""
    if not read_learned(SHIPPED).suits(detector):
        return None
    return RoadInView(**load_file(WEIGHTS_PATH)).to(detector.runtime.device)
