"""Associates a frame's boxes with the tracks. Both are records of `tracker.TRACK`.

The loops are compiled: in NumPy, their many small steps take as long as a whole frame on a GPU.
"""

import math
from typing import Any

import numpy as np

from ovood_ros.compiled import compiled
from ovood_ros.detections import Fate
from ovood_ros.geometry.nms import area, intersection

CENTRE_SIGMA = 0.25
"""Of a detector's box, in sizes of the box."""
SIZE_SIGMA = 0.25
"""Of the log of a side."""
TURN_SIGMA = 0.08
"""Frame widths a second by which the camera's turning moves everything."""
DRIFT_SIGMA = 1.0
"""Sizes of the box a second by which an object strays from its course."""
GATE = 12.0
"""In squared sigmas. Half of it, with no allowance for turning, holds for a faint box."""
UNCONFIRMED_COST = 3.0
SMOOTHING_S = 0.5
"""Of the speed. The approach, which follows from noisy sizes, changes half as fast."""
PART_SHARE = 0.6
"""Of the smaller box: a weak box that overlaps a better one by this much shows the same object."""
TRUSTED_SHARE = 0.9
"""A weak box that the filters have left less of its score than this is doubted."""
EVIDENCE_S = 0.5
"""Evidence is a mean over about this long, so it does not depend on the frame rate. A frame counts
1 at the threshold, and 0 at the weak margin or without the object."""
CONFIRMING_EVIDENCE = 0.4
"""A quarter of a second at the threshold."""
MAX_EXTRA = 0.5
"""Caps the evidence of one frame, so that confirmation always takes several."""
UNCONFIRMED_MEMORY_S = 0.3
"""Beyond one frame. With more, flickers far apart in time would add up."""
ROUND_UP = 1 + 2**-23
"""The float32 nearest to a threshold such as 0.7 lies under it; the next one does not."""


@compiled
def _age(tracks: Any, step_s: float, memory_s: float) -> int:
    """Moves the tracks that live on to the front, and counts them."""
    count = 0
    for track in tracks:
        track.age_s += step_s
        track.faint_s += step_s
        track.evidence *= math.exp(-step_s / EVIDENCE_S)
        if track.age_s <= memory_s and (track.id or track.age_s <= step_s + UNCONFIRMED_MEMORY_S):
            tracks[count] = track
            count += 1
    return count


@compiled
def _log_odds(score: float) -> float:
    """A margin in these means the same at a threshold of 0.02 as at 0.5."""
    return math.log(max(score, 1e-9) / max(1 - score, 1e-9))


@compiled
def _is_part(boxes: Any, margins: Any, row: int, least_margin: float) -> bool:
    a = boxes[row]
    for other in range(len(boxes)):
        if margins[other] > max(margins[row], least_margin):
            b = boxes[other]
            if intersection(a, b, np) > PART_SHARE * min(area(a), area(b)):
                return True
    return False


@compiled
def _measure(found: Any, rules: Any, width_px: int, seen: Any) -> int:
    """Makes a new track in `seen` of each box that counts, and counts them."""
    boxes_xyxy, scores, raw_scores, labels, fates, _ = found
    threshold, weak_margin, hold_margin = rules[:3]
    margins, doubted = np.empty(len(scores)), np.empty(len(scores), np.bool_)
    for row in range(len(scores)):
        doubted[row] = scores[row] < min(threshold, TRUSTED_SHARE * raw_scores[row])
        counts = scores[row] > 0 and not (doubted[row] and fates[row] == Fate.BACKGROUND.value)
        margins[row] = _log_odds(float(scores[row])) - _log_odds(threshold) if counts else -np.inf
    count = 0
    for row in range(len(margins)):
        margin = margins[row]
        if margin < -max(weak_margin, hold_margin):
            continue
        if margin >= 0 or not _is_part(boxes_xyxy, margins, row, -weak_margin):
            x1, y1, x2, y2 = boxes_xyxy[row]
            new = seen[count]
            new.row, new.margin, new.label = row, margin, labels[row]
            new.confidence = max(scores[row], threshold)
            new.faint = doubted[row] or margin < -weak_margin
            new.x, new.y = (x1 + x2) / 2 / width_px, (y1 + y2) / 2 / width_px
            new.log_width = math.log(max((x2 - x1) / width_px, 1e-3))
            new.log_height = math.log(max((y2 - y1) / width_px, 1e-3))
            new.speed_x = new.speed_y = new.approach = new.age_s = new.faint_s = new.evidence = 0
            new.hits = new.id = 0
            count += 1
    return count


@compiled
def _expected(track: Any) -> tuple[float, float, float, float]:
    """What keeps its speed in the world grows, and speeds up in the picture, as 1 / distance."""
    growth = 1 / min(max(1 - track.approach * track.age_s, 0.4), 2)
    return (
        track.x + track.speed_x * track.age_s * growth,
        track.y + track.speed_y * track.age_s * growth,
        track.log_width + math.log(growth),
        track.log_height + math.log(growth),
    )


