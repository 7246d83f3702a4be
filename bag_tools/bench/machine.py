"""The hardware and the libraries that a figure was measured on, and the memory that it took."""

import platform
import re
import resource
import sys
from importlib import metadata
from pathlib import Path

import torch


def describe(device: torch.device) -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    vectors, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    hardware = f"{model[1] if model else platform.machine()} ({vectors}, threads: {threads})"
    if device.type == "cuda":
        hardware = f"{torch.cuda.get_device_name(device)} with {hardware}"
    versions = {name: metadata.version(name) for name in ("torch", "transformers")}
    return {"hardware": hardware, **versions}


def memory_gb(device: torch.device) -> dict[str, float]:
    """The peaks of this process; `card` is all that is in use on the GPU now, by anyone."""
    unit = 1 if sys.platform == "darwin" else 1024
    held = {"resident": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit}
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        held |= {"gpu": torch.cuda.max_memory_reserved(device), "card": total - free}
    return {name: round(size / 1e9, 2) for name, size in held.items()}
