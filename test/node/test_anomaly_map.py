import sys
from pathlib import Path

import numpy as np
import pytest
from anomaly_maps import CORNER, segmented
from fakes import blob_config, blob_pipeline, scene
from node.rig import ERROR, Rig, image

from ovood_ros.frames import Frame
from ovood_ros.node.replay import live_node

pytestmark = pytest.mark.ros

NODE = (sys.executable, str(Path(__file__).with_name("segmenter_node.py")))
CRATE, SPLASH = ((40, 100, 80, 140), 0.9), ((0, 0, 30, 30), 1, "blue")


def test_the_map_is_published_and_the_hidden_part_is_named(ros):
    with Rig({}, command=NODE) as rig:
        maps, frame = rig.listen("ovood/anomaly_map"), image(scene(CRATE))
        status, _ = rig.send(frame)
        assert (status.hidden_part, len(status.anomaly_map)) == ("", 0)
        rig.until(lambda: maps)
        assert (maps[0].encoding, maps[0].header) == ("mono8", frame.header)
        grey = np.reshape(maps[0].data, (180, 320))
        assert (grey[120, 60], grey[20, 200]) == (230, 0)
        status, hazards = rig.send(image(scene(SPLASH, seed=1)))
        assert (status.faults, status.hidden_part, hazards) == (["obscured"], "far left", None)
        assert "part of the road (far left)" in rig.diagnosis("camera", "obscured", ERROR).message


def test_a_replay_gives_the_map_the_masks_and_the_hidden_part_of_the_pipeline(ros):
    frame, pipeline = Frame(scene(CRATE, SPLASH, size_wh=(1920, 1080)), 10**9), blob_pipeline()
    (offline,) = segmented(pipeline, [(pipeline.stream(still=True), frame)])
    with live_node(blob_config(), True, size_wh=(320, 180), command=NODE) as node:
        live, _ = node.process(frame)
    assert np.array_equal(live.anomaly_map, offline.anomaly_map)
    assert np.array_equal(live.hazards.masks[0], CORNER) and live.hidden_part == "far left"
