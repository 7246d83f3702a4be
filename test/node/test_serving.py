"""Three cameras on one model: `front` with a mask topic and a bonnet, `left` calibrated, `rear`."""

import numpy as np
import pytest
from fakes import scene
from node.blob_node import NON_FINITE, OUT_OF_MEMORY, ordered
from node.rig import WARN, Rig, boxes, camera_info, image, values

from ovood_ros.wire.images import decode_message

pytestmark = pytest.mark.ros

ON_ROAD, OFF_ROAD, BONNET = [40, 100, 70, 120], [250, 100, 280, 120], [60, 165, 100, 178]
NAMES = "front", "left", "rear"
SETTINGS = {
    "device": "auto",
    "health.enabled": False,
    "cameras": list(NAMES),
    "road_users": ["blue"],
    "camera.front.road.source": "mask",
    "camera.front.road.mask_topic": "segmenter/road",
    "camera.front.road.rule": "area",
    "camera.front.ignore": ["0,0.88 1,0.88 1,1 0,1"],
    "camera.left.mount.height_m": 1.5,
    "node.mask_timeout_s": 60.0,
    "node.deadline_s": 30.0,
}


@pytest.fixture(scope="module")
def rig(ros):
    with Rig(SETTINGS) as rig:
        for name in NAMES:
            send(rig, name, image(scene()))
        yield rig


def send(rig, name, message):
    return rig.send(message, f"{name}/image", f"ovood/{name}")


def together(rig, frames):
    """Statuses for frames that all arrive while the model is busy with another one."""
    views = rig.model_counts()["encoded_views"]
    rig.deliver("rear/image", image(ordered(scene(), sleep_s=1.5)))
    messages = dict(zip(NAMES, map(image, frames), strict=True))
    for name, message in messages.items():
        rig.publish(f"{name}/image", message)
    replies = lambda: [rig.reply(f"ovood/{n}/frame_status", m) for n, m in messages.items()]  # noqa: E731
    rig.until(lambda: all(replies()))
    return replies(), rig.model_counts()["encoded_views"] - views - 1


def test_cameras_share_one_batch_and_get_their_own_results(rig):
    both = scene((ON_ROAD, 0.9), (OFF_ROAD, 0.8))
    _, views = together(rig, [both, scene((ON_ROAD, 0.8)), scene((OFF_ROAD, 0.8))])
    assert views == rig.model_counts()["last_batch"] == 3
    rig.idle(0.2)
    found = [boxes(rig.heard[f"ovood/{name}/hazards"][-1]) for name in NAMES]
    assert found == [[ON_ROAD, OFF_ROAD], [ON_ROAD], [OFF_ROAD]]


def test_a_frame_that_fails_does_not_fail_the_others_of_its_batch(rig):
    statuses, _ = together(rig, [ordered(scene(), OUT_OF_MEMORY), scene(), scene()])
    assert [status.faults for status in statuses] == [["inference_failed"], [], []]


def test_a_flood_from_one_camera_does_not_starve_another(rig):
    def flood():
        rig.publish("rear/image", image(ordered(scene(), sleep_s=0.1)))
        return rig.reply("ovood/left/frame_status", message)

    message = image(scene())
    flood()
    rig.publish("left/image", message)
    rig.until(flood)
    assert flood().trusted


def test_a_mask_filters_until_it_is_stale_and_the_bonnet_is_always_ignored(rig):
    rgb = scene((ON_ROAD, 0.9), (OFF_ROAD, 0.8), (BONNET, 0.7))
    status, hazards = send(rig, "front", image(rgb))
    assert status.notices == ["no_mask", "road_lost"] and boxes(hazards) == [ON_ROAD, OFF_ROAD]
    rig.diagnosis("camera front", "no mask on")
    status, hazards = send(rig, "front", image(scene()))
    assert (status.faults, hazards) == (["no_road"], None)
    rig.diagnosis("camera front", "no road is in view")

    mask = np.zeros((90, 160), np.uint8)
    mask[30:, :80] = 1
    rig.deliver("segmenter/road", image(mask))
    roads = rig.listen("ovood/front/road_mask")
    status, hazards = send(rig, "front", image(rgb))
    assert status.notices == [] and boxes(hazards) == [ON_ROAD]
    rig.until(lambda: roads)
    assert decode_message(roads[-1])[150, [50, 250], 0].tolist() == [255, 0]

    rig.deliver("segmenter/road", image(mask, stamp=10**9))
    status, hazards = send(rig, "front", image(rgb))
    assert status.notices == ["no_mask", "road_lost"] and boxes(hazards) == [ON_ROAD, OFF_ROAD]
    assert "road lost" in rig.diagnosis("camera front", "stale").message


def test_positions_come_with_camera_info_and_go_to_pose_points_and_markers(rig):
    clouds, markers = rig.listen("ovood/left/hazard_points"), rig.listen("ovood/left/markers")

    def look(rgb):
        clouds.clear(), markers.clear()
        hazards = send(rig, "left", image(rgb))[1]
        rig.until(lambda: markers)
        rig.idle(0.1)
        return hazards

    # Its foot is 30 px under the horizon, so it stands 300 * 1.5 / 30 = 15 m away.
    rgb = scene(((150, 100, 170, 120), 0.8))
    assert np.isnan(look(rgb).detections[0].results[0].pose.pose.position.z) and not clouds
    rig.diagnosis("camera left", "no calibrated CameraInfo")

    rig.deliver("left/camera_info", camera_info(), latched=True)
    pose = look(rgb).detections[0].results[0].pose
    position = pose.pose.position
    assert [position.x, position.y, position.z] == pytest.approx([0, 1.5, 15], abs=0.01)
    assert pose.covariance[14] > pose.covariance[0] > 0
    (cloud,) = clouds
    points = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 3)
    assert cloud.header.frame_id == "optical" and [f.name for f in cloud.fields] == list("xyz")
    assert np.ptp(points[:, 0]) == pytest.approx(1, abs=0.01) and (points[:, 1] < 1.5).all()
    wipe, box, label = markers[0].markers
    assert wipe.action == wipe.DELETEALL and box.lifetime.sec > 0
    assert label.text == "red 0.80\n15.0 m"

    look(scene(((150, 60, 170, 178), 0.8, "blue")))
    pedestrian = np.frombuffer(clouds[0].data, "<f4").reshape(-1, 3)
    assert len(pedestrian) and pedestrian[:, 2] == pytest.approx(300 * 1.5 / 88, abs=0.01)

    look(scene())
    assert clouds[0].width == 0 and [m.action for m in markers[0].markers] == [wipe.DELETEALL]
    no_position = [scene(((150, 20, 170, 40), 0.8, colour)) for colour in ("red", "blue")]
    for not_clear in *no_position, ordered(scene(), NON_FINITE):
        look(not_clear)
        assert not clouds


def test_the_debug_image_shows_the_hazard(rig):
    pictures, rgb = rig.listen("ovood/rear/debug_image"), scene((ON_ROAD, 0.8))
    send(rig, "rear", message := image(rgb))
    rig.until(lambda: rig.reply("ovood/rear/debug_image", message))
    changed = (decode_message(pictures[-1]) != rgb).any(axis=2)
    assert changed[95:125, 35:75].any() and not changed[140:, 200:].any()


def test_falling_back_to_the_cpu_is_a_warning(rig):
    if rig.describe()["device"] != "cpu":
        pytest.skip("this machine has a GPU")
    assert values(rig.diagnosis("model", "fell back to the CPU", WARN))["device"] == "cpu"
