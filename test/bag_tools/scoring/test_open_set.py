from pathlib import Path

import pytest

from bag_tools.datasets import Dataset, Kind, Sample, Truth
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import judge
from bag_tools.scoring.metrics import measure
from bag_tools.scoring.protocol import Protocol
from ovood_ros.detections import Detections
from ovood_ros.frames import Result


def at(slot, width=50):
    return (100 * slot, 0, 100 * slot + width, 50)


def figures(objects, users=(), hazards=(), **protocol):
    """`objects` are (box, class); detections are (box, label), best first."""
    boxes, classes = zip(*objects, strict=True)
    kinds = [Kind.HAZARD if name == "debris" else Kind.ROAD_USER for name in classes]
    found = (
        Detections.of(
            [b for b, _ in rows], [0.9 - n / 1000 for n in range(len(rows))], [c for _, c in rows]
        )
        for rows in (hazards, users)
    )
    truth, protocol = Truth.of(boxes, classes=classes, kinds=kinds), Protocol(**protocol)
    frame = judge(Sample("a", Path()), truth, FrameRecord("", 0, result=Result(*found)), protocol)
    pooled = measure(Dataset("COCO", Path(), []), [frame], protocol).groups["all"]
    return [pooled[key] for key in ("mAP_b", "AR_n", "WI", "AOSE")]


def test_a_case_worked_out_on_paper():
    objects = [
        (at(0), "car"),
        (at(1), "car"),
        (at(2), "Pedestrian"),
        (at(3), "debris"),
        (at(4), "debris"),
    ]
    # Cars: true, on debris, true, on debris again. Precision is 1 up to recall 0.5, then 2/3.
    # Their recall is closest to 0.8 at the third box; that of people at their only one.
    users = [(at(0), "car"), (at(3), "car"), (at(1), "car"), (at(3), "car"), (at(2), "person")]
    cars = (6 * 1 + 5 * 2 / 3) / 11
    expected = [100 * (cars + 1) / 2, 50, 100 * 1 / (3 + 1), 2]
    assert figures(objects, users, [(at(4), "x"), (at(0), "x")]) == pytest.approx(expected)


def test_wilderness_impact_cuts_at_the_first_closest_recall_even_if_it_is_far():
    objects = [(at(0), "car"), (at(1), "car"), (at(2), "debris")]
    assert figures(objects, [(at(2), "car"), (at(0), "car"), (at(2), "car")])[2:] == [50, 2]


def test_overlap_adds_a_pixel_and_must_exceed_a_half():
    objects = [(at(0, 99), "debris"), (at(5), "car")]
    assert figures(objects, hazards=[(at(0, 49), "x")])[1] == 0  # 50 / 100
    assert (
        figures(objects, hazards=[(at(0, 49.25), "x")])[1] == 100
    )  # Under a half without the pixel.


def test_a_box_whose_best_object_is_taken_is_false_although_another_is_free():
    objects = [(at(0, 50), "car"), (at(0, 60), "car")]
    assert figures(objects, [(at(0, 50), "car"), (at(0, 52), "car")])[0] == pytest.approx(600 / 11)


def test_a_true_box_on_an_unknown_object_is_an_open_set_error_too():
    assert figures([(at(0), "car"), (at(0), "debris")], [(at(0), "car")]) == [100, 0, 100, 1]


def test_only_the_best_hundred_boxes_of_both_kinds_count():
    objects, strays = [(at(0), "car"), (at(1), "debris")], [(at(9), "car")] * 60
    assert figures(objects, strays, [*strays[:40], (at(1), "x")])[1] == 100
    assert figures(objects, strays, [*strays[:55], (at(1), "x")])[1] == 0


def test_known_classes_can_be_chosen_as_in_somas_splits():
    objects, users = [(at(0), "car"), (at(1), "person")], [(at(0), "car"), (at(1), "person")]
    assert figures(objects, users) == [100, None, 0, 0]
    assert figures(objects, users, [(at(1), "x")], known=("car",)) == [100, 100, 0, 0]
