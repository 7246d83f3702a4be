import importlib.util
import os
from pathlib import Path

import pytest

import ovood_ros  # noqa: F401  Switches off the model libraries' telemetry.
from ovood_ros.errors import ModelError

ROOT = Path(__file__).parents[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def require():
    """Skips a test for want of ROS, weights or real data; with CI=true that is a failure."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def ros(require):
    if not all(map(importlib.util.find_spec, ("rclpy", "ovood_ros.msg"))):
        require("needs ROS and the built workspace; run 'make test'")


@pytest.fixture(scope="session")
def data(require):
    folder = Path(os.environ.get("OVOOD_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        require(f"no real data at {folder}; set OVOOD_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def default_weights(require):
    from ovood_ros.config.schema import DetectorConfig
    from ovood_ros.runtime.weights import weights_folder

    try:
        return weights_folder(DetectorConfig())
    except ModelError as error:
        require(str(error))


@pytest.fixture(scope="session")
def default_pipeline(default_weights):
    """On real weights, shared by all tests: take a `variant` of it, and never `update` it."""
    from ovood_ros import Pipeline

    return Pipeline("default")
