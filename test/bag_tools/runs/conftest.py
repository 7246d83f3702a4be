import pytest
from recordings import BLOBS, camera, drive, load_blobs, write_rosbag2

from bag_tools.cli import main


@pytest.fixture
def detect(monkeypatch, tmp_path, capsys):
    """`ovood detect` on the blob detector. Returns exit code and stderr."""
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(["detect", *BLOBS, *words])
        return code, capsys.readouterr().err

    return run


@pytest.fixture
def bag(tmp_path):
    """Three seconds, with a crate from 0.5 s to 1.4 s."""
    return write_rosbag2(tmp_path / "drive", camera(drive(30, visible=range(5, 15))))
