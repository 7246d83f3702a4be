"""With labels: the figures' differences, and the frames that they come from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bag_tools.scoring.metrics import POOLED, Metrics, interval
from bag_tools.scoring.ranking import COCO, Ranking, draws
from ovood_ros.detections import Floats

AP_PERCENTS: dict[str, Sequence[int]] = {"AP": COCO, "AP50": [50], "AP75": [75], "AP10": [10]}
LOWER_IS_BETTER = ("false_alarms_per_frame",)
ROUNDING = 1e-9
"""A loss of exactly the limit passes, whichever way the subtraction rounds."""
RESAMPLED = (*AP_PERCENTS, "recall", *LOWER_IS_BETTER)
OTHERS = (
    *("APS", "APM", "APL", "AR10", "recall_at_rate", "TP", "FP", "FN"),
    *("mAP_b", "AR_n", "WI", "AOSE", "frames_untrusted", "frames_failed"),
)


def differences(a: Metrics, b: Metrics) -> dict[str, dict[str, Any]]:
    """Returns B minus A for each figure. Both use the same bootstrap samples, so noise cancels."""
    drawn_a, drawn_b = _resampled(a.ranking), _resampled(b.ranking)
    rows = {}
    for key in (*RESAMPLED, *OTHERS):
        one, other = a.groups[POOLED].get(key), b.groups[POOLED].get(key)
        if one is not None and other is not None:
            low, high = interval(drawn_b[key] - drawn_a[key]) if key in drawn_a else (None, None)
            rows[key] = {"A": one, "B": other, "difference": other - one, "low": low, "high": high}
    return rows


def _resampled(ranking: Ranking) -> dict[str, Floats]:
    weights, (true, false, missed) = draws(len(ranking.frames)), _counts(ranking)
    with np.errstate(invalid="ignore"):
        return {
            **{key: ranking.resampled_ap(percents=p) for key, p in AP_PERCENTS.items()},
            "recall": weights @ true / (weights @ (true + missed)),
            "false_alarms_per_frame": weights
            @ (false * ranking.trusted)
            / (weights @ ranking.trusted),
        }


def _counts(ranking: Ranking) -> Any:
    """TP, FP and FN: (3, frames)."""
    outcome, objects = ranking.outcome, ranking.object_frame
    parts = objects[outcome.found], ranking.box_frame[outcome.false_alarms], objects[outcome.missed]
    return np.array([np.bincount(part, minlength=len(ranking.frames)) for part in parts])


def changed_frames(a: Ranking, b: Ranking) -> list[dict[str, Any]]:
    """Lists the frames whose outcome changed, with B's largest losses first.

    A frame in which B finds one object in place of another has changed too.
    """
    (_, false_a, _), (_, false_b, _) = _counts(a), _counts(b)
    lost, gained = (
        np.bincount(
            a.object_frame[one.outcome.found & other.outcome.missed], minlength=len(a.frames)
        )
        for one, other in ((a, b), (b, a))
    )
    columns = {"lost": lost, "gained": gained, "FP_A": false_a, "FP_B": false_b}
    rows = np.flatnonzero(lost | gained | (false_a != false_b))
    order = np.lexsort(((false_a - false_b)[rows], -gained[rows], -lost[rows]))
    return [
        {"frame": a.frames[row].sample.id, **{key: int(c[row]) for key, c in columns.items()}}
        for row in rows[order]
    ]


def regressions(
    rows: dict[str, dict[str, Any]], gates: Sequence[str], max_drop: float
) -> list[str]:
    """The gated figures in which B is worse beyond chance, or by more than `max_drop`."""
    worse = []
    for key in gates:
        row, sign = rows[key], -1 if key in LOWER_IS_BETTER else 1
        certain = row["low"] is not None and max(sign * row["low"], sign * row["high"]) < 0
        if certain or sign * row["difference"] < -max_drop - ROUNDING:
            worse.append(key)
    return worse
