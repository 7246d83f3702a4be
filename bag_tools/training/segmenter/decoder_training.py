"""Trains the segmenter's decoder. A run that is broken off goes on to the same weights."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from bag_tools.files import atomic
from bag_tools.training.feature_cache import Progress
from bag_tools.training.segmenter.batches import Batch
from ovood_ros.runtime.device import Runtime
from ovood_ros.segmenter.decoder import Decoder, Logits

LEARNING_RATE, WEIGHT_DECAY, WARM_UP_STEPS = 2e-3, 0.05, 60
BATCH_NORM_STEPS = 400
"""Then its statistics are fixed, since those of whole and of zoomed views differ."""
AVERAGING = 0.99
"""The result is a moving average of the weights, with this decay."""
STEPS_PER_BATCH, REPLAYED_BATCHES = 3, 64
"""Features cost more than a step does, so each new batch is followed by recent ones."""
HARD_SHARE = 0.003
"""The share of the cells with the highest loss, which count a second time."""
SAVE_EVERY = 50


def loss_of(logits: Logits, batch: Batch) -> Tensor:
    errors = cross_entropy(logits.anomaly, batch.anomaly, batch.weight, reduction="none")
    hard = errors.flatten().topk(int(HARD_SHARE * errors.numel()), sorted=False).values
    found, truth = logits.anomaly.sigmoid(), batch.anomaly
    shared, total = (batch.weight * found * truth).sum(), (batch.weight * (found + truth)).sum()
    dice = 1 - (2 * shared + 1) / (total + 1)
    known = (~batch.hidden.isnan()).float()
    hidden = cross_entropy(logits.hidden, batch.hidden.nan_to_num(), known)
    road = cross_entropy(logits.road, batch.road)
    return 10 * errors.mean() + 0.05 * hard.mean() + dice + hidden + road


class Trainer:
    """One decoder with its optimiser."""

    def __init__(
        self, runtime: Runtime, seed: int, checkpoint: Path, left_out: int | None = None
    ) -> None:
        """It never learns from the fold `left_out`, and goes on from `checkpoint` if it exists."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.decoder = Decoder().to(runtime.device).to(memory_format=torch.channels_last)
        # Few pixels are anomalous, so the map starts near 0.
        nn.init.constant_(self.decoder.get_parameter("middle_logit.bias"), -4)
        average = get_ema_multi_avg_fn(AVERAGING)
        self.averaged = AveragedModel(self.decoder, multi_avg_fn=average, use_buffers=True)
        self._optimiser = torch.optim.AdamW(
            self.decoder.parameters(),
            LEARNING_RATE,
            (0.9, 0.98),
            weight_decay=WEIGHT_DECAY,
            fused=True,
        )
        self._runtime, self._left_out, self.checkpoint, self.steps = (
            runtime,
            left_out,
            checkpoint,
            0,
        )
        if checkpoint.exists():
            self.load(checkpoint)

    def step(self, batch: Batch, rate_share: float) -> None:
        batch = batch.without(self._left_out)
        self.decoder.train(self.steps < BATCH_NORM_STEPS)
        self.steps += 1
        rate = LEARNING_RATE * rate_share * min(self.steps / WARM_UP_STEPS, 1)
        self._optimiser.param_groups[0]["lr"] = rate
        # Unlike float16, bfloat16 needs no scaling of the loss.
        reduced = self._runtime.dtype != torch.float32
        with torch.autocast(self._runtime.device.type, torch.bfloat16, enabled=reduced):
            logits = self.decoder(batch.features, batch.pixels)
        loss = loss_of(logits, batch)
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.decoder.parameters(), 1)
        self._optimiser.step()
        self.averaged.update_parameters(self.decoder)

    def save(self) -> None:
        parts = self.decoder, self.averaged, self._optimiser
        with atomic(self.checkpoint) as scratch:
            torch.save([self.steps, *(part.state_dict() for part in parts)], scratch)

    def load(self, path: Path) -> None:
        self.steps, decoder, averaged, optimiser = torch.load(path, "cpu", weights_only=True)
        self.decoder.load_state_dict(decoder)
        self.averaged.load_state_dict(averaged)
        self._optimiser.load_state_dict(optimiser)


def train(
    trainers: Sequence[Trainer],
    make_batch: Callable[[int], Batch],
    batches: range,
    rate_share: Callable[[int], float],
    progress: Progress,
) -> None:
    """Trains on these batch numbers. A thread makes the next batches while the decoders learn."""
    made: dict[int, Future[Batch]] = {}
    with ThreadPoolExecutor(1) as maker, ThreadPoolExecutor(2) as learners:

        def batch(number: int) -> Future[Batch]:
            if number not in made:
                made[number] = maker.submit(make_batch, number)
            return made[number]

        done = min(own.steps for own in trainers) // STEPS_PER_BATCH
        for number in progress(range(done, batches.stop), "training"):
            oldest = max(number - REPLAYED_BATCHES, batches.start)
            made.pop(oldest - 1, None)
            again = np.random.default_rng(number).integers(oldest, number + 1, STEPS_PER_BATCH - 1)
            wanted = [batch(n) for n in (number, *again.tolist())]
            for ahead in range(number + 1, min(number + 4, batches.stop)):
                batch(ahead)
            save = (number + 1) % SAVE_EVERY == 0 or number + 1 == batches.stop
            ready = [own.result() for own in wanted]
            learn = partial(_learn, batches=ready, rate_share=rate_share(number), save=save)
            # After a break, one trainer may have been saved later than another.
            list(learners.map(learn, [t for t in trainers if t.steps == number * STEPS_PER_BATCH]))


def _learn(trainer: Trainer, batches: Sequence[Batch], rate_share: float, save: bool) -> None:
    for batch in batches:
        trainer.step(batch, rate_share)
    if save:
        trainer.save()
