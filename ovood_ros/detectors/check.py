"""The warm-up check: a fast path runs only if it agrees with the plain one."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.protocol import Detector, EmbeddingDetector, Proposals
from ovood_ros.frames import STEP_PX, View

if TYPE_CHECKING:
    from ovood_ros.runtime.device import Runtime

logger = logging.getLogger(__name__)

TOP = 20
MAX_BOX_SHIFT = 0.02
MAX_LOGIT_SHIFT = 0.5
LARGE_AREA_PX, SHRUNK_AREA_PX = 768 * 448, 448 * 256
"""On a CPU, a view over the first area is shrunk to the second for the check. A CPU captures no
graph for a particular size, and a plain pass at full size can take 12 s."""


def probe_picture(size_wh: tuple[int, int]) -> Pixels:
    """Returns a fixed test picture: coloured blocks to detect, on a noisy gradient."""
    random = np.random.default_rng(0)
    width, height = size_wh
    gradient = np.linspace(190, 70, height).astype(np.uint8)[:, None, None]
    rgb: Pixels = gradient + random.integers(0, 12, (height, width, 3), np.uint8)
    for x, y, side in random.uniform((0, 0.3, 0.03), (0.9, 0.9, 0.12), (8, 3)):
        top, left, side_px = int(y * height), int(x * width), int(side * height)
        rgb[top : top + side_px, left : left + side_px] = random.integers(0, 256, 3)
    return rgb


def disagreement(plain: Proposals, fast: Proposals) -> str:
    """How the best boxes differ, or "" if they agree. Rows may come in another order."""
    if not (np.isfinite(fast.scores).all() and np.isfinite(fast.boxes_xyxy).all()):
        return "its output is not finite"
    best = plain.boxes_xyxy[0][np.argsort(-plain.scores[0])[:TOP]]
    (_, expected), (shifts, logits) = _found_at(best, plain), _found_at(best, fast)
    if (shift := np.median(shifts)) > MAX_BOX_SHIFT:
        return f"boxes move by {shift:.1%} of the view"
    if (shift := np.median(np.abs(logits - expected))) > MAX_LOGIT_SHIFT:
        return f"logits move by {shift:.2f}"
    return ""


def _found_at(boxes_xyxy: Floats, found: Proposals) -> tuple[Floats, Floats]:
    """For each box, the distance to the nearest proposal, and the best logit of those near it.

    Many anchors give almost the same box, so the nearest alone may be another one's.
    """
    shifts = np.abs(boxes_xyxy[:, None] - found.boxes_xyxy[0]).max(axis=2)
    nearest = shifts.min(axis=1)
    near = shifts <= np.maximum(nearest, MAX_BOX_SHIFT)[:, None]
    scores = np.where(near, found.scores[0], 0).max(axis=1).clip(1e-6, 1 - 1e-6)
    return nearest, np.log(scores / (1 - scores))


def _shrunk(view: View, detector: Detector) -> View:
    """Returns the view at a size that a CPU can check quickly."""
    limit_px = detector.max_side_px if isinstance(detector, EmbeddingDetector) else math.inf
    if view.size_wh and (math.prod(view.size_wh) <= LARGE_AREA_PX or max(view.size_wh) > limit_px):
        return view  # The detector should refuse an oversized view now, not at the first frame.
    left, top, right, bottom = view.region_xyxy
    size_wh = view.size_wh or (right - left, bottom - top)
    scale = min(math.sqrt(SHRUNK_AREA_PX / math.prod(size_wh)), limit_px / max(size_wh))
    width, height = (max(1, round(side * scale) // STEP_PX) * STEP_PX for side in size_wh)
    return replace(view, size_wh=(width, height))


def start_checked(detector: Detector, runtime: Runtime, views: Sequence[View], text: str) -> str:
    """Put the detector on `runtime`; failing that, on it in float32, or else on the plain one.

    Returns why a slower path runs than was asked for, on this device or for want of a GPU, or "".
    """

    def run(chosen: Runtime, shown: Sequence[View]) -> list[Proposals]:
        detector.set_runtime(chosen)
        return detector.detect(detector.encode_views(shown), detector.encode_prompts([text]))

    def failure(chosen: Runtime, shown: Sequence[View], plain: list[Proposals]) -> str:
        if chosen == runtime.plain():
            return ""
        try:
            return next(filter(None, map(disagreement, plain, run(chosen, shown))), "")
        except Exception as error:  # Whatever breaks a kernel or a capture, the plain path works.
            return f"{type(error).__name__}: {error}".partition("\n")[0]

    small = [_shrunk(view, detector) for view in views] if runtime.device.type == "cpu" else views
    # A shrunk picture may show the model nothing but noise, so only the real size can fail it.
    if small != views and not failure(runtime, small, run(runtime.plain(), small)):
        return runtime.fallback
    plain = run(runtime.plain(), views)
    if not (reason := failure(runtime, views, plain)):
        return runtime.fallback
    exact = replace(runtime, precision="float32")
    if runtime == exact or failure(exact, views, plain):
        detector.set_runtime(runtime.plain())
    logger.warning(
        "the fast path fails its check in %s (%s); the %s float32 path runs",
        runtime.precision,
        reason,
        "fast" if detector.runtime.fast else "plain",
    )
    return "; ".join(filter(None, (runtime.fallback, reason)))
