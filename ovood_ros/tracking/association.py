"""Associates a frame's boxes with the tracks. Both are records of `tracker.TRACK`.

A box's *margin* is its score less the threshold, in log odds. A *weak* box has a negative margin. A
*faint* box is under the weak margin too, or is weak and was scored down by a filter: it can
continue a confirmed track, but cannot start or confirm one. Start reading at `step`.

The loops are compiled: in NumPy, their many small steps take as long as a whole frame on a GPU.
"""

import math
from typing import Any

import numpy as np

from ovood_ros.compiled import compiled
from ovood_ros.detections import Fate
from ovood_ros.geometry.nms import area, intersection

CENTRE_SIGMA = 0.25
"""The standard deviation of a detected box's centre, in sizes of the box."""
SIZE_SIGMA = 0.25
"""The standard deviation of the logarithm of a box's width or height."""
TURN_SIGMA = 0.08
"""How fast the camera's turning may move the whole picture, in frame widths a second."""
DRIFT_SIGMA = 1.0
"""How fast an object may stray from its predicted course, in sizes of its box a second."""
GATE = 12.0
"""The largest squared distance, in sigmas, at which a box can match a track. A faint box must be
within half of it, with no allowance for the camera's turning."""
UNCONFIRMED_COST = 3.0
SMOOTHING_S = 0.5
"""The time over which a track's speed is averaged. Its rate of approach follows from noisy box
sizes, so it changes half as fast."""
PART_SHARE = 0.6
"""A weak box shows the same object as a better one if they share this much of the smaller box."""
TRUSTED_SHARE = 0.9
"""A weak box is faint if the filters have left it less than this share of its raw score."""
EVIDENCE_S = 0.5
"""Evidence is a mean over about this long, so it does not depend on the frame rate. A frame counts
1 at the threshold, and 0 at the weak margin or without the object."""
CONFIRMING_EVIDENCE = 0.4
"""The evidence that confirms a track. A quarter of a second at the threshold gives this much."""
MAX_EXTRA = 0.5
"""Caps the evidence of one frame, so that confirmation always takes several."""
UNCONFIRMED_MEMORY_S = 0.3
"""How long an unconfirmed track survives unseen, beyond one frame. With more, false alarms that are
far apart in time would add up."""
ROUND_UP = 1 + 2**-23
"""The float32 nearest to a threshold such as 0.7 lies under it; the next one does not."""


@compiled
def _age(tracks: Any, step_s: float, memory_s: float) -> int:
    """Ages the tracks, moves those that survive to the front, and returns their count."""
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
    """Converts a score to log odds, in which a margin means the same at any threshold."""
    return math.log(max(score, 1e-9) / max(1 - score, 1e-9))


@compiled
def _is_part(boxes: Any, margins: Any, row: int, least_margin: float) -> bool:
    """Whether this box mostly overlaps a better one, and so shows the same object."""
    a = boxes[row]
    for other in range(len(boxes)):
        if margins[other] > max(margins[row], least_margin):
            b = boxes[other]
            if intersection(a, b, np) > PART_SHARE * min(area(a), area(b)):
                return True
    return False


@compiled
def _start_tracks(found: Any, rules: Any, width_px: int, observed: Any) -> int:
    """Writes a new track into `observed` for each trackable box, and returns their count."""
    boxes_xyxy, scores, raw_scores, labels, fates, _ = found
    threshold, weak_margin, hold_margin = rules[:3]
    margins, suppressed = np.empty(len(scores)), np.empty(len(scores), np.bool_)
    for row in range(len(scores)):
        suppressed[row] = scores[row] < min(threshold, TRUSTED_SHARE * raw_scores[row])
        counts = scores[row] > 0 and not (suppressed[row] and fates[row] == Fate.BACKGROUND.value)
        margins[row] = _log_odds(float(scores[row])) - _log_odds(threshold) if counts else -np.inf
    count = 0
    for row in range(len(margins)):
        margin = margins[row]
        if margin < -max(weak_margin, hold_margin):
            continue
        if margin >= 0 or not _is_part(boxes_xyxy, margins, row, -weak_margin):
            x1, y1, x2, y2 = boxes_xyxy[row]
            new = observed[count]
            new.row, new.margin, new.label = row, margin, labels[row]
            new.confidence = max(scores[row], threshold)
            new.faint = suppressed[row] or margin < -weak_margin
            new.x, new.y = (x1 + x2) / 2 / width_px, (y1 + y2) / 2 / width_px
            new.log_width = math.log(max((x2 - x1) / width_px, 1e-3))
            new.log_height = math.log(max((y2 - y1) / width_px, 1e-3))
            new.speed_x = new.speed_y = new.approach = new.age_s = new.faint_s = new.evidence = 0
            new.hits = new.id = 0
            count += 1
    return count


@compiled
def _predict(track: Any) -> tuple[float, float, float, float]:
    """Predicts a track's x, y, log width and log height for the current frame.

    At a constant speed in the world, an object's size and speed in the picture grow as 1 /
    distance.
    """
    growth = 1 / min(max(1 - track.approach * track.age_s, 0.4), 2)
    return (
        track.x + track.speed_x * track.age_s * growth,
        track.y + track.speed_y * track.age_s * growth,
        track.log_width + math.log(growth),
        track.log_height + math.log(growth),
    )


