import pytest

from bag_tools.cli import main
from bag_tools.training import examples
from ovood_ros.heads.weights import read_learned


@pytest.mark.accept
def test_the_documented_command_rebuilds_a_prompt_that_meets_the_targets(data, tmp_path):
    words = ["fit", "--scratch", data / "dataset_ObstacleTrack", data / "RoadAnomaly_jpg"]
    words += ["--negatives", data / "highway_stills", "--threshold-on", data / "camvid"]
    words += ["--roads", examples.__file__.replace("examples.py", "roads.yaml")]
    assert main([*words, "--false-alarms", "0.08", "--out", tmp_path / "p"]) == 0
    rebuilt = read_learned(str(tmp_path / "p"))
    obstacles, anomalies, _ = rebuilt.report["left_out"].values()
    assert obstacles["AP"] >= 0.58 and anomalies["AP"] >= 0.35
    assert obstacles["found"] >= 0.85 and rebuilt.report["false_alarms_left_out"]["all"] <= 0.1
    assert obstacles["road IoU"] >= 0.9
    assert rebuilt.report["threshold_frames"]["CamVid"]["road IoU"] >= 0.82
    assert rebuilt.seen_frames == read_learned("default").seen_frames