@compiled
def _costs(track: Any, seen: Any, memory_s: float, costs: Any) -> None:
    x, y, log_width, log_height = _expected(track)
    size = math.exp((log_width + log_height) / 2)
    doubt_s = min(track.age_s, 0.5) * (1 if track.hits > 1 else 2)
    own_sigma = (CENTRE_SIGMA + DRIFT_SIGMA * doubt_s) * size
    centre_sigma, size_sigma = own_sigma + TURN_SIGMA * doubt_s, SIZE_SIGMA + 0.3 * doubt_s
    # Without the log, a vague track would be nearer to every box than a sure one.
    handicap = 4 * math.log(own_sigma / size) + (0 if track.id else UNCONFIRMED_COST)
    for index in range(len(seen)):
        box = seen[index]
        moved = (box.x - x) ** 2 + (box.y - y) ** 2
        grown = (box.log_width - log_width) ** 2 + (box.log_height - log_height) ** 2
        strayed, grown = moved / own_sigma**2, grown / size_sigma**2
        if box.faint:
            fits = strayed + grown < GATE / 2 and track.id > 0 and track.faint_s <= memory_s
        else:
            fits = moved / centre_sigma**2 + grown < GATE
        # A turn of the camera is allowed for but rare, so the cost has a long tail.
        costs[index] = (
            3 * math.log1p(strayed) + grown + handicap - min(box.margin, 2) if fits else np.inf
        )


@compiled
def _cheapest(costs: Any) -> int:
    best = 0
    for index in range(len(costs)):
        if costs[index] < costs[best]:
            best = index
    return best


@compiled
def _inherit(box: Any, track: Any) -> None:
    if track.id and box.margin < 0:  # A weak box often shows only a part, or too much.
        x, y, log_width, log_height = _expected(track)
        box.x, box.y = (box.x + x) / 2, (box.y + y) / 2
        box.log_width = (box.log_width + log_width) / 2
        box.log_height = (box.log_height + log_height) / 2
        box.label = track.label
    growth = math.exp((box.log_width - track.log_width + box.log_height - track.log_height) / 2)
    trust = min(track.age_s / (SMOOTHING_S * (1 if track.hits > 1 else 0.3)), 1)
    rate = trust / track.age_s
    box.speed_x = (1 - trust) * track.speed_x + rate * (box.x - track.x) * growth
    box.speed_y = (1 - trust) * track.speed_y + rate * (box.y - track.y) * growth
    box.approach = (1 - trust / 2) * track.approach + rate / 2 * (growth - 1)
    box.hits, box.evidence, box.id = track.hits, track.evidence, track.id
    box.confidence += (track.confidence - box.confidence) * math.exp(-track.age_s / EVIDENCE_S)
    box.faint_s = track.faint_s if box.faint else 0
    track.age_s = np.inf


@compiled
def _match(tracks: Any, seen: Any, memory_s: float) -> None:
    """A box that continues a track takes its place.

    The cheapest pair goes first: a track and a box pair up once each is the other's best.
    """
    costs = np.empty((len(tracks), len(seen)))
    for row in range(len(tracks)):
        _costs(tracks[row], seen, memory_s, costs[row])
    paired = len(seen) > 0
    while paired:
        paired = False
        for row in range(len(tracks)):
            if tracks[row].age_s < np.inf:
                column = _cheapest(costs[row])
                if costs[row, column] < np.inf and _cheapest(costs[:, column]) == row:
                    _inherit(seen[column], tracks[row])
                    costs[row] = costs[:, column] = np.inf
                    paired = True


@compiled
def step(
    tracks: Any, count: int, last_id: int, found: Any, width_px: int, step_s: float, rules: Any
) -> tuple[int, int]:
    """One frame. `tracks` has room behind its first `count`; returns the new count and last id.

    `found` is boxes, scores, raw scores, labels, fates and ids. A confirmed track writes its id,
    and for a box under the threshold also its own confidence, label and fate.
    """
    _, scores, _, labels, fates, ids = found
    threshold, weak_margin, _, sure_margin, memory_s = rules
    count = _age(tracks[:count], step_s, memory_s)
    seen = tracks[count:]
    seen = seen[: _measure(found, rules, width_px, seen)]
    _match(tracks[:count], seen, memory_s)
    for track in seen:
        if track.faint and not track.id:
            track.age_s = np.inf
            continue
        track.hits += 1
        weak = track.margin < 0
        support = 1 + (
            track.margin / max(weak_margin, 1e-9) if weak else min(track.margin, MAX_EXTRA)
        )
        track.evidence += (1 - math.exp(-step_s / EVIDENCE_S)) * support
        proven = track.hits > 1 and track.evidence >= CONFIRMING_EVIDENCE
        if not track.id and (proven or track.margin >= sure_margin):
            track.id = last_id = last_id + 1
        if track.id:
            ids[track.row] = track.id
        if track.id and weak:
            scores[track.row] = max(track.confidence, threshold * ROUND_UP)
            labels[track.row], fates[track.row] = track.label, Fate.PUBLISHED.value
    return _age(tracks[: count + len(seen)], 0.0, memory_s), last_id
