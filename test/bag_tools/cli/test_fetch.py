import pytest

from bag_tools.cli import main
from ovood_ros.config.detectors import DETECTORS


@pytest.mark.weights
def test_weights_that_presets_share_are_stored_once(default_weights, capsys):
    assert main(["fetch", "--preset", "default", "--preset", "stock"]) == 0
    assert capsys.readouterr().out.count(DETECTORS["owlvit"].revision) == 1


def test_weights_that_do_not_load_are_an_error(tmp_path, capsys):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    assert main(["fetch", "--set", f"detector.weights={tmp_path}"]) == 2
    assert str(tmp_path) in capsys.readouterr().err
