"""With labels: the figures' differences, and the frames that they come from."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from bag_tools.comparing.frames import Pair
from bag_tools.comparing.seen import Seen
from bag_tools.datasets import Dataset
from bag_tools.runs.folder import Run
from bag_tools.scoring.frame import Judged
from bag_tools.scoring.metrics import POOLED, Metrics, group_figures, interval, measure
from bag_tools.scoring.pairing import Pairing
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import COCO, Ranking, draws
from bag_tools.scoring.table import seen_note
from ovood_ros.detections import Floats
from ovood_ros.errors import InputError

AP_PERCENTS: dict[str, Sequence[int]] = {"AP": COCO, "AP50": [50], "AP75": [75], "AP10": [10]}
LOWER_IS_BETTER = ("false_alarms_per_frame",)
RESAMPLED = (*AP_PERCENTS, "recall", *LOWER_IS_BETTER)
OTHERS = (
    *("APS", "APM", "APL", "AR10", "recall_at_rate", "TP", "FP", "FN"),
    *("mAP_b", "AR_n", "WI", "AOSE", "frames_untrusted", "frames_failed"),
    *("first_published_m", "first_confirmed_m"),
)


class Labelled:
    """Takes the frames of both runs, and scores them on the same labels."""

    def __init__(self, dataset: Dataset, protocol: Protocol, *runs: Run) -> None:
        self.dataset, self._protocol = dataset, protocol
        self._pairings = [
            Pairing(dataset, protocol, [source.name for source in run.sources]) for run in runs
        ]

    def add(self, pair: Pair) -> list[Hashable]:
        """Returns the labels' own tracks in this frame."""
        frame, _ = (own.add(record) for own, record in zip(self._pairings, pair, strict=True))
        return list(frame.tracks.values()) if frame else []

    def outcome(self, seen: Seen, digest: str) -> dict[str, Any]:
        """`digest` is that of the labels on which the runs were scored, if they must be those."""
        frames = [pairing.frames() for pairing in self._pairings]
        one, other = (measure(self.dataset, own, self._protocol) for own in frames)
        if digest and digest != one.digest:
            raise InputError(
                f"{self.dataset.root} has changed since the runs were scored; give it with --truth"
            )
        places = {
            row: (record.source, record.index)
            for row, frame in enumerate(frames[0])
            if (record := frame.record)
        }
        unseen = [row for row, place in places.items() if place not in seen.frames]
        pooled = {"A": one.groups[POOLED], "B": other.groups[POOLED]}
        outcome = {
            "protocol": self._protocol.label,
            "notes": [f"{side}: {note}" for side, own in pooled.items() for note in seen_note(own)],
            "frames": len(frames[0]),
            "figures": differences(one, other),
            "changed_frames": changed_frames(one.ranking, other.ranking),
        }
        if len(unseen) < len(places):
            parts = (self._measured([own[row] for row in unseen]) for own in frames)
            figures = differences(*parts) if unseen else {}
            outcome["unseen"] = {"frames": len(unseen), "figures": figures}
        return outcome

    def _measured(self, frames: Sequence[Judged]) -> Metrics:
        """A part of the frames need not have the protocol's classes, so they are not checked."""
        ranking = Ranking(frames)
        figures = group_figures(ranking, self._protocol).figures
        return Metrics(self.dataset, self._protocol, ranking, {POOLED: figures})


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
