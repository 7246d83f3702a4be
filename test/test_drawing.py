import numpy as np
from fakes import scene

from ovood_ros.detections import Detections
from ovood_ros.drawing import FAULT, HAZARD, ROAD_USER, TRUTH, annotate_result, draw_box
from ovood_ros.frames import Fault, Result, Road
from ovood_ros.objects import VehicleObject


def one(box, label="tyre"):
    return Detections.of([box], [0.9], [label])


def test_each_kind_is_outlined_in_its_colour_on_a_copy():
    rgb = scene()
    rgb.flags.writeable = False
    result = Result(one((20, 60, 60, 100)), one((150, 60, 190, 100)))
    drawn = annotate_result(rgb, result, [(250, 60, 290, 100)])
    assert drawn[80, [19, 149, 249]].tolist() == [list(c) for c in (HAZARD, ROAD_USER, TRUTH)]
    assert (drawn[60:100, 20:60] == rgb[60:100, 20:60]).all()


def test_a_mask_is_tinted_and_shrinks_with_the_picture():
    rgb, left_half = np.full((360, 640, 3), 100, np.uint8), np.array([[True, False]])
    found = Detections.of([(200, 200, 280, 280)], [0.9], ["tyre"], masks=[left_half])
    inside = annotate_result(rgb, Result(found), max_width_px=320)[100:140, 100:140]
    assert (inside[:, :20, 0] > 150).all() and (inside[:, 20:] == 100).all()


def test_boxes_shrink_with_the_picture():
    drawn = annotate_result(
        scene(size_wh=(1280, 720)), Result(one((400, 400, 600, 600))), max_width_px=320
    )
    assert drawn.shape == (180, 320, 3)
    assert tuple(drawn[125, 99]) == HAZARD


def test_the_road_is_tinted_and_a_fault_is_written_across_the_top():
    rgb, road = scene(), Road(np.repeat([[0.0], [1.0]], 4, axis=0))
    drawn = annotate_result(rgb, Result(road=road, faults=(Fault.FROZEN,)))
    assert (drawn[100:, :, 2] > rgb[100:, :, 2]).all()
    assert (drawn[40:80] == rgb[40:80]).all()
    assert tuple(drawn[0, 0]) == FAULT


def test_a_caption_stays_inside_the_picture():
    drawn = annotate_result(scene(), Result(one((300, -1e12, 1e12, 50), "Geröll")))
    assert (drawn[:12, 250:298] == HAZARD).all(axis=2).any()


def test_a_caption_gives_the_range_and_for_what_is_in_the_way_the_time(monkeypatch):
    texts = []
    monkeypatch.setattr("cv2.putText", lambda canvas, text, *_: texts.append(text))
    for in_path in True, False:
        place = {"position_m": (30, 0, 0), "time_to_contact_s": 2.5, "in_path": in_path}
        own = VehicleObject(1, False, "tyre", "", 0.9, row=0, **place)
        annotate_result(scene(), Result(one((20, 60, 60, 100)), objects=(own,)))
    assert texts == ["tyre 0.90 30 m in 2.5 s", "tyre 0.90 30 m"]


def test_captions_of_neighbouring_boxes_do_not_cover_each_other():
    canvas, captions = np.zeros((200, 320, 3), np.uint8), []
    for left in (100, 110, 120):
        draw_box(canvas, (left, 100, left + 20, 120), (255, 0, 0), "a long caption", captions)
    assert [box[3] for box in captions[1:]] == [box[1] for box in captions[:-1]]
