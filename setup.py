"""The layout of a pip install. The metadata is in pyproject.toml; colcon reads CMakeLists.txt."""

from setuptools import __version__, find_packages, setup

DATA_FOLDERS = {"ovood_ros.presets": "config", "ovood_ros.interfaces": "msg"}

# Ubuntu 22.04's pip builds with the system's setuptools, which would install "UNKNOWN 0.0.0".
if int(__version__.partition(".")[0]) < 77:
    raise SystemExit(
        f"ovood_ros needs setuptools 77 or later to build, but pip uses {__version__}; "
        "run `python3 -m pip install --upgrade pip packaging` and install again"
    )

setup(
    packages=[*find_packages(include=["ovood_ros*", "bag_tools*"]), *DATA_FOLDERS],
    package_dir={"": ".", **DATA_FOLDERS},
    package_data={"": ["**/*"]},
    exclude_package_data={"": ["*.pyc", "*.nbi", "*.nbc"]},
    include_package_data=False,
)
