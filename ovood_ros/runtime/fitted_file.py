"""The files of fitted models: safetensors, which cannot run code, with JSON in the header."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ovood_ros.errors import ConfigError

MAX_BYTES = 8_000_000

Tensors = dict[str, Tensor]
Metadata = dict[str, Any]
Model = TypeVar("Model")


@dataclass(frozen=True)
class FittedFile:
    kind: str
    """What such a file holds, in words."""
    command: str
    """The command that makes one."""
    version: int

    @property
    def key(self) -> str:
        return f"ovood_ros {self.kind}"

    def to_bytes(self, tensors: Tensors, metadata: Metadata) -> bytes:
        plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        stored = save(plain, {self.key: json.dumps({"version": self.version, **metadata})})
        if len(stored) > MAX_BYTES:
            raise ConfigError(f"the {self.kind} would be over its limit of {MAX_BYTES // 10**6} MB")
        return stored

    def find(self, name: str, shipped: Path) -> Path:
        """`name` is a path, or `default` for the file that ships with the package."""
        path = shipped if name.lower() == "default" else Path(name).expanduser()
        if not path.is_file():
            raise ConfigError(f"the {self.kind} {path} does not exist; '{self.command}' makes one")
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is over a {self.kind}'s limit of {MAX_BYTES // 10**6} MB")
        return path

    def read(self, path: Path, build: Callable[[Tensors, Metadata], Model]) -> Model:
        """`build` gets float32 tensors. Whatever it stumbles over becomes a one-line error."""
        try:
            with safe_open(path, "pt") as file:
                metadata = json.loads(file.metadata()[self.key])
                # Copied, since they map the file, which may be overwritten while the node runs.
                tensors = {key: file.get_tensor(key).float().clone() for key in file.keys()}  # noqa: SIM118
            if (version := metadata["version"]) > self.version:
                raise ConfigError(
                    f"{path} has format version {version}; this release reads up to {self.version}"
                )
            if not all(tensor.isfinite().all() for tensor in tensors.values()):
                raise ValueError("it holds numbers that are not finite")
            return build(tensors, metadata)
        except ValidationError as error:
            first = error.errors()[0]
            key, cause = (
                ".".join(map(str, first["loc"])),
                first["msg"].removeprefix("Value error, "),
            )
            raise ConfigError(f"{path} has a bad parameter {key}: {cause}") from None
        except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
            reason = " ".join(str(error).split())
            raise ConfigError(
                f"{path} is no {self.kind} of '{self.command}' ({reason:.120})"
            ) from None
