import os
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from fakes import blob_config, blob_pipeline, scene
from node.rig import BLOB_NODE, camera_info, compressed, image

from ovood_ros.config import load_config
from ovood_ros.errors import OvoodError
from ovood_ros.frames import Fault, Frame
from ovood_ros.node.measure import time_node
from ovood_ros.node.replay import live_node
from ovood_ros.node.session import Session
from ovood_ros.preparation import SideInputs, prepare_frame
from ovood_ros.wire.images import encode_jpeg, read_image

pytestmark = [pytest.mark.ros, pytest.mark.usefixtures("ros")]


def assert_same(live, offline, tolerance=0.0):
    assert (live.faults, live.notices) == (offline.faults, offline.notices)
    assert live.timings_ms.keys() == offline.timings_ms.keys()
    for ours, theirs in (
        (live.candidates, offline.candidates),
        (live.road_users, offline.road_users),
    ):
        assert ours.labels.tolist() == theirs.labels.tolist()
        assert ours.names.tolist() == theirs.names.tolist()
        np.testing.assert_equal(ours.masks.tolist(), theirs.masks.tolist())
        # The embeddings serve the tracker, and no message carries them.
        for name in {f.name for f in fields(ours)} - {"labels", "names", "masks", "embeddings"}:
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=tolerance)
    assert (live.road is None) == (offline.road is None)
    if live.road:
        np.testing.assert_allclose(live.road.probability, offline.road.probability, atol=1e-4)


def test_a_sequence_gives_the_offline_results_with_calibration_masks_and_bad_frames():
    settings = {
        "tracking.enabled": True,
        "cameras": ["front"],
        "camera.front.mount.height_m": 1.5,
        "camera.front.road.source": "mask",
        "camera.front.road.mask_topic": "/vehicle/road",
    }
    pipeline = blob_pipeline(settings)
    stream = pipeline.stream("front")
    mask = np.zeros((90, 160), np.uint8)
    mask[40:, :100] = 255
    fates = set()
    with live_node(pipeline.config, False, "front", (320, 180), command=BLOB_NODE) as node:
        for step in range(12):
            blobs = [((100 + step, 100, 130 + step, 125), 0.9), ((20, 130, 40, 150), 0.25)]
            frame = Frame(scene(*blobs, ((280, 20, 300, 40), 0.5), seed=step), 10**9 + step * 10**8)
            info = camera_info(focal=300.0 + step // 4) if step > 1 else None
            road_mask = image(mask) if step % 5 else None
            live, error = node.process(frame, info, road_mask)
            inputs = SideInputs("", info, road_mask)
            frame = prepare_frame(frame.rgb, frame.stamp_ns, inputs, stream.camera, np.inf)
            assert_same(live, pipeline.process([(stream, frame)])[0])
            fates.update(live.candidates.fates)
            if step == 6:
                broken, error = node.process(compressed(b"no picture"))
                assert broken.faults == (Fault.UNDECODABLE,) and error
    assert np.isfinite(live.hazards.positions_m).any() and len(fates) > 1


@pytest.mark.weights
def test_stills_on_real_weights_through_the_installed_node_equal_offline(default_pipeline, data):
    from ament_index_python import get_package_prefix

    from ovood_ros.wire.images import decode_bytes

    folder = data / "dataset_ObstacleTrack/images"
    pictures = [read_image(folder / f"validation_{number}.webp") for number in (1, 10)]
    installed = Path(get_package_prefix("ovood_ros"), "lib/ovood_ros/detector_node")
    with live_node(default_pipeline.config, True, command=[str(installed)]) as node:
        assert node.facts["weights_revision"] == default_pipeline.facts["weights_revision"]
        for jpeg in map(encode_jpeg, pictures):
            live, _ = node.process(compressed(jpeg, stamp=0))
            assert len(live.candidates) > 0
            assert_same(live, default_pipeline(decode_bytes(jpeg)), tolerance=1e-3)


def test_a_node_that_cannot_start_is_one_line(tmp_path):
    config = load_config("stock", settings={"detector.weights": str(tmp_path / "gone")})
    with pytest.raises(OvoodError, match=r"code 2: .*gone"), live_node(config, True):
        pass


def _bound_addresses(pid):
    sockets = {path.readlink().name for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()}
    rows = [
        line.split()
        for table in ("udp", "udp6", "tcp", "tcp6")
        if (file := Path(f"/proc/{pid}/net/{table}")).exists()
        for line in file.read_text().splitlines()[1:]
    ]
    return {row[1].partition(":")[0] for row in rows if f"socket:[{row[9]}]" in sockets}


def test_a_session_binds_only_loopback_and_keeps_every_topic_in_its_namespace(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    with Session() as session:
        session.start({"node.autostart": False})
        session.describe()
        assert _bound_addresses(session.process.pid) == {"0100007F"}
        topics = [topic for topic, _ in session.node.get_topic_names_and_types()]
        assert topics and all(topic.startswith(session.namespace) for topic in topics)
        assert session.node.context.get_domain_id() not in (0, 7)
    assert session.process.poll() == 0 and os.environ["ROS_DOMAIN_ID"] == "7"


def test_without_ros_a_session_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(OvoodError, match="needs ROS 2"):
        Session()


def test_timings_nest_from_the_pipeline_out_to_the_client():
    frames = [scene(seed=seed) for seed in range(3)]
    timings = time_node(blob_config(), frames, 5, command=BLOB_NODE)
    assert len(timings) == 5
    assert all(0 < t.pipeline_ms < min(t.node_ms, t.age_ms) for t in timings)
