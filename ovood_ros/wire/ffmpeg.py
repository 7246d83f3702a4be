"""PyAV, which the small install leaves out for its size. Only video needs it."""

from typing import Any

from ovood_ros.errors import ModelError

__all__ = ["av"]


class _Absent:
    def __getattr__(self, name: str) -> Any:
        raise ModelError("video needs PyAV, which is not installed; run pip install av")


try:
    import av
    import av.filter
except ModuleNotFoundError:
    av = _Absent()  # type: ignore[assignment]
