"""Runs a prompt once for each frame, however many ensembles it is a part of."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ovood_ros.detectors.protocol import Detector, Proposals
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime

Pass = tuple[tuple[str, ...], bool]
"""The arguments of `encode_prompts` for one pass."""


class SharedPasses:
    """Wraps a detector whose prompts each cost a pass through much of the model."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self.runtime, self.revision = detector, detector.runtime, detector.revision
        self._encoded: dict[Pass, Any] = {}
        self._proposals: dict[tuple[int, Pass], Proposals] = {}

    def set_runtime(self, runtime: Runtime) -> None:
        self._detector.set_runtime(runtime)
        self.runtime, self._encoded = runtime, {}

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> list[Pass]:
        groups = [texts] if joint else [[text] for text in texts]
        passes = [(tuple(group), joint) for group in groups]
        for one in passes:
            if one not in self._encoded:
                self._encoded[one] = self._detector.encode_prompts(*one)
        return passes

    def encode_views(self, views: Sequence[View]) -> Sequence[Any]:
        self._proposals.clear()
        self._features = self._detector.encode_views(views)  # Held, so that their ids stay theirs.
        return self._features

    def detect(self, features: Sequence[Any], prompts: list[Pass]) -> list[Proposals]:
        return [_stacked([self._once(view, one) for one in prompts]) for view in features]

    def _once(self, features: Any, one: Pass) -> Proposals:
        key = id(features), one
        if key not in self._proposals:
            self._proposals[key] = self._detector.detect([features], self._encoded[one])[0]
        return self._proposals[key]


def _stacked(parts: Sequence[Proposals]) -> Proposals:
    return Proposals(
        np.concatenate([part.boxes_xyxy for part in parts]),
        np.concatenate([part.scores for part in parts]),
    )
