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
    assert (finding.state, finding.text) == (
        "FAIL",
        "those of owlvit or of the segmenter are not on disk",
    )
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("device", "cuda", "gpus", "driver", "state", "words"),
    [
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


V100 = """
import torch
from ovood_ros.runtime import device
def run_kernels(_):
    if {fails}:
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
device._run_kernels = run_kernels
torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
torch.cuda.get_device_name, torch.cuda.get_device_capability = lambda _: "V100", lambda _: (7, 0)
"""


@pytest.mark.parametrize(
    ("device", "fails", "state"),
    [("auto", False, "ok"), ("auto", True, "warn"), ("cuda", True, "FAIL")],
)
def test_a_gpu_that_torch_has_no_kernels_for_is_named(monkeypatch, device, fails, state):
    monkeypatch.setattr(doctor, "_GPU", V100.format(fails=fails) + doctor._GPU)
    finding = doctor.check_gpu(device, "13.0", "V100")
    assert finding.state == state
    assert ("has no kernels for V100 (sm_70)" in finding.text) == fails
    assert ("built for this GPU" in finding.fix) == fails


@pytest.mark.ros
def test_a_vision_msgs_before_version_4_is_named(monkeypatch, require):
    if (finding := doctor.check_ros()).state != "ok":
        require(finding.text)
    old = "import vision_msgs.msg as old; del old.Point2D, old.Pose2D\n"
    monkeypatch.setattr(doctor, "_TYPES", old + doctor._TYPES)
    finding = doctor.check_ros()
    assert (finding.state, finding.text) == ("FAIL", "vision_msgs/msg/Point2D does not exist")
    assert "vision_msgs 4" in finding.fix


@pytest.mark.parametrize(
    ("variable", "below"), [("ROS_LOG_DIR", ""), ("ROS_HOME", "log"), ("HOME", ".ros/log")]
)
def test_a_log_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch, variable, below):
    monkeypatch.setenv("ROS_LOG_DIR", "")
    monkeypatch.setenv("ROS_HOME", "")
    monkeypatch.setenv(variable, str(tmp_path / "new"))
    assert doctor.check_log_folder() == doctor.Finding("log", "ok", str(tmp_path / "new" / below))
    assert not list(tmp_path.iterdir())
    (tmp_path / "new").touch()  # Unlike a folder's permissions, a file in the way stops root too.
    finding = doctor.check_log_folder()
    assert finding.state == "FAIL"
    assert f"{tmp_path / 'new' / below}: Not a directory" in finding.text
    assert "ROS_LOG_DIR" in finding.fix


@pytest.mark.parametrize(
    ("profile", "state"), [("", "warn"), ("gone.xml", "FAIL"), (SHARED_MEMORY_PROFILE, "ok")]
)
def test_large_frames_need_the_shared_memory_profile(tmp_path, monkeypatch, profile, state):
    monkeypatch.setattr(doctor, "SHARED_MEMORY", tmp_path)
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    monkeypatch.setenv(PROFILE_VARIABLE, str(profile))
    finding = doctor.check_transport()
    assert finding.state == state
    assert ("raw images, and JPEG frames" in finding.text) == (state == "warn")
