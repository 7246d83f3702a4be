"""Which device and precision to run on: chosen by features, never by timing, so runs repeat."""

import ctypes
from dataclasses import dataclass, replace

import torch

from ovood_ros.detectors import DETECTORS
from ovood_ros.errors import ConfigError, ModelError


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str = "float32"
    fast: bool = False
    """Rewritten layers, fused kernels and CUDA graphs may be used."""

    @property
    def dtype(self) -> torch.dtype:
        """Of activations."""
        return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(
            self.precision, torch.float32
        )

    @property
    def graphs(self) -> bool:
        return self.fast and self.device.type == "cuda"

    def plain(self) -> "Runtime":
        return replace(self, precision="float32", fast=False)


def choose_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise ModelError(
            f"device is '{name}', but torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices; use device=cpu or device=auto"
        )
    return torch.device("cuda", index)


def has_onednn(dtype: torch.dtype = torch.float32) -> bool:
    """Whether this is an x86 processor on which oneDNN has native kernels for the type."""
    vectors = torch.backends.cpu.get_cpu_capability()
    if not (torch.backends.mkldnn.is_available() and vectors in ("AVX2", "AVX512")):
        return False
    if dtype == torch.bfloat16:
        return vectors == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return dtype == torch.float32


def choose_runtime(
    device_name: str, precision: str, fast: bool, detector: str = "owlvit"
) -> Runtime:
    device = choose_device(device_name)
    if not fast:
        return Runtime(device)
    int8 = DETECTORS[detector].int8 and device.type == "cpu" and has_onednn()
    if precision == "int8" and not int8:
        names = ", ".join(name for name, entry in DETECTORS.items() if entry.int8)
        raise ConfigError(
            f"precision int8 needs device=cpu on an x86 processor with AVX2, and one of {names}; "
            "use precision=auto"
        )
    if precision == "auto":
        if device.type == "cuda":
            precision = "float16"
        elif has_onednn(torch.bfloat16):
            precision = "bfloat16"
        else:
            precision = "int8" if int8 else "float32"
    return Runtime(device, precision, fast=True)


def release_memory() -> None:
    """Hand freed memory back. Repacking weights leaves holes that the allocators would keep."""
    torch.cuda.empty_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)
