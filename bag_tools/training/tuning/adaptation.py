"""`ovood fit --adapt`: trains the segmenter's decoder on, with the user's frames as backgrounds."""

import copy
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import avg_pool2d

from bag_tools.training.feature_cache import Progress
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.batches import NO_FOLD, SHAPES, Batch, object_weights
from bag_tools.training.segmenter.decoder_training import learn, training_precision
from bag_tools.training.segmenter.synthesis import region
from bag_tools.training.tuning.obstacles import with_obstacles
from ovood_ros.segmenter.decoder import FINE_PX, Decoder
from ovood_ros.segmenter.segmenter import Segmenter

BATCHES, VIEWS = 160, 4
STEPS_PER_BATCH, REPLAYED_BATCHES = 4, 64
"""Features cost more than a step does, so each new batch is followed by recent ones."""
LEARNING_RATE, WARM_UP_SHARE = 1.5e-3, 0.15


def adapt_decoder(
    segmenter: Segmenter, frames: Sequence[Background], random: Generator, progress: Progress
) -> Decoder:
    """Its batch norms keep their statistics, and its road and hidden maps their old answers."""
    runtime = segmenter.network.runtime
    decoder = copy.deepcopy(segmenter.weights.decoder).to(runtime.device).requires_grad_(True)
    decoder.to(memory_format=torch.channels_last)
    frames = [replace(frame, rgb=cache(frame.rgb)) for frame in frames]
    optimiser = torch.optim.Adam(decoder.parameters(), betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        LEARNING_RATE,
        BATCHES * STEPS_PER_BATCH,
        pct_start=WARM_UP_SHARE,
        cycle_momentum=False,
    )
    recent: deque[Batch] = deque(maxlen=REPLAYED_BATCHES)
    for number in progress(range(BATCHES), "adapting"):
        recent.append(_batch(number, frames, segmenter, random))
        for row in (-1, *random.integers(len(recent), size=STEPS_PER_BATCH - 1)):
            learn(decoder, optimiser, recent[row], runtime)
            schedule.step()
    return decoder.requires_grad_(False).cpu()


def _batch(
    number: int, frames: Sequence[Background], segmenter: Segmenter, random: Generator
) -> Batch:
    (size_wh, zoomed), views, network = SHAPES[number % len(SHAPES)], [], segmenter.network
    for row in random.integers(len(frames), size=VIEWS):
        part = region(frames[row], frames[row].rgb().shape, size_wh, zoomed, random)
        rgb, canvas = with_obstacles(frames[row], part, size_wh, int(random.integers(2, 9)), random)
        exposed = (rgb * np.exp(random.normal(0, 0.1))).clip(0, 255)
        view = np.dstack([exposed, canvas.anomaly, canvas.unsure])
        views.append(view[:, :: random.choice([1, -1])])
    planes = torch.from_numpy(np.stack(views, dtype=np.float32)).movedim(-1, 1)
    anomaly, unsure = avg_pool2d(planes[:, 3:], FINE_PX).clamp(0, 1).split(1, dim=1)
    weights = np.stack([object_weights(own[0].numpy()) for own in anomaly])
    weight = torch.from_numpy(weights)[:, None] * (1 - unsure)
    device = network.runtime.device
    pixels = network.backbone.normalise(planes[:, :3].to(device))
    pixels = pixels.contiguous(memory_format=torch.channels_last)
    [features] = network.backbone([pixels])
    with torch.no_grad(), training_precision(network.runtime):
        old = segmenter.weights.decoder(features, pixels)
    labels = anomaly.to(device), weight.to(device), old.road.sigmoid(), old.hidden.sigmoid()
    return Batch(features, pixels, *labels, torch.full((VIEWS,), NO_FOLD))
