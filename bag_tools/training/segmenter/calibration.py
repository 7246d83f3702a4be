"""Cross-validates the fusion, and sets the thresholds on scores and on hidden road."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bag_tools.scoring.quick import rank
from bag_tools.scoring.ranking import COCO
from bag_tools.training.segmenter.fusion_training import Case, fit_network
from bag_tools.training.segmenter.trials import LABELLED, PASTED, STREET, THRESHOLD_ONLY, Outputs
from bag_tools.training.validation import THRESHOLD
from ovood_ros.config import Config
from ovood_ros.frames import Result
from ovood_ros.segmenter.fitted import SegmenterParameters
from ovood_ros.segmenter.fusion import Fusion, FusionNetwork, FusionParameters
from ovood_ros.segmenter.visibility import hidden_share

DETECTOR_SHARE = 0.6
OFFSET_RANGE, OFFSET_STEP = (-3.0, 5.0), 0.05
"""The offsets are found by bisection."""
DISTRUSTED_SHARE = 0.01
"""The limit on hidden road is set so that it distrusts this share of the ordinary frames."""
MIN_HIDDEN_SHARE = 0.01
"""The limit is at least this, so that a single stray cell cannot reach it."""


@dataclass(frozen=True)
class Calibrated:
    networks: dict[int | None, FusionNetwork]
    """By the fold that each has not seen; the one under None has seen all."""
    p: SegmenterParameters
    report: dict[str, Any]


def figures(outputs: Sequence[Outputs], results: Sequence[Result]) -> dict[str, float]:
    ranking = rank([own.truth for own in outputs], [result.ranked for result in results])
    curve, objects = ranking.tradeoff, sum(len(own.truth.hazards_xyxy) for own in outputs)
    row = curve.at_threshold(THRESHOLD)
    values = {"frames": len(outputs), "false alarms": curve.false_alarms_per_frame[row]}
    if objects:
        values |= {"objects": objects, "found": curve.recalls[row]}
        values |= {"AP": ranking.average_precision(COCO), "AP50": ranking.average_precision([50])}
    return {name: round(float(value), 3) for name, value in values.items()}


def calibrate(
    outputs: Sequence[Outputs], p: SegmenterParameters, config: Config, rate: float, seed: int
) -> Calibrated:
    """`rate` is the false alarms a frame, on ordinary frames, that a score of 0.5 stands for."""
    cases = [Case.of(own, p.fusion.candidates) for own in outputs]
    fitted = [case for case in cases if case.outputs.kind != THRESHOLD_ONLY]
    folds: list[int | None] = [None, *sorted({case.outputs.fold for case in fitted})]
    networks = {
        fold: fit_network([case for case in fitted if case.outputs.fold != fold], seed)
        for fold in folds
    }

    def results(chosen: Sequence[Case], own: FusionParameters) -> list[Result]:
        """Each frame is judged by a network that has not seen it."""
        unseen = (None if c.outputs.kind == THRESHOLD_ONLY else c.outputs.fold for c in chosen)
        return [
            case.result(Fusion(networks[fold], own), config)
            for case, fold in zip(chosen, unseen, strict=True)
        ]

    def figures_of(chosen: Sequence[Case], own: FusionParameters) -> dict[str, float]:
        return figures([case.outputs for case in chosen], results(chosen, own))

    def tuned_on(chosen: Sequence[Case]) -> FusionParameters:
        """The detector alone may use a share of the false alarms, and the network the rest."""
        own = p.fusion.model_copy(update={"offset": np.inf})
        for name, allowed in (("detector_offset", DETECTOR_SHARE * rate), ("offset", rate)):
            low, high = OFFSET_RANGE
            while high - low > OFFSET_STEP:
                own = own.model_copy(update={name: (middle := (low + high) / 2)})
                few = figures_of(chosen, own)["false alarms"] <= allowed
                low, high = (low, middle) if few else (middle, high)
            own = own.model_copy(update={name: high})
        return own

    ordinary = [case for case in cases if case.outputs.kind in (STREET, THRESHOLD_ONLY)]
    fusion = tuned_on(ordinary)
    groups: dict[str, list[Case]] = {}
    for case in cases:
        name = "pasted objects" if case.outputs.kind == PASTED else case.outputs.origin
        groups[name] = [*groups.get(name, ()), case]
    report: dict[str, Any] = {
        "false_alarms_per_frame": rate,
        "left_out": {name: figures_of(own, fusion) for name, own in groups.items()},
        "false_alarms_left_out": {
            name: figures_of(own, tuned_on(others))["false alarms"]
            for name, own in groups.items()
            if own[0].outputs.kind not in (LABELLED, PASTED)
            and (others := [case for case in ordinary if case.outputs.origin != name])
        },
    }
    maps = [case.outputs.segmentation for case in ordinary]
    shares = [hidden_share(own, own.road) for own in maps if own]
    limit = max(float(np.quantile(shares, 1 - DISTRUSTED_SHARE)), MIN_HIDDEN_SHARE)
    return Calibrated(
        networks, p.model_copy(update={"fusion": fusion, "max_hidden_share": limit}), report
    )
