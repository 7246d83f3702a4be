"""Ranges, speeds, ids and false tracks on generated drives, with the default preset.

python benchmarks/drives.py DATA WORK [--tuning]

WORK keeps the model's outputs, which take about half an hour on two cores.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from drive_sets import INPUTS, drives, outputs, replay

from bag_tools.synthetic.rendering import frames
from ovood_ros.config import load_config
from ovood_ros.detections import NO_TRACK
from ovood_ros.geometry.boxes import iou

ON_OBJECT_IOU = 0.3
CHI_SQUARE_95 = 5.991
LIMITS = {
    "range to 30 m": 0.05,
    "range from 30 to 50 m": 0.10,
    "range to 50 m, pitching": 0.15,
    "width": 0.20,
    "closing speed after 1 s": 0.15,
    "time to contact after 1 s": 0.15,
}


def target_row(found, moment):
    """The box that fits obstacle 0 best, or None."""
    truth = [own.box_xyxy for own in moment.objects if own.id == 0 and own.visible > 0]
    overlaps = iou(found.boxes_xyxy, np.reshape(truth, (-1, 4))).max(axis=1, initial=0)
    return int(overlaps.argmax()) if overlaps.max(initial=0) > ON_OBJECT_IOU else None


def measure_ids(published, threshold, figures):
    """`published` has each frame's hazards and truth."""
    seen = [
        (found.track_ids[row], found.raw_scores[row], moment)
        for found, moment in published
        if (row := target_row(found, moment)) is not None
    ]
    confirmed = [(track, moment) for track, _, moment in seen if track != NO_TRACK]
    ids = [track for track, _, _ in seen]
    after = ids[ids.index(confirmed[0][0]) :] if confirmed else []
    last = any(moment is published[-1][1] for _, moment in confirmed)
    figures["approaches with one id to the end"].append(last and len(set(after)) == 1)
    figures["frames with an id"].append(len(confirmed) / len(published))
    over_s = min((moment.time_s for _, score, moment in seen if score >= threshold), default=0)
    delay_s = confirmed[0][1].time_s - over_s if confirmed else math.inf
    figures["approaches confirmed within 0.3 s"].append(delay_s < 0.301)
    figures["range at confirmation, m"] += [own.objects[0].range_m for _, own in confirmed[:1]]
    beside = [
        not iou(box[None], np.array([own.box_xyxy for own in moment.objects])).max() > 0.1
        for found, moment in published
        for box in found.boxes_xyxy[np.isin(found.track_ids, [track for track, _ in confirmed])]
    ]
    figures["boxes of its track beside every object"] += beside


def measure_metres(results, pitching, errors, figures):
    for result, moment in results:
        hazards = result.hazards
        if (row := target_row(hazards, moment)) is None or hazards.track_ids[row] == NO_TRACK:
            continue
        truth = moment.objects[0]
        [own] = (
            o for o in result.objects if o.track_id == hazards.track_ids[row] and not o.road_user
        )
        if truth.range_m > 50:
            continue
        band = "range to 30 m" if truth.range_m <= 30 else "range from 30 to 50 m"
        errors["range to 50 m, pitching" if pitching else band].append(own.range_m / truth.range_m)
        errors["width"].append(own.width_m / truth.width_m)
        if own.age_s >= 1:
            errors["closing speed after 1 s"].append(
                own.closing_speed_mps / truth.closing_speed_mps
            )
            errors["time to contact after 1 s"].append(
                own.time_to_contact_s / truth.time_to_contact_s
            )
        miss = np.subtract(own.position_m, truth.position_m)[:2]
        within = own.located and miss @ np.linalg.solve(own.covariance_m2, miss) < CHI_SQUARE_95
        figures["truth in the 95% ellipse" + ", pitching" * pitching].append(within)


def false_tracks(published):
    """The ids that never lie on an object."""
    on_object = defaultdict(bool)
    for found, moment in published:
        truth = np.reshape([own.box_xyxy for own in moment.objects], (-1, 4))
        overlaps = iou(found.boxes_xyxy, truth).max(axis=1, initial=0)
        for track, overlap in zip(found.track_ids.tolist(), overlaps, strict=True):
            on_object[track] |= overlap > 0.1
    return [track for track, real in on_object.items() if track != NO_TRACK and not real]


def report(errors, figures):
    for name, limit in LIMITS.items():
        if errors[name]:
            off = np.nan_to_num(np.abs(np.subtract(errors[name], 1)), nan=9)
            median, high = 100 * np.percentile(off, [50, 95])
            print(
                f"  {name}: {(off <= limit).mean():.1%} of {len(off)} frames within {limit:.0%}; "
                f"median {median:.1f}%, 95th percentile {high:.1f}%"
            )
    for name, values in sorted(figures.items()):
        if name.endswith(", m"):
            print(f"  {name}: median {np.median(values):.0f}, least {min(values):.0f}")
        elif name.startswith("false"):
            print(f"  {name}: {len(values)} {' '.join(values)}")
        else:
            print(f"  {name}: {np.mean(values):.1%} of {len(values)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tuning", action="store_true", help="the drives that tuning may see")
    options, config = parser.parse_args(), load_config()
    options.work.mkdir(parents=True, exist_ok=True)
    tables = {inputs: (defaultdict(list), defaultdict(list)) for inputs in INPUTS}
    for name, drive in drives(options.data, options.tuning).items():
        cached, rendered = outputs(drive, options.work / f"{name}.pkl"), list(frames(drive))
        for inputs, (errors, figures) in tables.items():
            results = list(replay(rendered, cached, inputs, config))
            published = [(result.hazards, moment) for result, moment in results]
            figures["false tracks"] += [name] * len(false_tracks(published))
            if drive.obstacles:
                measure_ids(published, config.threshold, figures)
                measure_metres(results, drive.pitching_deg > 1, errors, figures)
    for inputs, table in tables.items():
        print(f"With {inputs}:")
        report(*table)


if __name__ == "__main__":
    main()
