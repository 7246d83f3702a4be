"""Which device and precision to run on: chosen by features, never by timing, so runs repeat."""

from dataclasses import dataclass, replace

import torch

from ovood_ros.errors import ModelError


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


def choose_runtime(device_name: str, precision: str, fast: bool) -> Runtime:
    device = choose_device(device_name)
    if not fast:
        return Runtime(device)
    if precision == "auto":
        if device.type == "cuda":
            precision = "float16"
        else:
            precision = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    return Runtime(device, precision, fast=True)
