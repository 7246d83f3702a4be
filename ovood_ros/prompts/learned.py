"""A learned prompt's file: safetensors, so that it cannot run code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.prompts.head import GROUPS, Head
from ovood_ros.runtime.weights import RANDOM

FORMAT = "ovood_ros learned prompt"
VERSION = 1
MAX_BYTES = 8_000_000
SHIPPED = "default"
SHIPPED_PATH = Path(__file__).with_name("default.safetensors")
WITNESS = "road"
"""The vector of this word tells weights apart, wherever they are stored and under any name."""
_HALVED = ("vocabulary", "ordinary_patches")


@dataclass(frozen=True)
class LearnedPrompt:
    head: Head
    detector: str
    """Its name and the revision of its weights, for messages."""
    witness: torch.Tensor
    seen_frames: dict[str, list[str]]
    """Fingerprints by use: `fit` or `threshold`."""
    report: dict[str, Any]
    """The cross-validated figures of the fit."""

    def to_bytes(self) -> bytes:
        tensors = {
            name: (tensor.half() if name in _HALVED else tensor).cpu().contiguous()
            for name, tensor in {**self.head.state_dict(), "witness": self.witness}.items()
        }
        about = {
            "version": VERSION,
            "detector": self.detector,
            "group_sizes": self.head.group_sizes,
            "seen_frames": self.seen_frames,
            "report": self.report,
        }
        return save(tensors, {FORMAT: json.dumps(about)})

    def suits(self, detector: EmbeddingDetector) -> bool:
        own = detector.encode_prompts([WITNESS])[0].cpu()
        if own.shape != self.witness.shape:
            return False
        return detector.revision == RANDOM or float(own @ self.witness) > 0.999


def learned_path(name: str) -> Path:
    """`name` is a path, or `default` for the prompt that ships with the package."""
    path = SHIPPED_PATH if name.lower() == SHIPPED else Path(name).expanduser()
    if not path.is_file():
        raise ConfigError(f"the learned prompt {path} does not exist; 'ovood fit' makes one")
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"{path} is over a learned prompt's limit of {MAX_BYTES // 10**6} MB")
    return path


def read_learned(name: str) -> LearnedPrompt:
    path = learned_path(name)
    try:
        with safe_open(path, "pt") as file:
            about = json.loads(file.metadata()[FORMAT])
            tensors = {key: file.get_tensor(key).float() for key in file.keys()}  # noqa: SIM118
        if about["version"] > VERSION:
            raise ConfigError(
                f"{path} has format version {about['version']}; this release reads up to {VERSION}"
            )
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        sizes, witness = about["group_sizes"], tensors.pop("witness")
        if len(sizes) != len(GROUPS) or sum(sizes) != len(tensors["vocabulary"]):
            raise ValueError("its vocabulary does not match its groups")
        with torch.random.fork_rng(devices=[]):
            head = Head(
                sizes, len(witness), len(tensors["road.weight"].T), len(tensors["ordinary_patches"])
            )
        head.load_state_dict(tensors)
        head.requires_grad_(False)
        return LearnedPrompt(
            head, about["detector"], witness, about["seen_frames"], about["report"]
        )
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise ConfigError(f"{path} is no learned prompt of 'ovood fit' ({reason:.120})") from None


def load_learned(name: str, detector: EmbeddingDetector) -> LearnedPrompt:
    """Ready to run with this detector."""
    learned = read_learned(name)
    if not learned.suits(detector):
        raise ConfigError(
            f"learned:{name} was fitted on other weights ({learned.detector}); fit one for these "
            "with 'ovood fit', or use text prompts with calibrate=false and another road.source"
        )
    learned.head.to(detector.runtime.device)
    return learned
