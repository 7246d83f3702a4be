import sys

import pytest

from bag_tools import doctor
from bag_tools.cli import main
from ovood_ros.config import load_config
from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE


def break_module(name, folder, monkeypatch):
    (folder / f"{name}.py").write_text(f"raise ImportError('{name} is broken')")
    monkeypatch.setenv("PYTHONPATH", str(folder))


@pytest.mark.weights
def test_a_working_install_passes(default_weights, capsys):
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert "ok    torch" in output
    assert "owlvit runs on" in output


def test_a_broken_torch_fails_with_its_cause(tmp_path, monkeypatch, capsys):
    break_module("torch", tmp_path, monkeypatch)
    assert main(["doctor"]) == 1
    assert "FAIL  torch      ImportError: torch is broken" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("distro", "state", "fix"), [("", "warn", "source"), ("jazzy", "FAIL", "--system-site")]
)
def test_missing_ros_is_a_fault_only_if_a_distro_is_sourced(
    tmp_path, monkeypatch, distro, state, fix
):
    break_module("rclpy", tmp_path, monkeypatch)
    monkeypatch.setenv("ROS_DISTRO", distro)
    finding = doctor.check_ros()
    assert finding.state == state
    assert fix in finding.fix


def test_a_node_built_for_a_python_without_torch_is_named(tmp_path, monkeypatch):
    node = tmp_path / doctor.NODE
    node.parent.mkdir(parents=True)
    node.write_text(f"#!{sys.executable} -IS\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path}")
    (finding,) = doctor.check_node()
    assert finding.state == "FAIL"
    assert "No module named 'torch'" in finding.text
    assert f"-DOVOOD_PYTHON={sys.executable}" in finding.fix


def test_missing_weights_are_reported_and_not_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    finding = doctor.check_weights(load_config())
    assert (finding.state, finding.text) == ("FAIL", "those of owlvit are not on disk")
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("device", "cuda", "gpus", "driver", "state", "words"),
    [
        ("auto", "13.0", "H100", True, "ok", "H100"),
        ("cpu", "", "", False, "ok", "not asked for"),
        ("auto", "13.0", "", False, "warn", "no NVIDIA driver"),
        ("auto", "", "", True, "warn", "without CUDA"),
        ("cuda", "13.0", "", True, "FAIL", "sees no GPU"),
    ],
)
def test_the_reason_for_a_missing_gpu_is_told(
    tmp_path, monkeypatch, device, cuda, gpus, driver, state, words
):
    monkeypatch.setattr(doctor, "NVIDIA_DRIVERS", [tmp_path] * driver)
    finding = doctor.check_gpu(device, cuda, gpus)
    assert finding.state == state
    assert words in finding.text


@pytest.mark.parametrize(
    ("profile", "state"), [("", "warn"), ("gone.xml", "FAIL"), (SHARED_MEMORY_PROFILE, "ok")]
)
def test_raw_frames_need_the_shared_memory_profile(tmp_path, monkeypatch, profile, state):
    monkeypatch.setattr(doctor, "SHARED_MEMORY", tmp_path)
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    monkeypatch.setenv(PROFILE_VARIABLE, str(profile))
    assert doctor.check_transport().state == state
