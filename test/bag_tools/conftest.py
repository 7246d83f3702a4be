import pytest

from bag_tools.cli import main


@pytest.fixture
def ovood(monkeypatch, tmp_path, capsys):
    """Runs a command on the blob detector, checks its exit code, and returns what it printed."""
    from recordings import BLOBS, load_blobs  # It needs libraries that benchmarks do without.

    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)
    monkeypatch.chdir(tmp_path)

    def run(command, *words, code=0):
        returned = main([command, *(BLOBS if command in ("detect", "sweep") else ()), *words])
        out, err = capsys.readouterr()
        assert returned == code, err
        assert code != 2 or err.count("\n") == 1
        return out + err

    return run
