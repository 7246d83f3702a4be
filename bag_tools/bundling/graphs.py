"""The graphs of a bundle. Each calls the code that runs in torch, for one view of any size."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bag_tools.bundling.tracing import Traceable
from ovood_ros.bundle.graph import RANKED_OUTPUT
from ovood_ros.bundle.pixels import picture_of
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.owl import Owl
from ovood_ros.detectors.protocol import Patches
from ovood_ros.frames import View
from ovood_ros.heads.patches import PatchBatch, hidden_states
from ovood_ros.road.on_torch import TorchRoadHeads
from ovood_ros.scorers.building import HeadBuilder, LiveInputs
from ovood_ros.scorers.on_torch import run_heads
from ovood_ros.segmenter.decoder import Logits
from ovood_ros.segmenter.network import Network
from ovood_ros.segmenter.views import PATCH_PX, in_windows

GRIDS_HW = (7, 11), (3, 5)
"""In patches: of the example, and of the reference. That one is small, so the check is quick, and
the heads keep all of its boxes, whichever way a provider breaks ties."""


def _pictures(patch_px: int) -> list[Tensor]:
    view = View.whole(probe_picture((640, 360)))
    sizes_wh = [(columns * patch_px, rows * patch_px) for rows, columns in GRIDS_HW]
    return [torch.from_numpy(picture_of(view, size_wh)) for size_wh in sizes_wh]


@torch.no_grad()
def probe_patches(detector: Owl) -> list[Patches]:
    return [detector.encode_picture(pixels) for pixels in _pictures(detector.patch_px)]


def detector_graph(detector: Owl) -> Traceable:
    fields = "boxes_xyxy", "embeddings", "logit_shift", "logit_scale", "hidden"

    def encode(pixels: Tensor) -> list[Tensor]:
        patches = detector.encode_picture(pixels)
        return [getattr(patches, field) for field in fields]

    example, reference = ({"pixels": pixels} for pixels in _pictures(detector.patch_px))
    return Traceable("detector", encode, example, reference, fields)


def text_graph(detector: Owl) -> Traceable:
    def encode(ids: Tensor, mask: Tensor) -> list[Tensor]:
        return [detector.encode_tokens(ids, mask)]

    tokens = (detector.library.token_ids([text]) for text in ("box", "a lost tyre on the road"))
    example, reference = ({"ids": ids, "mask": mask} for ids, mask in tokens)
    return Traceable("text", encode, example, reference, ["embeddings"])


def road_graph(heads: TorchRoadHeads, views: Sequence[Patches]) -> Traceable:
    def find(hidden: Tensor) -> list[Tensor]:
        return [heads.roads_in(hidden), heads.any_road_in(hidden)]

    example, reference = ({"hidden": hidden_states([view])} for view in views)
    return Traceable("road", find, example, reference, ["roads", "any_road"])


def heads_graph(build: HeadBuilder, road: TorchRoadHeads, views: Sequence[Patches]) -> Traceable:
    """`build` has several text and background prompts. The reference has one fewer of each."""

    def score(*inputs: Tensor) -> list[Tensor]:
        count = len(LiveInputs._fields)
        return run_heads(build(LiveInputs(*inputs[:count])), *inputs[count:])

    def inputs_of(view: Patches, live: LiveInputs) -> dict[str, Tensor]:
        batch = PatchBatch.of([view])._asdict()
        del batch["grid_hw"]
        surface = road.roads_in(hidden_states([view]))
        return {**live._asdict(), **batch, "road": surface.sqrt(), "surface": surface}

    fewer = LiveInputs(*(tensor[1:] for tensor in build.inputs))
    example, reference = map(inputs_of, views, (build.inputs, fewer))
    return Traceable("heads", score, example, reference, [RANKED_OUTPUT])


def segmenter_graph(network: Network) -> Traceable:
    example, reference = (
        {"pixels": in_windows(pixels.repeat(1, 1, 1, windows), windows)}
        for pixels, windows in zip(_pictures(PATCH_PX), (3, 2), strict=True)
    )
    return Traceable("segmenter", network.forward, example, reference, Logits._fields)
