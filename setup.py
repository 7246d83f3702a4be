"""The layout of a pip install. The metadata is in pyproject.toml; colcon reads CMakeLists.txt."""

from setuptools import find_packages, setup

DATA_FOLDERS = {"ovood_ros.presets": "config", "ovood_ros.interfaces": "msg"}

setup(
    packages=[*find_packages(include=["ovood_ros*", "bag_tools*"]), *DATA_FOLDERS],
    package_dir={"": ".", **DATA_FOLDERS},
    package_data={"": ["**/*"]},
    exclude_package_data={"": ["*.pyc", "*.nbi", "*.nbc"]},
    include_package_data=False,
)
