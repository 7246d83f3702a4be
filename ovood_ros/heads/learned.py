"""What a learned prompt holds: the heads that a fit trains, and the parameters of all heads."""

from collections.abc import Sequence

import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from ovood_ros.heads.background import BackgroundParameters
from ovood_ros.heads.box_shape import BoxShapeHead, BoxShapeParameters
from ovood_ros.heads.hazard import BoxFeatures, HazardHead, HazardParameters
from ovood_ros.heads.image import CropParameters, ImageParameters
from ovood_ros.heads.names import NameParameters
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.road import RoadHead
from ovood_ros.heads.road_context import RoadContextHead, RoadContextParameters
from ovood_ros.heads.road_users import RoadUserParameters, RoadUserPartParameters
from ovood_ros.heads.text import TextParameters
from ovood_ros.heads.vocabulary import VocabularyHead, VocabularyParameters
from ovood_ros.parameters import Parameters
from ovood_ros.postprocess.box_voting import VotingParameters
from ovood_ros.postprocess.road_users import SuppressionParameters


class ScoreParameters(Parameters):
    """The numbers that a fit does not learn, but calibrates its threshold with."""

    road_smoothing_cells: int = Field(ge=1)
    """The side of the square over which the road's logits are averaged."""
    boxes_per_view: int = Field(ge=1)
    """How many of the best boxes leave the device, for each kind of prompt and for road users."""
    box_shape: BoxShapeParameters
    vocabulary: VocabularyParameters
    road_context: RoadContextParameters
    hazard: HazardParameters
    text: TextParameters
    crops: CropParameters
    image: ImageParameters
    background: BackgroundParameters
    road_users: RoadUserParameters
    road_user_parts: RoadUserPartParameters
    names: NameParameters
    voting: VotingParameters
    suppression: SuppressionParameters

    @field_validator("road_smoothing_cells")
    @classmethod
    def _has_a_middle_cell(cls, side: int) -> int:
        if side % 2 == 0:
            raise ValueError("it must be odd")
        return side


class LearnedHeads(nn.Module):
    ordinary_patches: Tensor

    def __init__(
        self, parameters: ScoreParameters, group_sizes: Sequence[int], width: int, hidden_width: int
    ) -> None:
        """`group_sizes` counts the vocabulary's words; the widths are the detector's D and H."""
        super().__init__()
        self.p = parameters
        self.road = RoadHead(hidden_width, parameters.road_smoothing_cells)
        self.box_shape = BoxShapeHead(parameters.box_shape)
        self.vocabulary = VocabularyHead(group_sizes, width, parameters.vocabulary)
        self.road_context = RoadContextHead(parameters.road_context)
        self.hazard = HazardHead(width, parameters.hazard)
        # Each row is an embedding, then its logit shift and its logit scale.
        self.register_buffer("ordinary_patches", torch.zeros(0, width + 2))

    def describe(self, batch: PatchBatch, maps: RoadMaps) -> BoxFeatures:
        """Runs the heads whose outputs the scoring heads read."""
        shape = self.box_shape(batch)
        words, road = self.vocabulary(batch, shape), self.road_context(batch, shape, maps)
        return BoxFeatures(batch, shape, words, road)

    def ordinary(self) -> PatchBatch:
        """Patches of hazard-free frames, on which text and image prompts are calibrated."""
        rows = self.ordinary_patches[None]
        no_boxes = rows.new_zeros(*rows.shape[:2], 4)
        return PatchBatch(no_boxes, rows[..., :-2], rows[..., -2], rows[..., -1], (1, len(rows[0])))
