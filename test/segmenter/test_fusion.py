"""The shipped fusion on made-up maps and boxes."""

import numpy as np

from ovood_ros.detections import UNKNOWN, Detections, Findings
from ovood_ros.frames import Segmentation
from ovood_ros.geometry.boxes import iou
from ovood_ros.segmenter.fusion import LABEL
from ovood_ros.segmenter.weights import read_segmenter

FUSION = read_segmenter("default").fusion
CRATE = (300, 200, 320, 216)
ROAD = np.ones((36, 64), np.float32)


def fuse(anomalies=(), detected=(), background=1):
    """`detected` holds box, score and label."""
    logits = np.full((360, 640), -9, np.float32)
    for x1, y1, x2, y2 in anomalies:
        logits[y1:y2, x1:x2] = 6
    columns = zip(*detected, strict=True) if detected else ([], [], [])
    found = Detections.of(*columns, ["cargo"] * len(detected))
    ones = np.ones(len(found), np.float32)
    findings = Findings(found, background * ones, ones, Detections.empty())
    maps = Segmentation(logits, logits[::2, ::2], ROAD, 0 * ROAD)
    return FUSION.with_masks(FUSION(findings, maps, ROAD, (640, 360), 0.4), maps, (640, 360))


def test_an_empty_road_gives_no_object():
    assert not len(fuse().candidates)


def test_what_only_the_segmenter_finds_is_an_unknown_object_with_a_mask():
    found = fuse([CRATE]).candidates
    assert (found.labels.tolist(), found.names.tolist()) == ([LABEL], [UNKNOWN])
    assert iou(found.boxes_xyxy, np.array([CRATE])) > 0.8 and found.masks[0].mean() > 0.8


def test_both_models_agree_on_one_object_that_keeps_the_detectors_name_and_factors():
    both = fuse([CRATE], [(CRATE, 0.9, LABEL)], background=0.25)
    assert both.candidates.names.tolist() == ["cargo"] and both.background_factors.tolist() == [
        0.25
    ]
    alone = fuse([], [(CRATE, 0.9, LABEL)]).candidates
    assert both.candidates.scores[0] > max(0.5, alone.scores[0])


def test_a_field_of_debris_gives_a_box_for_each_piece():
    pieces = [(100 + 30 * n, 200, 112 + 30 * n, 210) for n in range(12)]
    assert (iou(np.array(pieces), fuse(pieces).candidates.boxes_xyxy).max(axis=1) > 0.6).all()
