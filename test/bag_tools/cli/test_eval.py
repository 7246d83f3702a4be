import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from recordings import (
    BLOBS,
    compressed,
    drive,
    load_blobs,
    outcome,
    png,
    time_ns,
    write_images,
    write_rosbag2,
)

from bag_tools.cli import main

TESTS = Path(__file__).parents[2]
ON_BLOBS = f"""
import functools, sys
from bag_tools.cli import main
from ovood_ros.node import replay
node = [sys.executable, {str(TESTS / "node/blob_node.py")!r}]
replay.live_node = functools.partial(replay.live_node, command=node)
sys.exit(main())
"""


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    """In the layout of RoadObstacle21, with one broken image of four."""
    monkeypatch.chdir(tmp_path)
    root = Path("dataset_ObstacleTrack")
    write_images(root / "images", drive(4), [f"validation_{n}.png" for n in range(4)])
    (root / "labels_masks").mkdir()
    for n, rgb in enumerate(drive(4)):
        mask = (rgb[..., 1] == 0).astype("uint8")
        cv2.imwrite(str(root / f"labels_masks/validation_{n}_labels_semantic.png"), mask)
    os.truncate(root / "images/validation_2.png", 300)
    return root


@pytest.fixture
def blobs(monkeypatch):
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)


@pytest.fixture
def live(require):
    """In a process of its own, as DDS is set up once in each."""
    if not all(map(importlib.util.find_spec, ("rclpy", "ovood_ros.msg"))):
        require("needs ROS and the built workspace; run 'make test'")

    def run(*words, program=("-c", ON_BLOBS)):
        subprocess.run(
            [sys.executable, *program, "eval", "--live", *words], check=True, timeout=600
        )

    return run


def figures(run):
    return json.loads(Path(run, "metrics.json").read_text())["all"]


def test_a_dataset_and_its_bag_give_one_score(dataset, blobs):
    assert main(["eval", dataset, "--out", "direct", *BLOBS]) == 0
    assert [figures("direct")[key] for key in ("TP", "FP", "FN")] == [3, 0, 1]
    assert main(["convert", dataset, "--out", "bag"]) == 0
    assert main(["eval", "bag", "--out", "bagged", *BLOBS]) == 0
    assert figures("bagged") == figures("direct")
    for name in ("detections.json", "hazards/hazards.mcap"):
        assert Path("bagged", name).read_bytes() == Path("direct", name).read_bytes()


def test_frames_without_labels_are_refused_before_any_inference(dataset, capsys):
    assert main(["eval", dataset / "images", "--out", "run"]) == 2
    assert "looked for" in capsys.readouterr().err
    assert not Path("run").exists()


@pytest.mark.ros
def test_a_sequence_through_the_node_equals_the_offline_run(dataset, blobs, live):
    frames = [png(rgb) for rgb in drive(20, visible=range(3, 16))]
    frames[8] = b"broken"
    write_rosbag2(
        Path("bag"), [("/cam", time_ns(i), compressed(d, i)) for i, d in enumerate(frames)]
    )
    box = {"id": 1, "image_id": 5, "category_id": 1, "bbox": [50, 100, 40, 40]}
    images = [{"id": 5, "file_name": "5.png", "width": 320, "height": 180}]
    truth = {"images": images, "annotations": [box], "categories": [{"id": 1, "name": "crate"}]}
    Path("truth.json").write_text(json.dumps(truth))
    words = ["bag", "--truth", "truth.json", *BLOBS]
    assert main(["eval", *words, "--out", "offline"]) == 0
    live(*words, "--out", "live")
    assert outcome(Path("live")) == outcome(Path("offline"))
    assert figures("live")["TP"] == 1


@pytest.mark.accept
@pytest.mark.ros
def test_the_default_model_through_the_node_equals_the_offline_run(
    data, default_weights, live, tmp_path
):
    assert main(["eval", data / "dataset_ObstacleTrack", "--out", tmp_path / "offline"]) == 0
    live(data / "dataset_ObstacleTrack", "--out", tmp_path / "live", program=("-m", "bag_tools"))
    assert outcome(tmp_path / "live") == outcome(tmp_path / "offline")
    assert figures(tmp_path / "live")["AP"] >= 0.2
