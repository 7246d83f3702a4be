"""The detector: the library's own forward when plain, and the rewritten network when fast."""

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
"""Passes at a time; more take memory and gain nothing."""
MAX_SIZES = 16
"""Sizes of view whose tables and graphs are kept."""


def _packed(boxes_cxcywh: Tensor, logits: Tensor) -> Tensor:
    """(passes, queries, 4 + prompts), so that one copy brings it to the host."""
    return torch.cat([corners(boxes_cxcywh), logits.sigmoid().mT], dim=-1)


class _Plain:
    def __init__(self, library: Library) -> None:
        self._library = library

    def read(self, passes: Sequence[Pass]) -> Any:
        return passes

    def see(self, views: Sequence[View]) -> Iterator[Any]:
        for view in views:
            left, top, right, bottom = view.region_xyxy
            yield view.rgb[top:bottom, left:right].copy(), self._library.size_wh(view)

    def find(self, feature: Any, passes: Sequence[Pass]) -> Iterator[Tensor]:
        library, (rgb, size_wh) = self._library, feature
        for texts in passes:
            yield _packed(*library.proposals(library.forward(rgb, texts, size_wh), texts))


class _Fast:
    """On CUDA, one graph for the backbone and one for the rest, so that prompts share the first."""

    def __init__(self, library: Library, runtime: Runtime) -> None:
        self._library, self._runtime = library, runtime
        settings = library.processor.image_processor
        mean, std = (
            torch.tensor(values, device=runtime.device)[:, None, None]
            for values in (settings.image_mean, settings.image_std)
        )
        self._gain = (settings.rescale_factor if settings.do_rescale else 1) / std
        self._offset = -mean / std
        self._start()

    def _start(self) -> None:
        """Graphs point into the network's tables for each size, so both go together."""
        network, runtime = self._library.rewritten(self._runtime), self._runtime
        gain, offset, levels = (
            self._gain,
            self._offset,
            self._library.model.config.num_feature_levels,
        )
        self._read = network.read
        self._see = graphed(
            lambda pixels: network.see(torch.addcmul(offset, pixels, gain)), runtime
        )
        self._find = graphed(lambda *x: [_packed(*network.find(x[:levels], *x[levels:]))], runtime)
        self._sizes: set[tuple[int, int]] = set()

    def read(self, passes: Sequence[Pass]) -> Any:
        step = MAX_BATCH if self._runtime.graphs else 1
        return [self._read(passes[i : i + step]) for i in range(0, len(passes), step)]

    def see(self, views: Sequence[View]) -> Iterator[Any]:
        sizes = [self._library.size_wh(view) for view in views]
        if len(self._sizes.union(sizes)) > max(MAX_SIZES, len(sizes)):
            self._start()
        self._sizes.update(sizes)
        for crop, size_wh in zip(cut_views(views, self._runtime.device), sizes, strict=True):
            yield self._see(resize(crop, size_wh, "bilinear"))

    def find(self, maps: Any, batches: Any) -> Iterator[Tensor]:
        for text in batches:
            yield from self._find(*maps, *text)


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
        return self._path.read(passes)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Any]:
        return list(self._path.see(views))

    @torch.no_grad()
    def detect(self, features: Sequence[Any], prompts: Any) -> list[Proposals]:
        queued = [torch.cat(list(self._path.find(feature, prompts))) for feature in features]
        return [
            Proposals(found[..., :4].numpy(), found[..., 4:].mT.flatten(0, 1).numpy())
            for found in map(Tensor.cpu, queued)
        ]
