"""How far a source has got, with the tracks and other state that its next frame needs."""

import importlib
import io
import pickle
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.files import atomic
from ovood_ros.stream import Stream

_HEAD = struct.Struct("<8sQQ")
_LAYOUT = b"state 2\n"
"""Raise the number when a stream's fields change. An older checkpoint is then not loaded."""
_STATE_PACKAGES = (
    "stream",
    "tracking",
    "health",
    "frames",
    "detections",
    "config",
    "prompts.parsing",
    "road",
    "views",
    "wire.depth",
)
_PLAIN_DATA = {
    "collections": ("deque", "OrderedDict", "Counter"),
    "numpy": ("ndarray", "dtype"),
    **{
        f"numpy.{core}.{module}": names
        for core in ("core", "_core")
        for module, names in (
            ("multiarray", ("_reconstruct", "scalar")),
            ("numeric", ("_frombuffer",)),
        )
    },
}


@dataclass(frozen=True)
class Checkpoint:
    frames: int = 0
    size_bytes: int = 0
    """Of the records of those frames."""
    stream: Stream | None = None

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_bytes(
                _HEAD.pack(_LAYOUT, self.frames, self.size_bytes) + pickle.dumps(self.stream)
            )

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """One that is missing, damaged or of another release is the start of its source."""
        try:
            data = path.read_bytes()
            layout, frames, size_bytes = _HEAD.unpack_from(data)
            if layout != _LAYOUT:
                return cls()
            return cls(frames, size_bytes, _StateUnpickler(io.BytesIO(data[_HEAD.size :])).load())
        except (FileNotFoundError, struct.error, pickle.UnpicklingError, EOFError):
            return cls()


class _StateUnpickler(pickle.Unpickler):
    """Builds arrays and the stream's own classes only, so a run folder cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        package, _, rest = module.partition(".")
        if name in _PLAIN_DATA.get(module, ()):
            return super().find_class(module, name)
        if package == "ovood_ros" and {rest, rest.partition(".")[0]} & set(_STATE_PACKAGES):
            with suppress(ImportError):
                found = vars(importlib.import_module(module)).get(name)
                if isinstance(found, type) and found.__module__ == module:
                    return found
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a stream")
