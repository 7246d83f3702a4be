import json

import pytest

from bag_tools.demo import main


@pytest.mark.ros
@pytest.mark.weights
def test_the_real_node_finds_the_objects_of_the_synthetic_drive(
    tmp_path, default_weights, require, capsys
):
    try:
        import ovood_ros.msg  # noqa: F401
    except ImportError:
        require("no workspace; run `make ros`")
    out = tmp_path / "demo"
    assert main(["--out", str(out)]) == 0
    assert "synthetic" in capsys.readouterr().out
    metrics = json.loads((out / "run/metrics.json").read_text())["all"]
    assert metrics["AP50"] > 0.8
    assert metrics["TP"] > 2 * (metrics["FN"] + metrics["FP"])
    assert len(list((out / "frames").glob("*.jpg"))) == 10


def test_an_existing_folder_is_left_alone(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--out", str(tmp_path)])
    assert "exists already" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
