"""The detectors. A model's module, and torch with it, is imported only when it is loaded."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from ovood_ros.config.detectors import DETECTORS

if TYPE_CHECKING:
    from types import ModuleType

    from ovood_ros.config.schema import DetectorConfig
    from ovood_ros.detectors.protocol import Detector


def module_of(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{DETECTORS[name].module}")


def load_detector(config: DetectorConfig) -> Detector:
    """The detector in float32 on the CPU, ready for `set_runtime`."""
    detector: Detector = module_of(config.name).load(config)
    return detector
