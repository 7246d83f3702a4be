"""A learned prompt for each fold, fitted without that fold.

The shipped prompt was fitted on the labelled frames, so its scores on them are too good. A fusion
that learned from those scores would trust the detector too much.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bag_tools.files import atomic
from bag_tools.training.examples import Example
from bag_tools.training.fit import Fitter
from bag_tools.training.validation import offset_for
from ovood_ros.heads.weights import SHIPPED, LearnedPrompt, read_learned


def fold_prompts(
    fitter: Fitter,
    examples: Sequence[Example],
    threshold_frames: Sequence[Example],
    variations: int,
    folder: Path,
) -> dict[int, LearnedPrompt]:
    """Each is calibrated to the shipped prompt's rate of false alarms, and kept in `folder`.

    Without `threshold_frames`, each takes the shipped prompt's offset.
    """
    shipped, prompts = read_learned(SHIPPED), {}
    samples = cache(lambda: fitter.gather(examples, variations).samples)
    calibration = cache(lambda: fitter.encode_frames(threshold_frames, shipped))
    for fold in sorted({example.fold for example in examples}):
        if not (path := folder / f"prompt_without_{fold}.safetensors").exists():
            learned = fitter.learn([sample for sample in samples() if sample.fold != fold])
            offset, rate = (
                float(shipped.heads.hazard.offset),
                shipped.report["false_alarms_per_frame"],
            )
            if threshold_frames:
                offset = offset_for(fitter.evaluate(calibration(), learned), rate)
            learned.heads.hazard.offset.fill_(offset)
            with atomic(path) as scratch:
                scratch.write_bytes(learned.to_bytes())
        prompts[fold] = read_learned(str(path))
    return prompts
