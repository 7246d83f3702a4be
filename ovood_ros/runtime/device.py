"""Chooses device and precision from the hardware's features, never by timing, so runs repeat."""

import logging
from dataclasses import dataclass, field, replace

import torch

from ovood_ros.config.detectors import DETECTORS
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.runtime.collector import trim_heap

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str = "float32"
    fast: bool = False
    """Rewritten layers, fused kernels and CUDA graphs may be used."""
    fallback: str = field(default="", compare=False)
    """Why this is the CPU although there is a GPU; else empty."""

    @property
    def dtype(self) -> torch.dtype:
        """The type of the activations."""
        return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(
            self.precision, torch.float32
        )

    @property
    def graphs(self) -> bool:
        return self.fast and self.device.type == "cuda"

    def floating(self) -> "Runtime":
        """For what int8 does not cover: attention, convolutions and training."""
        if self.precision != "int8":
            return self
        return replace(self, precision="bfloat16" if has_onednn(torch.bfloat16) else "float32")

    def plain(self) -> "Runtime":
        return replace(self, precision="float32", fast=False)


def _run_kernels(device: torch.device) -> None:
    """Tries the device with one of torch's own kernels and one of cuBLAS's."""
    ones = torch.ones(8, 8, device=device)
    (ones @ ones).cpu()


def _gpu_fault(device: torch.device) -> str:
    """Why torch cannot compute on this GPU, or "".

    Only a trial can tell. Besides the architectures that torch lists, its binaries serve later
    minor versions, though not every Jetson, and the driver may compile its PTX for any later GPU.
    """
    try:
        _run_kernels(device)
    except RuntimeError as error:
        reason = str(error).strip().partition("\n")[0]
        if "no kernel image" not in reason:
            return f"torch {torch.__version__} cannot compute on {device}: {reason}"
        major, minor = torch.cuda.get_device_capability(device)
        return (
            f"torch {torch.__version__} has no kernels for {torch.cuda.get_device_name(device)} "
            f"(sm_{major}{minor}); it is built for {', '.join(torch.cuda.get_arch_list())}"
        )
    return ""


def choose_device(name: str) -> tuple[torch.device, str]:
    """The device, and why `auto` takes the CPU although there is a GPU, or else ""."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), ""
    count, index = torch.cuda.device_count(), int(name.partition(":")[2] or 0)
    if index >= count:
        raise ModelError(
            f"device is '{name}', but torch {torch.__version__} sees "
            f"{count} CUDA devices; use device=cpu or device=auto"
        )
    faults = []
    for device in (torch.device("cuda", i) for i in (range(count) if name == "auto" else [index])):
        if not (fault := _gpu_fault(device)):
            return device, ""
        faults.append(fault)
    if name != "auto":
        raise ModelError(f"device is '{name}', but {faults[0]}; use device=cpu or device=auto")
    return torch.device("cpu"), f"the CPU runs, because {faults[0]}"


def has_onednn(dtype: torch.dtype = torch.float32) -> bool:
    """Whether this is an x86 processor on which oneDNN has native kernels for the type."""
    vectors = torch.backends.cpu.get_cpu_capability()
    if not (torch.backends.mkldnn.is_available() and vectors in ("AVX2", "AVX512")):
        return False
    if dtype == torch.bfloat16:
        return vectors == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return dtype == torch.float32


def has_vnni() -> bool:
    """Whether 8-bit products add up in 32 bits. Every x86 processor with bfloat16 can do that."""
    return has_onednn(torch.bfloat16)


def choose_runtime(
    device_name: str, precision: str, fast: bool, detector: str = "owlvit"
) -> Runtime:
    device, fallback = choose_device(device_name)
    if fallback:
        logger.warning("%s", fallback)
    if not fast:
        return Runtime(device, fallback=fallback)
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
            # AMX makes bfloat16 so fast that rounding the inputs would cost what int8 saves.
            quicker = DETECTORS[detector].prefers_int8 and not torch.cpu._is_amx_tile_supported()
            precision = "int8" if quicker else "bfloat16"
        else:
            precision = "int8" if int8 else "float32"
    return Runtime(device, precision, fast=True, fallback=fallback)


def release_memory() -> None:
    """Hand freed memory back. Repacking weights leaves holes that the allocators would keep."""
    torch.cuda.empty_cache()
    trim_heap()
