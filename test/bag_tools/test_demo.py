import json

import pytest

from bag_tools.demo import main
from bag_tools.runs.folder import Run
from bag_tools.synthetic.scenarios import DEMO
from bag_tools.synthetic.truth import moments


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
    printed = capsys.readouterr().out
    assert "synthetic" in printed and "closing speed" in printed
    metrics = json.loads((out / "run/metrics.json").read_text())["all"]
    assert metrics["AP50"] > 0.8
    assert metrics["TP"] > 2 * (metrics["FN"] + metrics["FP"])
    assert len(list((out / "frames").glob("*.jpg"))) == len(DEMO)
    *_, last = Run(out / "run").records()
    ranges_m = sorted(found.range_m for found in last.result.objects)
    true_ranges_m = sorted(found.range_m for found in moments(DEMO)[-1].objects)
    assert ranges_m == pytest.approx(true_ranges_m, rel=0.05)


def test_an_existing_folder_is_left_alone(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--out", str(tmp_path)])
    assert "exists already" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
