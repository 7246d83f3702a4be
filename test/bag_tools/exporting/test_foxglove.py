from collections import defaultdict

import cv2
import numpy as np
import pytest
from blob_runs import APPROACH, judge, write_approach
from fakes import scene
from foxglove_schemas_protobuf.SceneEntityDeletion_pb2 import SceneEntityDeletion
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from recordings import crate_x, drive, write_images, write_video
from scipy.spatial.transform import Rotation

from bag_tools.exporting.foxglove_messages import Header, calibration
from bag_tools.runs.folder import Run
from bag_tools.synthetic.truth import moments
from ovood_ros.geometry.camera import Calibration


def read_back(path):
    """With MCAP's own reader, by the schemas in the file. Returns each topic's messages."""
    topics = defaultdict(list)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, entry, message in reader.iter_decoded_messages():
            topics[channel.topic].append(message)
            assert not hasattr(message, "timestamp") or ns(message) == entry.log_time
    return topics


def ns(message):
    return message.timestamp.seconds * 10**9 + message.timestamp.nanos


def values(message, names="xyz"):
    return [getattr(message, name) for name in names]


def test_camera_boxes_and_objects_agree_with_the_run_and_with_each_other(ovood, tmp_path):
    write_approach(tmp_path / "drive")
    ovood("detect", "drive", "--out", "run", "--set", "mount.pitch_sigma_deg=0")
    judge(tmp_path / "run", "yes")
    ovood("export", "run", "--format", "foxglove", "--out", "run.mcap")
    topics = read_back(tmp_path / "run.mcap")
    assert {topic: (own[0].DESCRIPTOR.full_name, len(own)) for topic, own in topics.items()} == {
        "/ovood/image": ("foxglove.CompressedImage", 12),
        "/ovood/calibration": ("foxglove.CameraCalibration", 12),
        "/ovood/transform": ("foxglove.FrameTransform", 12),
        "/ovood/annotations": ("foxglove.ImageAnnotations", 12),
        "/ovood/objects": ("foxglove.SceneUpdate", 12),
        "/ovood/status": ("foxglove.Log", 1),
    }
    records = Run(tmp_path / "run").records()
    for record, drawn in zip(records, topics["/ovood/annotations"], strict=True):
        boxes = [values(own.points[0], "xy") + values(own.points[2], "xy") for own in drawn.points]
        assert boxes == record.result.hazards.boxes_xyxy.tolist()
    assert drawn.texts[0].text.endswith("red 0.60 (real)")

    image, lens, pose, update = (
        topics[f"/ovood/{name}"][-1] for name in ("image", "calibration", "transform", "objects")
    )
    ((cube,),) = (entity.cubes for entity in update.entities)
    assert image.frame_id == lens.frame_id == pose.child_frame_id
    assert update.entities[0].frame_id == pose.parent_frame_id == APPROACH.mount.frame_id
    assert [deletion.type for deletion in update.deletions] == [SceneEntityDeletion.ALL]
    truth = list(moments(APPROACH))[-1].objects[0]
    centre = values(cube.pose.position)
    assert centre == pytest.approx(np.add(truth.position_m, (0.5, 0, 0.5)), abs=0.3)
    assert values(cube.size) == pytest.approx([1, 1, 1], abs=0.1)
    to_camera = Rotation.from_quat(values(pose.rotation, "xyzw")).inv()
    ray = np.reshape(lens.K, (3, 3)) @ to_camera.apply(
        np.subtract(centre, values(pose.translation))
    )
    assert ray[:2] / ray[2] == pytest.approx(np.reshape(boxes, (2, 2)).mean(axis=0), abs=4)


def test_each_source_has_its_topics_and_a_blind_frame_does_not_look_clear(ovood, tmp_path):
    write_video(tmp_path / "a b.mp4", drive(4))
    stills = write_images(tmp_path / "stills", [scene(), np.zeros((180, 320, 3), np.uint8)])
    (stills / "2.png").write_bytes(b"broken")
    ovood("detect", "a b.mp4", "stills", "--out", "run")
    words = "export", "run", "--format", "foxglove", "--out"
    assert "end in .mcap" in ovood(*words, "run.bag", code=2)
    assert "nothing in 3D" in ovood(*words, "run.mcap")
    topics = read_back(tmp_path / "run.mcap")
    jpegs = (np.frombuffer(image.data, np.uint8) for image in topics["/ovood/s1_a_b_mp4/image"])
    assert [crate_x(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)) for jpeg in jpegs] == [0, 1, 2, 3]
    texts = [[t.text for t in own.texts] for own in topics["/ovood/s2_stills/annotations"]]
    assert texts == [[], ["NOT TRUSTED: black"], ["NOT TRUSTED: undecodable"]]
    assert len(topics["/ovood/s2_stills/image"]) == 2


@pytest.mark.parametrize(
    ("given", "fisheye", "model", "count"),
    [
        (4, False, "plumb_bob", 5),
        (12, False, "rational_polynomial", 8),
        (4, True, "kannala_brandt", 4),
    ],
)
def test_a_calibration_is_scaled_to_the_frame_in_foxgloves_terms(given, fisheye, model, count):
    lens = Calibration((640, 360), (600, 600), (319.5, 179.5), (0.01,) * given, fisheye)
    message = calibration(Header(1, "camera"), lens, (320, 180))
    assert (message.distortion_model, len(message.D)) == (model, count)
    assert list(message.K) == [300, 0, 159.5, 0, 300, 89.5, 0, 0, 1]
    assert calibration(Header(1, "camera"), lens, (320, 240)) is None
