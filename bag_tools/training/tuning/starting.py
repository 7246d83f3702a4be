"""The config and the learned prompt that a fit starts from."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from bag_tools.runs.folder import CONFIG, Run
from bag_tools.training.examples import is_run
from bag_tools.training.fit import check_embeds
from ovood_ros.config import Config
from ovood_ros.config.keys import changed
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.heads.weights import SHIPPED, read_learned
from ovood_ros.prompts.parsing import parse_prompt, parse_prompts
from ovood_ros.runtime.device import choose_runtime


def _learned_names(config: Config) -> list[str]:
    return [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]


def config_of_runs(data: Sequence[Path]) -> Path | None:
    """The config file of the last run among the inputs that used a learned prompt."""
    runs = [path for path in data if is_run(path) and _learned_names(Run(path).config)]
    return runs[-1] / CONFIG if runs else None


def detector_of(config: Config) -> EmbeddingDetector:
    """Ready to be compared with a prompt's file. A pipeline then chooses its faster path."""
    check_embeds(config)
    detector = load_detector(config.detector)
    detector.set_runtime(choose_runtime(config.device, config.precision, config.fast).plain())
    return cast(EmbeddingDetector, detector)


def starting_prompt(config: Config, detector: EmbeddingDetector) -> str | None:
    """An earlier fit that the config names, so that what it learned is kept; else the shipped one.

    For a detector that the shipped one does not suit, it is the config's own, if there is one.
    """
    names = [name for name in _learned_names(config) if name != SHIPPED]
    earlier = [name for name in names if read_learned(name).replaces_shipped]
    shipped = [SHIPPED] * read_learned(SHIPPED).suits(detector)
    return next(iter([*earlier, *shipped, *names]), None)


def prompts_beside(config: Config, start: str) -> list[str]:
    """The config's entries that a file fitted from `start` does not replace."""
    replaced = {("learned", start), ("learned", SHIPPED)}
    prompts = {entry: parse_prompt(entry) for entry in config.prompts}
    return [entry for entry, own in prompts.items() if (own.kind, own.value) not in replaced]


def fitting_config(config: Config, start: str) -> Config:
    """With `start` as its only prompt, and the settings that all cameras share."""
    keys = {"prompts": [f"learned:{start}"], "calibrate": True, "combine": "max", "cameras": []}
    return changed(config.model_copy(update={"camera": {}}), {**keys, "rank_below_threshold": True})
