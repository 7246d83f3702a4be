"""Which of ONNX Runtime's providers run a bundle. No GPU has run the CUDA and TensorRT ones."""

import os
import platform
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from ovood_ros.errors import ConfigError, ModelError

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
REDUCED_PRECISION = {"cpu": "int8", "tensorrt": "float16"}


@dataclass(frozen=True)
class Target:
    kind: str = "cpu"
    index: int = 0
    precision: str = "float32"

    @property
    def device(self) -> str:
        return self.kind if self.kind == "cpu" else f"{self.kind}:{self.index}"

    def for_heads(self) -> "Target":
        """Their shapes follow the prompts, so TensorRT would build an engine at each change."""
        return Target("cpu" if self.kind == "cpu" else "cuda", self.index)

    def providers(self, revision: str) -> list[tuple[str, dict[str, Any]]]:
        """In ONNX Runtime's order: a later one takes the operators that an earlier one lacks."""
        providers: list[tuple[str, dict[str, Any]]] = []
        if self.kind == "tensorrt":
            half = self.precision == "float16"
            options = {
                "device_id": self.index,
                "trt_fp16_enable": half,
                "trt_layer_norm_fp32_fallback": half,
                "trt_engine_cache_enable": True,
                "trt_engine_cache_path": str(self._engine_cache(revision)),
            }
            providers.append((PROVIDERS["tensorrt"], options))
        if self.kind != "cpu":
            providers.append((PROVIDERS["cuda"], {"device_id": self.index}))
        return [*providers, (PROVIDERS["cpu"], {})]

    def _engine_cache(self, revision: str) -> Path:
        """ONNX Runtime would reuse an engine of other weights, so each bundle has a folder."""
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        name = f"{revision[:16]}-{onnxruntime.__version__}-gpu{self.index}-{self.precision}"
        folder = home / "ovood_ros" / "tensorrt" / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise ModelError(
                f"TensorRT cannot keep its engines in {folder} ({error.strerror}); "
                "set XDG_CACHE_HOME to a writable folder"
            ) from None
        return folder


def choose_target(device: str, precision: str) -> Target:
    """`auto` never takes TensorRT, whose first start builds engines for minutes."""
    available = onnxruntime.get_available_providers()
    kind, _, index = device.partition(":")
    if kind == "auto":
        kind = "cuda" if PROVIDERS["cuda"] in available else "cpu"
    if PROVIDERS[kind] not in available:
        raise ModelError(
            f"device is '{device}', but onnxruntime {onnxruntime.__version__} has no "
            f"{PROVIDERS[kind]}; install onnxruntime-gpu in its place, or use device=cpu"
        )
    if precision == "auto":
        precision = "int8" if (kind, platform.machine()) == ("cpu", "x86_64") else "float32"
    if precision not in ("float32", REDUCED_PRECISION.get(kind)):
        raise ConfigError(
            "a bundle runs in float32, with device=cpu in int8 or with device=tensorrt in float16, "
            f"and not in {precision} on {kind}; use precision=auto"
        )
    return Target(kind, int(index or 0), precision)


def next_best(failed: Target, device: str, precision: str) -> Target | None:
    """What may run in its place. Only a setting that is `auto` gives way."""
    if failed.kind != "cpu":
        return choose_target("cpu", precision) if device == "auto" else None
    return Target() if precision == "auto" and failed != Target() else None
