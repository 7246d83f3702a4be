"""Each fault shows, never as a clear road, and goes away again."""

import time

import pytest
from fakes import scene
from node.blob_node import OUT_OF_MEMORY, ordered
from node.faults import BLIND, SEEDS, good, recovers
from node.rig import ERROR, WARN, Rig, boxes, image, values

pytestmark = pytest.mark.ros

BOX = [120, 96, 160, 128]


@pytest.mark.parametrize("fault", BLIND)
def test_a_frame_that_cannot_be_trusted_is_an_error_and_never_a_clear_road(rig, fault):
    rig.diagnosis("camera", fault, ERROR, lambda: rig.publish("image", BLIND[fault]()))
    road_users, message = rig.listen("ovood/road_users"), BLIND[fault]()
    status, hazards = rig.send(message)
    assert fault in status.faults and not status.trusted
    assert hazards is None and all(m.header != message.header for m in road_users)
    recovers(rig)


def test_after_running_out_of_memory_the_next_frame_is_served(rig):
    before, _ = rig.send(image(good()))
    failed, _ = rig.send(BLIND["inference_failed"]())
    assert "out of memory" in failed.error and failed.failed == before.failed + 1
    rig.diagnosis("model", "failing (1 in a row): OutOfMemoryError", ERROR)
    assert boxes(rig.send(image(scene((BOX, 0.8))))[1]) == [BOX]


@pytest.mark.parametrize("offset_s", [None, -3600, 3600])
def test_an_odd_stamp_warns_and_never_hides_a_hazard(rig, offset_s):
    def frame():
        stamp = 0 if offset_s is None else time.time_ns() + offset_s * 10**9
        return image(scene((BOX, 0.8), seed=next(SEEDS)), stamp)

    assert boxes(rig.send(frame())[1]) == [BOX]
    rig.diagnosis("camera", "odd stamp", WARN, lambda: rig.publish("image", frame()))
    recovers(rig)


def test_a_camera_that_stops_is_an_error_until_it_is_back(rig):
    rig.send(image(good()))
    rig.diagnosis("camera", "which has a publisher", ERROR)
    recovers(rig)


def test_a_stuck_model_shows_while_it_hangs_and_misses_its_deadline(rig):
    for _ in range(10):  # So that the usual time is a short one.
        rig.send(image(good()))
    rig.publish("image", image(ordered(good(), sleep_s=2.5)))
    rig.diagnosis("model", "stuck", ERROR)
    rig.diagnosis("camera", "missed deadline")
    recovers(rig)


def test_the_newest_frame_wins_and_every_frame_is_counted(rig):
    before, _ = rig.send(image(good()))
    slow, *passed, newest = image(ordered(good(), sleep_s=2)), *(image(good()) for _ in range(5))
    for message in slow, *passed, newest:
        rig.deliver("image", message)
    rig.until(lambda: rig.reply("ovood/frame_status", newest))
    status = rig.reply("ovood/frame_status", newest)
    taken = status.processed - before.processed
    assert taken + status.dropped - before.dropped == 6 and taken < 6
    report = {key: float(value) for key, value in values(rig.diagnosis("camera")).items()}
    assert report["received"] == report["processed"] + report["dropped"] + report["failed"]
    assert report["dropped"] == status.dropped
    assert min(report["input_hz"], report["output_hz"], report["latency_max_ms"]) > 0


@pytest.mark.parametrize(
    ("order", "reason"), [({"failure": OUT_OF_MEMORY}, "failing"), ({"sleep_s": 25}, "stuck")]
)
def test_a_model_past_recovery_ends_the_node_with_code_1(ros, order, reason):
    with Rig({"node.give_up_s": 1.0}) as rig:
        rig.send(image(good()))
        for _ in range(600):
            if rig.process.poll() is None:
                rig.publish("image", image(ordered(good(), **order)))
                time.sleep(0.1)
        assert rig.process.poll() == 1
        assert f"giving up: the model is {reason}" in rig.log().splitlines()[-1]
