"""Where is the road? A linear layer labels each patch, in 4 x 4 cells."""

from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle

ROAD_CELLS = 4
"""Along each side of a patch. It is the layer's shape, so the weights file fixes it too."""


class RoadHead(nn.Module):
    def __init__(self, hidden_width: int, smoothing_cells: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden_width, ROAD_CELLS**2)
        self.smoothing_cells = smoothing_cells

    def forward(self, hidden: Tensor) -> Tensor:
        """(B, rows, columns, H) to the probability of road, (B, 1, rows * 4, columns * 4)."""
        logits = pixel_shuffle(self.linear(hidden).permute(0, 3, 1, 2), ROAD_CELLS)
        side = self.smoothing_cells
        return avg_pool2d(logits, side, 1, side // 2, count_include_pad=False).sigmoid()
