"""What each figure of the tables means, in a line."""

from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.table import BY_SIZE, heading

MEANINGS = {
    "AP": "average precision over all thresholds, and over IoUs from 0.5 to 0.95; 1 is perfect",
    "interval": "where AP lies in 95% of random draws of these frames",
    "AP50": "AP where a box must overlap its object by an IoU of 0.5",
    "AP75": "the same at IoU 0.75",
    "APS": "AP of small objects, under 32 x 32 px",
    "APM": "AP of medium objects",
    "APL": "AP of large objects, over 96 x 96 px",
    "AR10": "average recall of each frame's 10 best boxes, over IoUs from 0.5 to 0.95",
    "AP10": "AP at IoU 0.1, where a rough box is enough",
    "AP10_75": "AP over IoUs from 0.1 to 0.75",
    "AP20_75": "AP over IoUs from 0.2 to 0.75",
    "TP": "objects that were found",
    "FP": "false alarms",
    "FN": "objects that were missed",
    "false_alarms_per_frame": "false alarms for each trusted frame",
    "recall_at_rate": "the share found at the best threshold for so many false alarms a frame",
    **dict.fromkeys(BY_SIZE, "the share found of the objects of this size"),
    "tracks": "labelled objects that are followed through a recording",
    "tracks_published": "those that a published box found in any frame",
    "first_published_m": "their median distance in the first such frame",
    "tracks_confirmed": "those that a box with a confirmed track found",
    "first_confirmed_m": "their median distance when that first happened",
    "median_found_m": "the median distance of the objects that were found",
    "farthest_found_m": "the greatest distance at which one was found",
    "nearest_missed_m": "the least distance at which one was missed",
    "pixel_AP": "average precision of the anomaly map, pixel by pixel",
    "FPR95": "the share of normal pixels that pass where 95% of the anomalous ones do",
    "sIoU": "how well the map's regions cover each object",
    "PPV": "how much of each region of the map lies on an object",
    "mean_F1": "F1 of the map's regions, over sIoUs from 0.25 to 0.75",
    "pixel_threshold": "the level at which the map was cut into regions",
    "mAP_b": "mean AP of the road users' classes, in percent",
    "AR_n": "recall of the unknown objects, in percent",
    "WI": "how much unknown objects lower the precision of road users, in percent",
    "AOSE": "unknown objects that were taken for road users",
    "judged": "events with a verdict",
    "real": "those that were judged real hazards",
    "precision": "the share of them that is real",
}


def glossary(protocol: Protocol) -> dict[str, str]:
    """By the figure's heading."""
    return {heading(key, protocol): meaning for key, meaning in MEANINGS.items()}
