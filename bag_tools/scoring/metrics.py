"""The figures of a set of labelled frames: pooled, for each subset, and averaged over subsets."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bag_tools.datasets import Dataset, Kind, Sample, Truth
from bag_tools.datasets.classes import class_of
from bag_tools.runs.maps import MapFolder
from bag_tools.scoring.frame import Judged, judge
from bag_tools.scoring.open_set import OpenFrame, match_open, open_set_figures
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranges import Approach, approaches, range_measure
from bag_tools.scoring.ranking import COCO, LARGE, MAX_BOXES, MEDIUM, SMALL, Ranking, ratio
from bag_tools.scoring.run_maps import map_figures
from bag_tools.scoring.sizes import size_figures
from ovood_ros.detections import Floats
from ovood_ros.errors import InputError, suggest

Figures = dict[str, Any]
"""An int is a count and a float a rate. None: there is nothing to measure it on."""

POOLED, MEAN, UNSEEN = "all", "mean", "unseen"
RESERVED = (POOLED, MEAN, UNSEEN, "about", "verdicts", "approaches")
"""The keys of `metrics.json` that are no subsets."""
UNAVERAGED = ("threshold_at_rate", "pixel_threshold", "farthest_found_m", "nearest_missed_m")
OODIS_IOU = 0.5


class Group(NamedTuple):
    figures: Figures
    draws: Floats
    """The AP of each bootstrap sample."""


@dataclass(frozen=True)
class Metrics:
    dataset: Dataset
    protocol: Protocol
    ranking: Ranking
    """The ranking of all frames together."""
    groups: dict[str, Figures]

    @cached_property
    def approaches(self) -> list[Approach]:
        """One for each labelled track, if any range is known."""
        return approaches(self.ranking) if "tracks" in self.groups[POOLED] else []

    @cached_property
    def digest(self) -> str:
        """A hash of the labels and the protocol, which is the same for a dataset and its bag."""
        digest = hashlib.sha256()
        for frame in self.ranking.frames:
            truth = frame.truth
            digest.update(repr((frame.sample.id, truth.classes)).encode())
            digest.update(
                truth.boxes_xyxy.tobytes() + truth.kinds.tobytes() + truth.crowd.tobytes()
            )
        return digest.hexdigest()[:12]


def measure(
    dataset: Dataset, frames: Sequence[Judged], protocol: Protocol, maps: MapFolder | None = None
) -> Metrics:
    classes = {class_of(name) for frame in frames for name in frame.truth.classes}
    if protocol.known and classes.isdisjoint(map(class_of, protocol.known)):
        raise InputError(
            f"the truth has no class '{protocol.known[0]}'; {suggest(protocol.known[0], classes)}"
        )
    subsets = defaultdict(list)
    for row, frame in enumerate(frames):
        if name := frame.sample.subset:
            subsets[f"subset {name}" if name in RESERVED else name].append(row)
    members = dict(sorted(subsets.items()))
    unseen = [row for row, frame in enumerate(frames) if not frame.seen]
    if 0 < len(unseen) < len(frames):
        members[UNSEEN] = unseen
    has_users = any(int(Kind.ROAD_USER) in frame.truth.kinds for frame in frames)
    has_classes = has_users or (dataset.name == "COCO" and len(classes) > 1)
    opened = [match_open(frame, protocol) for frame in frames] if has_classes else []
    pooled = Ranking(frames)
    ranges = range_measure(pooled)
    groups = {POOLED: group_figures(pooled, protocol, opened=opened, more=ranges(pooled))}
    for seed, (name, rows) in enumerate(members.items(), 1):
        groups[name] = groups[POOLED]
        if len(rows) < len(frames):
            ranking, own = Ranking([frames[r] for r in rows]), [opened[r] for r in rows if opened]
            groups[name] = group_figures(ranking, protocol, seed, own, ranges(ranking))
    if maps:
        parts = {name: rows for name, rows in members.items() if len(rows) < len(frames)}
        with_whole = {POOLED: range(len(frames)), **parts}
        for name, pixels in map_figures(maps, dataset, frames, with_whole, protocol).items():
            groups[name].figures.update(pixels)
    figures = {name: group.figures for name, group in groups.items()}
    if len(subsets) > 1:
        figures[MEAN] = mean_of([groups[name] for name in subsets])
    return Metrics(dataset, protocol, pooled, figures)


def group_figures(
    ranking: Ranking,
    protocol: Protocol,
    seed: int = 0,
    opened: Sequence[OpenFrame] = (),
    more: Figures | None = None,
) -> Group:
    draws = ranking.resampled_ap(seed)
    figures = figures_of(ranking, protocol) | (open_set_figures(opened) if opened else {})
    figures |= more or {}
    figures["AP_low"], figures["AP_high"] = interval(draws)
    return Group({key: plain(value) for key, value in figures.items()}, draws)


def figure_names() -> list[str]:
    empty = judge(Sample("", Path()), Truth.of([]), None, Protocol())
    return list(figures_of(Ranking([empty]), Protocol()))


def figures_of(ranking: Ranking, protocol: Protocol) -> Figures:
    ap, outcome, tradeoff = ranking.average_precision, ranking.outcome, ranking.tradeoff
    bands = {"S": SMALL, "M": MEDIUM, "L": LARGE}
    true, false, missed = (
        int(f.sum()) for f in (outcome.found, outcome.false_alarms, outcome.missed)
    )
    trusted = int(ranking.trusted.sum())
    row = tradeoff.at_rate(protocol.false_alarms)
    statuses = Counter(frame.status for frame in ranking.frames)
    seen = Counter(frame.seen for frame in ranking.frames)
    oodis_true, submitted = _oodis_counts(ranking)
    return {
        "AP": ap(),
        "AP50": ap([50]),
        "AP75": ap([75]),
        **{f"AP{name}": ap(COCO, band) for name, band in bands.items()},
        **{f"AR{count}": ranking.average_recall(count) for count in (1, 10, MAX_BOXES)},
        "AP10": ap([10]),
        "AP10_75": ap(range(10, 80, 5)),
        "AP20_75": ap(range(20, 80, 5)),
        **{f"AP{name}10": ap([10], band) for name, band in bands.items()},
        "TP": true,
        "FP": false,
        "FN": missed,
        "recall": ratio(true, true + missed),
        **size_figures(ranking),
        "precision": ratio(true, true + false),
        "false_alarms_per_frame": ratio(
            ranking.trusted[ranking.box_frame[outcome.false_alarms]].sum(), trusted
        ),
        "recall_at_rate": float(tradeoff.recalls[row]) if trusted else None,
        "threshold_at_rate": float(tradeoff.thresholds[row]) if trusted else None,
        "TP_oodis": oodis_true,
        "FP_oodis": submitted - oodis_true,
        "FN_oodis": true + missed - oodis_true,
        "PPF": submitted / len(ranking.frames),
        "frames": len(ranking.frames),
        "objects": true + missed,
        **{f"frames_{status}": statuses[status] for status in ("untrusted", "failed", "absent")},
        **{f"frames_seen_in_{use}": seen[use] for use in ("fit", "threshold")},
    }


def _oodis_counts(ranking: Ranking) -> tuple[int, int]:
    """OoDIS counts overlapping pairs, not matches, up to the number of a frame's objects."""
    pairs, count = ranking.pairs, len(ranking.frames)
    submitted = ranking.published & (ranking.rank < MAX_BOXES)
    hits = pairs.frame[
        submitted[pairs.box] & (pairs.iou > OODIS_IOU) & ~ranking.crowd[pairs.object]
    ]
    objects = np.bincount(ranking.object_frame[~ranking.crowd], minlength=count)
    return int(np.minimum(np.bincount(hits, minlength=count), objects).sum()), int(submitted.sum())


def mean_of(groups: Sequence[Group]) -> Figures:
    """Rates are averaged without weights, where they exist; counts are summed."""
    mean: Figures = {}
    for key in groups[0].figures:
        values = [group.figures[key] for group in groups if group.figures[key] is not None]
        if not values or key in UNAVERAGED:
            mean[key] = None
        else:
            mean[key] = sum(values) if isinstance(values[0], int) else sum(values) / len(values)
    count = min(len(group.draws) for group in groups)
    draws = np.ma.masked_invalid([group.draws[:count] for group in groups])
    mean["AP_low"], mean["AP_high"] = interval(draws.mean(axis=0).filled(np.nan))
    return mean


def interval(draws: Floats) -> tuple[float | None, float | None]:
    """Returns the 95% interval of the bootstrap samples that held an object."""
    finite = draws[np.isfinite(draws)]
    low, high = np.percentile(finite, (2.5, 97.5)).tolist() if len(finite) else (None, None)
    return low, high


def plain(value: Any) -> Any:
    """Converts a value for JSON, which has no NaN."""
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value
