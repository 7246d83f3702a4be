"""Finds unusual objects on the road with open-vocabulary detectors."""

import os
import pkgutil
from typing import TYPE_CHECKING, Any

# colcon generates `ovood_ros.msg` in another folder, which must resolve beside the sources.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = ["Pipeline"]

# The model libraries read these once, at import.
for _name, _value in {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "NO",
    # Threads sleep while they wait. Spinning takes the core from the thread that they wait for.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}.items():
    os.environ.setdefault(_name, _value)

if TYPE_CHECKING:
    from ovood_ros.pipeline import Pipeline


def __getattr__(name: str) -> Any:
    """Import the pipeline only for those who ask for it."""
    if name == "Pipeline":
        from ovood_ros.pipeline import Pipeline

        return Pipeline
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
