"""Runs Grounding DINO or OmDet-Turbo, by the library's forward or by the faster rewrite."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ovood_ros.detectors.deformable.library import Library, Pass
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.short_side import corners
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import graphed
from ovood_ros.runtime.pixels import cut_views, resize

MAX_BATCH = 4
"""The most passes in one batch. More take memory and are no faster."""
MAX_SIZES = 16
"""The number of view sizes whose position tables and CUDA graphs are cached."""


def _packed(boxes_cxcywh: Tensor, logits: Tensor) -> Tensor:
    """Returns (passes, queries, 4 + prompts): corners and scores, for one copy to the host."""
    return torch.cat([corners(boxes_cxcywh), logits.sigmoid().mT], dim=-1)


class _Plain:
    """The library's forward. It takes image and text together, so all work is in `decode`."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def encode_text(self, passes: Sequence[Pass]) -> Any:
        return passes

    def encode_image(self, views: Sequence[View]) -> Iterator[Any]:
        for view in views:
            left, top, right, bottom = view.region_xyxy
            yield view.rgb[top:bottom, left:right].copy(), self._library.size_wh(view)

    def decode(self, feature: Any, passes: Sequence[Pass]) -> Iterator[Tensor]:
        library, (rgb, size_wh) = self._library, feature
        for texts in passes:
            yield _packed(*library.proposals(library.forward(rgb, texts, size_wh), texts))


class _Fast:
    """The rewritten network. The backbone has its own CUDA graph, so that prompts share it."""

    def __init__(self, library: Library, runtime: Runtime) -> None:
        self._library, self._runtime = library, runtime
        settings = library.processor.image_processor
        mean, std = (
            torch.tensor(values, device=runtime.device)[:, None, None]
            for values in (settings.image_mean, settings.image_std)
        )
        self._gain = (settings.rescale_factor if settings.do_rescale else 1) / std
        self._offset = -mean / std
        self._rebuild()

    def _rebuild(self) -> None:
        """Rebuilds the network and its graphs together, since the graphs point into its tables."""
        network, runtime = self._library.rewritten(self._runtime), self._runtime
        gain, offset, levels = (
            self._gain,
            self._offset,
            self._library.model.config.num_feature_levels,
        )
        self._encode_text = network.encode_text
        self._encode_image = graphed(
            lambda pixels: network.encode_image(torch.addcmul(offset, pixels, gain)), runtime
        )
        self._decode = graphed(
            lambda *x: [_packed(*network.decode(x[:levels], *x[levels:]))], runtime
        )
        self._sizes: set[tuple[int, int]] = set()

    def encode_text(self, passes: Sequence[Pass]) -> Any:
        step = MAX_BATCH if self._runtime.graphs else 1
        return [self._encode_text(passes[i : i + step]) for i in range(0, len(passes), step)]

    def encode_image(self, views: Sequence[View]) -> Iterator[Any]:
        sizes = [self._library.size_wh(view) for view in views]
        if len(self._sizes.union(sizes)) > max(MAX_SIZES, len(sizes)):
            self._rebuild()
        self._sizes.update(sizes)
        for crop, size_wh in zip(cut_views(views, self._runtime.device), sizes, strict=True):
            yield self._encode_image(resize(crop, size_wh, "bilinear"))

    def decode(self, maps: Any, batches: Any) -> Iterator[Tensor]:
        for text in batches:
            yield from self._decode(*maps, *text)


class DeformableDetector:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.revision = library.revision
        self.set_runtime(Runtime(torch.device("cpu")))

    @torch.no_grad()
    def set_runtime(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.library.model.to(runtime.device)
        self._path = _Fast(self.library, runtime) if runtime.fast else _Plain(self.library)

    @torch.no_grad()
    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Any:
        passes = [list(texts)] if joint else [[text] for text in texts]
        for one in passes:
            self.library.tokens(one)
        return self._path.encode_text(passes)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Any]:
        return list(self._path.encode_image(views))

    @torch.no_grad()
    def detect(self, features: Sequence[Any], prompts: Any) -> list[Proposals]:
        queued = [torch.cat(list(self._path.decode(feature, prompts))) for feature in features]
        return [
            Proposals(found[..., :4].numpy(), found[..., 4:].mT.flatten(0, 1).numpy())
            for found in map(Tensor.cpu, queued)
        ]