@compiled
def _costs(track: Any, observed: Any, memory_s: float, costs: Any) -> None:
    """Fills `costs` with the cost of matching the track to each box: infinite outside the gate."""
    x, y, log_width, log_height = _predict(track)
    size = math.exp((log_width + log_height) / 2)
    uncertain_s = min(track.age_s, 0.5) * (1 if track.hits > 1 else 2)
    own_sigma = (CENTRE_SIGMA + DRIFT_SIGMA * uncertain_s) * size
    centre_sigma, size_sigma = own_sigma + TURN_SIGMA * uncertain_s, SIZE_SIGMA + 0.3 * uncertain_s
    # Without this term, an uncertain track would be nearer to every box than a certain one.
    penalty = 4 * math.log(own_sigma / size) + (0 if track.id else UNCONFIRMED_COST)
    for index in range(len(observed)):
        box = observed[index]
        moved = (box.x - x) ** 2 + (box.y - y) ** 2
        grown = (box.log_width - log_width) ** 2 + (box.log_height - log_height) ** 2
        strayed, grown = moved / own_sigma**2, grown / size_sigma**2
        if box.faint:
            fits = strayed + grown < GATE / 2 and track.id > 0 and track.faint_s <= memory_s
        else:
            fits = moved / centre_sigma**2 + grown < GATE
        # A turn of the camera is allowed for but rare, so the cost has a long tail.
        costs[index] = (
            3 * math.log1p(strayed) + grown + penalty - min(box.margin, 2) if fits else np.inf
        )


@compiled
def _cheapest(costs: Any) -> int:
    best = 0
    for index in range(len(costs)):
        if costs[index] < costs[best]:
            best = index
    return best


@compiled
def _continue_track(box: Any, track: Any) -> None:
    """Moves the track's motion, id and evidence into `box`, and expires its old record."""
    if track.id and box.margin < 0:  # A weak box often shows only a part, or too much.
        x, y, log_width, log_height = _predict(track)
        box.x, box.y = (box.x + x) / 2, (box.y + y) / 2
        box.log_width = (box.log_width + log_width) / 2
        box.log_height = (box.log_height + log_height) / 2
        box.label = track.label
    growth = math.exp((box.log_width - track.log_width + box.log_height - track.log_height) / 2)
    gain = min(track.age_s / (SMOOTHING_S * (1 if track.hits > 1 else 0.3)), 1)
    rate = gain / track.age_s
    box.speed_x = (1 - gain) * track.speed_x + rate * (box.x - track.x) * growth
    box.speed_y = (1 - gain) * track.speed_y + rate * (box.y - track.y) * growth
    box.approach = (1 - gain / 2) * track.approach + rate / 2 * (growth - 1)
    box.hits, box.evidence, box.id = track.hits, track.evidence, track.id
    box.confidence += (track.confidence - box.confidence) * math.exp(-track.age_s / EVIDENCE_S)
    box.faint_s = track.faint_s if box.faint else 0
    track.age_s = np.inf


@compiled
def _match(tracks: Any, observed: Any, memory_s: float) -> None:
    """Matches greedily: a track and a box pair up once each is the other's cheapest choice.

    The box's record then takes the place of the track's.
    """
    costs = np.empty((len(tracks), len(observed)))
    for row in range(len(tracks)):
        _costs(tracks[row], observed, memory_s, costs[row])
    paired = len(observed) > 0
    while paired:
        paired = False
        for row in range(len(tracks)):
            if tracks[row].age_s < np.inf:
                column = _cheapest(costs[row])
                if costs[row, column] < np.inf and _cheapest(costs[:, column]) == row:
                    _continue_track(observed[column], tracks[row])
                    costs[row] = costs[:, column] = np.inf
                    paired = True


@compiled
def step(
    tracks: Any, count: int, last_id: int, found: Any, width_px: int, step_s: float, rules: Any
) -> tuple[int, int]:
    """Advances the tracks by one frame, and returns the new count and last id.

    `tracks` has room after its first `count` records. `found` is boxes, scores, raw scores, labels,
    fates and ids. A confirmed track writes its id there, and for a box under the threshold also its
    own confidence, label and fate.
    """
    _, scores, _, labels, fates, ids = found
    threshold, weak_margin, _, sure_margin, memory_s = rules
    count = _age(tracks[:count], step_s, memory_s)
    observed = tracks[count:]
    observed = observed[: _start_tracks(found, rules, width_px, observed)]
    _match(tracks[:count], observed, memory_s)
    for track in observed:
        if track.faint and not track.id:
            track.age_s = np.inf
            continue
        track.hits += 1
        weak = track.margin < 0
        support = 1 + (
            track.margin / max(weak_margin, 1e-9) if weak else min(track.margin, MAX_EXTRA)
        )
        track.evidence += (1 - math.exp(-step_s / EVIDENCE_S)) * support
        confirmed = track.hits > 1 and track.evidence >= CONFIRMING_EVIDENCE
        if not track.id and (confirmed or track.margin >= sure_margin):
            track.id = last_id = last_id + 1
        if track.id:
            ids[track.row] = track.id
        if track.id and weak:
            scores[track.row] = max(track.confidence, threshold * ROUND_UP)
            labels[track.row], fates[track.row] = track.label, Fate.PUBLISHED.value
    return _age(tracks[: count + len(observed)], 0.0, memory_s), last_id
