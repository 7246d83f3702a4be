import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ovood_ros

ROOT = Path(__file__).parents[1]
WORKSPACE = ROOT / ".ws/install"
INSTALLED_AS = {
    "ovood_ros": "ovood_ros",
    "bag_tools": "bag_tools",
    "config": "ovood_ros/presets",
    "msg": "ovood_ros/interfaces",
}
SHOW_DATA = """
import sys
sys.modules["rclpy"] = None
from bag_tools.bags.types import message
from ovood_ros.config.loading import preset_path
message("ovood_ros/msg/GroundTruth")
print(preset_path("default"))
"""


def files_under(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if "__pycache__" not in path.parts}


def missing_from(site):
    return [
        Path(source, file)
        for source, installed in INSTALLED_AS.items()
        for file in files_under(ROOT / source) - files_under(site / installed)
    ]


def test_the_wheel_holds_every_file_and_works_without_ros(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "setup.py", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = ["wheel", "-q", "--no-deps", "--no-index", "--no-build-isolation", "-w", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", *build, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert missing_from(site) == []
    assert not [path for path in site.rglob("*") if "__pycache__" in path.parts]
    assert "ovood = bag_tools.cli:main" in next(site.glob("*/entry_points.txt")).read_text()
    shown = subprocess.check_output([sys.executable, "-c", SHOW_DATA], cwd=site, text=True)
    assert Path(shown.strip()) == site / "ovood_ros/presets/default.yaml"


@pytest.mark.ros
def test_the_workspace_is_whole_and_works_from_a_new_shell(tmp_path, require):
    if not (WORKSPACE / "setup.bash").is_file():
        require("no workspace; run `make ros`")
    assert missing_from(next(WORKSPACE.glob("lib/python*/site-packages"))) == []
    for name in ("launch/detector.launch.py", "config/default.yaml", "shared_memory.xml"):
        assert (WORKSPACE / "share/ovood_ros" / name).is_file()
    script = '. "$0"/setup.bash; ovood --version; "$0"/lib/ovood_ros/detector_node --preset defualt'
    done = subprocess.run(
        ["bash", "-c", script, WORKSPACE],
        env={"HOME": str(tmp_path), "PATH": os.defpath, "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(f"ovood {ovood_ros.__version__}")
    assert "did you mean 'default'?" in done.stderr


def test_the_small_install_has_the_lower_bounds_of_the_full_one():
    lines = (ROOT / "requirements-bundle.txt").read_text().splitlines()
    bounds = {line.split()[0].split(",")[0] for line in lines if not line.startswith("#")}
    declared = (ROOT / "pyproject.toml").read_text()
    assert bounds and not {bound for bound in bounds if f'"{bound}' not in declared}


def test_colcon_and_pip_agree_on_the_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == ovood_ros.__version__


def test_an_old_setuptools_is_refused_and_builds_no_unknown_package():
    script = "import setuptools; setuptools.__version__ = '59.6.0'; import setup"
    done = subprocess.run([sys.executable, "-Bc", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert "uses 59.6.0; run `python3 -m pip install --upgrade pip packaging`" in done.stderr
