"""Checks an install. Libraries are tried in other processes, since a broken one may crash."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ovood_ros.config import Config
from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE

TIMEOUT_S = 600
SEGMENT_BYTES = 32 << 20
"""The shared memory that is needed: enough for a few raw 1080p frames."""
LARGE_FRAMES = "raw images, and JPEG frames of about 1 MB"
SHARED_MEMORY = Path("/dev/shm")
RECEIVE_BUFFER = Path("/proc/sys/net/core/rmem_max")
NVIDIA_DRIVERS = (Path("/proc/driver/nvidia"), Path("/etc/nv_tegra_release"))
NODE = Path("lib/ovood_ros/detector_node")

_TORCH_LIBRARIES, _BUNDLE_LIBRARIES = "torch, transformers", "onnxruntime, tokenizers"
_TORCH = """
import torch, torchvision, transformers, cv2, numpy
torchvision.ops.nms(torch.zeros(1, 4), torch.zeros(1), 0.5).numpy()
for module, least in ((torch, (2, 6)), (transformers, (5, 17)), (cv2, (4, 11))):
    if tuple(map(int, module.__version__.split(".")[:2])) < least:
        raise SystemExit(f"{module.__name__} {module.__version__} is older than %d.%d" % least)
print(", ".join(f"{m.__name__} {m.__version__}" for m in (torch, transformers, cv2, numpy)))
print(torch.version.cuda or "")
print(", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count()))))
"""
_MODEL = """
import sys
from ovood_ros.config import Config
from ovood_ros.pipeline import Pipeline
pipeline = Pipeline(Config.model_validate_json(sys.stdin.read()))
print("runs on {device} in {precision}, revision {weights_revision}".format(**pipeline.facts))
print(" ".join(pipeline.fallback.split()))
"""
_GPU = """
import sys
from ovood_ros.runtime.device import choose_device
print(choose_device(sys.stdin.read())[1])
"""
_TYPES = "from ovood_ros.node.types import check_types; check_types()"
_MESSAGES = "from {}.msg import {} as m; m.__class__.__import_type_support__()"


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "warn", "FAIL"]
    text: str
    fix: str = ""


def examine(config: Config) -> Iterator[Finding]:
    """Runs the checks. If one fails, those that depend on it are skipped."""
    yield (ros := check_ros())
    if ros.state == "ok":
        yield from check_node(_BUNDLE_LIBRARIES if config.bundle else _TORCH_LIBRARIES)
        yield check_log_folder()
        yield check_transport()
    if config.bundle:
        yield check_bundle(config)
        return
    lines, error = _run(_TORCH)
    if error:
        fix = "in the checkout, `pip install .`; torch and torchvision must come from one build"
        yield Finding("torch", "FAIL", error, fix)
        return
    versions, cuda, gpus = lines[-3:]
    yield Finding("torch", "ok", versions)
    yield (gpu := check_gpu(config.device, cuda, gpus))
    if gpu.state == "warn":  # The CPU runs, and the finding above has said why.
        config = config.model_copy(update={"device": "cpu"})
    if gpu.state != "FAIL":
        yield check_weights(config)


def _run(
    code: str, python: Sequence[str] = (sys.executable,), text: str = ""
) -> tuple[list[str], str]:
    """The lines that the code prints, and the last line of its error if it fails."""
    try:
        done = subprocess.run(
            # Like the node, it must not import from whichever folder the user is in.
            [*python, "-c", f"import sys; sys.path = [p for p in sys.path if p]\n{code}"],
            input=text,
            text=True,
            capture_output=True,
            timeout=TIMEOUT_S,
            env={**os.environ, "HF_HUB_OFFLINE": "1"},
        )
    except OSError as error:
        return [], f"cannot start {python[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return [], f"no answer within {TIMEOUT_S} s"
    if not done.returncode:
        return done.stdout.splitlines(), ""
    last = (done.stderr.strip().splitlines() or [f"exit code {done.returncode}"])[-1]
    return [], re.sub(r"^ovood_ros\.errors\.\w+: ", "", last)


def check_ros() -> Finding:
    distro = os.environ.get("ROS_DISTRO", "")
    if error := _run("import rclpy")[1]:
        if not distro:
            text = "not found; the offline commands work, the node and --live do not"
            return Finding("ROS", "warn", text, "source /opt/ros/jazzy/setup.bash")
        fix = "make the venv with /usr/bin/python3 -m venv --system-site-packages"
        return Finding("ROS", "FAIL", f"{distro} is sourced, but {error}", fix)
    for package, message, fix in (
        (
            "vision_msgs",
            "Detection2DArray",
            f"sudo apt install ros-{distro or 'jazzy'}-vision-msgs",
        ),
        ("ovood_ros", "FrameStatus", "colcon build, then source install/setup.bash"),
    ):
        if error := _run(_MESSAGES.format(package, message))[1]:
            return Finding("ROS", "FAIL", error, fix)
    if error := _run(_TYPES)[1]:  # The node's own check, which knows a vision_msgs before 4.
        text, _, fix = error.rpartition("; ")
        return Finding("ROS", "FAIL", text or error, fix if text else "")
    return Finding("ROS", "ok", f"{distro or 'rclpy'}, with vision_msgs and the project's messages")


def check_node(libraries: str = _TORCH_LIBRARIES) -> Iterator[Finding]:
    """Checks the Python in the node's shebang line, which `ros2 launch` uses whatever the venv."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    if not (nodes := [node for prefix in prefixes if (node := Path(prefix, NODE)).is_file()]):
        text = "no sourced workspace holds it, so `ros2 launch` will not find it"
        yield Finding("node", "warn", text, "source the workspace's install/setup.bash")
        return
    python = nodes[0].read_text().partition("\n")[0].removeprefix("#!").split()
    if error := _run(f"import {libraries}, ovood_ros.node.main", python)[1]:
        text = f"the workspace was built for {' '.join(python)}, which lacks the venv: {error}"
        option = shlex.quote(f"-DOVOOD_PYTHON={sys.executable}")
        fix = f"colcon build --packages-select ovood_ros --cmake-args {option}"
        yield Finding("node", "FAIL", text, fix)
    else:
        yield Finding("node", "ok", f"{nodes[0]} starts with {' '.join(python)}")


def check_log_folder() -> Finding:
    """Checks that ROS can write its log. It finds the folder as rcl does, and creates none."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = Path(os.environ.get("ROS_LOG_DIR") or f"{home}/log")
    try:
        folder = folder.expanduser().absolute()
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"\n")  # A full disk still takes an empty file.
    except (OSError, RuntimeError) as error:  # The second, if the user has no home folder.
        text = f"ROS cannot write its log to {folder}: {getattr(error, 'strerror', error)}"
        return Finding("log", "FAIL", text, "set ROS_LOG_DIR to a folder that can be written")
    return Finding("log", "ok", str(folder))


def check_transport() -> Finding:
    """Whether large frames that are published best effort will arrive."""
    middleware = os.environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if "fastrtps" not in middleware:
        if "cyclone" in middleware and int(RECEIVE_BUFFER.read_text()) < SEGMENT_BYTES:
            text = f"{middleware}: the kernel's receive buffer is too small for {LARGE_FRAMES}"
            return Finding("transport", "warn", text, f"sudo sysctl net.core.rmem_max={2**26}")
        return Finding("transport", "ok", f"{middleware}; its own settings are not checked")
    free = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else 0
    if free < 8 * SEGMENT_BYTES:
        text = f"{SHARED_MEMORY} has only {free >> 20} MB free"
        return Finding("transport", "warn", text, "in Docker, use --ipc=host or --shm-size=1g")
    fix = f"where the camera driver starts: export {PROFILE_VARIABLE}={SHARED_MEMORY_PROFILE}"
    profile = Path(os.environ.get(PROFILE_VARIABLE, ""))
    if profile.name and not profile.is_file():
        return Finding("transport", "FAIL", f"{PROFILE_VARIABLE}: {profile} is no file", fix)
    sizes = re.findall(rb"<segment_size>\s*(\d+)", profile.read_bytes() if profile.name else b"")
    if max(map(int, sizes), default=0) < SEGMENT_BYTES:
        text = f"Fast DDS's shared memory segment is too small: it loses best-effort {LARGE_FRAMES}"
        return Finding("transport", "warn", text, fix)
    return Finding("transport", "ok", f"Fast DDS with {profile}; the camera driver needs it too")


def check_gpu(device: str, cuda: str, gpus: str) -> Finding:
    """`cuda` is the version that torch was built for, `gpus` the names of those that it sees."""
    if device == "cpu":
        return Finding("GPU", "ok", "not asked for")
    if gpus:
        return _try_gpu(device, gpus)
    if not any(path.exists() for path in NVIDIA_DRIVERS):
        text = "no NVIDIA driver found; a CPU is far too slow for a camera's full rate"
        fix = "if there is a GPU, install its driver; in Docker, use --gpus all"
    elif not cuda:
        text = "there is an NVIDIA driver, but this torch is built without CUDA"
        fix = "install torch and torchvision built for CUDA; on a Jetson, those for its JetPack"
    else:
        text = f"torch is built for CUDA {cuda}, and sees no GPU"
        fix = "check CUDA_VISIBLE_DEVICES, and that nvidia-smi shows this CUDA version or later"
    return Finding("GPU", "warn" if device == "auto" else "FAIL", text, fix)


def _try_gpu(device: str, gpus: str) -> Finding:
    """Tries to compute on the GPU, since torch also lists one that it has no kernels for."""
    lines, error = _run(_GPU, text=device)
    if not (fault := error or lines[-1]):
        return Finding("GPU", "ok", gpus)
    fix = "see nvidia-smi for the GPUs that there are, their free memory and their driver"
    if "no kernels" in fault:
        fix = "install torch and torchvision built for this GPU; on a Jetson, those for its JetPack"
    return Finding("GPU", "FAIL" if error else "warn", fault, fix)


def check_bundle(config: Config) -> Finding:
    lines, error = _run(_MODEL, text=config.model_dump_json())
    if error:
        return Finding("bundle", "FAIL", error)
    facts, fallback = lines[-2:]
    if fallback:
        fix = "install the CUDA and cuDNN that this onnxruntime-gpu is built for"
        return Finding("bundle", "warn", f"{facts}; {fallback}", fix)
    return Finding("bundle", "ok", facts)


def check_weights(config: Config) -> Finding:
    models = config.detector.name + " or of the segmenter" * config.segmenter.enabled
    lines, error = _run(_MODEL, text=config.model_dump_json())
    if "ovood fetch" in error:
        fix = "run `ovood fetch` with the same options while online, or set HF_HOME to a copy"
        return Finding("weights", "FAIL", f"those of {models} are not on disk", fix)
    if error:
        return Finding("weights", "FAIL", error)
    facts, fallback = lines[-2:]
    if fallback:
        fix = "the results hold, but come later; try another `precision`"
        return Finding("weights", "warn", f"{config.detector.name} {facts}; {fallback}", fix)
    return Finding("weights", "ok", f"{config.detector.name} {facts}")
