"""Fits the classifier that says whether a view shows a road.

    python -m bag_tools.training.in_view FOLDER... --out in_view.safetensors

Each folder holds street pictures of one origin. Pictures with no road are generated from them.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from bag_tools.sources import find_sources
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.scenarios import DEMO
from bag_tools.training.augmentation import Scene, varied, weathered, window
from bag_tools.training.blind import BLIND, LOWEST_COVER, through_another_camera
from ovood_ros.detections import Pixels
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.frames import View
from ovood_ros.heads.in_view import pooled
from ovood_ros.heads.weights import SHIPPED, load_learned
from ovood_ros.pipeline import Pipeline

SIZES_WH = ((768, 448), (512, 288), (512, 288), (768, 384), (768, 576), (512, 384), (448, 768))
RENDERED_FRAMES = 10
MIN_VARIED = 120
"""The least number of augmented views of each origin, so that a small one counts too."""
PITCHED_SHARE = 0.4
"""At least this share of the pictures is also cropped as by a camera that looks down."""
BLIND_PER_KIND = 160
WEIGHT_DECAY = 0.003
PLAIN, VARIED = "plain", "varied"
_NO_BOXES = np.zeros((0, 4), np.float32)


@dataclass(frozen=True)
class Sample:
    origin: str
    kind: str
    """`PLAIN` or `VARIED` for a view with a road, else a key of `BLIND`."""
    features: Tensor

    @property
    def shows_road(self) -> bool:
        return self.kind not in BLIND


class Sampler:
    def __init__(self, detector: EmbeddingDetector, random: Generator) -> None:
        self._detector, self._random = detector, random
        self._road = load_learned(SHIPPED, detector).heads.road
        self._low_roads: list[tuple[str, Pixels]] = []

    def _hidden(self, rgb: Pixels, size_wh: tuple[int, int]) -> Tensor:
        [patches] = self._detector.encode_views([View.whole(rgb, size_wh)])
        return patches.hidden.reshape(1, *patches.grid_hw, -1)

    def _sample(self, origin: str, kind: str, rgb: Pixels) -> Sample:
        hidden = self._hidden(rgb, (rgb.shape[1], rgb.shape[0]))
        return Sample(origin, kind, pooled(hidden)[0].cpu())

    def _size_wh(self) -> tuple[int, int]:
        return SIZES_WH[self._random.integers(len(SIZES_WH))]

    def streets(self, origin: str, folder: Path) -> Iterator[Sample]:
        """Each picture as it is, then cropped, with objects pasted on, and by other cameras."""
        source, random = find_sources([folder])[0], self._random
        for shot in source.frames():
            rgb = shot.decode()
            hidden = self._hidden(rgb, SIZES_WH[0])
            yield Sample(origin, PLAIN, pooled(hidden)[0].cpu())
            road = cv2.resize(self._road(hidden)[0, 0].cpu().numpy(), rgb.shape[1::-1]) > 0.5
            if not road[: int(LOWEST_COVER * len(road))].any():
                self._low_roads.append((origin, rgb))
            scene = Scene(rgb, _NO_BOXES, road, _NO_BOXES)
            for _ in range(-(-MIN_VARIED // len(source.chosen))):
                view = varied(scene, self._size_wh(), random.random() < 0.15, [], random)
                # The estimate of the whole picture says whether this crop has kept some road.
                if view.road is not None and view.road.mean() > 0.08:
                    yield self._sample(origin, VARIED, through_another_camera(view.rgb, random))
            if random.random() < max(PITCHED_SHARE, MIN_VARIED / len(source.chosen) / 2):
                yield self._sample(origin, VARIED, self._pitched_down(scene))

    def _pitched_down(self, scene: Scene) -> Pixels:
        """The horizon is near the top edge, as for a camera high on a shuttle or a truck."""
        assert scene.road is not None
        height, width = scene.road.shape
        horizon = int(scene.road.any(axis=1).argmax())
        top = max(0, int(horizon - self._random.uniform(0, 0.4) * (height - horizon)))
        span = int(width * self._random.uniform(0.6, 1))
        left = int(self._random.integers(width - span + 1))
        view = window(scene, (left, top, left + span, height), self._size_wh())
        return weathered(view.rgb, self._random)

    def blind(self) -> Iterator[Sample]:
        """Call it after `streets`. A picture has the origin of the street that it was made from."""
        random = self._random
        for kind, generate in BLIND.items():
            for _ in range(BLIND_PER_KIND):
                origin, street = self._low_roads[random.integers(len(self._low_roads))]
                small: Any = cv2.resize(street, self._size_wh(), interpolation=cv2.INTER_AREA)
                rgb = generate(small, random)
                for change in (weathered, through_another_camera):
                    rgb = change(rgb, random) if random.random() < 0.5 else rgb
                yield self._sample(origin, kind, rgb)


def gather(folders: Sequence[Path]) -> list[Sample]:
    """Samples the folders, the synthetic drive (for simulators) and views with no road."""
    sampler = Sampler(cast(EmbeddingDetector, Pipeline().detector), np.random.default_rng(0))
    samples = [sample for folder in folders for sample in sampler.streets(folder.name, folder)]
    with tempfile.TemporaryDirectory() as scratch:
        drive = Path(scratch, "drive")
        write_bag(replace(DEMO, rate_hz=RENDERED_FRAMES / DEMO.duration_s), drive)
        samples += sampler.streets("rendered", drive)
    return [*samples, *sampler.blind()]


def train(samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
    """Logistic regression: the weight and the bias of a `RoadInView`."""
    features = torch.stack([sample.features for sample in samples])
    labels = torch.tensor([float(sample.shows_road) for sample in samples])
    mean, spread = features.mean(0), features.std(0)
    features = (features - mean) / spread
    weight, bias = torch.zeros_like(mean, requires_grad=True), torch.zeros((), requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = binary_cross_entropy_with_logits(features @ weight + bias, labels)
        value = value + WEIGHT_DECAY * weight.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return (weight / spread).detach(), (bias - (weight / spread) @ mean).detach()


def errors_left_out(samples: Sequence[Sample]) -> dict[str, str]:
    """How many views are misjudged, of each origin or kind that the fit has not seen."""
    errors = {}
    for name in dict.fromkeys([*(sample.origin for sample in samples), *BLIND]):
        weight, bias = train([s for s in samples if name not in (s.origin, s.kind)])
        tested = [s for s in samples if s.kind == name or (s.origin, s.kind) == (name, PLAIN)]
        wrong = sum(bool(s.features @ weight + bias > 0) != s.shows_road for s in tested)
        errors[name] = f"{wrong} of {len(tested)}"
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists already")
    samples = gather(options.folders)
    for name, errors in errors_left_out(samples).items():
        print(f"{name}, left out: {errors} misjudged")
    weight, bias = train(samples)
    save_file({"weight": weight, "bias": bias}, options.out)


if __name__ == "__main__":
    main()
